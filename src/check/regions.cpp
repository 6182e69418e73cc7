#include "check/regions.h"

#include <fmt/core.h>

#include <algorithm>

namespace heddle::check {
namespace {

using device::Allocation;

constexpr uint64_t quarantineBytes = 64 << 20, widestGap = 64 << 10, nearBytes = 1 << 20;
constexpr size_t transfersKept = 16;

uint64_t footprint(const Allocation& allocation) {
  return allocation.bytes + Regions::gapAfter(allocation.bytes);
}

} // namespace

Event Region::Transfer::event() const {
  return call.event(fmt::format("{} by {}", isWrite ? "write" : "read", call.function));
}

void Region::markWritten(uint64_t begin, uint64_t end) {
  // A large transfer comes in pieces, mostly in order.
  if (begin <= allocation.address + writtenPrefix_)
    writtenPrefix_ = std::max(writtenPrefix_, end - allocation.address);
  isAllWritten |= writtenPrefix_ == allocation.bytes;
  if (!isAllWritten) check::markWritten(shadow().states, begin - base(), end - base());
}

void Region::noteUser(Moment launch) {
  const auto user = std::ranges::find(users, launch.stream, &Moment::stream);
  (user != users.end() ? *user : users.emplace_back()) = launch;
}

void Region::noteTransfer(const Transfer& transfer) {
  for (Transfer& earlier : transfers) {
    if (earlier.moment.stream != transfer.moment.stream ||
        earlier.moment.count != transfer.moment.count || earlier.isWrite != transfer.isWrite ||
        earlier.end != transfer.begin)
      continue;
    earlier.end = transfer.end;
    return;
  }
  if (transfers.size() == transfersKept) transfers.pop_front();
  transfers.push_back(transfer);
}

std::string Region::describe(uint64_t address) const {
  const std::string whole =
      variable.empty()
          ? fmt::format("{} allocation of {}", release ? "a freed" : "an",
                        byteCount(allocation.bytes))
          : fmt::format("the variable {} of {}", variable, byteCount(allocation.bytes));
  return describeOffset(static_cast<int64_t>(address - allocation.address), allocation.bytes,
                        whole);
}

void Region::addHistory(Finding& finding) const {
  if (allocation.origin == Allocation::Origin::Internal) return;
  if (release)
    finding.events.push_back(release->event(fmt::format("freed by {}", release->function)));
  finding.events.push_back(
      origin.event(fmt::format("allocated at {:#x} by {}", allocation.address, origin.function)));
}

uint64_t Regions::gapAfter(uint64_t bytes) {
  return std::clamp(bytes, device::Arena::alignment, widestGap);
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
  region.isAllWritten = allocation.kind != device::MemoryKind::Device ||
                        (allocation.origin != Allocation::Origin::Program &&
                         allocation.origin != Allocation::Origin::Pool);
}

std::vector<Allocation> Regions::release(const Allocation& allocation, const HostCall& call) {
  Region& region = regions_.at(allocation.address);
  region.release = call;
  region.shadow_ = nullptr;
  region.transfers.clear();
  version_++;
  if (!allocation.isInArena() || footprint(allocation) > quarantineBytes) return {allocation};

  quarantine_.push_back(region.allocation);
  quarantinedBytes_ += footprint(allocation);
  std::vector<Allocation> reusable;
  for (; quarantinedBytes_ > quarantineBytes; quarantine_.pop_front()) {
    reusable.push_back(quarantine_.front());
    quarantinedBytes_ -= footprint(quarantine_.front());
  }
  return reusable;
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
  Region* region = near(address);
  return region && !region->release && region->allocation.holds(address, bytes) ? region : nullptr;
}

} // namespace heddle::check
