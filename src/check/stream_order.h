#pragma once

#include "check/reporter.h"
#include "device/task.h"

#include <unordered_map>

namespace heddle::check {

/// The start of a task. Tasks are dealt into strands, in each of which they follow each other.
struct Moment {
  uint32_t strand = 0;
  uint64_t count = 0;

  bool operator==(const Moment&) const = default;
};

/// How many tasks of each strand come before something.
class Clock {
public:
  bool follows(Moment moment) const {
    return moment.strand < counts_.size() && moment.count <= counts_[moment.strand];
  }
  void join(const Clock& other);

private:
  friend class StreamOrder;
  std::vector<uint64_t> counts_;
};

/// Which tasks happen before which, and before what the host does now. All its threads count as
/// one.
class StreamOrder {
public:
  struct Note {
    std::weak_ptr<device::Task> task;
    HostCall call;
    Clock clock; ///< Once it has started, with its own moment.
    std::vector<std::shared_ptr<Note>> after;
    Moment moment; ///< Its count is 0 until it starts.
    bool hasParent = false;
    /// Until then the host is told that it is not done; see `Turns`.
    std::chrono::steady_clock::time_point seemsBusyUntil;
  };

  /// A `parent` is the task that submits this one, as it ends or waits for its children.
  void submitted(const device::TaskPtr& task, std::span<const device::TaskPtr> after,
                 const HostCall& call, const device::Task* parent);
  void started(const device::Task& task);
  /// `task` is not over until `next` is.
  void extend(const device::Task& task, const device::Task& next);
  /// Takes in the tasks that it was extended by, which are done.
  void catchUp(const device::Task& task);
  /// It has learnt through memory of tasks that nothing else orders before it, and so of any.
  void followAll(const device::Task& task) { noteOf(task).clock.join(started_); }
  void tellHost(const Clock& clock) { host_.join(clock); }

  Note& noteOf(const device::Task& task) const { return *notes_.at(&task); }
  /// Null if the task is gone and forgotten.
  std::shared_ptr<Note> find(const device::Task* task) const;
  const Clock& host() const { return host_; }

private:
  std::unordered_map<const device::Task*, std::shared_ptr<Note>> notes_;
  size_t notesAfterSweep_ = 0;
  Clock started_, host_;
};

} // namespace heddle::check
