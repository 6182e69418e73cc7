#include "timing/code/decoded.h"

#include "arch/microarchitecture.h"
#include "ir/matrix.h"
#include "support/dim3.h"

namespace heddle::timing {

using arch::OpClass;
using assembler::Instruction;
using assembler::Operand;
using assembler::Step;
using ir::Op;
using ir::Space;
using record::Kind;
using record::WarpState;
using Use = Access::Use;

namespace {

bool readsConstant(const Step& step) {
  const ir::Operation& operation = step.operation;
  return operation.op == Op::Load &&
         (operation.space == Space::Const || operation.space == Space::Param);
}

/// Where an operand lies in the constant banks: the parameters in the first, then the variables.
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
  case Op::BulkCopy:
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
  const bool loads = access.use == Use::Load, stores = access.use == Use::Store;
  if (access.use == Use::AsyncCopy) return Kind::GlobalLoad;
  switch (access.operation.space) {
  case Space::Const:
  case Space::Param: return Kind::Constant;
  case Space::Cluster:
  case Space::Shared:
    return loads ? Kind::SharedLoad : stores ? Kind::SharedStore : Kind::SharedAtomic;
  case Space::Local: return loads ? Kind::LocalLoad : Kind::LocalStore;
  default: return loads ? Kind::GlobalLoad : stores ? Kind::GlobalStore : Kind::GlobalAtomic;
  }
}

Kind floatKind(const Instruction& instruction, Kind add, Kind multiply, Kind fma) {
  const auto has = [&](Op op) {
    return std::ranges::any_of(instruction.steps,
                               [op](const Step& step) { return step.operation.op == op; });
  };
  const bool adds = has(Op::FAdd) || has(Op::FSub), multiplies = has(Op::FMul);
  if (has(Op::Fma) || (adds && multiplies)) return fma;
  if (adds || multiplies) return adds ? add : multiply;
  // A stage of a sequence such as a division's has only its name.
  const auto mentions = [&](const char* word) { return instruction.mnemonic.find(word) == 1; };
  if (mentions("FMA") || mentions("MAD")) return fma;
  return mentions("MUL") ? multiply : mentions("ADD") ? add : Kind::Other;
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

bool observes(const ir::Operation& operation) {
  switch (operation.op) {
  case Op::Load:
  case Op::Store: return operation.order != ir::Order::Weak;
  case Op::Atomic:
  case Op::Barrier:
  case Op::Clock:
  case Op::MbarrierArrive:
  case Op::MbarrierTest: return true;
  default: return false;
  }
}

/// Whether lanes may leave, wait or be joined by others at this op.
bool regroupsLanes(const Step& step) {
  const Op op = step.operation.op;
  return isTerminator(op) || isCollective(op) || op == Op::Barrier ||
         info(op).family == ir::Family::Call;
}

/// A tensor core's throughput is in multiply-adds of 16 bits, and falls as they widen.
double matrixResults(const Step* step) {
  constexpr double nativeProduct = 16 * 8 * 16;
  if (!step || step->operation.op != Op::MatrixMultiply) return nativeProduct;
  const auto form = ir::detailAs<ir::MatrixForm>(step->operation);
  const double share = form.style == ir::MatrixStyle::SparseMma ? 0.5 : 1;
  const unsigned bits = bitsOf(step->operation.sourceType);
  return share * form.m * form.n * form.k * (bits == 64 ? 16 : bits / 16.0);
}

} // namespace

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

Decoder::Decoder(const arch::Board& board, bool hasFreeArithmetic)
    : chip_(board.chip), hasFreeArithmetic_(hasFreeArithmetic) {
  // Latencies are given for the chip as it was built, which is also what stall counts assume. Where
  // a board departs from it, they no longer hold, and a scoreboard takes their place.
  const arch::Chip& built = arch::referenceChip(chip_.architecture);
  const arch::Pipeline& pipeline = chip_.micro->pipeline;
  forwardingChange_ =
      (built.micro->pipeline.forwards - pipeline.forwards) * int(pipeline.forwardingClocks);
  followsControl_ = built.isa.stallCounts && chip_.isa.stallCounts && forwardingChange_ == 0 &&
                    !hasFreeArithmetic;
  for (size_t op = 0; op <= static_cast<size_t>(OpClass::Fp32); ++op)
    followsControl_ &= chip_.ops[op].latency == built.ops[op].latency;
}

uint32_t Decoder::slotCount() const {
  return slot::firstFree +
         (followsControl_ ? assembler::Control::scoreboards : registerSlots_.size());
}

Decoded Decoder::decode(const Instruction& instruction) {
  Decoded decoded{.kind = kindOf(instruction), .issues = instruction.issues};
  decoded.endsRun = instruction.flow == assembler::Flow::Branch ||
                    instruction.flow == assembler::Flow::Converge ||
                    std::ranges::any_of(instruction.steps, regroupsLanes);
  assignRole(instruction, decoded);
  const bool isCounted = decoded.kind == Kind::Branch ||
                         (decoded.kind >= Kind::Fp32Add && decoded.kind <= Kind::Fp64Fma);
  decoded.reportsGuard = instruction.guard && isCounted;
  if (decoded.role != Role::Constant) decoded.constantAddress = constantAddress(instruction);
  assignTimes(instruction, decoded);
  assignSlots(instruction, decoded);
  return decoded;
}

void Decoder::assignRole(const Instruction& instruction, Decoded& decoded) {
  const Step* step = mainStep(instruction);
  if (!step) return;
  const ir::Operation& operation = step->operation;
  decoded.observes = observes(operation);
  switch (operation.op) {
  case Op::Fence: decoded.role = Role::Fence; return;
  case Op::Barrier: decoded.role = Role::Barrier; return;
  case Op::Sleep: decoded.role = Role::Sleep; return;
  case Op::AsyncCommit: decoded.role = Role::AsyncCommit; return;
  case Op::AsyncWait:
    decoded.role = Role::AsyncWait;
    decoded.access = std::min<uint64_t>(operation.detail, slot::asyncGroups);
    return;
  default: break;
  }

  std::optional<Access> access = accessOf(*step);
  const bool isOperand =
      readsConstant(*step) && (instruction.opClass != OpClass::Constant ||
                               step->sources[0].kind == Operand::Kind::Immediate);
  if (!access || isOperand) return;
  const arch::FirstLevel& l1 = chip_.micro->l1;
  decoded.kind = kindOf(*access);
  decoded.role = decoded.kind == Kind::Constant ? Role::Constant : Role::Access;
  const bool isFetch = operation.op == Op::TextureFetch || operation.op == Op::TextureGather;
  access->isReadOnly = isFetch || (operation.cache == ir::CacheHint::ReadOnly && !l1.cachesGlobal);
  access->skipsL1 = (operation.order != ir::Order::Weak && operation.scope != ir::Scope::Block) ||
                    operation.cache == ir::CacheHint::Global ||
                    operation.cache == ir::CacheHint::Uncached || operation.op == Op::BulkCopy;
  decoded.isTexture = isFetch || (access->isReadOnly && l1.textureBytes != 0);
  decoded.access = accesses.size();
  accesses.push_back(*access);
}

uint32_t Decoder::busyTicks(arch::Unit unit, double results, uint32_t throughput) const {
  const uint32_t groups = chip_.micro->pipeline.groups[static_cast<size_t>(unit)];
  return std::lround(results * groups * ticksPerCycle / std::max(throughput, 1U));
}

void Decoder::assignTimes(const Instruction& instruction, Decoded& decoded) const {
  const arch::Pipeline& pipeline = chip_.micro->pipeline;
  const arch::OpTiming& timing =
      chip_.timing(decoded.isTexture ? OpClass::Texture : instruction.opClass);
  const Step* step = mainStep(instruction);
  const double results =
      instruction.opClass == OpClass::Matrix ? matrixResults(step) : warpSize * instruction.issues;
  decoded.unit = decoded.secondUnit = timing.unit;
  // An atomic's rate is that of the L2 slices, and it leaves the SM as a store does.
  const bool isAtomic = instruction.opClass == OpClass::Atomic;
  decoded.busy = busyTicks(timing.unit, results,
                           (isAtomic ? chip_.timing(OpClass::Global) : timing).throughput);
  if (decoded.kind == Kind::Fp32Multiply && pipeline.specialMultiplies != 0) {
    decoded.secondUnit = arch::Unit::Special;
    decoded.secondBusy = busyTicks(decoded.secondUnit, results, pipeline.specialMultiplies);
  }

  const bool isArithmetic =
      instruction.opClass <= OpClass::Matrix && instruction.opClass != OpClass::Shuffle;
  decoded.latency = std::max(1, int(timing.latency) + (isArithmetic ? forwardingChange_ : 0)) +
                    cycleOf(decoded.busy - decoded.busy / instruction.issues);
  if (decoded.role == Role::Fence && step->operation.scope != ir::Scope::Block)
    decoded.latency = pipeline.fenceLatency;
  if (isArithmetic && hasFreeArithmetic_) {
    decoded.busy = decoded.secondBusy = 0;
    decoded.latency = 1;
  }

  const bool isFar = decoded.kind >= Kind::LocalLoad;
  if (isFar)
    decoded.resultState = WarpState::LongScoreboard;
  else if (followsControl_ || !isArithmetic || timing.unit == arch::Unit::Special)
    decoded.resultState = WarpState::ShortScoreboard;
  if (timing.unit == arch::Unit::LoadStore || decoded.role == Role::Access)
    decoded.throttleState = decoded.isTexture ? WarpState::TexThrottle
                            : isFar           ? WarpState::LgThrottle
                                              : WarpState::MioThrottle;
}

void Decoder::assignSlots(const Instruction& instruction, Decoded& decoded) {
  const auto scoreboard = [](unsigned number) -> uint16_t { return slot::firstFree + number; };
  const auto addRegister = [&](const assembler::Register& name) {
    if (name.index == assembler::Register::zero) return;
    const auto slot = registerSlots_.try_emplace(name, slotCount()).first->second;
    slotLists.push_back(slot);
  };
  const assembler::Control& control = instruction.control;

  decoded.firstSlot = slotLists.size();
  if (decoded.role == Role::Fence) slotLists.push_back(slot::writes);
  if (followsControl_) {
    for (unsigned number = 0; number < assembler::Control::scoreboards; ++number)
      if (control.waitMask >> number & 1) slotLists.push_back(scoreboard(number));
  } else {
    std::ranges::for_each(instruction.sources, addRegister);
    std::ranges::for_each(instruction.results, addRegister);
    if (instruction.guard) addRegister(*instruction.guard);
  }
  // A copy has landed by the time that its barrier is told so.
  if (const Step* step = mainStep(instruction);
      step && (step->operation.op == Op::MbarrierArrive || step->operation.op == Op::MbarrierTest))
    for (uint16_t group = 0; group < slot::asyncGroups; ++group)
      slotLists.push_back(slot::firstAsyncGroup + group);
  decoded.waitCount = slotLists.size() - decoded.firstSlot;

  if (followsControl_) {
    decoded.stall = control.stall;
    if (control.writeScoreboard != assembler::Control::none)
      slotLists.push_back(scoreboard(control.writeScoreboard));
    if (control.readScoreboard != assembler::Control::none)
      decoded.readSlot = scoreboard(control.readScoreboard);
  } else {
    std::ranges::for_each(instruction.results, addRegister);
  }
  decoded.setCount = slotLists.size() - decoded.firstSlot - decoded.waitCount;
}

} // namespace heddle::timing
