#include "check/stream_order.h"

#include <utility>

namespace heddle::check {
namespace {

void join(std::vector<uint64_t>& clock, const std::vector<uint64_t>& other) {
  if (clock.size() < other.size()) clock.resize(other.size());
  for (size_t index = 0; index < other.size(); ++index)
    clock[index] = std::max(clock[index], other[index]);
}

} // namespace

struct StreamOrder::Note {
  std::weak_ptr<device::Task> task;
  HostCall call;
  Clock clock; ///< The host's when it was submitted, and later its stream's when it was done.
  std::vector<std::shared_ptr<Note>> after;
  Moment moment;
};

void StreamOrder::submitted(const device::TaskPtr& task, std::span<const device::TaskPtr> after,
                            const HostCall& call) {
  if (notes_.size() > 2 * notesAfterSweep_) {
    std::erase_if(notes_, [](const auto& entry) { return entry.second->task.expired(); });
    notesAfterSweep_ = notes_.size();
  }
  const auto note = std::make_shared<Note>(Note{task, call, host_});
  for (const device::TaskPtr& earlier : after)
    if (earlier) note->after.push_back(notes_.at(earlier.get()));
  note->moment.stream = streams_.try_emplace(task->shape.lane, streams_.size()).first->second;
  clocks_.resize(streams_.size());
  notes_[task.get()] = note;
}

void StreamOrder::started(const device::Task& task) {
  Note& note = *notes_.at(&task);
  Clock& clock = clocks_[note.moment.stream];
  join(clock, note.clock);
  for (const auto& earlier : std::exchange(note.after, {})) join(clock, earlier->clock);
  clock.resize(clocks_.size());
  note.moment.count = ++clock[note.moment.stream];
  if (task.shape.runsUserCode) join(host_, clock);
}

void StreamOrder::completed(const device::Task& task) {
  Note& note = *notes_.at(&task);
  Clock& clock = clocks_[note.moment.stream];
  // What waits on memory may have waited for anything.
  if (task.shape.residentParts != 0)
    for (const Clock& other : clocks_) join(clock, other);
  note.clock = clock;
}

void StreamOrder::awaited(const device::Task& task) { join(host_, notes_.at(&task)->clock); }

Moment StreamOrder::momentOf(const device::Task& task) const { return notes_.at(&task)->moment; }

const HostCall& StreamOrder::callOf(const device::Task& task) const {
  return notes_.at(&task)->call;
}

bool StreamOrder::precedes(Moment earlier, uint32_t stream) const {
  const Clock& clock = clocks_[stream];
  return earlier.stream < clock.size() && earlier.count <= clock[earlier.stream];
}

} // namespace heddle::check
