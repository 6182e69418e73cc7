#pragma once

#include "timing/prefetch.h"

#include <algorithm>
#include <cstdint>
#include <memory>
#include <vector>

namespace heddle::timing {

/// The tags of a set-associative cache that replaces the least recently used line. `Line` is what
/// it keeps for each, and says through `isPinned` whether it must stay. Emptying it takes no time.
template <class Line>
class Tags {
public:
  struct Place {
    Line* line = nullptr; ///< Null if every line of the set is pinned.
    bool wasPresent = false;
    uint32_t evictedKey = 0; ///< If it was not, the line is still as its last key left it.
  };

  /// Empties it too. It may have no lines.
  void resize(uint64_t lines, uint32_t ways) {
    ways = std::min<uint64_t>(ways, lines);
    const auto sets = static_cast<uint32_t>(ways == 0 ? 0 : lines / ways);
    if (sets == sets_.size() && ways == ways_) return clear();
    ways_ = ways;
    sets_.assign(sets, {});
    slots_ = std::make_unique_for_overwrite<Slot[]>(size_t{sets} * ways);
    lines_ = std::make_unique_for_overwrite<Line[]>(size_t{sets} * ways);
  }
  void clear() { ++generation_; }
  bool hasLines() const { return !sets_.empty(); }

  Line* find(uint32_t key) { return find(key, setOf(key)); }
  void prefetch(uint32_t key) const {
    const uint32_t index = setOf(key);
    const Slot* slots = &slots_[size_t{index} * ways_];
    timing::prefetch(&sets_[index]);
    timing::prefetch(&lines_[size_t{index} * ways_]);
    for (const uint32_t way : {0U, ways_ / 2, ways_ - 1}) timing::prefetch(slots + way);
  }

  /// Changes nothing, so several threads may do it at once.
  const Line* peek(uint32_t key) const {
    const uint32_t index = setOf(key);
    const size_t first = size_t{index} * ways_;
    const size_t used = sets_[index].generation == generation_ ? sets_[index].used : 0;
    for (size_t way = first; way < first + used; ++way)
      if (slots_[way].key == key) return &lines_[way];
    return nullptr;
  }

  /// Finds the key's line, or gives it one.
  Place claim(uint32_t key) {
    const uint32_t index = setOf(key);
    if (Line* line = find(key, index)) return {line, true};
    const size_t first = size_t{index} * ways_;
    size_t victim = first + sets_[index].used;
    if (sets_[index].used < ways_) {
      ++sets_[index].used;
      slots_[victim] = {};
      lines_[victim] = {};
    } else {
      // It is rare for the oldest to be pinned, and the lines are costly to look at.
      victim = oldestOf(first, [](size_t) { return true; });
      if (victim == none || lines_[victim].isPinned())
        victim = oldestOf(first, [&](size_t way) { return !lines_[way].isPinned(); });
      if (victim == none) return {};
    }
    const uint32_t evictedKey = slots_[victim].key;
    slots_[victim] = {key, ++uses_};
    return {&lines_[victim], false, evictedKey};
  }

private:
  struct alignas(uint64_t) Set {
    uint32_t generation = 0, used = 0;
  };
  struct alignas(uint64_t) Slot {
    uint32_t key, lastUse;
  };

  static constexpr size_t none = ~size_t{0};

  template <class MayGo>
  size_t oldestOf(size_t first, MayGo mayGo) const {
    size_t found = none;
    uint32_t oldest = 0;
    for (size_t way = first; way < first + ways_; ++way) {
      const uint32_t age = uses_ + 1 - slots_[way].lastUse;
      const bool isOlder = age > oldest && mayGo(way);
      oldest = isOlder ? age : oldest;
      found = isOlder ? way : found;
    }
    return found;
  }

  /// Consecutive keys fill the sets evenly, and the upper bits spread out the usual strides.
  uint32_t setOf(uint32_t key) const {
    const auto sets = static_cast<uint32_t>(sets_.size());
    if (sets == 1) return 0;
    const uint32_t upper = key / sets;
    return (key % sets + (upper * 0x9e3779b1U >> 12)) % sets;
  }

  Line* find(uint32_t key, uint32_t index) {
    Set& set = sets_[index];
    if (set.generation != generation_) set = {generation_, 0};
    const size_t first = size_t{index} * ways_;
    for (size_t way = first; way < first + set.used; ++way) {
      if (slots_[way].key != key) continue;
      slots_[way].lastUse = ++uses_;
      return &lines_[way];
    }
    return nullptr;
  }

  std::vector<Set> sets_;
  // Left as they come, so that the host commits only the pages of a large cache that a run uses.
  std::unique_ptr<Slot[]> slots_;
  std::unique_ptr<Line[]> lines_;
  uint32_t ways_ = 0, generation_ = 0, uses_ = 0;
};

} // namespace heddle::timing
