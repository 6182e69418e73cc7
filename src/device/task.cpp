#include "device/task.h"

#include <algorithm>

namespace heddle::device {

void Task::divide(unsigned workers) {
  unfinishedParts_.store(shape.parts, std::memory_order_relaxed);
  if (shape.residentParts || shape.parts <= 1) return;
  constexpr uint64_t briefNanoseconds = 8000;
  const uint64_t partTime = shape.partTime ? shape.partTime->load(std::memory_order_relaxed) : 0;
  isBrief_ = partTime != 0 && partTime <= briefNanoseconds / shape.parts;
  shares_ = std::vector<Share>(std::min<uint64_t>(workers, shape.parts));
  const uint64_t each = shape.parts / shares_.size(), spare = shape.parts % shares_.size();
  uint64_t end = 0;
  for (size_t i = 0; i < shares_.size(); i++) {
    shares_[i].next.store(end, std::memory_order_relaxed);
    end += each + (i < spare);
    shares_[i].end = end;
  }
}

Task::Chunk Task::claim(unsigned worker, uint64_t worthwhile) {
  constexpr auto relaxed = std::memory_order_relaxed;
  if (shares_.empty()) {
    const uint64_t part = nextPart_.fetch_add(1, relaxed);
    if (part + 1 >= shape.parts) isFullyClaimed_.store(true, relaxed);
    return {part, part < shape.parts};
  }
  // A worker's own share first, then its neighbours'. Chunks shrink so that all finish together.
  constexpr uint64_t fraction = 4;
  for (size_t i = 0; i < shares_.size(); i++) {
    Share& share = shares_[(worker + i) % shares_.size()];
    for (uint64_t first = share.next.load(relaxed); first < share.end;) {
      const uint64_t left = share.end - first;
      const uint64_t count = std::min(left, std::max(worthwhile, left / fraction));
      if (share.next.compare_exchange_weak(first, first + count, relaxed)) return {first, count};
    }
  }
  isFullyClaimed_.store(true, relaxed);
  return {};
}

} // namespace heddle::device
