#pragma once

#include "device/memory.h"
#include "device/task.h"
#include "ir/module.h"
#include "jit/compile.h"
#include "jit/listener.h"

#include <driver_types.h>

namespace heddle::device {

class Grid;

/// Hears of all that a program does with the device, for `heddle check`. It is called on any
/// thread, often under one of the device's locks.
class Observer {
public:
  /// Null unless it is set before the device's first use.
  static inline Observer* current = nullptr;

  /// The calling thread enters the API, may then be refused, and leaves it. The last may block.
  virtual void calling(const char* function) = 0;
  virtual void refused(cudaError_t error) = 0;
  virtual void returning() = 0;

  /// How many bytes to leave unused after it.
  virtual uint64_t gapAfter(const Allocation& allocation) const = 0;
  virtual void allocated(const Allocation& allocation) = 0;
  /// Another process may now write to it.
  virtual void shared(const Allocation& allocation) = 0;
  /// It goes back to its pool, at once or when the task `after` starts.
  virtual void dropped(const Allocation& allocation, const Task* after) = 0;
  /// Returns the freed allocations whose addresses may now be used again.
  virtual std::vector<Allocation> released(const Allocation& allocation) = 0;
  /// This thread of the block in hand gets some of its context's heap.
  virtual void tookHeap(Dim3 thread, uint64_t address, uint64_t bytes) = 0;
  /// The runtime has stored a call's result for the block in hand, at a generic address.
  virtual void answered(uint64_t pointer, uint64_t bytes) = 0;

  virtual void submitted(const TaskPtr& task, std::span<const TaskPtr> after) = 0;
  /// This thread of the block in hand queues a task that need not wait for its grid's end.
  virtual void queuedChild(const Task& task, Dim3 thread) = 0;
  virtual void started(const Task& task) = 0;
  /// These come around `Task::finish`, on its thread.
  virtual void finishing(const Task& task) = 0;
  virtual void finished(const Task& task, const Task* next) = 0;
  virtual void completed(const Task& task) = 0;
  /// Whether a host that asks may learn that `task` is done.
  virtual bool seemsDone(const Task& task) = 0;
  /// The host has learnt that `task` is done.
  virtual void awaited(const Task& task) = 0;
  /// A copy is about to move these bytes, or with a null `from` a fill to set them.
  virtual void transferred(const Task& task, void* to, const void* from, uint64_t bytes) = 0;
  /// A stream's memory operation is about to write this word.
  virtual void flagged(const Task& task, uint64_t address, uint64_t bytes) = 0;

  /// In place of `jit::compile`, for kernel `index` of `module`.
  virtual std::shared_ptr<const jit::Program> compile(const ir::Module& module, uint32_t index,
                                                      const jit::Specialisation&) = 0;
  /// For one executor of a grid that has started.
  virtual std::unique_ptr<jit::Listener> listen(const Grid& grid, const jit::Launch& view) = 0;
  virtual void faulted(const Grid& grid, const jit::Fault& fault) = 0;

protected:
  ~Observer() = default;
};

/// Whether there is a task and it is not done, for a host that will act on the answer.
inline bool isOutstanding(const TaskPtr& task) {
  if (!task) return false;
  if (!task->isDone()) return true;
  if (!Observer::current) return false;
  if (!Observer::current->seemsDone(*task)) return true;
  Observer::current->awaited(*task);
  return false;
}

} // namespace heddle::device
