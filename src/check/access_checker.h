#pragma once

#include "check/garbage.h"

namespace heddle::check {

/// Checks the memory accesses of one block at a time. It finds the memory of each and holds it to
/// its bounds, and sees what flags and counters it passes.
class AccessChecker {
public:
  AccessChecker(BlockView& view, GarbageTracker& garbage) : view_(view), garbage_(garbage) {}

  /// At the probe of a load, store or atomic.
  void access(uint32_t warp, const jit::NativeCall& call);
  /// At that of a cp.async.
  void copyIn(uint32_t warp, const jit::NativeCall& call);
  /// At that of an op whose accesses then come one by one to `reach`.
  void expect(uint32_t warp, const jit::NativeCall& call);
  void reach(const jit::NativeCall& call, ir::Space space, uint64_t address, uint64_t bytes,
             bool isWrite);

private:
  /// Where a probe has the addresses of an access.
  struct Addresses {
    const uint64_t* row;
    ir::Space space;
    unsigned bits;
    uint64_t offset;
  };

  Access begin(uint32_t warp, uint32_t index, bool isWrite, Time time) const;
  /// Returns the garbage lanes.
  uint32_t check(Access& access, const Addresses& addresses, uint32_t lanes);
  void checkRange(Access& access, unsigned lane, uint64_t address, uint64_t bytes);
  // These three return false unless one memory holds the whole footprint.
  bool checkWhole(Access& access);
  bool checkShared(Access& access);
  bool checkGlobal(Access& access);
  void checkInside(Access& access);

  void visit(const Access& access) const;
  void acquire(const Access& access);
  void release(const Access& access);
  /// Of one lane. It takes the run's lock.
  void reportAddress(Kind kind, const Access& access) const;
  void reportLane(Kind kind, const Access& access, unsigned lane) const;

  BlockView& view_;
  GarbageTracker& garbage_;
  /// Of the last `expect`.
  struct {
    uint32_t warp = 0, index = 0;
    Time time = 0;
  } expected_;
};

} // namespace heddle::check
