#pragma once

#include "device/sync.h"

#include <array>
#include <memory>
#include <vector>

namespace heddle::device {

/// One execution of a launch, copy or other piece of device work. It starts when the tasks before
/// it are done. A plain `Task` does nothing, and so marks a point in time.
class Task {
public:
  /// How the work is cut up. Parts are numbered from 0, and run in any order on any workers.
  struct Shape {
    uint64_t parts = 0;
    /// If parts may wait for each other, how many must be able to be under way at once. They then
    /// start one at a time and in order.
    uint64_t residentParts = 0;
    int priority = 0;          ///< Lower runs first.
    bool runsUserCode = false; ///< Its one part may block, so it must not hold up a worker.
    bool isInGraph = false;    ///< The host queued it with others, in one call.
    uint64_t stream = 0;       ///< The id of the stream that it came from.
    /// The nanoseconds that a part of such a task last took, or 0. The workers keep it up to date.
    std::atomic<uint64_t>* partTime = nullptr;
  };

  /// A part that waits for something else, and has given up its worker.
  class Suspended {
  public:
    virtual ~Suspended() = default;
    /// Returns whether the part is finished.
    virtual bool resume(unsigned worker) = 0;
  };

  Task() = default;
  Task(const Task&) = delete;
  Task& operator=(const Task&) = delete;
  virtual ~Task() = default;

  bool isDone() const { return state_ == Done; }

  Shape shape;

protected:
  /// Called with the scheduler locked when the task's turn comes, so it must be brief.
  virtual void start() {}
  /// Returns nothing if the parts are finished.
  virtual std::unique_ptr<Suspended> run(uint64_t /*first*/, uint64_t /*count*/,
                                         unsigned /*worker*/) {
    return nullptr;
  }
  /// Called after the last part of a task that has parts. It may submit more work and return a
  /// task to wait for, and is then called again when that one is done.
  virtual std::shared_ptr<Task> finish() { return nullptr; }

private:
  friend class Dispatcher;
  friend class Scheduler;
  friend class Worker;
  enum State : uint32_t { Pending, Awaited, Done };

  /// The parts that one worker takes first, so that it meets the same data in every launch.
  struct Share {
    std::atomic<uint64_t> next;
    uint64_t end;
    std::array<char, cacheLineBytes> apart; ///< Aligned allocations would be slow.
  };
  struct Chunk {
    uint64_t first = 0, count = 0;
  };

  void divide(unsigned workers);
  /// An empty chunk once every part is taken. It is cut below `worthwhile` parts only at an end.
  Chunk claim(unsigned worker, uint64_t worthwhile);

  std::atomic<uint32_t> state_ = Pending;
  uint32_t unmetDependencies_ = 0;
  std::vector<std::shared_ptr<Task>> dependents_;
  bool isFinishing_ = false; ///< Its parts are done, and it waits for what `finish` returned.
  /// It has not started, and is likely to be over before a second worker could help.
  std::atomic<bool> isBrief_ = false;
  std::vector<Share> shares_; ///< Empty when the parts are handed out one by one.
  std::atomic<uint64_t> nextPart_ = 0, unfinishedParts_ = 0;
  std::atomic<bool> isFullyClaimed_ = false;
};

using TaskPtr = std::shared_ptr<Task>;

} // namespace heddle::device
