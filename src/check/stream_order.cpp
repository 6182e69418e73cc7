#include "check/stream_order.h"

#include <utility>

namespace heddle::check {

void Clock::join(const Clock& other) {
  if (counts_.size() < other.counts_.size()) counts_.resize(other.counts_.size());
  for (size_t index = 0; index < other.counts_.size(); ++index)
    counts_[index] = std::max(counts_[index], other.counts_[index]);
}

void StreamOrder::submitted(const device::TaskPtr& task, std::span<const device::TaskPtr> after,
                            const HostCall& call, const device::Task* parent) {
  if (notes_.size() > 2 * notesAfterSweep_) {
    std::erase_if(notes_, [](const auto& entry) { return entry.second->task.expired(); });
    notesAfterSweep_ = notes_.size();
  }
  const auto note = std::make_shared<Note>(
      parent ? Note{task, noteOf(*parent).call, noteOf(*parent).clock} : Note{task, call, host_});
  for (const device::TaskPtr& earlier : after) {
    if (!earlier) continue;
    const Note& before = *note->after.emplace_back(notes_.at(earlier.get()));
    if (before.moment.count == 0 || !host_.follows(before.moment))
      note->seemsBusyUntil = std::max(note->seemsBusyUntil, before.seemsBusyUntil);
  }
  note->hasParent = parent != nullptr;
  notes_[task.get()] = note;
}

void StreamOrder::started(const device::Task& task) {
  catchUp(task);
  Note& note = noteOf(task);
  std::vector<uint64_t>&own = note.clock.counts_, &all = started_.counts_;
  own.resize(all.size());
  // It goes on with a strand whose last task it follows. With too many, it is taken to follow one.
  constexpr size_t mostStrands = 256;
  uint32_t strand = 0;
  while (strand < all.size() && own[strand] != all[strand]) ++strand;
  if (strand == mostStrands) {
    --strand;
  } else if (strand == all.size()) {
    all.push_back(0);
    own.push_back(0);
  }
  note.moment = {strand, own[strand] = ++all[strand]};
  if (task.shape.runsUserCode) tellHost(note.clock);
}

std::shared_ptr<StreamOrder::Note> StreamOrder::find(const device::Task* task) const {
  const auto found = notes_.find(task);
  return found != notes_.end() ? found->second : nullptr;
}

void StreamOrder::extend(const device::Task& task, const device::Task& next) {
  noteOf(task).after.push_back(notes_.at(&next));
}

void StreamOrder::catchUp(const device::Task& task) {
  Note& note = noteOf(task);
  for (const auto& earlier : std::exchange(note.after, {})) note.clock.join(earlier->clock);
}

} // namespace heddle::check
