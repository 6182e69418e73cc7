#include "timing/sm/boxes.h"

#include "jit/runtime/context.h"
#include "support/bits.h"

#include <cstring>

namespace heddle::timing {

using ir::TensorMap;

std::optional<TensorMap> readTensorMap(const Grid& grid, uint64_t address) {
  TensorMap map;
  const unsigned addressBits = grid.kernel->probed.addressBits;
  if (jit::spaceAt(address, addressBits) == ir::Space::Param) {
    const uint64_t offset = address - jit::windowOf(ir::Space::Param, addressBits);
    if (offset + sizeof map > grid.launch.parameters.size()) return std::nullopt;
    std::memcpy(&map, grid.launch.parameters.data() + offset, sizeof map);
    return map;
  }
  const auto range = grid.launch.host->reach(address, false);
  if (!range || range->end - address < sizeof map) return std::nullopt;
  std::memcpy(&map, std::bit_cast<const void*>(address), sizeof map);
  return map;
}

void forEachRow(const TensorMap& map, std::span<const int32_t, TensorMap::maxRank> corner,
                uint64_t mostBytes, const std::function<void(uint64_t, uint64_t)>& visit) {
  const auto get = [&](TensorMap::Field field) { return static_cast<int64_t>(map.get(field)); };
  const unsigned rank = std::min<unsigned>(get(TensorMap::rank), TensorMap::maxRank);
  const bool isIm2col = get(TensorMap::isIm2col) != 0;
  const int64_t width = get(TensorMap::box(0)), unit = map.elementBytes();
  const int64_t left = std::max(corner[0], 0);
  const int64_t right = std::min(corner[0] + width, get(TensorMap::size(0)));
  if (left >= right || unit == 0) return;

  for (uint64_t row = 0; row < mostBytes / (width * unit); ++row) {
    uint64_t address = map.address() + left * unit, rest = isIm2col ? 0 : row;
    bool isInside = true;
    for (unsigned axis = 1; axis < rank; ++axis) {
      const uint64_t step = map.get(TensorMap::step(axis));
      const uint64_t count = isIm2col ? 1 : ceilDiv(map.get(TensorMap::box(axis)), step);
      const int64_t index = corner[axis] + static_cast<int64_t>(rest % count * step);
      rest /= count;
      isInside &= isIm2col || (index >= 0 && index < get(TensorMap::size(axis)));
      address += std::max<int64_t>(index, 0) * map.strideBytes(axis);
    }
    if (isIm2col ? row == map.get(TensorMap::pixels) : rest != 0) return;
    if (isIm2col) address += row * map.strideBytes(1);
    if (isInside) visit(address, (right - left) * unit);
  }
}

} // namespace heddle::timing
