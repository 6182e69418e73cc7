#pragma once

#include "device/memory.h"
#include "device/operation.h"
#include "jit/launch.h"

#include <array>
#include <deque>

namespace heddle::device {

/// The streams, events and work of a kernel that uses the device-side runtime API. The work starts
/// when the kernel's own blocks are done or wait for it, which CUDA allows. Safe on any thread.
class Children {
public:
  explicit Children(Context& context) : context_(context) {}

  /// For a stream or an event.
  uint64_t newHandle();
  void enqueue(const jit::Thread& caller, uint64_t stream, Operation operation);
  void record(const jit::Thread& caller, uint64_t event, uint64_t stream);
  void waitFor(const jit::Thread& caller, uint64_t stream, uint64_t event);

  /// Returns the address at which the caller is to store the launch's arguments.
  uint64_t beginLaunch(Launch launch, uint64_t parameterBytes);
  /// The launch, with those arguments.
  Launch endLaunch(uint64_t parameters);

  cudaError_t lastError(const jit::Thread& caller);
  void setLastError(const jit::Thread& caller, cudaError_t error);

  /// Submits the work so far, but for tail launches, while the parent still runs. Returns the
  /// address of a word that is nonzero once that work is done.
  uint64_t start(const Task::Shape& parent);
  /// Submits all the work with the parent's urgency, and returns a task that follows it.
  TaskPtr submit(const Task::Shape& parent);

private:
  /// A handle, and the block and thread that it is private to, if any.
  using Key = std::array<uint64_t, 7>;
  struct Queued {
    TaskPtr task;
    std::array<TaskPtr, 2> after;
  };
  struct PendingLaunch {
    Launch launch;
    uint64_t bytes;
    std::unique_ptr<Buffer> parameters;
  };

  static Key keyOf(const jit::Thread& caller, uint64_t stream);
  void append(const jit::Thread& caller, uint64_t stream, TaskPtr task, TaskPtr alsoAfter);
  void submitQueued(const Task::Shape& parent);

  Context& context_;
  std::mutex mutex_;
  uint64_t lastHandle_ = 0x100; ///< Above the special streams.
  std::vector<Queued> queued_;
  std::vector<TaskPtr> tail_;
  TaskPtr submitted_;           ///< Follows all that has left `queued_`.
  std::deque<Buffer> flags_;    ///< Those that `start` has given out.
  std::map<Key, TaskPtr> last_; ///< Of each stream, and what each event recorded.
  std::map<Key, cudaError_t> lastErrors_;
  std::map<uint64_t, PendingLaunch> pending_;
};

} // namespace heddle::device
