#pragma once

#include "device/range_allocator.h"
#include "support/descriptor.h"

#include <array>
#include <cstddef>

namespace heddle::device {

enum class MemoryKind : uint8_t;

/// One device's range of addresses, carved up as the hardware does it: an allocation over 1 MB has
/// 2 MB pages of its own, and smaller ones of one kind share pages. The host commits a page when it
/// is first touched, as a huge page where it can.
class Arena {
public:
  static constexpr uint64_t pageBytes = 2 << 20, alignment = 512;

  struct Segment {
    uint64_t bytes;
    MemoryKind kind;
  };

  /// Reserves addresses for `bytes`, or as many as it can. Throws `Error` if that is under 4 GB.
  explicit Arena(uint64_t bytes);
  Arena(const Arena&) = delete;
  Arena& operator=(const Arena&) = delete;
  ~Arena();

  /// Fails if the pages in use for `kind` would pass `limit` bytes.
  std::optional<uint64_t> allocate(uint64_t bytes, MemoryKind kind, uint64_t limit);
  void free(uint64_t address, uint64_t bytes, MemoryKind kind);

  /// Moves the host pages around an allocation into a file, in which an address lies at its offset
  /// from `base`. Returns its descriptor. Nothing may write to those pages meanwhile.
  std::optional<int> share(uint64_t address, uint64_t bytes);

  uint64_t base() const { return base_; }
  uint64_t bytes() const { return bytes_; }
  bool contains(uint64_t address) const { return address - base_ < bytes_; }
  uint64_t usedBytes(MemoryKind kind) const { return heap(kind).usedBytes; }
  /// The pages in use, by address.
  const std::map<uint64_t, Segment>& segments() const { return segments_; }
  /// Goes up whenever `segments` changes.
  uint64_t version() const { return version_; }

private:
  struct Heap {
    RangeAllocator sharedSpace;
    uint64_t sharedPages = 0, usedBytes = 0;
  };

  Heap& heap(MemoryKind kind) { return heaps_[static_cast<size_t>(kind)]; }
  const Heap& heap(MemoryKind kind) const { return heaps_[static_cast<size_t>(kind)]; }
  std::optional<uint64_t> map(uint64_t bytes, MemoryKind kind, uint64_t limit);
  void unmap(uint64_t address);

  uint64_t base_, bytes_;
  RangeAllocator freePages_;
  std::map<uint64_t, Segment> segments_;
  std::array<Heap, 3> heaps_;
  uint64_t version_ = 0;
  std::optional<Descriptor> sharedFile_;
};

} // namespace heddle::device
