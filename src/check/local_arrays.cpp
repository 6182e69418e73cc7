#include "check/local_arrays.h"

#include "ir/analysis/definitions.h"
#include "jit/plan/rewrite.h"
#include "jit/runtime/tables.h"

#include <set>

namespace heddle::check {
namespace {

using ir::Instruction;
using ir::Op;
using ir::Value;

bool keepsAddress(Op op) {
  return op == Op::Move || op == Op::Resize || op == Op::ToGeneric || op == Op::FromGeneric;
}

/// Which array each value points into.
class Provenance {
public:
  /// Otherwise it is the offset of the array in the frame.
  static constexpr int64_t unseen = -1, none = -2, several = -3;

  explicit Provenance(const ir::Function& function)
      : function_(function), definitions_(function), arrays_(function.valueCount(), unseen) {
    for (const Value parameter : function.parameters) arrays_[parameter.id] = none;
    for (bool changed = true; changed;) {
      changed = false;
      for (const ir::Block& block : function.blocks)
        for (const Instruction& instruction : block.instructions)
          for (const Value result : instruction.results) changed |= update(result, instruction);
    }
  }

  int64_t arrayOf(Value value) const {
    return function_.isConstant(value) ? none : arrays_[value.id];
  }
  /// Empty unless the frame is laid out in nvcc's way.
  std::set<int64_t> starts() const { return hasArrayAtVariable_ ? starts_ : std::set<int64_t>{}; }

private:
  bool update(Value value, const Instruction& definition) {
    const int64_t old = arrays_[value.id];
    arrays_[value.id] = merge(old, derive(definition));
    return arrays_[value.id] != old;
  }

  static int64_t merge(int64_t one, int64_t other) {
    return one == unseen || one == other ? other : other == unseen ? one : several;
  }

  int64_t derive(const Instruction& instruction) {
    const std::vector<Value>& sources = instruction.sources;
    if (keepsAddress(instruction.op)) return arrayOf(sources[0]);
    switch (instruction.op) {
    case Op::FrameAddress: starts_.insert(instruction.offset); return several;
    case Op::Add: {
      if (const auto start = startTakenBy(instruction)) return *starts_.insert(*start).first;
      const int64_t a = arrayOf(sources[0]), b = arrayOf(sources[1]);
      return a == unseen || b == unseen ? unseen : a == none ? b : b == none ? a : several;
    }
    case Op::Sub: {
      const int64_t a = arrayOf(sources[0]), b = arrayOf(sources[1]);
      return a == unseen || b == unseen ? unseen : b == none ? a : several;
    }
    case Op::Select: return merge(arrayOf(sources[1]), arrayOf(sources[2]));
    case Op::Phi: {
      int64_t array = unseen;
      for (const Value source : sources) array = merge(array, arrayOf(source));
      return array;
    }
    default: return none;
    }
  }

  std::optional<int64_t> startTakenBy(const Instruction& add) {
    const auto addend = function_.constantOf(add.sources[1]);
    const Instruction* variable = definitions_.of(add.sources[0]);
    while (variable && keepsAddress(variable->op)) variable = definitions_.of(variable->sources[0]);
    if (!addend || !variable || variable->op != Op::FrameAddress || *addend >= function_.frameBytes)
      return std::nullopt;
    hasArrayAtVariable_ |= *addend == 0;
    return variable->offset + static_cast<int64_t>(*addend);
  }

  const ir::Function& function_;
  const ir::Definitions definitions_;
  std::vector<int64_t> arrays_;
  std::set<int64_t> starts_;
  bool hasArrayAtVariable_ = false;
};

} // namespace

void probeLocalArrays(ir::Function& function) {
  if (function.frameBytes == 0) return;
  const ir::Function original = function;
  const Provenance provenance(original);
  const std::set<int64_t> starts = provenance.starts();
  jit::rewrite(function, [&](ir::Builder& builder, const Instruction& access) {
    if (access.op != Op::Load && access.op != Op::Store) return false;
    const auto array = starts.find(provenance.arrayOf(access.sources[0]));
    if (array == starts.end()) return false;
    const int64_t end = std::next(array) != starts.end() ? *std::next(array) : function.frameBytes;
    const auto size = static_cast<uint64_t>(end - *array);
    const uint32_t bytes =
        jit::Elements(access, access.sources.size(), access.results.size()).extent();
    if (bytes > size) return false;

    Value address = access.sources[0];
    if (access.space == ir::Space::Generic)
      address = builder.compute(
          {.op = Op::FromGeneric, .type = ir::Type::U32, .space = ir::Space::Local}, 32, {address});
    const Value start =
        builder.compute({.op = Op::FrameAddress, .type = ir::Type::U32, .offset = *array}, 32, {});
    const Value offset = builder.binary(
        Op::Sub, builder.binary(Op::Add, builder.resize(address, 32), access.offset), start);
    Value leaves = builder.compare(ir::Comparison::Gt, offset, builder.constant(32, size - bytes));
    if (access.guard) leaves = builder.binary(Op::And, leaves, access.guard);
    builder.append(
        {.op = Op::Probe, .mode = access.op == Op::Store, .index = bytes, .detail = size}, {},
        {offset}, leaves);
    return false;
  });
}

} // namespace heddle::check
