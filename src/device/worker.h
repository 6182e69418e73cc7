#pragma once

#include "device/deadlock.h"
#include "device/task.h"

namespace heddle::device {

class Scheduler;

/// One CPU's worth of execution, with the parts that it has set aside because they wait. One thread
/// at a time serves as it.
class alignas(cacheLineBytes) Worker {
public:
  Worker(Scheduler& scheduler, unsigned index) : scheduler_(scheduler), index_(index) {}

  /// Works until `awaited` is done or the scheduler stops, sleeping when there is nothing to do.
  void serve(const Task* awaited);
  /// Works until there has been nothing to do for a moment.
  void serveWhileBusy();
  /// Makes `serve` look for work, and at `awaited`, again.
  void wake();

  /// Whether it may start another part of `task`.
  bool hasRoomFor(const Task& task) const;
  bool hasParkedParts() const { return hasParkedParts_; }
  Pulse pulse() const { return {moves_, idleRounds_, thread_, hasParkedParts_}; }

private:
  using Clock = std::chrono::steady_clock;
  enum State : uint32_t { Awake, Spinning, Asleep };
  struct Parked {
    TaskPtr task;
    std::vector<std::unique_ptr<Task::Suspended>> parts;
  };

  /// Returns false if there was nothing at all to do.
  bool step(const Task* awaited, uint64_t epoch);
  bool resumeParked();
  void runParts(const TaskPtr& task, const Task* awaited, uint64_t epoch);
  void park(const TaskPtr& task, std::unique_ptr<Task::Suspended> part);
  size_t parkedCount(const Task& task) const;
  void backOff();
  bool isIdling() const;
  void idle();
  /// Only this worker's thread writes its counters.
  static void count(std::atomic<uint64_t>& counter, uint64_t step) {
    counter.store(counter.load(std::memory_order_relaxed) + step, std::memory_order_release);
  }

  bool hasNews(const Task* awaited, uint64_t epoch) const;
  void rest(const Task* awaited, uint64_t epoch);

  Scheduler& scheduler_;
  const unsigned index_;
  std::vector<Parked> parked_;
  Clock::time_point stalledSince_, lastPause_; ///< The first is zero while parts are finishing.
  Clock::time_point idleSince_;                ///< Zero unless all its parked parts idle.
  std::atomic<uint64_t> moves_ = 0, idleRounds_ = 0;
  std::atomic<int> thread_ = 0;
  DeadlockWatch deadlockWatch_;
  alignas(cacheLineBytes) std::atomic<uint32_t> state_ = Awake;
  std::atomic<bool> hasParkedParts_ = false;
};

} // namespace heddle::device
