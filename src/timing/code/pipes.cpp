// Which pipe takes an instruction, for how long, and what it reads of the register banks.
#include "arch/microarchitecture.h"
#include "ir/matrix.h"
#include "support/bits.h"
#include "support/dim3.h"
#include "timing/code/classify.h"
#include "timing/memory/packet.h"

namespace heddle::timing {

using arch::OpClass;
using assembler::File;
using assembler::Instruction;
using assembler::Register;
using assembler::Step;
using ir::Op;
using record::Kind;
using record::WarpState;

namespace {

constexpr unsigned productRows = 16, productDepth = 16;

/// The columns of a `wgmma`'s result.
unsigned warpgroupColumns(const Step& step) {
  return step.results.size() * warpSize / productRows * (32 / bitsOf(step.operation.type));
}

/// A tensor core's throughput is in multiply-adds of 16 bits, and falls as they widen.
double matrixResults(const Step* step) {
  if (step && step->operation.op == Op::WarpgroupMultiply)
    return productRows * productDepth * warpgroupColumns(*step);
  if (!step || step->operation.op != Op::MatrixMultiply) return productRows * productDepth * 8;
  const auto form = ir::detailAs<ir::MatrixForm>(step->operation);
  const double share = form.style == ir::MatrixStyle::SparseMma ? 0.5 : 1;
  const unsigned bits = bitsOf(step->operation.sourceType);
  return share * form.m * form.n * form.k * (bits == 64 ? 16 : bits / 16.0);
}

/// One warp's share of the passes in which a `wgmma` reads its matrices from shared memory.
uint32_t warpgroupPasses(const Step& step) {
  constexpr unsigned warps = 4, rowBytes = 2 * productDepth;
  const bool isSparse =
      ir::detailAs<ir::MatrixForm>(step.operation).style == ir::MatrixStyle::SparseMma;
  const unsigned rowsOfA = step.sources[1].bits == 64 ? warps * productRows : 0;
  return ceilDiv((rowsOfA + (1 + isSparse) * warpgroupColumns(step)) * rowBytes, warps * lineBytes);
}

bool isGeneral(const Register& name) {
  return name.file == File::General && name.index != Register::zero;
}

/// The uniform datapath's instructions are named as the others are, after a U.
bool isUniform(const Instruction& instruction) {
  return isNvidias(instruction) && instruction.mnemonic.starts_with('U') &&
         instruction.opClass <= OpClass::BitCount;
}

bool picksHalfWord(const Instruction& instruction) {
  const auto picks = [](const Step& step) {
    const Op op = step.operation.op;
    return (op == Op::And || op == Op::Shr) &&
           step.sources[1].value == (op == Op::And ? 0xffff : 16);
  };
  return instruction.opClass == OpClass::IntMultiply &&
         std::ranges::any_of(instruction.steps, picks);
}

bool usesAddressUnit(const Instruction& instruction, const Step* step) {
  if (instruction.opClass == OpClass::Constant) return true;
  if (!step) return false;
  const Op op = step->operation.op;
  return op == Op::Barrier || op == Op::MatchAny || op == Op::MatchAll || op == Op::WarpReduce ||
         mentions(instruction, "S2R") || mentions(instruction, "S2UR");
}

} // namespace

std::optional<arch::Unit> unitOf(Pipe pipe) {
  if (pipe == Pipe::Light) return arch::Unit::Core;
  if (pipe == Pipe::Uniform || pipe == Pipe::Address) return std::nullopt;
  return static_cast<arch::Unit>(pipe);
}

uint32_t groupsOf(Pipe pipe, const arch::Chip& chip) {
  const arch::Pipeline& pipeline = chip.micro->pipeline;
  const std::optional<arch::Unit> unit = unitOf(pipe);
  if (!unit) return pipe == Pipe::Uniform ? chip.sm.schedulers : 1;
  const uint32_t groups = pipeline.groups[static_cast<size_t>(*unit)];
  return *unit == arch::Unit::Core && pipeline.hasLightLanes ? groups / 2 : groups;
}

uint32_t Decoder::busyTicks(Pipe pipe, double results, uint32_t throughput) const {
  return std::lround(results * groupsOf(pipe, chip_) * ticksPerCycle / std::max(throughput, 1U));
}

void Decoder::assignPipe(const Instruction& instruction, Decoded& decoded) const {
  const arch::Pipeline& pipeline = chip_.micro->pipeline;
  const Step* step = mainStep(instruction);
  OpClass opClass = decoded.queue == Queue::Texture ? OpClass::Texture : instruction.opClass;
  if (pipeline.hasLightLanes && instruction.mnemonic == "VIADD") opClass = OpClass::IntMultiply;
  decoded.pipe = decoded.secondPipe = pipeOf(chip_.timing(opClass).unit);
  // An atomic's rate is that of the L2 slices, and it leaves the SM as a store does.
  uint32_t throughput =
      chip_.timing(opClass == OpClass::Atomic ? OpClass::Global : opClass).throughput;
  if (decoded.role == Role::Warpgroup)
    throughput = std::max(throughput, pipeline.warpgroupThroughput);
  const double lanes = warpSize * instruction.issues;
  double results = opClass == OpClass::Matrix ? matrixResults(step) : lanes;
  if (opClass == OpClass::IntMultiply && chip_.isa.wideMultiply &&
      (mentions(instruction, ".WIDE") || mentions(instruction, ".HI")))
    results *= 2;
  if (opClass == OpClass::Fp16) results *= 2; // Each lane takes a pair.
  decoded.busy = decoded.secondBusy =
      busyTicks(decoded.pipe, results, throughput) +
      (picksHalfWord(instruction) ? ticksOf(pipeline.halfWordClocks) : 0);

  // Heddle's code has no uniform registers, into which NVIDIA's would load a fixed constant.
  if (chip_.isa.uniformRegisters && !isNvidias(instruction) && opClass == OpClass::Constant &&
      decoded.role == Role::Plain && step && readsConstant(*step)) {
    decoded.pipe = decoded.secondPipe = Pipe::Uniform;
    decoded.busy = ticksOf(1);
  } else if (isUniform(instruction)) {
    decoded.pipe = decoded.secondPipe = Pipe::Uniform;
    decoded.busy = ticksOf(opClass == OpClass::Move ? 1 : 2);
  } else if (decoded.role == Role::Access || decoded.role == Role::Relay) {
    const auto operands =
        static_cast<uint32_t>(std::ranges::count_if(instruction.sources, isGeneral));
    decoded.busy = std::max<Tick>(
        decoded.busy,
        ticksOf(std::max(pipeline.memoryIssueClocks, operands * pipeline.operandClocks)));
  } else if (pipeline.addressClocks != 0 && opClass != OpClass::Move &&
             usesAddressUnit(instruction, step)) {
    decoded.pipe = decoded.secondPipe = Pipe::Address;
    decoded.busy = ticksOf(pipeline.addressClocks);
  } else if (pipeline.hasLightLanes && (opClass == OpClass::Fp32 || opClass == OpClass::Fp16)) {
    // Each of two pipes gives half of the chip's rate. Halves borrow the tensor core's.
    const bool borrows = throughput > chip_.timing(OpClass::Fp32).throughput;
    decoded.pipe = borrows                    ? pipeOf(arch::Unit::Tensor)
                   : opClass == OpClass::Fp32 ? Pipe::Light
                                              : decoded.pipe;
    decoded.busy = decoded.secondBusy =
        2 * busyTicks(Pipe::Light, lanes, chip_.timing(OpClass::Fp32).throughput);
  } else if (pipeline.hasLightLanes && !isNvidias(instruction) && opClass <= OpClass::IntAdd) {
    // NVIDIA's code spells these as multiply-adds where that pipe has more room.
    decoded.secondPipe = pipeOf(chip_.timing(OpClass::IntMultiply).unit);
  } else if (decoded.kind == Kind::Fp32Multiply && pipeline.specialMultiplies != 0) {
    decoded.secondPipe = pipeOf(arch::Unit::Special);
    decoded.secondBusy = busyTicks(decoded.secondPipe, results, pipeline.specialMultiplies);
  }
}

void Decoder::assignTimes(const Instruction& instruction, Decoded& decoded) const {
  const arch::Pipeline& pipeline = chip_.micro->pipeline;
  const arch::OpTiming& timing =
      chip_.timing(decoded.queue == Queue::Texture ? OpClass::Texture : instruction.opClass);
  const Step* step = mainStep(instruction);
  const bool isArithmetic =
      instruction.opClass <= OpClass::Matrix && instruction.opClass != OpClass::Shuffle;
  decoded.latency =
      std::max(1, int(timing.latency) + (isArithmetic ? forwardingChange_ : 0)) +
      cycleOf(decoded.busy - decoded.busy / std::max<unsigned>(instruction.issues, 1));
  if (decoded.role == Role::Fence && step->operation.scope != ir::Scope::Block)
    decoded.latency = pipeline.fenceLatency;
  if (decoded.role == Role::Warpgroup) decoded.access = warpgroupPasses(*step);
  if (isArithmetic && hasFreeArithmetic_) {
    decoded.busy = decoded.secondBusy = 0;
    decoded.latency = 1;
  }

  const bool isFar = decoded.kind >= Kind::LocalLoad;
  if (isFar)
    decoded.resultState = WarpState::LongScoreboard;
  else if (followsControl_ || !isArithmetic || timing.unit == arch::Unit::Special)
    decoded.resultState = WarpState::ShortScoreboard;

  const bool isMemory = timing.unit == arch::Unit::LoadStore || decoded.role == Role::Access;
  const bool isQueued = pipeline.unitQueue != 0 &&
                        (isMemory || decoded.role == Role::Warpgroup ||
                         decoded.pipe == Pipe::Address || timing.unit == arch::Unit::Special);
  if (isQueued)
    decoded.depth = decoded.pipe == Pipe::Address ? pipeline.memoryQueue * chip_.sm.schedulers
                    : isMemory || decoded.role == Role::Warpgroup ? pipeline.memoryQueue / 2
                                                                  : pipeline.unitQueue;
  if (isMemory || isQueued)
    decoded.throttleState = decoded.role == Role::Warpgroup   ? WarpState::Gmma
                            : decoded.queue == Queue::Texture ? WarpState::TexThrottle
                            : isFar                           ? WarpState::LgThrottle
                                                              : WarpState::MioThrottle;
}

/// An instruction of fixed latency reads each register from its bank, unless an earlier one has
/// left it in the reuse cache.
void Decoder::assignBanks(const Instruction& instruction, Decoded& decoded) {
  const bool isFixed =
      instruction.opClass <= OpClass::Matrix && decoded.depth == 0 && decoded.role == Role::Plain;
  if (!isFixed || !isNvidias(instruction) || chip_.registers.banks != registerBanks ||
      hasFreeArithmetic_)
    return;
  for (size_t at = 0; at < instruction.sources.size(); ++at) {
    const Register& name = instruction.sources[at];
    const auto earlier = std::span(instruction.sources).first(at);
    if (!isGeneral(name) || std::ranges::find(earlier, name) != earlier.end()) continue;
    const unsigned bank = name.index % registerBanks;
    ++decoded.bankReads[bank];
    decoded.reusedReads[bank] += std::erase(reusable_, name) != 0;
    if (at < 8 && (instruction.control.reuseMask >> at & 1)) reusable_.push_back(name);
  }
  // It holds a register for each bank and operand.
  constexpr size_t capacity = 3 * registerBanks;
  if (reusable_.size() > capacity) reusable_.erase(reusable_.begin(), reusable_.end() - capacity);
}

} // namespace heddle::timing
