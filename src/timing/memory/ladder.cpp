#include "timing/memory/ladder.h"

#include "support/bits.h"

#include <bit>

namespace heddle::timing {

Ladder::Ladder(std::span<const arch::CacheLevel> levels, uint32_t smCount) : unsettled_(smCount) {
  for (const arch::CacheLevel& described : levels) {
    Level& level = levels_.emplace_back();
    level.caches.resize(described.sms == 0 ? 1 : ceilDiv(smCount, described.sms));
    for (LevelCache& cache : level.caches) cache.resize(described.lines, described.ways);
    level.isShared = described.sms != 1;
    level.lineBits = std::countr_zero(described.lineBytes);
    level.missLatency = described.missLatency;
  }
}

Cycle Ladder::read(size_t index, uint32_t sm, uint64_t address, Cycle now) {
  if (index == levels_.size()) return now;
  Level& level = levels_[index];
  const auto key = static_cast<uint32_t>(address >> level.lineBits);
  const auto fetch = [&] { return read(index + 1, sm, address, now) + level.missLatency; };
  if (!level.isShared) {
    const auto place = level.caches[sm].claim(key);
    if (!place.wasPresent) place.line->arrival = fetch();
    return std::max(now, place.line->arrival);
  }
  // SMs are numbered across the clusters first, so those that share a cache are not neighbours.
  LevelCache& cache = level.caches[sm % uint32_t(level.caches.size())];
  const Line* line = cache.peek(key);
  const Cycle arrival = line ? line->arrival : fetch();
  unsettled_[sm].push_back({&cache, key, arrival});
  return std::max(now, arrival);
}

void Ladder::settle(uint32_t sm) {
  for (const Use& use : unsettled_[sm]) {
    const auto place = use.cache->claim(use.key);
    place.line->arrival = std::min(use.arrival, place.wasPresent ? place.line->arrival : never);
  }
  unsettled_[sm].clear();
}

void Ladder::preload(uint64_t address, uint64_t bytes, size_t first) {
  if (bytes == 0) return;
  for (Level& level : std::span(levels_).subspan(first))
    for (LevelCache& cache : level.caches)
      for (uint64_t line = address >> level.lineBits; line << level.lineBits < address + bytes;
           ++line)
        cache.claim(uint32_t(line)).line->arrival = 0;
}

void Ladder::clear(bool keepsLast) {
  for (Level& level : std::span(levels_).first(levels_.size() - keepsLast))
    for (LevelCache& cache : level.caches) cache.clear();
}

} // namespace heddle::timing
