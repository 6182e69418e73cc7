#include "timing/memory/ladder.h"

#include "support/bits.h"

#include <bit>

namespace heddle::timing {

Ladder::Ladder(std::span<const arch::CacheLevel> levels, uint32_t smCount) {
  for (const arch::CacheLevel& described : levels) {
    Level& level = levels_.emplace_back();
    level.caches.resize(described.sms == 0 ? 1 : ceilDiv(smCount, described.sms));
    for (Tags<Line>& cache : level.caches) cache.resize(described.lines, described.ways);
    level.lineBits = std::countr_zero(described.lineBytes);
    level.missLatency = described.missLatency;
  }
}

Cycle Ladder::read(size_t index, uint32_t sm, uint64_t address, Cycle now) {
  if (index == levels_.size()) return now;
  Level& level = levels_[index];
  // SMs are numbered across the clusters first, so those that share a cache are not neighbours.
  const auto place =
      level.caches[sm % uint32_t(level.caches.size())].claim(uint32_t(address >> level.lineBits));
  if (!place.wasPresent)
    place.line->arrival = read(index + 1, sm, address, now) + level.missLatency;
  return std::max(now, place.line->arrival);
}

void Ladder::preload(uint64_t address) {
  Level& last = levels_.back();
  for (Tags<Line>& cache : last.caches)
    cache.claim(uint32_t(address >> last.lineBits)).line->arrival = 0;
}

void Ladder::clear() {
  for (Level& level : levels_)
    for (Tags<Line>& cache : level.caches) cache.clear();
}

} // namespace heddle::timing
