#pragma once

#include "device/task.h"

#include <span>

namespace heddle::device {

class Scheduler;
class System;

/// Decides when tasks run: as soon as they can, or for a profile when a simulated board would run
/// them. Safe on any thread.
class Dispatcher {
public:
  /// Makes one in front of the system's workers, or gives null to leave the tasks to them.
  using Factory = std::unique_ptr<Dispatcher> (*)(System& system, Scheduler& workers);

  virtual ~Dispatcher() = default;

  /// Null entries of `after` are ignored. All others have been submitted.
  virtual void submit(const TaskPtr& task, std::span<const TaskPtr> after) = 0;
  virtual void wait(const TaskPtr& task) = 0;
  /// Tells that the host polls instead of waiting.
  virtual void hurry() = 0;

  /// How many host threads are compiling a kernel, and so are about to submit it.
  std::atomic<int> compilingHosts = 0;

protected:
  // The stages of a task's life, for a dispatcher that takes them one by one.

  /// A task for the workers that starts `task` and runs its parts, and does no more.
  static TaskPtr bodyOf(TaskPtr task);
  static TaskPtr finish(Task& task) { return task.shape.parts != 0 ? task.finish() : nullptr; }
  static void markDone(Task& task) { task.state_ = Task::Done; }

private:
  class Body;
};

} // namespace heddle::device
