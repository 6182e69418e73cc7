#pragma once

#include "device/arena.h"
#include "jit/launch.h"

#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <set>
#include <vector>

namespace heddle::device {

class Context;
class Pool;

/// Device addresses are host addresses.
template <class T = void>
T* pointerTo(uint64_t address) {
  return reinterpret_cast<T*>(address);
}
inline uint64_t addressOf(const void* pointer) { return reinterpret_cast<uint64_t>(pointer); }

enum class MemoryKind : uint8_t { Device, Managed, Pinned };

struct Allocation {
  /// Who made it, and so which call may free it.
  enum class Origin : uint8_t {
    Program,    ///< cudaMalloc, cudaMallocManaged or cudaHostAlloc.
    Internal,   ///< A `Buffer`.
    Pool,       ///< Stream-ordered allocation.
    Registered, ///< This and the rest lie outside the arenas: cudaHostRegister.
    Mapped,     ///< cuMemMap.
    Imported,   ///< Another process's.
  };

  uint64_t address = 0, bytes = 0;
  MemoryKind kind = MemoryKind::Device;
  Origin origin = Origin::Program;
  unsigned device = 0;
  const Context* owner = nullptr; ///< Resetting this context frees it.
  unsigned flags = 0;             ///< As given to the call that made it.
  bool isReadable = true, isWritable = true;
  bool synchronizesCopies = false; ///< CU_POINTER_ATTRIBUTE_SYNC_MEMOPS, kept to be read back.
  uint64_t id = 0;
  std::shared_ptr<Pool> pool;

  uint64_t end() const { return address + bytes; }
  bool holds(uint64_t first, uint64_t count) const {
    return first >= address && first <= end() && count <= end() - first;
  }
  bool isInArena() const { return origin < Origin::Registered; }
};

/// What one device can reach at one moment. It never changes, so kernels read it without a lock.
class ReachMap {
public:
  /// The ranges may come in any order, and may touch or overlap.
  ReachMap(std::vector<jit::AddressRange> readable, std::vector<jit::AddressRange> writable);
  std::optional<jit::AddressRange> find(uint64_t address, bool forWriting) const;

private:
  std::vector<jit::AddressRange> readable_, writable_;
};

/// The unified address space: every allocation of every device. Safe on any thread.
class Memory {
public:
  /// Throws `Error` if the host will not reserve the addresses.
  Memory(unsigned devices, uint64_t bytesPerDevice);

  /// Places `request`, which must not be empty, and returns its address: a multiple of 512.
  uint64_t allocate(Allocation request);
  /// Makes host memory that someone else mapped reachable. Returns false if it overlaps any known.
  bool adopt(Allocation allocation);
  /// Frees or disowns the allocation that starts at `address`, if there is one.
  void release(uint64_t address);
  void releaseAllOf(const Context& owner);
  /// Has `edit` change the rights or flags of the allocation that starts at `address`.
  void change(uint64_t address, const std::function<void(Allocation&)>& edit);
  /// Counts memory that lies outside the arenas as the device's. Throws `Failure` if it lacks room.
  void charge(unsigned device, uint64_t bytes);
  void refund(unsigned device, uint64_t bytes);

  /// The adopted allocations that start in a range.
  std::vector<Allocation> adoptedIn(uint64_t address, uint64_t bytes) const;
  /// The allocation that holds the byte at `address`.
  std::optional<Allocation> find(uint64_t address) const;
  /// What kind of memory the bytes are; nothing if they start in pageable memory. Throws `Failure`
  /// unless one allocation holds them all, or mappings that lie end to end do.
  std::optional<MemoryKind> classify(uint64_t address, uint64_t bytes) const;

  /// See `Arena::share`.
  int share(const Allocation& allocation);

  /// Lets `device` reach the memory of `peer`, or stops it. Returns whether that is a change.
  bool setPeerAccess(unsigned device, unsigned peer, bool allowed);
  /// Tells that a pool has been opened or closed to a device.
  void poolAccessChanged();
  std::shared_ptr<const ReachMap> reachMap(unsigned device);

  uint64_t freeBytes(unsigned device) const;
  /// A multiple of 4 GB, just below the device's first allocation.
  uint64_t base(unsigned device) const { return devices_[device]->arena.base(); }
  /// How far its range of addresses reaches from there.
  uint64_t span(unsigned device) const { return devices_[device]->arena.bytes(); }

private:
  struct PerDevice {
    explicit PerDevice(uint64_t bytes) : arena(bytes) {}
    Arena arena;
    uint64_t chargedBytes = 0;
    std::set<unsigned> peers;
    std::shared_ptr<const ReachMap> reach; ///< Null when out of date.
  };
  using Allocations = std::map<uint64_t, Allocation>;

  const Allocation* holder(uint64_t address) const;
  Allocations::iterator erase(Allocations::iterator position);
  uint64_t unusedBytes(const PerDevice& device) const;
  void forgetReach();

  const uint64_t bytesPerDevice_;
  mutable std::mutex mutex_;
  std::vector<std::unique_ptr<PerDevice>> devices_;
  Allocations allocations_;
  std::set<uint64_t> adopted_;
  uint64_t lastId_ = 0;
};

/// Memory that Heddle holds on the program's behalf, such as a variable or a CUDA array.
class Buffer {
public:
  /// Its contents are undefined.
  Buffer(unsigned device, uint64_t bytes, MemoryKind kind = MemoryKind::Device);
  Buffer(const Buffer&) = delete;
  Buffer& operator=(const Buffer&) = delete;
  ~Buffer();

  uint64_t address() const { return address_; }

private:
  uint64_t address_;
};

} // namespace heddle::device
