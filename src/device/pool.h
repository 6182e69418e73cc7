#pragma once

#include "device/memory.h"
#include "device/stream.h"

namespace heddle::device {

/// Stream-ordered allocation. Freed blocks are kept for reuse: at once by the stream that freed
/// them, and by others when that stream has passed the free. Safe on any thread.
class Pool : public std::enable_shared_from_this<Pool> {
public:
  Pool(unsigned device, MemoryKind kind = MemoryKind::Device, uint64_t maxBytes = 0,
       cudaMemAllocationHandleType handleTypes = cudaMemHandleTypeNone);

  unsigned device() const { return device_; }
  MemoryKind kind() const { return kind_; }
  /// The ways in which it may be exported.
  cudaMemAllocationHandleType handleTypes() const { return handleTypes_; }
  bool isOpenTo(unsigned device) const { return (openDevices_ >> device & 1) != 0; }
  void setOpenTo(unsigned device, bool isOpen);

  uint64_t allocate(uint64_t bytes, const Stream& stream);
  /// Without a stream, the caller has made sure that the block is out of use.
  void free(const Allocation& allocation, Stream* stream);

  /// Returns idle blocks to the device, while the pool holds more than `keptBytes`.
  void trim(uint64_t keptBytes);
  /// Trims every pool to its release threshold, as each synchronisation does.
  static void trimAll();

  uint64_t attribute(cudaMemPoolAttr which) const;
  void setAttribute(cudaMemPoolAttr which, uint64_t value);

private:
  struct Block {
    uint64_t address;
    uint64_t streamId;
    TaskPtr freed; ///< Null if there is nothing to wait for.

    bool isIdle() const;
  };

  uint64_t reservedBytes() const;
  void trimLocked(uint64_t keptBytes);

  const unsigned device_;
  const MemoryKind kind_;
  const uint64_t maxBytes_; ///< 0 for no limit.
  const cudaMemAllocationHandleType handleTypes_;
  std::atomic<uint64_t> openDevices_; ///< A bit for each.
  mutable std::mutex mutex_;
  std::multimap<uint64_t, Block> kept_; ///< By size.
  std::map<uint64_t, uint64_t> used_;   ///< The bytes asked for, by address.
  uint64_t usedBytes_ = 0, heldBytes_ = 0;
  /// By cudaMemPoolAttr. The current amounts are worked out when they are asked for.
  std::array<uint64_t, cudaMemPoolAttrUsedMemHigh + 1> attributes_{0, 1, 1, 1};
};

} // namespace heddle::device
