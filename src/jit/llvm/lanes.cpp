// Moving values between lanes.
#include "jit/llvm/builder.h"

#include <llvm-c/Core.h>

#include <numeric>

namespace heddle::jit {
namespace {

/// `indices` count through `a` and on into `b`, which has the same vector type.
Val shufflePair(Val a, Val b, std::span<const int64_t> indices) {
  Builder& builder = a.builder();
  return {builder, LLVMBuildShuffleVector(builder.raw(), a.raw(), b.raw(),
                                          builder.integers(32, indices).raw(), "")};
}

Val join(Val low, Val high) {
  const unsigned lanes = low.lanes() + high.lanes();
  if (high.lanes() < low.lanes()) {
    std::vector<int> padded(low.lanes(), -1);
    std::iota(padded.begin(), padded.begin() + high.lanes(), 0);
    high = shuffle(high, padded);
  }
  std::vector<int64_t> indices(lanes);
  std::iota(indices.begin(), indices.end(), 0);
  return shufflePair(low, high, indices);
}

} // namespace

Val splat(Val a, unsigned lanes) {
  if (a.lanes() == lanes) return a;
  Builder& builder = a.builder();
  if (LLVMIsConstant(a.raw())) {
    std::vector<LLVMValueRef> elements(lanes, a.raw());
    return {builder, LLVMConstVector(elements.data(), lanes)};
  }
  const Val poison{builder, LLVMGetPoison(LLVMVectorType(LLVMTypeOf(a.raw()), lanes))};
  return shufflePair(insert(poison, a, 0), poison, std::vector<int64_t>(lanes));
}

Val withoutSplat(Val a) {
  if (const auto contents = a.constant()) return a.builder().integer(a.bits(), *contents);
  if (!LLVMIsAShuffleVectorInst(a.raw())) return a;
  for (unsigned lane = 0; lane < a.lanes(); ++lane)
    if (LLVMGetMaskValue(a.raw(), lane) != 0) return a;
  LLVMValueRef source = LLVMGetOperand(a.raw(), 0);
  const auto operand = [&](unsigned index) {
    return Val(a.builder(), LLVMGetOperand(source, index));
  };
  return LLVMIsAInsertElementInst(source) && operand(2).constant() == 0 ? operand(1) : a;
}

Val extract(Val vector, Val lane) {
  if (vector.lanes() == 1) return vector;
  Builder& builder = vector.builder();
  return {builder, LLVMBuildExtractElement(builder.raw(), vector.raw(), lane.raw(), "")};
}

Val extract(Val vector, unsigned lane) {
  return extract(vector, vector.builder().integer(32, lane));
}

Val insert(Val vector, Val element, unsigned lane) {
  if (vector.lanes() == 1) return element;
  Builder& builder = vector.builder();
  return {builder, LLVMBuildInsertElement(builder.raw(), vector.raw(), element.raw(),
                                          builder.integer(32, lane).raw(), "")};
}

Val shuffle(Val a, std::span<const int> indices) {
  if (a.lanes() == 1) return splat(a, indices.size());
  if (indices.size() == 1) return extract(a, std::max(indices.front(), 0));
  // LLVM's own "any" is poison, which would spread to every lane of a reduction.
  const int64_t firstUndefined = a.lanes();
  std::vector<int64_t> chosen;
  chosen.reserve(indices.size());
  for (const int index : indices) chosen.push_back(index < 0 ? firstUndefined : index);
  return shufflePair(a, a.builder().undefined(a.type()), chosen);
}

Val slice(Val a, unsigned first, unsigned lanes) {
  if (a.lanes() == lanes) return a;
  std::vector<int> indices(lanes);
  std::iota(indices.begin(), indices.end(), first);
  return shuffle(a, indices);
}

Val concatenate(std::span<const Val> parts) {
  if (parts.size() == 1) return parts.front();
  HostType type = parts.front().type();
  if (type.lanes > 1) {
    const size_t half = (parts.size() + 1) / 2;
    const Val low = concatenate(parts.first(half));
    return join(low, concatenate(parts.subspan(half)));
  }
  type.lanes = parts.size();
  Val whole = parts.front().builder().undefined(type);
  for (unsigned lane = 0; lane < type.lanes; ++lane) whole = insert(whole, parts[lane], lane);
  return whole;
}

Val maskBits(Val mask) {
  const auto contents = mask.constantLanes();
  if (!contents || contents->size() > 64) return bitcast(mask, HostType::integer(mask.lanes()));
  uint64_t bits = 0;
  for (size_t lane = 0; lane < contents->size(); ++lane)
    bits |= static_cast<uint64_t>((*contents)[lane] & 1) << lane;
  return mask.builder().integer(mask.lanes(), static_cast<int64_t>(bits));
}

Val countLanes(Val mask) {
  return resize(mask.builder().intrinsic("llvm.ctpop", {maskBits(mask)}), 32);
}

Val anyLane(Val mask) {
  if (mask.lanes() == 1) return mask;
  const Val bits = maskBits(mask);
  return notEqual(bits, bits.like(0));
}

} // namespace heddle::jit
