#include "check/local_arrays.h"

#include "ir/analysis/definitions.h"
#include "ir/passes/passes.h"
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

/// The offset in the frame of the array whose address `add` takes, if it does that.
std::optional<int64_t> startTakenBy(const Instruction& add, const ir::Function& function,
                                    const ir::Definitions& definitions) {
  if (add.op != Op::Add) return std::nullopt;
  const auto addend = function.constantOf(add.sources[1]);
  const Instruction* variable = definitions.of(add.sources[0]);
  while (variable && keepsAddress(variable->op)) variable = definitions.of(variable->sources[0]);
  if (!addend || !variable || variable->op != Op::FrameAddress || *addend >= function.frameBytes)
    return std::nullopt;
  return variable->offset + static_cast<int64_t>(*addend);
}

Value frameAddress(ir::Builder& builder, int64_t offset) {
  return builder.compute({.op = Op::FrameAddress, .type = ir::Type::U32, .offset = offset}, 32, {});
}

bool isMark(const Instruction& instruction) {
  return instruction.op == Op::Move && instruction.sources.size() == 2;
}

/// Passes the address of each array through a mark: a move whose `detail` is the array's size, and
/// whose second source is its start, which inlining keeps right. Returns whether there are any.
bool markArrays(ir::Function& function) {
  if (function.frameBytes == 0) return false;
  const ir::Function original = function;
  const ir::Definitions definitions(original);
  std::set<int64_t> starts{function.frameBytes};
  bool isNvccs = false;
  for (const ir::Block& block : original.blocks)
    for (const Instruction& instruction : block.instructions) {
      if (instruction.op == Op::FrameAddress) starts.insert(instruction.offset);
      if (const auto start = startTakenBy(instruction, original, definitions)) {
        starts.insert(*start);
        isNvccs |= original.constantOf(instruction.sources[1]) == 0;
      }
    }
  if (!isNvccs) return false;
  jit::rewrite(function, [&](ir::Builder& builder, const Instruction& add) {
    const auto start = startTakenBy(add, function, definitions);
    if (!start || *start >= function.frameBytes) return false;
    const unsigned bits = function.bits(add.result());
    const auto size = static_cast<uint64_t>(*starts.upper_bound(*start) - *start);
    std::vector sources{builder.compute(add, bits, add.sources), frameAddress(builder, *start)};
    builder.append({.op = Op::Move, .type = ir::integerType(bits), .detail = size}, add.results,
                   std::move(sources));
    return true;
  });
  return true;
}

/// Which array each value points into.
class Provenance {
public:
  struct Array {
    int64_t start = 0;
    uint64_t bytes = 0; ///< 0 for the three below.

    bool operator==(const Array&) const = default;
  };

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

  Array arrayOf(Value value) const {
    return function_.isConstant(value) ? none : arrays_[value.id];
  }

private:
  static const Array unseen, none, several;

  bool update(Value value, const Instruction& definition) {
    const Array old = arrays_[value.id];
    arrays_[value.id] = merge(old, derive(definition));
    return arrays_[value.id] != old;
  }

  static Array merge(Array one, Array other) {
    return one == unseen || one == other ? other : other == unseen ? one : several;
  }

  Array derive(const Instruction& instruction) const {
    const std::vector<Value>& sources = instruction.sources;
    if (isMark(instruction)) return {definitions_.of(sources[1])->offset, instruction.detail};
    if (keepsAddress(instruction.op)) return arrayOf(sources[0]);
    switch (instruction.op) {
    case Op::FrameAddress: return several;
    case Op::Add: {
      const Array a = arrayOf(sources[0]), b = arrayOf(sources[1]);
      return a == unseen || b == unseen ? unseen : a == none ? b : b == none ? a : several;
    }
    case Op::Sub: {
      const Array a = arrayOf(sources[0]), b = arrayOf(sources[1]);
      return a == unseen || b == unseen ? unseen : b == none ? a : several;
    }
    case Op::Select: return merge(arrayOf(sources[1]), arrayOf(sources[2]));
    case Op::Phi: {
      Array array = unseen;
      for (const Value source : sources) array = merge(array, arrayOf(source));
      return array;
    }
    default: return none;
    }
  }

  const ir::Function& function_;
  const ir::Definitions definitions_;
  std::vector<Array> arrays_;
};

const Provenance::Array Provenance::unseen{1}, Provenance::none{2}, Provenance::several{3};

/// Also takes out the marks.
void probeAccesses(ir::Function& function) {
  if (function.frameBytes == 0) return;
  const ir::Function original = function;
  const Provenance provenance(original);
  jit::rewrite(function, [&](ir::Builder& builder, Instruction& access) {
    if (isMark(access)) {
      access.sources.pop_back();
      access.detail = 0;
    }
    if (access.op != Op::Load && access.op != Op::Store) return false;
    const auto [first, size] = provenance.arrayOf(access.sources[0]);
    const uint32_t bytes =
        jit::Elements(access, access.sources.size(), access.results.size()).extent();
    if (bytes > size) return false;

    Value address = access.sources[0];
    if (access.space == ir::Space::Generic)
      address = builder.compute(
          {.op = Op::FromGeneric, .type = ir::Type::U32, .space = ir::Space::Local}, 32, {address});
    const Value start = frameAddress(builder, first);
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

} // namespace

void probeLocalArrays(ir::Kernel& kernel) {
  bool hasArrays = false;
  for (ir::Kernel::Routine& routine : kernel.functions) hasArrays |= markArrays(routine.code);
  if (!hasArrays) return;
  ir::inlineCalls(kernel);
  for (ir::Kernel::Routine& routine : kernel.functions) probeAccesses(routine.code);
}

} // namespace heddle::check
