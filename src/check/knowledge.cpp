#include "check/knowledge.h"

#include <algorithm>

namespace heddle::check {
namespace {

template <size_t size>
void raise(std::array<Time, size>& times, const std::array<Time, size>& others) {
  for (size_t index = 0; index < size; ++index)
    times[index] = std::max(times[index], others[index]);
}

} // namespace

void Releases::add(const Release& release) {
  constexpr size_t kept = 8;
  if (releases_.size() == kept) {
    Release& oldest = releases_[0];
    const Release& next = releases_[1];
    oldest.channels |= next.channels;
    oldest.warps |= next.warps;
    for (size_t need = 0; need < oldest.reaches.size(); ++need)
      oldest.reaches[need] = {std::max(oldest.reaches[need].block, next.reaches[need].block),
                              std::max(oldest.reaches[need].warps, next.reaches[need].warps)};
    releases_.erase(releases_.begin() + 1);
  }
  releases_.push_back(release);
}

void Acquisitions::add(Channels channels, uint64_t serial) {
  auto* entry = std::ranges::find(entries_, channels, &Entry::channels);
  if (entry == entries_.end()) entry = std::ranges::min_element(entries_, {}, &Entry::serial);
  *entry = {entry->channels | channels, std::max(entry->serial, serial)};
}

void Acquisitions::join(const Acquisitions& other) {
  for (const Entry& entry : other.entries_)
    if (entry.channels != 0) add(entry.channels, entry.serial);
}

bool Acquisitions::follow(const Release& release) const {
  return std::ranges::any_of(entries_, [&](const Entry& entry) {
    return (entry.channels & release.channels) != 0 && entry.serial > release.serial;
  });
}

Channels Acquisitions::channels() const {
  Channels all = 0;
  for (const Entry& entry : entries_) all |= entry.channels;
  return all;
}

void Knowledge::join(const Knowledge& other) {
  raise(warps, other.warps);
  raise(copies, other.copies);
  joinAcrossBlocks(other);
}

void Knowledge::joinAcrossBlocks(const Knowledge& other) {
  raise(blocks, other.blocks);
  acquisitions.join(other.acquisitions);
}

} // namespace heddle::check
