#pragma once

#include "ir/builder.h"

// What the files behind `expandCompoundOps` share.
namespace heddle::jit {

/// Builds the instructions that replace `original`.
struct Expansion : ir::Builder {
  const ir::Instruction& original;

  /// Appends an op that is not pure, under the original's guard and `also`, and gives its results.
  std::vector<ir::Value> effect(const ir::Operation& operation, unsigned results, unsigned bits,
                                std::vector<ir::Value> sources, ir::Value also = {});
  /// Makes `value` the original's result `index`.
  void define(size_t index, ir::Value value);
};

/// What an `Op::TileLoad` with the mode, space and offset of `how` gives.
std::vector<ir::Value> loadTiles(Expansion& expansion, const ir::Operation& how, ir::Value address,
                                 size_t count);

void expandWarpgroupMultiply(Expansion& expansion);
void expandMatrixOp(Expansion& expansion);
void expandAsyncOp(Expansion& expansion, uint32_t clusterBlocks);

} // namespace heddle::jit
