#pragma once

#include "check/shadow.h"
#include "check/stream_order.h"
#include "device/memory.h"

#include <deque>

namespace heddle::check {

/// An allocation, live or freed, and what has been done to it.
struct Region {
  /// A copy or fill that no kernel is yet known to follow.
  struct Transfer {
    Moment moment;
    HostCall call;
    uint64_t begin = 0, end = 0;
    bool isWrite = false;

    Event event() const;
  };

  device::Allocation allocation;
  HostCall origin;
  std::optional<HostCall> release;
  std::string variable; ///< Its name, if it holds one.
  /// Also set where the host can write unseen.
  bool isAllWritten = false;
  std::deque<Transfer> transfers;
  std::vector<Moment> users; ///< The last launch of each stream that touched it.

  /// The address of the shadow's first word.
  uint64_t base() const { return allocation.address / wordBytes * wordBytes; }
  Shadow& shadow() {
    if (!shadow_) shadow_ = std::make_unique<Shadow>(allocation.end() - base());
    return *shadow_;
  }
  void markWritten(uint64_t begin, uint64_t end);
  void noteUser(Moment launch);
  void noteTransfer(const Transfer& transfer);

  /// Such as "byte 8 of an allocation of 64 bytes", or "4 bytes past the end of...".
  std::string describe(uint64_t address) const;
  /// Adds where it was freed and where it was allocated.
  void addHistory(Finding& finding) const;

private:
  friend class Regions;
  std::unique_ptr<Shadow> shadow_;
  uint64_t writtenPrefix_ = 0;
};

/// The allocations. The addresses of those lately freed are kept from use.
class Regions {
public:
  void add(const device::Allocation& allocation, const HostCall& call);
  /// Returns the allocations whose addresses may now be used again.
  std::vector<device::Allocation> release(const device::Allocation& allocation,
                                          const HostCall& call);

  /// The one that holds `address`, or else the nearest that is close. It may have been freed.
  Region* near(uint64_t address);
  /// The live one that holds all these bytes.
  Region* holding(uint64_t address, uint64_t bytes);
  std::map<uint64_t, Region>& all() { return regions_; }
  /// Changes whenever a region is freed.
  uint64_t version() const { return version_; }

  static uint64_t gapAfter(uint64_t bytes);

private:
  std::map<uint64_t, Region> regions_;
  std::deque<device::Allocation> quarantine_;
  uint64_t quarantinedBytes_ = 0, version_ = 0;
};

} // namespace heddle::check
