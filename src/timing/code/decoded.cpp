#include "timing/code/decoded.h"

#include "arch/microarchitecture.h"
#include "ir/async.h"
#include "timing/code/classify.h"

#include <charconv>
#include <utility>

namespace heddle::timing {

using arch::OpClass;
using assembler::Instruction;
using assembler::Operand;
using assembler::Step;
using ir::Op;
using record::Kind;

namespace {

uint8_t ringOf(const ir::Operation& operation) {
  return operation.modeAs<ir::AsyncGroup>() == ir::AsyncGroup::Products ? slot::productRing
                                                                        : slot::copyRing;
}

/// Shuffles and reads of a thread's index go through shared memory's crossbar.
bool isRelayed(const Instruction& instruction) {
  return std::ranges::any_of(instruction.steps, [](const Step& step) {
    using enum ir::SpecialRegister;
    const ir::Operation& operation = step.operation;
    if (operation.op != Op::Special)
      return operation.op == Op::Shuffle || operation.op == Op::MatrixTranspose;
    const auto name = operation.modeAs<ir::SpecialRegister>();
    return name == ThreadX || name == ThreadY || name == ThreadZ || name == Lane;
  });
}

/// With independent threads, parts meet only where the code tells them to.
Join joinOf(const Instruction& instruction) {
  if (instruction.flow == assembler::Flow::Converge || hasOp(instruction, Op::WarpSync))
    return Join::After;
  const bool needsAll = hasOp(instruction, Op::Barrier) ||
                        std::ranges::any_of(instruction.steps, [](const Step& step) {
                          return isCollective(step.operation.op);
                        });
  return needsAll || !isNvidias(instruction) ? Join::Before : Join::Never;
}

/// Reads `DEPBAR.LE SB3, 0x2` as the scoreboard, and how many results it may still count.
std::optional<std::pair<unsigned, unsigned>> partialWait(const Instruction& instruction) {
  if (!instruction.mnemonic.starts_with("DEPBAR")) return std::nullopt;
  const std::string_view text = instruction.text;
  const size_t name = text.find(" SB"), count = text.find("0x");
  if (name == std::string_view::npos || count == std::string_view::npos) return std::nullopt;
  unsigned scoreboard = 0, left = 0;
  std::from_chars(text.begin() + name + 3, text.end(), scoreboard);
  std::from_chars(text.begin() + count + 2, text.end(), left, 16);
  if (scoreboard >= assembler::Control::scoreboards) return std::nullopt;
  return std::pair(scoreboard, left);
}

} // namespace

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
  return slot::firstFree + (followsControl_ ? assembler::Control::scoreboards : 0) +
         registerSlots_.size();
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
  assignPipe(instruction, decoded);
  assignTimes(instruction, decoded);
  assignBanks(instruction, decoded);
  assignSlots(instruction, decoded);
  return decoded;
}

void Decoder::assignRole(const Instruction& instruction, Decoded& decoded) {
  const Step* step = mainStep(instruction);
  if (chip_.isa.independentThreads) decoded.join = joinOf(instruction);
  decoded.publishes = std::ranges::any_of(instruction.steps, publishes);
  if (!step) return;
  const ir::Operation& operation = step->operation;
  decoded.observes = observes(*step);
  if (chip_.micro->banks.carriesShuffles && isRelayed(instruction) &&
      (instruction.opClass == OpClass::Shuffle || instruction.opClass == OpClass::Constant)) {
    decoded.role = Role::Relay;
    decoded.access = accesses.size();
    accesses.push_back({operation});
    return;
  }
  for (const Step& any : instruction.steps) {
    if (any.operation.op != Op::AsyncCommit) continue;
    decoded.commits = true;
    decoded.ring = ringOf(any.operation);
  }
  switch (operation.op) {
  case Op::Fence: decoded.role = Role::Fence; return;
  case Op::Barrier:
  case Op::ClusterWait: decoded.role = Role::Barrier; return;
  case Op::ClusterArrive: decoded.role = Role::ClusterArrive; return;
  case Op::Sleep: decoded.role = Role::Sleep; return;
  case Op::WarpgroupMultiply: decoded.role = Role::Warpgroup; return;
  case Op::MatchAny:
  case Op::MatchAll: decoded.role = Role::Match; return;
  case Op::AsyncWait:
    decoded.role = Role::AsyncWait;
    decoded.ring = ringOf(operation);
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
                    operation.cache == ir::CacheHint::Uncached || access->isBulk();
  access->countsLanes = mentions(instruction, ".POPC");
  if (isFetch || (access->isReadOnly && l1.textureBytes != 0)) decoded.queue = Queue::Texture;
  if (access->isBulk()) decoded.queue = Queue::Bulk;
  decoded.access = accesses.size();
  accesses.push_back(*access);
}

void Decoder::assignSlots(const Instruction& instruction, Decoded& decoded) {
  const auto scoreboard = [](unsigned number) -> uint16_t { return slot::firstFree + number; };
  const auto addRegister = [&](const assembler::Register& name) {
    if (name.index == assembler::Register::zero) return;
    const auto slot = registerSlots_.try_emplace(name, slotCount()).first->second;
    slotLists.push_back(slot);
  };
  const assembler::Control& control = instruction.control;
  // NVIDIA's stall counts allow for a predicate's longer way to the scheduler, and Heddle's do not.
  const uint32_t guardLatency =
      followsControl_ && !isNvidias(instruction) ? chip_.micro->pipeline.guardLatency : 0;
  const auto addPredicate = [&](const assembler::Register& name) {
    if (guardLatency != 0 && name.file == assembler::File::Predicate) addRegister(name);
  };

  decoded.firstSlot = slotLists.size();
  // A fence is on its way while the stores before it are, so it is what follows that waits for
  // them.
  const bool isFence = decoded.role == Role::Fence;
  if (std::exchange(followsFence_,
                    isFence && mainStep(instruction)->operation.scope != ir::Scope::Block))
    slotLists.push_back(slot::writes);
  if (isFence || decoded.role == Role::Barrier || decoded.role == Role::ClusterArrive)
    slotLists.push_back(slot::queued);
  if (followsControl_) {
    for (unsigned number = 0; number < assembler::Control::scoreboards; ++number)
      if (control.waitMask >> number & 1) slotLists.push_back(scoreboard(number));
    if (const auto wait = partialWait(instruction); wait && decoded.role != Role::AsyncWait) {
      slotLists.push_back(scoreboard(wait->first));
      decoded.tolerated = wait->second;
    }
    if (instruction.guard) addPredicate(*instruction.guard);
    if (instruction.flow == assembler::Flow::Branch)
      std::ranges::for_each(instruction.sources, addPredicate);
  } else {
    std::ranges::for_each(instruction.sources, addRegister);
    std::ranges::for_each(instruction.results, addRegister);
    if (instruction.guard) addRegister(*instruction.guard);
  }
  decoded.waitCount = slotLists.size() - decoded.firstSlot;

  if (followsControl_) {
    // A warp that yields lets another have the next cycle.
    decoded.stall = std::max<uint8_t>(control.stall, control.yields ? 2 : 0);
    if (control.writeScoreboard != assembler::Control::none) {
      slotLists.push_back(scoreboard(control.writeScoreboard));
    } else if (guardLatency != 0 && instruction.opClass <= OpClass::Fp64) {
      std::ranges::for_each(instruction.results, addPredicate);
      decoded.latency = std::max(decoded.latency, guardLatency);
      decoded.resultState = record::WarpState::Wait;
    }
    if (control.readScoreboard != assembler::Control::none)
      decoded.readSlot = scoreboard(control.readScoreboard);
  } else {
    std::ranges::for_each(instruction.results, addRegister);
  }
  decoded.setCount = slotLists.size() - decoded.firstSlot - decoded.waitCount;
}

} // namespace heddle::timing
