#include "timing/code/classify.h"

#include "ir/matrix.h"

namespace heddle::timing {

using arch::OpClass;
using assembler::Instruction;
using assembler::Operand;
using assembler::Step;
using ir::Op;
using ir::Space;
using record::Kind;
using Use = Access::Use;

namespace {

Kind floatKind(const Instruction& instruction, Kind add, Kind multiply, Kind fma) {
  const auto has = [&](Op op) { return hasOp(instruction, op); };
  const bool adds = has(Op::FAdd) || has(Op::FSub), multiplies = has(Op::FMul);
  if (has(Op::Fma) || (adds && multiplies)) return fma;
  if (adds || multiplies) return adds ? add : multiply;
  // A stage of a sequence such as a division's has only its name.
  const auto isNamed = [&](const char* word) { return instruction.mnemonic.find(word) == 1; };
  if (isNamed("FMA") || isNamed("MAD")) return fma;
  return isNamed("MUL") ? multiply : isNamed("ADD") ? add : Kind::Other;
}

} // namespace

bool readsConstant(const Step& step) {
  const ir::Operation& operation = step.operation;
  return operation.op == Op::Load &&
         (operation.space == Space::Const || operation.space == Space::Param);
}

uint32_t constantAddress(const Instruction& instruction) {
  constexpr uint32_t bankBits = 16;
  uint32_t bank = 0;
  for (const Step& step : instruction.steps) {
    if (step.operation.op == Op::VariableAddress) bank = step.operation.index + 1;
    if (!readsConstant(step)) continue;
    const Operand& base = step.sources[0];
    const uint64_t offset =
        step.operation.offset + (base.kind == Operand::Kind::Immediate ? base.value : 0);
    return static_cast<uint32_t>((step.operation.space == Space::Param ? 0 : bank << bankBits) +
                                 offset);
  }
  return Decoded::noConstant;
}

std::optional<Access> accessOf(const Step& step) {
  const ir::Operation& operation = step.operation;
  const auto of = [&](Use use, size_t elements, unsigned bytes = 0) {
    return Access{operation, use, uint8_t(elements * (bytes ? bytes : bytesOf(operation.type)))};
  };
  constexpr unsigned tileRowBytes = 16, tileRows = 8, mbarrierBytes = 8;
  const size_t values = step.sources.size() - 1;
  switch (operation.op) {
  case Op::Load: return of(Use::Load, step.results.size());
  case Op::Store: return of(Use::Store, values);
  case Op::Atomic:
    return of(step.results.empty() ? Use::Reduce : Use::Atomic,
              operation.modeAs<ir::AtomicOp>() == ir::AtomicOp::CompareSwap ? values / 2 : values);
  case Op::AsyncCopy: return of(Use::AsyncCopy, 1, operation.detail);
  case Op::AsyncStore:
  case Op::AsyncReduce: return of(Use::AsyncCopy, values - 1);
  case Op::BulkCopy:
  case Op::TensorCopy:
    return of(isShared(operation.space) ? Use::AsyncCopy : Use::Store, 1, tileRowBytes);
  case Op::MbarrierInit:
  case Op::MbarrierTrack: return of(Use::Store, 1, mbarrierBytes);
  case Op::MbarrierArrive:
  case Op::MbarrierTest: return of(step.results.empty() ? Use::Store : Use::Load, 1, mbarrierBytes);
  case Op::TileLoad:
  case Op::TileStore: {
    const bool loads = operation.op == Op::TileLoad;
    Access access = of(loads ? Use::Load : Use::Store, 1, tileRowBytes);
    access.rows = tileRows * (loads ? step.results.size() : values - 1);
    return access;
  }
  case Op::FragmentLoad:
  case Op::FragmentStore: {
    const ir::Fragment fragment = ir::movedFragment(operation);
    const bool byColumn = fragment.form.isColumnMajor(fragment.role);
    Access access = of(operation.op == Op::FragmentLoad ? Use::Load : Use::Store, 1, tileRowBytes);
    access.rows = byColumn ? fragment.columns() : fragment.rows();
    access.rowBytes =
        (byColumn ? fragment.rows() : fragment.columns()) * bitsOf(operation.type) / 8;
    return access;
  }
  case Op::TextureFetch:
  case Op::TextureGather:
  case Op::SurfaceLoad: return of(Use::Load, 1, 4);
  case Op::SurfaceStore: return of(Use::Store, 1, 4);
  case Op::SurfaceReduce: return of(Use::Reduce, 1, 4);
  default: return std::nullopt;
  }
}

Kind kindOf(const Access& access) {
  if (info(access.operation.op).family == ir::Family::Texture) return Kind::Texture;
  if (access.isBulk()) return Kind::Other;
  if (access.use == Use::AsyncCopy)
    return access.operation.op == Op::AsyncCopy ? Kind::GlobalLoad : Kind::SharedStore;
  return kindOf(access.use, access.operation.space);
}

Kind kindOf(const Instruction& instruction) {
  switch (instruction.opClass) {
  case OpClass::IntAdd:
  case OpClass::IntCompare:
  case OpClass::IntMultiply:
  case OpClass::Shift:
  case OpClass::Logic:
  case OpClass::BitCount: return Kind::Integer;
  case OpClass::Fp16: return Kind::Fp16;
  case OpClass::Fp32:
    return floatKind(instruction, Kind::Fp32Add, Kind::Fp32Multiply, Kind::Fp32Fma);
  case OpClass::Fp64:
    return floatKind(instruction, Kind::Fp64Add, Kind::Fp64Multiply, Kind::Fp64Fma);
  case OpClass::Transcendental: return Kind::Transcendental;
  case OpClass::Convert:
  case OpClass::Convert64: return Kind::Convert;
  case OpClass::Matrix: return Kind::Matrix;
  case OpClass::Barrier: return Kind::Barrier;
  case OpClass::Constant: return Kind::Constant;
  default: return instruction.flow == assembler::Flow::Branch ? Kind::Branch : Kind::Other;
  }
}

bool observes(const Step& step) {
  const ir::Operation& operation = step.operation;
  switch (operation.op) {
  case Op::Load:
  case Op::Store: return operation.order != ir::Order::Weak;
  case Op::Atomic: return operation.space != Space::Shared || !step.results.empty();
  case Op::Barrier:
  case Op::ClusterArrive:
  case Op::ClusterWait:
  case Op::AsyncStore:
  case Op::AsyncReduce:
  case Op::BulkCopy:
  case Op::TensorCopy:
  case Op::Clock:
  case Op::MbarrierArrive:
  case Op::MbarrierTrack:
  case Op::MbarrierTest: return true;
  default: return false;
  }
}

bool publishes(const Step& step) {
  const ir::Operation& operation = step.operation;
  switch (operation.op) {
  case Op::Store:
  case Op::Atomic:
  case Op::FragmentStore:
  case Op::BulkCopy:
  case Op::TensorCopy: return operation.space == Space::Global || operation.space == Space::Generic;
  case Op::Call: // The callee may be one of the host's, such as `malloc`.
  case Op::CallIndirect:
  case Op::SurfaceStore:
  case Op::SurfaceReduce: return true;
  default: return false;
  }
}

bool regroupsLanes(const Step& step) {
  const Op op = step.operation.op;
  return isTerminator(op) || isCollective(op) || op == Op::Barrier || op == Op::ClusterWait ||
         info(op).family == ir::Family::Call;
}

const Step* mainStep(const Instruction& instruction) {
  const auto effect = std::ranges::find_if(instruction.steps, [](const Step& step) {
    const Op op = step.operation.op;
    const bool picksLanes = op == Op::ActiveMask || op == Op::Branch;
    return !isPure(op) && !readsConstant(step) && !picksLanes;
  });
  if (effect != instruction.steps.end()) return &*effect;
  const auto constant = std::ranges::find_if(instruction.steps, readsConstant);
  if (instruction.opClass == OpClass::Constant && constant != instruction.steps.end())
    return &*constant;
  return instruction.steps.empty() ? nullptr : &instruction.steps.back();
}

} // namespace heddle::timing
