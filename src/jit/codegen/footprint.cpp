#include "jit/codegen/footprint.h"

#include <algorithm>
#include <bit>

namespace heddle::jit {

std::optional<Footprint> Footprint::of(const Shape& address, const Elements& elements,
                                       unsigned lanes, unsigned vectorBytes, bool isStore) {
  constexpr int64_t farthest = int64_t{1} << 32;
  const bool isPlausible = std::ranges::all_of(address.strides, [&](int64_t stride) {
    return stride > -farthest && stride < farthest && stride % elements.alignment == 0;
  });
  if (!address.hasStrides() || !isPlausible) return std::nullopt;
  Footprint result = whole(address, elements, lanes, vectorBytes);
  if (address.isFlat()) return result;
  // A gather or a loop takes a step for each element.
  const size_t elementsPerPiece = size_t{lanes} * elements.count / result.pieces_.size();
  if (elementsPerPiece < (isStore ? 4 : 2) || (isStore && result.hasOverlap_)) return std::nullopt;
  return result;
}

Footprint Footprint::whole(const Shape& address, const Elements& elements, unsigned lanes,
                           unsigned vectorBytes) {
  auto offsetOf = [&](unsigned lane, unsigned element) {
    return address.knownOffset(lane) + int64_t{element} * elements.step;
  };

  std::vector<int64_t> offsets;
  std::vector<unsigned> rows;
  for (unsigned lane = 0; lane < lanes; ++lane) {
    if ((lane & ~address.dynamic) == 0) rows.push_back(lane);
    for (unsigned element = 0; element < elements.count && (lane & address.dynamic) == 0; ++element)
      offsets.push_back(offsetOf(lane, element));
  }
  std::ranges::sort(offsets);

  Footprint result;
  result.hasOverlap_ = std::ranges::adjacent_find(offsets) != offsets.end();
  std::vector<int64_t> starts;
  const int64_t window = address.isFlat() ? elements.bytes : vectorBytes;
  for (const int64_t offset : offsets) {
    if (starts.empty() || offset - starts.back() >= window) starts.push_back(offset);
    const auto position = static_cast<unsigned>((offset - starts.back()) / elements.bytes);
    result.pieceLength_ = std::max(result.pieceLength_, std::bit_ceil(position + 1));
  }

  for (const unsigned row : rows)
    for (const int64_t start : starts) result.pieces_.push_back({row, start});
  for (unsigned element = 0; element < elements.count; ++element) {
    for (unsigned lane = 0; lane < lanes; ++lane) {
      const int64_t offset = offsetOf(lane, element);
      const size_t row = std::ranges::lower_bound(rows, lane & address.dynamic) - rows.begin();
      const size_t start = std::ranges::upper_bound(starts, offset) - starts.begin() - 1;
      result.places_.push_back({unsigned(row * starts.size() + start),
                                unsigned((offset - starts[start]) / elements.bytes)});
    }
  }
  result.lanes_ = lanes;
  result.end_ = starts.back() + int64_t{result.pieceLength_} * elements.bytes;
  result.usedEnd_ = offsets.back() + elements.bytes;
  return result;
}

} // namespace heddle::jit
