// Fragment and tile moves as the loads and stores of single lanes.
#include "ir/matrix.h"
#include "jit/plan/expansion.h"

namespace heddle::jit {
namespace {

using namespace ir;

/// A register-only matrix op of the original's warp.
std::vector<Value> rearrange(Expansion& e, Op op, std::vector<Value> registers) {
  const auto count = static_cast<unsigned>(registers.size());
  registers.insert(registers.begin(), e.original.sources[0]);
  return e.effect({.op = op}, count, 32, std::move(registers));
}

Value transpose(Expansion& e, Value tile) { return rearrange(e, Op::MatrixTranspose, {tile})[0]; }

/// Lanes read what other lanes wrote, so the warp meets around each move.
void syncWarp(Expansion& e) { e.effect({.op = Op::WarpSync}, 0, 0, {e.original.sources[0]}); }

/// Moves a fragment between registers and a matrix in memory, whose lines are a stride apart.
class FragmentMove {
public:
  explicit FragmentMove(Expansion& e)
      : e_(e), fragment_(movedFragment(e.original)), bits_(bitsOf(fragment_.type)),
        perRegister_(fragment_.elementsPerRegister()) {
    // Where the halves of a register lie in different lines, the transposed tile's are adjacent.
    viaTranspose_ = perRegister_ == 2 && place(0, 1).line != 0;
    const Value stride = e.resize(e.original.sources[2], addressBits());
    lineBytes_ = bits_ < 8 ? e.binary(Op::Shr, stride, bits_ == 4 ? 1 : 3)
                           : e.binary(Op::Mul, stride, bits_ / 8);
    const Value lane = e.special(SpecialRegister::Lane);
    start_ = e.binary(Op::Add, e.original.sources[1],
                      e.binary(Op::Add, scaled(e.binary(Op::Shr, lane, 2), laneStep(4)),
                               scaled(e.binary(Op::And, lane, 3), laneStep(1))));
  }

  void load() {
    std::vector<Value> registers;
    while (registers.size() < fragment_.distinctRegisters()) {
      const unsigned first = registers.size() * perRegister_;
      if (perRegister_ == 4 && place(0, 1).line != 0) {
        std::vector<Value> bytes;
        for (unsigned i = 0; i < 4; ++i) bytes.push_back(access(Op::Load, first + i, 8, 1)[0]);
        registers.push_back(e_.compute({.op = Op::Pack, .type = Type::B32}, 32, bytes));
        continue;
      }
      for (const Value value : access(Op::Load, first, fragment_.registerBits(), together()))
        registers.push_back(viaTranspose_ ? transpose(e_, value) : value);
    }
    for (size_t i = 0; i < e_.original.results.size(); ++i)
      e_.define(i, registers[i % registers.size()]);
  }

  void store() {
    for (unsigned first = 0; first < fragment_.registers(); first += together()) {
      std::vector<Value> values;
      for (unsigned i = 0; i < together(); ++i) {
        const Value value = e_.original.sources[3 + first + i];
        values.push_back(viaTranspose_ ? transpose(e_, value) : value);
      }
      access(Op::Store, first * perRegister_, fragment_.registerBits(), 0, values);
    }
  }

private:
  struct Place {
    unsigned line, bytes;
  };

  Place place(unsigned lane, unsigned index) const {
    MatrixElement element = fragment_.element(lane, index);
    if (fragment_.form.isColumnMajor(fragment_.role)) std::swap(element.row, element.column);
    return {element.row, element.column * bits_ / 8};
  }

  /// From one lane's elements to those of the lane `distance` further on.
  Place laneStep(unsigned distance) const {
    if (viaTranspose_) return distance == 4 ? Place{1, 0} : Place{0, 4};
    return place(distance, 0);
  }

  /// The number of registers that are neighbours in memory.
  unsigned together() const {
    const bool inPairs = perRegister_ == 1 && fragment_.role == MatrixRole::Accumulator;
    return inPairs && place(0, 1).line == 0 ? 2 : 1;
  }

  unsigned addressBits() const { return e_.function.bits(e_.original.sources[1]); }

  Value scaled(Value count, Place step) {
    const Value wide = e_.resize(count, addressBits());
    if (step.line == 0) return e_.binary(Op::Mul, wide, step.bytes);
    return e_.binary(Op::Mul, wide, e_.binary(Op::Mul, lineBytes_, step.line));
  }

  std::vector<Value> access(Op op, unsigned index, unsigned bits, unsigned results,
                            std::vector<Value> sources = {}) {
    const Place from = place(0, index);
    sources.insert(sources.begin(),
                   e_.binary(Op::Add, start_, e_.binary(Op::Mul, lineBytes_, from.line)));
    return e_.effect({.op = op,
                      .type = integerType(bits),
                      .space = e_.original.space,
                      .offset = e_.original.offset + from.bytes},
                     results, bits, std::move(sources));
  }

  Expansion& e_;
  const Fragment fragment_;
  const unsigned bits_, perRegister_;
  bool viaTranspose_ = false;
  Value lineBytes_, start_;
};

/// Each lane that has a row's address moves that whole row. `sources` starts with the address.
std::vector<Value> moveRows(Expansion& e, Op op, const Operation& how, size_t tiles,
                            std::vector<Value> sources) {
  const Value hasRow = tiles == 4 ? Value{}
                                  : e.compare(Comparison::Lt, e.special(SpecialRegister::Lane),
                                              e.constant(32, 8 * tiles));
  return e.effect({.op = op, .type = Type::B32, .space = how.space, .offset = how.offset},
                  op == Op::Load ? 4 : 0, 32, std::move(sources), hasRow);
}

void expandTileLoad(Expansion& e) {
  const auto tiles = loadTiles(e, e.original, e.original.sources[1], e.original.results.size());
  for (size_t i = 0; i < tiles.size(); ++i) e.define(i, tiles[i]);
}

void storeTiles(Expansion& e) {
  const size_t count = e.original.sources.size() - 2;
  std::vector<Value> tiles(4, e.constant(32, 0));
  for (size_t i = 0; i < count; ++i) {
    const Value tile = e.original.sources[2 + i];
    tiles[i] = e.original.mode ? transpose(e, tile) : tile;
  }
  std::vector<Value> sources = rearrange(e, Op::TilesToRows, tiles);
  sources.insert(sources.begin(), e.original.sources[1]);
  moveRows(e, Op::Store, e.original, count, std::move(sources));
}

} // namespace

std::vector<Value> loadTiles(Expansion& e, const Operation& how, Value address, size_t count) {
  std::vector<Value> tiles =
      rearrange(e, Op::RowsToTiles, moveRows(e, Op::Load, how, count, {address}));
  tiles.resize(count);
  if (how.mode != 0)
    for (Value& tile : tiles) tile = transpose(e, tile);
  return tiles;
}

void expandMatrixOp(Expansion& expansion) {
  syncWarp(expansion);
  switch (expansion.original.op) {
  case Op::FragmentLoad: return FragmentMove(expansion).load();
  case Op::TileLoad: return expandTileLoad(expansion);
  case Op::WarpgroupMultiply: return expandWarpgroupMultiply(expansion);
  case Op::FragmentStore: FragmentMove(expansion).store(); break;
  default: storeTiles(expansion);
  }
  syncWarp(expansion);
}

} // namespace heddle::jit
