#pragma once

#include "check/heap_blocks.h"
#include "check/shadow.h"
#include "check/stream_order.h"
#include "device/memory.h"

#include <deque>

namespace heddle::check {

/// The addresses from `begin` up to `end`.
struct Span {
  uint64_t begin = UINT64_MAX, end = 0;

  bool isEmpty() const { return begin >= end; }
  bool overlaps(const Span& other) const { return begin < other.end && other.begin < end; }
  void include(const Span& other) {
    *this = {std::min(begin, other.begin), std::max(end, other.end)};
  }
};

/// What a copy or fill does to one allocation.
struct Transfer {
  Moment moment;
  HostCall call;
  Span span;
  bool isWrite = false, isFill = false;
  bool isOfFlag = false; ///< A stream's memory operation makes it.

  Event event() const;
};

/// An allocation, live or freed, and what has been done to it.
struct Region {
  device::Allocation allocation;
  HostCall origin;
  std::optional<HostCall> release;
  bool isReusable = false; ///< Its addresses have been given back.
  std::string variable;    ///< Its name, if it holds one.
  /// Also set where the host can write unseen.
  bool isAllWritten = false;
  std::vector<Transfer> transfers;  ///< The last few that the host has not waited for.
  std::vector<Moment> users;        ///< The last launch of each strand that touched it.
  Span read, written;               ///< By those launches, if the host can reach it.
  std::unique_ptr<HeapBlocks> heap; ///< If it holds the heap of a kernel's `malloc`.

  bool isHostMemory() const { return allocation.kind != device::MemoryKind::Device; }
  /// The address of the shadow's first word.
  uint64_t base() const { return allocation.address / lineBytes * lineBytes; }
  Shadow& shadow() {
    if (!shadow_) shadow_ = std::make_unique<Shadow>(allocation.end() - base(), *pool_);
    return *shadow_;
  }
  void markWritten(Span span);
  /// For a copy: the bytes are as written as those of `source` from the address `from` on.
  void inheritWritten(Span span, Region& source, uint64_t from);
  void noteUser(Moment launch);
  /// Whether all its users come before `clock`.
  bool isUsedBefore(const Clock& clock) const;

  /// A finding whose message is `lead`, and then such as "byte 8 of an allocation of 64 bytes".
  Finding findingAt(uint64_t address, std::string_view lead, std::vector<Event> events) const;
  void reportLeaks(Reporter& reporter) const;

private:
  friend class Regions;
  /// Adds where it was freed and where it was allocated.
  void addHistory(Finding& finding) const;

  CellPool* pool_ = nullptr;
  std::unique_ptr<Shadow> shadow_;
  uint64_t writtenPrefix_ = 0;
};

/// The allocations. The addresses of those lately freed are kept from use.
class Regions {
public:
  void add(const device::Allocation& allocation, const HostCall& call);
  /// From now on an access to it is a finding.
  void retire(Region& region, const HostCall& call);
  /// Returns the allocations whose addresses may now be used again.
  std::vector<device::Allocation> release(const device::Allocation& allocation,
                                          const HostCall& call);
  /// Forgets those of the region that `host` follows.
  void noteTransfer(Region& region, const Transfer& transfer, const Clock& host);

  /// The one that holds `address`, or else the nearest that is close. It may have been freed.
  Region* near(uint64_t address);
  /// The live one that holds all these bytes.
  Region* holding(uint64_t address, uint64_t bytes);
  std::map<uint64_t, Region>& all() { return regions_; }
  /// Changes whenever a region is freed or has a new transfer.
  uint64_t version() const { return version_; }

  static uint64_t gapAfter(const device::Allocation& allocation);

  /// The addresses of the host's memory that the device may have used since the host last waited.
  std::set<uint64_t> lent;

private:
  CellPool pool_;
  std::map<uint64_t, Region> regions_;
  std::deque<device::Allocation> quarantine_;
  uint64_t quarantinedBytes_ = 0, version_ = 0;
};

} // namespace heddle::check
