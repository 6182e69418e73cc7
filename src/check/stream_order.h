#pragma once

#include "check/reporter.h"
#include "device/task.h"

#include <unordered_map>

namespace heddle::check {

/// The start of a task: its stream, and how many tasks had started there.
struct Moment {
  uint32_t stream = 0;
  uint64_t count = 0;
};

/// Which tasks happen before which, by a vector clock for each stream and one for the host. All the
/// nodes of a graph count as its stream's, and all host threads as one.
class StreamOrder {
public:
  struct Note;

  void submitted(const device::TaskPtr& task, std::span<const device::TaskPtr> after,
                 const HostCall& call);
  void started(const device::Task& task);
  void completed(const device::Task& task);
  void awaited(const device::Task& task);

  /// Of a task that has started.
  Moment momentOf(const device::Task& task) const;
  const HostCall& callOf(const device::Task& task) const;
  /// Whether `earlier` comes before what `stream` is doing now.
  bool precedes(Moment earlier, uint32_t stream) const;

private:
  using Clock = std::vector<uint64_t>;

  std::unordered_map<const device::Task*, std::shared_ptr<Note>> notes_;
  size_t notesAfterSweep_ = 0;
  std::unordered_map<const void*, uint32_t> streams_;
  std::vector<Clock> clocks_;
  Clock host_;
};

} // namespace heddle::check
