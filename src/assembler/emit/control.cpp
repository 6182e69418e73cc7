#include "assembler/emit/emit.h"
#include "assembler/schedule/schedule.h"

#include <algorithm>
#include <array>
#include <bitset>

namespace heddle::assembler {

using arch::OpClass;

namespace {

constexpr uint32_t longestStall = 15;
constexpr uint8_t readScoreboard = Control::scoreboards - 1;
constexpr size_t generalLimit = 256, registerLimit = generalLimit + 32;
using Registers = std::bitset<registerLimit>;

template <class Visit>
void forEachBit(const std::vector<Register>& registers, Visit visit) {
  for (const Register at : registers) {
    if (at.file == File::Predicate)
      visit(generalLimit + at.index);
    else if (at.file == File::General && at.index < generalLimit)
      visit(at.index);
  }
}

Registers setOf(const std::vector<Register>& registers) {
  Registers set;
  forEachBit(registers, [&](size_t bit) { set.set(bit); });
  return set;
}

/// The registers that the instructions in flight on each scoreboard will write and read.
struct Pending {
  std::array<Registers, Control::scoreboards> writes, reads;

  void merge(const Pending& other) {
    for (size_t i = 0; i < Control::scoreboards; ++i) {
      writes[i] |= other.writes[i];
      reads[i] |= other.reads[i];
    }
  }
};

class Controller {
public:
  explicit Controller(const arch::Chip& chip) : chip_(chip) {}

  void run(std::vector<Instruction>& instructions) {
    for (uint32_t position = 0; position < instructions.size(); ++position) {
      Instruction& instruction = instructions[position];
      if (const auto jumped = arriving_.extract(position)) pending_.merge(jumped.mapped());
      std::vector<Register> inputs = instruction.sources;
      if (instruction.guard) inputs.push_back(*instruction.guard);
      const bool isBranch = instruction.flow == Flow::Branch;
      const bool leaves = std::ranges::any_of(instruction.steps, [](const Step& step) {
        return isCall(step.operation) || step.operation.op == ir::Op::Return;
      });

      // Code that has been seen already, or lies elsewhere, expects nothing to be in flight.
      const bool drains = leaves || (isBranch && instruction.target <= position);
      wait(instruction, setOf(inputs), drains ? ~Registers() : setOf(instruction.results));
      if (position > 0) stall(instructions[position - 1], instruction, inputs);
      track(instruction);
      if (isBranch && !drains) arriving_[instruction.target].merge(pending_);
      if (isBranch || leaves) earliest_ = std::max(now_ + 1, std::ranges::max(readyAt_));
    }
  }

private:
  bool isVariable(OpClass opClass) const {
    const arch::Unit unit = chip_.timing(opClass).unit;
    return unit == arch::Unit::LoadStore || unit == arch::Unit::Texture ||
           unit == arch::Unit::Special || chip_.timing(opClass).latency > longestStall;
  }

  void wait(Instruction& instruction, const Registers& reads, const Registers& writes) {
    for (size_t i = 0; i < Control::scoreboards; ++i) {
      if ((pending_.writes[i] & (reads | writes)).none() && (pending_.reads[i] & writes).none())
        continue;
      instruction.control.waitMask |= 1 << i;
      pending_.writes[i] = pending_.reads[i] = {};
    }
  }

  bool canPair(const Instruction& first, const Instruction& second) const {
    const arch::OpTiming &a = chip_.timing(first.opClass), &b = chip_.timing(second.opClass);
    return chip_.sm.issueWidth > 1 && !isPaired_ && second.control.waitMask == 0 &&
           a.unit != arch::Unit::Control && b.unit != arch::Unit::Control &&
           (a.unit != b.unit || pairsOnOneUnit(a, chip_));
  }

  void stall(Instruction& previous, const Instruction& instruction,
             const std::vector<Register>& inputs) {
    uint64_t start = std::max(earliest_, now_ + (canPair(previous, instruction) ? 0 : 1));
    for (const std::vector<Register>* registers : {&inputs, &instruction.results})
      forEachBit(*registers, [&](size_t bit) { start = std::max(start, readyAt_[bit]); });
    // Waiting a clock for a partner saves an issue slot, and keeps their chains in step.
    if (start == now_ + 1 && earliest_ <= now_ && canPair(previous, instruction) && lastStall_ &&
        *lastStall_ < longestStall && !isVariable(previous.opClass) &&
        previous.control.waitMask == 0 &&
        (setOf(previous.results) & (setOf(inputs) | setOf(instruction.results))).none()) {
      ++*lastStall_;
      ++now_;
      track(previous);
    }
    lastStall_ = &previous.control.stall;
    previous.control.stall = static_cast<uint8_t>(start - now_);
    isPaired_ = start == now_;
    now_ = start;
  }

  /// An idle scoreboard, or else the one taken last, whose waits this delays least.
  uint8_t takeScoreboard() {
    for (uint8_t i = 0; i < readScoreboard; ++i)
      if (pending_.writes[i].none()) return lastTaken_ = i;
    return lastTaken_;
  }

  void track(Instruction& instruction) {
    if (!isVariable(instruction.opClass)) {
      const uint64_t ready = now_ + chip_.timing(instruction.opClass).latency;
      forEachBit(instruction.results, [&](size_t bit) { readyAt_[bit] = ready; });
      return;
    }
    const Registers results = setOf(instruction.results), sources = setOf(instruction.sources);
    if (results.any())
      pending_.writes[instruction.control.writeScoreboard = takeScoreboard()] |= results;
    // Only an access waits in a queue before it reads its registers. All share the last scoreboard.
    if (instruction.opClass >= OpClass::Constant && (sources & ~results).any())
      pending_.reads[instruction.control.readScoreboard = readScoreboard] |= sources;
  }

  const arch::Chip& chip_;
  Pending pending_;
  std::map<uint32_t, Pending> arriving_; ///< By the position that a branch leads to.
  std::array<uint64_t, registerLimit> readyAt_{};
  uint64_t now_ = 0, earliest_ = 0;
  uint8_t* lastStall_ = nullptr;
  uint8_t lastTaken_ = 0;
  bool isPaired_ = false;
};

} // namespace

void addControl(std::vector<Instruction>& instructions, const arch::Chip& chip) {
  if (chip.isa.stallCounts) Controller(chip).run(instructions);
}

} // namespace heddle::assembler
