#pragma once

#include "ir/tensor_map.h"
#include "timing/grid.h"

// The global memory that a tensor copy moves.
namespace heddle::timing {

/// The map at a generic address, if the grid can reach one there.
std::optional<ir::TensorMap> readTensorMap(const Grid& grid, uint64_t address);

/// Visits what the tensor has of each row of the box at `corner`, until the rows come to
/// `mostBytes`. It takes the pixels of an im2col box to lie one after another.
void forEachRow(const ir::TensorMap& map, std::span<const int32_t, ir::TensorMap::maxRank> corner,
                uint64_t mostBytes,
                const std::function<void(uint64_t address, uint64_t bytes)>& visit);

} // namespace heddle::timing
