// Machine code as IR in register form, whose registers are the physical ones.
#include "assembler/assembler.h"
#include "ir/builder.h"
#include "ir/verifier.h"
#include "support/bits.h"
#include "support/error.h"

#include <memory>
#include <utility>

namespace heddle::assembler {

using ir::BlockId;
using ir::Op;
using ir::Value;
using Kind = Operand::Kind;

namespace {

class Lifter {
public:
  explicit Lifter(const Code& code) : code_(code) {}

  ir::Function run(const ir::Declaration& declaration) {
    function_.frameBytes = roundUp(code_.usage.stackBytes, 16);
    function_.frameAlignment = code_.frameAlignment;
    function_.inlineSites = code_.inlineSites;
    block_ = function_.newBlock();
    builder_.location = code_.instructions.front().location;
    receive(declaration);
    for (const Instruction& instruction : code_.instructions)
      if (instruction.flow == Flow::Branch && !labels_.contains(instruction.target))
        labels_[instruction.target] = function_.newBlock();

    for (uint32_t position = 0; position < code_.instructions.size(); ++position) {
      if (const auto label = labels_.find(position); label != labels_.end()) {
        if (block_ != ir::noBlock) close(Op::Jump, {}, {label->second});
        block_ = label->second;
        guardedWrites_.clear();
      }
      if (block_ != ir::noBlock) lift(code_.instructions[position], position);
    }
    if (block_ != ir::noBlock) fail("it runs past its last instruction");
    return std::move(function_);
  }

private:
  void receive(const ir::Declaration& declaration) {
    // Naming them has a kernel's shared variables laid out as they were for the assembler.
    for (const uint32_t variable : code_.sharedVariables)
      builder_.compute({.op = Op::VariableAddress,
                        .type = ir::Type::U32,
                        .space = ir::Space::Shared,
                        .index = variable},
                       32, {});
    uint32_t position = 0;
    for (const uint8_t bits : declaration.parameterBits) {
      const std::vector words{argumentWord(position), argumentWord(position + 1)};
      write(words, {Kind::Result, bits},
            function_.parameters.emplace_back(function_.newValue(bits)), {});
      position += bits == 64 ? 2 : 1;
    }
  }

  void close(Op op, std::vector<Value> sources, std::initializer_list<BlockId> successors) {
    builder_.append({.op = op}, {}, std::move(sources));
    function_.blocks[block_].instructions = std::exchange(output_, {});
    for (const BlockId to : successors) function_.addEdge(block_, to);
    block_ = ir::noBlock;
  }

  Value valueOf(Register location) {
    if (location.index == Register::zero) return function_.constant(32, 0);
    Value& value = registers_[location];
    const bool isPredicate =
        location.file == File::Predicate || location.file == File::UniformPredicate;
    if (!value) value = function_.newValue(isPredicate ? 1 : 32);
    return value;
  }

  /// An instruction sees what another under the same guard wrote, without the register's older
  /// contents, which would hide an address's strides.
  Value current(Register name) {
    const auto found = guardedWrites_.find(name);
    const bool isSameGuard = found != guardedWrites_.end() && found->second.first == condition_;
    return isSameGuard ? found->second.second : valueOf(name);
  }

  Value convert(Value value, unsigned bits) {
    if (function_.bits(value) == bits) return value;
    if (bits == 1) return builder_.compare(ir::Comparison::Ne, value, builder_.constant(32, 0));
    if (function_.bits(value) == 1)
      return builder_.select(value, builder_.constant(bits, 1), builder_.constant(bits, 0));
    return builder_.resize(value, bits);
  }

  Value read(const std::vector<Register>& registers, const Operand& operand) {
    if (operand.kind == Kind::Immediate) return function_.constant(operand.bits, operand.value);
    if (operand.kind != Kind::Source) return wires_[{operand.kind, operand.value}];
    const Value low = current(registers[operand.value]);
    if (operand.bits != 64) return convert(low, operand.bits);
    return builder_.compute({.op = Op::Pack, .type = ir::Type::B64}, 64,
                            {low, current(registers[operand.value + 1])});
  }

  void write(const std::vector<Register>& registers, const Operand& operand, Value value,
             Value guard) {
    std::vector words{value};
    if (operand.bits == 64) {
      words = {function_.newValue(32), function_.newValue(32)};
      builder_.append({.op = Op::Unpack, .type = ir::Type::B64}, words, {value});
    }
    for (size_t word = 0; word < words.size(); ++word) {
      const Register name = registers[operand.value + word];
      const Value target = valueOf(name);
      const unsigned bits = function_.bits(target);
      const Value contents = convert(words[word], bits);
      builder_.append({.op = Op::Move, .type = ir::integerType(bits)}, {target}, {contents}, guard);
      ++versions_[name];
      guardedWrites_.erase(name);
      if (guard) guardedWrites_[name] = {condition_, contents};
    }
  }

  /// Goes to `taken` where `guard` holds, and carries on in a new block where it does not.
  void branch(Value guard, BlockId taken, uint32_t position) {
    const auto label = labels_.find(position + 1);
    if (!guard || (label != labels_.end() && label->second == taken))
      return close(Op::Jump, {}, {taken});
    const BlockId next = function_.newBlock();
    close(Op::Branch, {guard}, {taken, next});
    block_ = next;
  }

  void terminate(const Step& step, std::vector<Value> sources, Value guard, uint32_t position) {
    const BlockId last = function_.newBlock();
    function_.blocks[last].instructions = {
        {step.operation, {}, std::move(sources), {}, builder_.location}};
    branch(guard, last, position);
  }

  void lift(const Instruction& instruction, uint32_t position) {
    builder_.location = instruction.location;
    Value guard;
    if (instruction.guard)
      guard = builder_.binary(Op::Xor, convert(valueOf(*instruction.guard), 1),
                              instruction.negatesGuard ? 1 : 0);

    condition_ = {};
    if (instruction.guard)
      condition_ = {*instruction.guard, instruction.negatesGuard, versions_[*instruction.guard]};
    wires_.clear();
    for (const Step& step : instruction.steps) {
      std::vector<Value> sources, results;
      for (const Operand& source : step.sources)
        sources.push_back(read(instruction.sources, source));
      if (step.operation.op == Op::Branch) {
        guard = guard ? builder_.binary(Op::And, guard, sources[0]) : sources[0];
        continue; // It guards the steps after it too.
      }
      if (isTerminator(step.operation.op))
        return terminate(step, std::move(sources), guard, position);
      for (const Operand& result : step.results)
        results.push_back(wires_[{result.kind, result.value}] = function_.newValue(result.bits));
      builder_.append(step.operation, std::move(results), std::move(sources),
                      isPure(step.operation.op) ? Value{} : guard);
    }
    for (const Step& step : instruction.steps)
      for (const Operand& result : step.results)
        if (result.kind == Kind::Result)
          write(instruction.results, result, wires_[{result.kind, result.value}], guard);
    if (instruction.flow == Flow::Branch) branch(guard, labels_[instruction.target], position);
  }

  const Code& code_;
  ir::Function function_;
  std::vector<ir::Instruction> output_;
  ir::Builder builder_{function_, output_};
  BlockId block_ = ir::noBlock;
  std::map<uint32_t, BlockId> labels_;
  std::map<Register, Value> registers_;
  /// A guard's register, whether it is negated, and how often it had been written.
  using Condition = std::optional<std::tuple<Register, bool, uint32_t>>;
  Condition condition_;
  std::map<Register, uint32_t> versions_;
  std::map<Register, std::pair<Condition, Value>> guardedWrites_;
  std::map<std::pair<Kind, uint64_t>, Value> wires_;
};

ir::Function liftFunction(const Code& code, const ir::Declaration& declaration) try {
  if (code.instructions.empty()) fail("the cubin holds none");
  ir::Function function = Lifter(code).run(declaration);
  verify(function, ir::Form::Register);
  return function;
} catch (const Error& error) {
  fail("the machine code of {} cannot run: {}", declaration.name, error.what());
}

uint32_t sharedStartOf(arch::Architecture real) {
  return arch::referenceChip(real).shared.reservedPerBlock;
}

} // namespace

ir::Module lift(Cubin cubin) {
  ir::Module module = cubin.module;
  module.sharedStart = sharedStartOf(cubin.architecture);
  module.body = [held = std::make_shared<const Cubin>(std::move(cubin))](uint32_t index) {
    return liftFunction(held->code[index], held->module.functions[index]);
  };
  return module;
}

ir::Module assembleOnDemand(ir::Module module, const Options& options) {
  module.body = [source = std::make_shared<const ir::Module>(module), options](uint32_t index) {
    return liftFunction(assembleFunction(*source, index, options), source->functions[index]);
  };
  module.sharedStart = sharedStartOf(options.target);
  return module;
}

} // namespace heddle::assembler
