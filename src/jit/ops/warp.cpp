#include "jit/ops/vectors.h"
#include "support/error.h"

#include <array>
#include <numeric>

namespace heddle::jit {
namespace {

using ir::Op;

constexpr unsigned warpSize = 32;

Val laneNumbers(Builder& builder) {
  std::array<int64_t, warpSize> lanes{};
  std::iota(lanes.begin(), lanes.end(), 0);
  return builder.integers(32, lanes);
}

Val hasBit(Val bits, Val position) {
  return notEqual(bits & bits.like(1) << position, bits.like(0));
}

/// Lane `i` of the result is lane `indices[i]` of a warp's words.
Val permute(Val a, Val indices) {
  if (a.lanes() == 1) return a;
  if (indices.lanes() == 1) return extract(a, indices);
  if (const auto known = indices.constantLanes())
    return shuffle(a, std::vector<int>(known->begin(), known->end()));
  if (a.builder().host().avx2) return lookUp(a, indices);
  return inPieces(1, {indices}, [&](const Vals& piece) { return extract(a, piece[0]); });
}

/// One warp's share of an op. Whatever is the same in all its lanes stays a scalar.
class Warp {
public:
  Warp(const ir::Operation& operation, Val present)
      : operation_(operation), present_(present), lanes_(laneNumbers(present.builder())) {}

  Vals emit(const Vals& sources) const {
    if (operation_.op == Op::ActiveMask) return {maskBits(present_)};
    if (operation_.op == Op::WarpSync) return {};
    if (operation_.op == Op::Shuffle) return exchange(sources[1], sources[2], sources[3]);

    const Val members = sources[0] & maskBits(present_);
    const Val a = sources[1];
    switch (operation_.op) {
    case Op::Vote: return {vote(members, a)};
    case Op::MatchAny: return {peers(a) & members};
    case Op::MatchAll: {
      const Val agree = equal(peers(a) & members, members);
      return {select(agree, members, members.like(0)), agree};
    }
    case Op::WarpReduce: return {reduce(members, a)};
    default: fail("the JIT cannot compute {}", info(operation_.op).name);
    }
  }

private:
  Vals exchange(Val a, Val amount, Val clamp) const {
    amount = amount & (warpSize - 1);
    const Val segmentMask = clamp >> 8 & (warpSize - 1);
    const Val first = withoutSplat(lanes_ & segmentMask);
    const Val limit = first | (clamp & (warpSize - 1) & ~segmentMask);
    const auto mode = operation_.modeAs<ir::ShuffleMode>();
    Val source;
    switch (mode) {
    case ir::ShuffleMode::Up: source = lanes_ - amount; break;
    case ir::ShuffleMode::Down: source = lanes_ + amount; break;
    case ir::ShuffleMode::Butterfly: source = lanes_ ^ amount; break;
    case ir::ShuffleMode::Index: source = first | (amount & ~segmentMask); break;
    }
    // An absent lane reads as zero, as it does on the hardware.
    const Val offered = withoutSplat(select(present_, a, a.like(0)));
    const bool isRelative = mode == ir::ShuffleMode::Up || mode == ir::ShuffleMode::Down;
    if (!isRelative && limit.constant() == warpSize - 1)
      return {permute(offered, source), a.builder().integer(1, 1)};
    const Val inRange = mode == ir::ShuffleMode::Up ? lessEqual(limit, source, true)
                                                    : lessEqual(source, limit, true);
    return {permute(offered, select(inRange, source, lanes_)), inRange};
  }

  Val vote(Val members, Val predicate) const {
    const Val ballot = maskBits(splat(predicate, warpSize)) & members;
    const Val all = equal(ballot, members);
    const Val none = equal(ballot, ballot.like(0));
    switch (operation_.modeAs<ir::VoteMode>()) {
    case ir::VoteMode::All: return all;
    case ir::VoteMode::Any: return ~none;
    case ir::VoteMode::Uniform: return all | none;
    default: return ballot;
    }
  }

  /// For each lane, the lanes that hold the same value.
  Val peers(Val a) const {
    if (a.lanes() == 1) return a.builder().integer(32, -1);
    Val found = lanes_.like(0);
    for (unsigned lane = 0; lane < warpSize; ++lane)
      found = select(equal(a, extract(a, lane)), found | int64_t{1} << lane, found);
    return found;
  }

  Val combine(Val a, Val b) const { return emitAtomicUpdate(operation_, a, {b}); }

  Val identity() const {
    const bool isSigned = ir::isSigned(operation_.type);
    Builder& builder = lanes_.builder();
    switch (operation_.modeAs<ir::AtomicOp>()) {
    case ir::AtomicOp::And: return builder.integer(32, -1);
    case ir::AtomicOp::Min: return builder.integer(32, isSigned ? INT32_MAX : -1);
    case ir::AtomicOp::Max: return builder.integer(32, isSigned ? INT32_MIN : 0);
    default: return builder.integer(32, 0);
    }
  }

  Val reduce(Val members, Val a) const {
    if (members.lanes() == 1) {
      Val rest = splat(select(hasBit(members, lanes_), a, identity()), warpSize);
      for (unsigned half = warpSize / 2; half > 0; half /= 2)
        rest = combine(slice(rest, 0, half), slice(rest, half, half));
      return rest;
    }
    // Groups with masks of their own reduce side by side.
    Val total = identity();
    for (unsigned lane = 0; lane < warpSize; ++lane)
      total = select(hasBit(members, members.like(lane)), combine(total, extract(a, lane)), total);
    return total;
  }

  const ir::Operation& operation_;
  Val present_, lanes_;
};

} // namespace

Vals emitWarp(const ir::Operation& operation, const Vals& sources, Val present) {
  std::vector<Vals> parts; // For each result, one from each warp.
  for (unsigned first = 0; first < present.lanes(); first += warpSize) {
    Vals own;
    for (const Val source : sources) {
      const Val plain = withoutSplat(source);
      own.push_back(plain.lanes() == 1 ? plain : withoutSplat(slice(plain, first, warpSize)));
    }
    const Vals results = Warp(operation, slice(present, first, warpSize)).emit(own);
    parts.resize(results.size());
    for (size_t i = 0; i < results.size(); ++i) parts[i].push_back(splat(results[i], warpSize));
  }
  Vals results;
  for (const Vals& part : parts) results.push_back(concatenate(part));
  return results;
}

} // namespace heddle::jit
