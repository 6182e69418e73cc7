// wgmma as the tile loads and products of each warp, which has 16 of the 64 rows.
#include "ir/matrix.h"
#include "jit/plan/expansion.h"

#include <span>

namespace heddle::jit {
namespace {

using namespace ir;

/// A matrix in shared memory, as a descriptor gives it. It is made of 16-byte chunks, and a tile
/// is eight of them. In a swizzled matrix, a few chunks side by side make a span.
class SharedMatrix {
public:
  SharedMatrix(Expansion& e, Value descriptor, bool isTransposed)
      : e_(e), isTransposed_(isTransposed) {
    const auto field = [&](unsigned position, uint64_t mask) {
      return e.binary(Op::And, e.resize(e.binary(Op::Shr, descriptor, position), 32), mask);
    };
    start_ = field(0, 0x3fff);
    leading_ = field(16, 0x3fff);
    stride_ = field(32, 0x3fff);
    baseOffset_ = field(49, 7);
    spanBits_ = e.binary(Op::And, e.binary(Op::Sub, e.constant(32, 4), field(62, 3)), 3);
    isSwizzled_ = e.compare(Comparison::Ne, spanBits_, e.constant(32, 0));
  }

  /// Each lane names its tile, by the place across k in eighths and by its place along k in chunks.
  std::vector<Value> load(Value across, Value along, unsigned tiles) const {
    const Value row = e_.binary(Op::And, e_.special(SpecialRegister::Lane), 7);
    const Value inSpan = e_.invert(e_.binary(Op::Shl, e_.constant(32, ~0U), spanBits_));
    Value chunk = e_.binary(Op::Add, start_, e_.binary(Op::Shl, row, spanBits_));
    const auto step = [&](Value count, Value chunks) {
      chunk = e_.binary(Op::Add, chunk, e_.binary(Op::Mul, count, chunks));
    };
    if (isTransposed_) {
      step(e_.binary(Op::And, across, inSpan), e_.constant(32, 1));
      step(e_.binary(Op::Shr, across, spanBits_), e_.select(isSwizzled_, leading_, stride_));
      step(along, e_.select(isSwizzled_, stride_, leading_));
    } else {
      step(across, stride_);
      step(e_.binary(Op::And, along, inSpan), e_.constant(32, 1));
      step(e_.binary(Op::Shr, along, spanBits_), leading_);
    }
    const Value line = e_.binary(Op::Sub, e_.binary(Op::Shr, chunk, 3), baseOffset_);
    chunk = e_.binary(Op::Xor, chunk, e_.binary(Op::And, line, inSpan));
    return loadTiles(e_, {.mode = isTransposed_, .space = Space::Shared},
                     e_.binary(Op::Shl, chunk, 4), tiles);
  }

private:
  Expansion& e_;
  const bool isTransposed_;
  Value start_, leading_, stride_; ///< In chunks.
  Value baseOffset_, spanBits_, isSwizzled_;
};

} // namespace

void expandWarpgroupMultiply(Expansion& e) {
  const Instruction& original = e.original;
  Operation multiply = original;
  multiply.op = Op::MatrixMultiply;
  multiply.index = original.index / 2;
  const auto [aFragment, bFragment, cFragment, dFragment] = MultiplyFragments(multiply);
  const auto c = std::span(original.sources).last(original.results.size());
  const bool isSparse = aFragment.form.style == MatrixStyle::SparseMma;
  const Value keepsSum = *(c.data() - 1), metadata = *(c.data() - 2);
  const Value* bDescriptor = c.data() - (isSparse ? 3 : 2);

  const Value tile = e.binary(Op::Shr, e.special(SpecialRegister::Lane), 3);
  const Value tileLow = e.binary(Op::And, tile, 1), tileHigh = e.binary(Op::Shr, tile, 1);
  std::vector<Value> a(original.sources.data() + 1, bDescriptor);
  if (a.size() == 1) {
    const Value warp = e.binary(Op::And, e.special(SpecialRegister::Warp), 3);
    a = SharedMatrix(e, a[0], aFragment.form.isColumnMajor(MatrixRole::A))
            .load(e.binary(Op::Add, e.binary(Op::Shl, warp, 1), tileLow), tileHigh, 4);
  }
  const uint64_t signs = bitsOf(aFragment.type) == 8    ? 0x80808080
                         : bitsOf(aFragment.type) == 16 ? 0x80008000
                                                        : 0x80000000;
  for (Value& word : a) word = e.binary(Op::Xor, word, original.index % 2 != 0 ? signs : 0);

  const SharedMatrix bMatrix(e, *bDescriptor, !bFragment.form.isColumnMajor(MatrixRole::B));
  const unsigned sums = dFragment.registers(), pieces = c.size() / sums;
  std::vector<Value> b;
  for (unsigned piece = 0; piece < pieces; ++piece) {
    if (isSparse)
      b = bMatrix.load(e.constant(32, piece), tile, 4);
    else if (piece % 2 == 0)
      b = bMatrix.load(e.binary(Op::Add, tileHigh, piece), tileLow, piece + 1 < pieces ? 4 : 2);
    else
      b.erase(b.begin(), b.begin() + 2);
    std::vector<Value> sources{original.sources[0], a[0], a[1], a[2], a[3]};
    sources.insert(sources.end(), b.begin(), b.begin() + bFragment.registers());
    for (const Value sum : c.subspan(size_t{piece} * sums, sums))
      sources.push_back(e.select(keepsSum, sum, e.constant(32, 0)));
    if (isSparse) sources.push_back(metadata);
    const std::vector<Value> d = e.effect(multiply, sums, 32, std::move(sources));
    for (unsigned i = 0; i < sums; ++i) e.define(piece * sums + i, d[i]);
  }
}

} // namespace heddle::jit
