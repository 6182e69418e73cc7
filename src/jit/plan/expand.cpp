#include "jit/plan/expand.h"

#include "jit/plan/expansion.h"
#include "jit/plan/rewrite.h"

#include <algorithm>

namespace heddle::jit {

using namespace ir;

std::vector<Value> Expansion::effect(const Operation& operation, unsigned results, unsigned bits,
                                     std::vector<Value> sources, Value also) {
  const Value guard = !also            ? original.guard
                      : original.guard ? binary(Op::And, original.guard, also)
                                       : also;
  std::vector<Value> values(results);
  std::ranges::generate(values, [&] { return function.newValue(bits); });
  append(operation, values, std::move(sources), guard);
  return values;
}

void Expansion::define(size_t index, Value value) {
  jit::define(*this, original.results[index], value);
}

namespace {

bool isCompound(const Instruction& instruction) {
  switch (instruction.op) {
  case Op::WarpgroupMultiply:
  case Op::FragmentLoad:
  case Op::FragmentStore:
  case Op::TileLoad:
  case Op::TileStore: return true;
  default: return info(instruction.op).family == Family::Async;
  }
}

template <class Expand>
void expandFamily(Function& function, Family family, Expand expand) {
  rewrite(function, [&](const Builder& builder, const Instruction& instruction) {
    if (info(instruction.op).family != family || !isCompound(instruction)) return false;
    Expansion expansion{builder, instruction};
    expand(expansion);
    return true;
  });
}

} // namespace

void expandMatrixOps(Function& function) { expandFamily(function, Family::Matrix, expandMatrixOp); }

void expandCompoundOps(Function& function, uint32_t clusterBlocks) {
  expandMatrixOps(function);
  expandFamily(function, Family::Async,
               [&](Expansion& expansion) { expandAsyncOp(expansion, clusterBlocks); });
}

} // namespace heddle::jit
