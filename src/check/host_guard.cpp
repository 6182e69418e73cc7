#include "check/host_guard.h"

#include "check/races.h"
#include "device/mapping.h"

#include <fmt/core.h>
#include <sys/mman.h>

#include <algorithm>
#include <utility>

namespace heddle::check {
namespace {

using namespace std::chrono_literals;
using device::hostPageBytes;

HostGuard* guard = nullptr;

Span outerPages(Span span, uint64_t pageBytes) {
  return {span.begin / pageBytes * pageBytes, roundUp(span.end, pageBytes)};
}

/// A system call fails on a closed page, so one that the host may still use in part stays open,
/// unless the span has no other.
Span pagesOf(Span span, const device::Allocation& allocation) {
  const Span outer = outerPages(span, hostPageBytes);
  const bool ownsLastPage = allocation.isInArena() && span.end == allocation.end();
  const Span inner{roundUp(span.begin, hostPageBytes),
                   ownsLastPage ? outer.end : span.end / hostPageBytes * hostPageBytes};
  return inner.isEmpty() && allocation.isInArena() ? outer : inner;
}

void protect(Span span, int rights) {
  mprotect(device::pointerTo(span.begin), span.end - span.begin, rights);
}

} // namespace

template <class Work>
void HostGuard::timed(Work work) {
  const auto start = std::chrono::steady_clock::now();
  work();
  spent_ += std::chrono::steady_clock::now() - start;
}

void HostGuard::closeAll() { close(State::All, {}); }

void HostGuard::closeBeside(std::span<const Moment> running) { close(State::Lent, running); }

void HostGuard::close(State state, std::span<const Moment> running) {
  // A program with very many allocations and launches is watched only part of the time.
  if (state_ >= state || spent_ > 200ms + (std::chrono::steady_clock::now() - birth_) / 5) return;
  open();
  state_ = state;
  timed([&] {
    if (std::exchange(isStale_, false)) findForbidden();
    if (state == State::All)
      for (const Span span : forbidden_) close(span, PROT_NONE);
    for (const uint64_t address : std::exchange(run_.regions.lent, {})) {
      Region& region = run_.regions.all().at(address);
      if (std::ranges::find_first_of(region.users, running) == region.users.end())
        closeLent(region);
      else
        run_.regions.lent.insert(address);
    }
  });
  if (closed_.empty()) return;

  // The program may have set a handler of its own since the last time.
  guard = this;
  struct sigaction own{}, old{};
  own.sa_sigaction = onFault;
  own.sa_flags = SA_SIGINFO;
  sigaction(SIGSEGV, &own, &old);
  if (old.sa_sigaction != onFault) programsAction_ = old;
}

void HostGuard::open() {
  if (std::exchange(state_, State::Open) == State::Open) return;
  ++openings_;
  timed([&] {
    for (const Span span : std::exchange(closed_, {})) protect(span, PROT_READ | PROT_WRITE);
  });
}

void HostGuard::reconsider() {
  if (!run_.regions.lent.empty()) open();
}

void HostGuard::close(Span span, int rights) {
  // Each splits a mapping, of which a process may have only so many.
  constexpr size_t most = 1024;
  if (span.isEmpty() || closed_.size() == most) return;
  protect(span, rights);
  closed_.push_back(span);
}

void HostGuard::findForbidden() {
  forbidden_.clear();
  for (const auto& [address, region] : run_.regions.all()) {
    const device::Allocation& allocation = region.allocation;
    if (!allocation.isInArena() || region.isReusable || (region.isHostMemory() && !region.release))
      continue;
    // A large page holds memory of only one kind.
    const Span pages = region.isHostMemory()
                           ? Span{address, allocation.end() + Regions::gapAfter(allocation)}
                           : outerPages({address, allocation.end()}, device::Arena::pageBytes);
    if (!forbidden_.empty() && pages.begin <= forbidden_.back().end)
      forbidden_.back().include(pages);
    else
      forbidden_.push_back(pages);
  }
}

void HostGuard::closeLent(Region& region) {
  const Clock& host = run_.streams.host();
  if (region.isUsedBefore(host)) region.read = region.written = {};
  const size_t before = closed_.size();
  for (const bool isWrite : {false, true}) {
    const auto closeUsed = [&](Span span) {
      if (!span.isEmpty() && region.allocation.isWritable)
        close(pagesOf(span, region.allocation), isWrite ? PROT_NONE : PROT_READ);
    };
    closeUsed(isWrite ? region.written : region.read);
    for (const Transfer& transfer : region.transfers)
      if (transfer.isWrite == isWrite && !host.follows(transfer.moment)) closeUsed(transfer.span);
  }
  if (closed_.size() != before) run_.regions.lent.insert(region.allocation.address);
}

void HostGuard::onFault(int number, siginfo_t* fault, void* context) {
  constexpr greg_t wasWrite = 2;
  const greg_t* registers = static_cast<ucontext_t*>(context)->uc_mcontext.gregs;
  const int error = errno;
  const bool wasSent = fault->si_code <= 0;
  if (fault->si_code != SEGV_ACCERR ||
      !guard->explain(device::addressOf(fault->si_addr), (registers[REG_ERR] & wasWrite) != 0,
                      device::pointerTo(registers[REG_RIP]))) {
    // It happens again, and is then the program's.
    sigaction(number, &guard->programsAction_, nullptr);
    if (wasSent) raise(number);
  }
  errno = error;
}

bool HostGuard::explain(uint64_t address, bool isWrite, const void* instruction) {
  const HostCall call = HostCall::captureAt(instruction);
  const std::lock_guard lock(run_.mutex);
  const Transfer touch{{}, call, {address, address + 1}, isWrite};
  const auto isTouched = [&](Span span) { return span.overlaps(touch.span); };
  const bool isProgram = callDepth == 0;
  Region* region = run_.regions.near(address);
  if (std::ranges::none_of(closed_, isTouched)) {
    // Another thread may have opened the page meanwhile.
    static thread_local uint64_t retried = 0;
    open();
    if (std::exchange(retried, openings_) != openings_) return true;
    // Just before an allocation, where `free` looks.
    if (isProgram && region && region->allocation.isInArena()) report(*region, touch);
    return false;
  }

  if (std::ranges::none_of(forbidden_, isTouched)) {
    if (isProgram && region->allocation.holds(address, 1))
      compareWithDevice(run_, *region, touch, run_.streams.host(), Kind::HostRace);
    protect(outerPages(touch.span, hostPageBytes), PROT_READ | PROT_WRITE);
    return true;
  }
  open();
  if (isProgram && region) report(*region, touch);
  return true;
}

void HostGuard::report(const Region& region, const Transfer& touch) const {
  const bool isDevices = !region.isHostMemory();
  if (!isDevices && !region.release) return;
  const Kind kind = isDevices ? Kind::HostAccess : Kind::UseAfterFree;
  run_.reporter.report(kind, touch.call.identity(), nullptr, [&] {
    return region.findingAt(touch.span.begin,
                            fmt::format("host code {}{}", touch.isWrite ? "writes" : "reads",
                                        isDevices ? " the device's memory, at" : ""),
                            {touch.event()});
  });
}

} // namespace heddle::check
