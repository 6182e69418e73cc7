#include "check/regions.h"

#include "device/mapping.h"

#include <fmt/core.h>

#include <algorithm>

namespace heddle::check {
namespace {

using device::Allocation;

constexpr uint64_t quarantineBytes = 64 << 20, widestGap = 1 << 20, nearBytes = 1 << 20;
constexpr size_t transfersKept = 64;

uint64_t footprint(const Allocation& allocation) {
  return allocation.bytes + Regions::gapAfter(allocation);
}

/// Whether nothing but copies, fills and kernels writes to it.
bool startsUnwritten(const Allocation& allocation, std::string_view function) {
  using enum Allocation::Origin;
  if (allocation.kind != device::MemoryKind::Device) return false;
  if (allocation.origin == Internal) return function.find("Array") != std::string_view::npos;
  return allocation.origin == Program || allocation.origin == Pool;
}

} // namespace

Event Transfer::event() const {
  return call.event(fmt::format("{} by {}", isWrite ? "write" : "read", call.function));
}

void Region::markWritten(Span span) {
  // A large transfer comes in pieces, mostly in order.
  if (span.begin <= allocation.address + writtenPrefix_)
    writtenPrefix_ = std::max(writtenPrefix_, span.end - allocation.address);
  isAllWritten |= writtenPrefix_ == allocation.bytes;
  if (!isAllWritten) mark(shadow().states, Shadow::written, span.begin - base(), span.end - base());
}

void Region::inheritWritten(Span span, Region& source, uint64_t from) {
  if (isAllWritten || source.isAllWritten || (span.begin - from) % wordBytes != 0)
    return markWritten(span);
  const uint64_t begin = span.begin - base(), end = span.end - base();
  const uint8_t* theirs = source.shadow().states + (from - source.base()) / wordBytes;
  uint8_t* own = shadow().states;
  for (uint64_t word = begin / wordBytes; word < ceilDiv(end, wordBytes); ++word)
    own[word] |= *theirs++ & bytesWithin(word, begin, end);
}

void Region::noteUser(Moment launch) {
  const auto user = std::ranges::find(users, launch.strand, &Moment::strand);
  Moment& last = user != users.end() ? *user : users.emplace_back(launch);
  last.count = std::max(last.count, launch.count);
}

bool Region::isUsedBefore(const Clock& clock) const {
  return std::ranges::all_of(users, [&](Moment user) { return clock.follows(user); });
}

Finding Region::findingAt(uint64_t address, std::string_view lead,
                          std::vector<Event> events) const {
  if (heap) return heap->findingAt(address, lead, std::move(events));
  const std::string whole =
      variable.empty()
          ? fmt::format("{} allocation of {}", release ? "a freed" : "an",
                        byteCount(allocation.bytes))
          : fmt::format("the variable {} of {}", variable, byteCount(allocation.bytes));
  const auto offset = static_cast<int64_t>(address - allocation.address);
  Finding finding{.message =
                      fmt::format("{} {}", lead, describeOffset(offset, allocation.bytes, whole)),
                  .events = std::move(events)};
  addHistory(finding);
  return finding;
}

void Region::reportLeaks(Reporter& reporter) const {
  if (heap) heap->reportLeaks(reporter);
  if (release || allocation.origin == Allocation::Origin::Internal || !allocation.isInArena())
    return;
  reporter.report(Kind::Leak, origin.identity(), nullptr, [&] {
    Finding finding{
        .message = fmt::format("an allocation of {} is never freed", byteCount(allocation.bytes))};
    addHistory(finding);
    return finding;
  });
}

void Region::addHistory(Finding& finding) const {
  if (allocation.origin == Allocation::Origin::Internal &&
      !startsUnwritten(allocation, origin.function))
    return;
  if (release)
    finding.events.push_back(release->event(fmt::format("freed by {}", release->function)));
  finding.events.push_back(
      origin.event(fmt::format("allocated at {:#x} by {}", allocation.address, origin.function)));
}

uint64_t Regions::gapAfter(const Allocation& allocation) {
  const uint64_t gap = std::clamp(allocation.bytes, device::Arena::alignment, widestGap);
  // The host's accesses are watched by the page.
  return allocation.kind == device::MemoryKind::Device
             ? gap
             : gap + -(allocation.bytes + gap) % device::hostPageBytes;
}

void Regions::add(const Allocation& allocation, const HostCall& call) {
  // Any that it overlaps have been freed.
  auto first = regions_.lower_bound(allocation.address);
  if (first != regions_.begin() && std::prev(first)->second.allocation.end() > allocation.address)
    --first;
  regions_.erase(first, regions_.lower_bound(allocation.end()));

  Region& region = regions_[allocation.address];
  region.allocation = allocation;
  region.allocation.pool = nullptr;
  region.origin = call;
  region.isAllWritten = !startsUnwritten(allocation, call.function);
  region.pool_ = &pool_;
}

void Regions::retire(Region& region, const HostCall& call) {
  if (!region.release) region.release = call;
  region.shadow_ = nullptr;
  region.heap = nullptr;
  region.transfers = {};
  lent.erase(region.allocation.address);
  version_++;
}

std::vector<Allocation> Regions::release(const Allocation& allocation, const HostCall& call) {
  Region& region = regions_.at(allocation.address);
  retire(region, call);
  std::vector<Allocation> reusable;
  if (!allocation.isInArena() || footprint(allocation) > quarantineBytes) {
    reusable.push_back(allocation);
  } else {
    quarantine_.push_back(region.allocation);
    quarantinedBytes_ += footprint(allocation);
  }
  for (; quarantinedBytes_ > quarantineBytes; quarantine_.pop_front()) {
    reusable.push_back(quarantine_.front());
    quarantinedBytes_ -= footprint(quarantine_.front());
  }
  for (const Allocation& freed : reusable) regions_.at(freed.address).isReusable = true;
  return reusable;
}

void Regions::noteTransfer(Region& region, const Transfer& transfer, const Clock& host) {
  if (region.isHostMemory()) lent.insert(region.allocation.address);
  std::vector<Transfer>& transfers = region.transfers;
  for (auto earlier = transfers.rbegin();
       earlier != transfers.rend() && earlier->moment == transfer.moment; ++earlier) {
    if (earlier->isWrite != transfer.isWrite || earlier->span.end != transfer.span.begin) continue;
    earlier->span.end = transfer.span.end;
    return;
  }
  std::erase_if(transfers, [&](const Transfer& earlier) { return host.follows(earlier.moment); });
  if (transfers.size() == transfersKept) transfers.erase(transfers.begin());
  transfers.push_back(transfer);
  version_++;
}

Region* Regions::near(uint64_t address) {
  const auto next = regions_.upper_bound(address);
  Region* nearest = nullptr;
  uint64_t distance = nearBytes;
  if (next != regions_.begin()) {
    Region& before = std::prev(next)->second;
    const uint64_t beyond = address - std::min(address, before.allocation.end());
    if (beyond < distance) std::tie(nearest, distance) = std::pair(&before, beyond);
  }
  return next != regions_.end() && next->first - address < distance ? &next->second : nearest;
}

Region* Regions::holding(uint64_t address, uint64_t bytes) {
  const auto next = regions_.upper_bound(address);
  if (next == regions_.begin()) return nullptr;
  Region& region = std::prev(next)->second;
  return !region.release && region.allocation.holds(address, bytes) ? &region : nullptr;
}

} // namespace heddle::check
