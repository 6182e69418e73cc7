#include "ir/verifier.h"

#include "ir/analysis/dominators.h"
#include "ir/printer.h"
#include "support/error.h"

#include <algorithm>
#include <span>

namespace heddle::ir {
namespace {

/// The operands of an op, as `results=sources` with a letter for each width:
///   p 1, w 32, l 64, t that of `type`, s that of `sourceType`, d that of the first result,
///   a an address in `space`, g a generic address, x any.
/// A letter may be followed by * for any number, + for one or more, or ? for at most one.
std::string_view operandPattern(Op op) {
  using enum Op;
  switch (op) {
  case Phi: return "x=d*";
  case Move: return "x=d";
  case Select: return "x=pdd";
  case Special:
  case Clock: return "x=";
  case VariableAddress:
  case FunctionAddress: return "g=";
  case FrameAddress:
  case ActiveMask: return "w=";
  case ToGeneric: return "g=a";
  case FromGeneric: return "a=g";
  case InSpace: return "p=g";
  case MapShared: return "w=ww";
  case RankOf: return "w=w";
  case AsyncStore:
  case AsyncReduce: return "=wwt+";
  case Load: return "t+=a";
  case Store: return "=at+";
  case Atomic: return "t*=at+";
  case Barrier: return "x?=wwp?";
  case Sleep:
  case WarpSync: return "=w";
  case CallIndirect: return "x*=gx*";
  case Fence:
  case ClusterArrive:
  case ClusterWait:
  case Trap:
  case Jump:
  case Exit: return "=";
  case Branch: return "=p";
  case Return: return "=x*";

  case Add:
  case Sub:
  case Mul:
  case MulHigh:
  case Div:
  case Rem:
  case AddSaturate:
  case SubSaturate:
  case Min:
  case Max:
  case PairAdd:
  case PairMin:
  case PairMax:
  case And:
  case Or:
  case Xor:
  case FAdd:
  case FSub:
  case FMul:
  case FDiv:
  case FMin:
  case FMax: return "t=tt";
  case Abs:
  case BitReverse:
  case Rcp:
  case Sqrt:
  case FNeg:
  case FAbs:
  case Rsqrt:
  case Sin:
  case Cos:
  case Log2:
  case Exp2:
  case Tanh: return "t=t";
  case Permute:
  case Logic3:
  case DotProduct:
  case Fma:
  case FunnelLeft:
  case FunnelRight: return "t=ttt";
  case AddCarry:
  case SubBorrow: return "tp=ttp";
  case Compare:
  case FCompare: return "p=tt";
  case Resize:
  case Convert: return "t=s";
  case Shl:
  case Shr: return "t=tw";
  case Pack: return "x=x+";
  case Unpack: return "x+=x";
  case PopCount:
  case LeadingZeros: return "w=t";
  case BitExtract: return "t=tww";
  case BitInsert: return "t=ttww";

  case Shuffle: return "wp=wwww";
  case Vote: return "x=wp";
  case MatchAny:
  case WarpReduce: return "w=wx";
  case MatchAll: return "wp=wx";
  default: break;
  }
  if (info(op).family == Family::Texture) return "x*=lx*";
  return isCollective(op) ? "x*=wx*" : "x*=x*";
}

class FunctionVerifier {
public:
  FunctionVerifier(const Function& function, Form form) : function_(function), form_(form) {}

  void run() {
    if (function_.blocks.empty()) fail("invalid IR: a function has no blocks");
    for (const Value parameter : function_.parameters)
      if (!isValid(parameter) || function_.isConstant(parameter))
        fail("invalid IR: a parameter is not a register");
    checkEdges();
    for (block_ = 0; block_ < function_.blocks.size(); ++block_) checkBlock();
    if (form_ == Form::Ssa) checkDominance();
  }

private:
  struct Position {
    BlockId block = noBlock;
    size_t index = 0; ///< 1 + that of the instruction, or 0 for a parameter.
  };

  void require(bool holds, std::string_view rule) const {
    if (holds) return;
    if (!instruction_) fail("invalid IR in b{}: {}", block_, rule);
    fail("invalid IR in b{}: `{}`: {}", block_, print(function_, *instruction_), rule);
  }

  bool isValid(Value value) const { return value && value.id < function_.valueCount(); }

  void checkBlock() {
    const Block& block = function_.blocks[block_];
    instruction_ = nullptr;
    require(!block.instructions.empty(), "the block is empty");
    require(block_ != 0 || block.predecessors.empty(), "the entry has a predecessor");

    bool isAfterPhis = false;
    for (const Instruction& instruction : block.instructions) {
      instruction_ = &instruction;
      require(isTerminator(instruction.op) == (&instruction == &block.terminator()),
              "a terminator must end the block, and only that");
      if (instruction.op == Op::Phi) {
        require(form_ == Form::Ssa, "register form has no phis");
        require(!isAfterPhis, "phis must come first");
        require(instruction.sources.size() == block.predecessors.size(),
                "a phi needs one source for each predecessor");
      } else {
        isAfterPhis = true;
      }
      checkOperands(instruction);
    }
    const Op last = block.terminator().op;
    require(block.successors.size() == (last == Op::Branch ? 2U
                                        : last == Op::Jump ? 1U
                                                           : 0U),
            "the block has the wrong number of successors");
  }

  void checkEdges() {
    const std::vector<Block>& blocks = function_.blocks;
    Graph graph;
    for (block_ = 0; block_ < blocks.size(); ++block_)
      for (const BlockId to : graph.emplace_back(blocks[block_].successors))
        require(to < blocks.size(), "an edge leads to no block");
    const Graph sources = reversed(graph);
    for (block_ = 0; block_ < blocks.size(); ++block_) {
      std::vector<BlockId> recorded = blocks[block_].predecessors;
      std::ranges::sort(recorded);
      require(recorded == sources[block_] && std::ranges::adjacent_find(recorded) == recorded.end(),
              "an edge must be recorded once at each end");
    }
  }

  void checkOperands(const Instruction& instruction) const {
    instruction.forEachUse(
        [&](Value value) { require(isValid(value), "a source is not a value"); });
    for (const Value result : instruction.results)
      require(isValid(result) && !function_.isConstant(result), "a result is not a register");
    if (instruction.guard) {
      require(function_.bits(instruction.guard) == 1, "the guard is not a predicate");
      require(!isTerminator(instruction.op) && instruction.op != Op::Phi &&
                  (form_ == Form::Register || !isPure(instruction.op)),
              "this op cannot have a guard");
    }

    const std::string_view pattern = operandPattern(instruction.op);
    const size_t equals = pattern.find('=');
    require(matches(instruction.results, pattern.substr(0, equals)),
            "the results are wrong in number or width");
    require(matches(instruction.sources, pattern.substr(equals + 1)),
            "the sources are wrong in number or width");
    if (instruction.op == Op::Pack) checkParts(instruction.result(), instruction.sources);
    if (instruction.op == Op::Unpack) checkParts(instruction.sources[0], instruction.results);
  }

  void checkParts(Value whole, const std::vector<Value>& parts) const {
    for (const Value part : parts)
      require(function_.bits(part) * parts.size() == function_.bits(whole),
              "the parts must be equal, and make up the whole");
  }

  bool matches(std::span<const Value> values, std::string_view pattern) const {
    size_t next = 0;
    for (size_t i = 0; i < pattern.size(); ++i) {
      const char letter = pattern[i];
      const char repeat = i + 1 < pattern.size() && pattern[i + 1] < 'a' ? pattern[++i] : '1';
      const size_t first = next, most = repeat == '*' || repeat == '+' ? values.size() : 1;
      while (next < values.size() && next - first < most &&
             fits(function_.bits(values[next]), letter))
        ++next;
      if (next == first && (repeat == '1' || repeat == '+')) return false;
    }
    return next == values.size();
  }

  bool fits(unsigned bits, char letter) const {
    switch (letter) {
    case 'p': return bits == 1;
    case 'w': return bits == 32;
    case 'l': return bits == 64;
    case 't': return bits == bitsOf(instruction_->type);
    case 's': return bits == bitsOf(instruction_->sourceType);
    case 'd': return bits == function_.bits(instruction_->result());
    case 'a': return bits == 32 || (bits == 64 && !isNarrow(instruction_->space));
    case 'g': return bits == 32 || bits == 64;
    default: return true;
    }
  }

  template <class Visit>
  void forEachInstruction(std::span<const BlockId> blocks, Visit visit) {
    for (const BlockId id : blocks) {
      block_ = id;
      const std::vector<Instruction>& instructions = function_.blocks[id].instructions;
      for (size_t i = 0; i < instructions.size(); ++i) {
        instruction_ = &instructions[i];
        visit(instructions[i], Position{id, i + 1});
      }
    }
  }

  /// Unreachable blocks are left out, as nothing dominates them.
  void checkDominance() {
    const std::vector<BlockId> order = reversePostOrder(function_);
    std::vector<bool> isReachable(function_.blocks.size());
    for (const BlockId id : order) isReachable[id] = true;

    std::vector<Position> definitions(function_.valueCount());
    for (const Value parameter : function_.parameters) definitions[parameter.id] = {0, 0};
    forEachInstruction(order, [&](const Instruction& instruction, Position here) {
      for (const Value result : instruction.results) {
        require(definitions[result.id].block == noBlock, "a value is defined twice");
        definitions[result.id] = here;
      }
    });

    const DominatorTree tree = DominatorTree::dominators(function_);
    const auto checkUse = [&](Value value, Position use) {
      if (function_.isConstant(value) || !isReachable[use.block]) return;
      const Position definition = definitions[value.id];
      require(definition.block != noBlock, "a value is never defined");
      require(definition.block == use.block ? definition.index < use.index
                                            : tree.dominates(definition.block, use.block),
              "a value's definition does not dominate this use");
    };
    forEachInstruction(order, [&](const Instruction& instruction, Position here) {
      if (instruction.op != Op::Phi) {
        instruction.forEachUse([&](Value value) { checkUse(value, here); });
        return;
      }
      for (size_t i = 0; i < instruction.sources.size(); ++i)
        checkUse(instruction.sources[i], {function_.blocks[here.block].predecessors[i], SIZE_MAX});
    });
  }

  const Function& function_;
  Form form_;
  BlockId block_ = 0;
  const Instruction* instruction_ = nullptr;
};

/// What the indices in a function's instructions refer to.
struct Surroundings {
  std::vector<const Declaration*> callees;
  size_t variables, functions; ///< The bounds for the two ops that take an address.
};

void verifyInContext(const Function& function, Form form, const Declaration& declaration,
                     const Surroundings& around) try {
  verify(function, form);
  const auto hasWidths = [&](const std::vector<Value>& values, const std::vector<uint8_t>& widths) {
    return std::ranges::equal(values, widths, {},
                              [&](Value value) { return function.bits(value); });
  };
  if (!hasWidths(function.parameters, declaration.parameterBits))
    fail("invalid IR: the parameters do not match the declaration");
  const auto fitsContext = [&](const Instruction& instruction) {
    switch (instruction.op) {
    case Op::VariableAddress: return instruction.index < around.variables;
    case Op::FunctionAddress: return instruction.index < around.functions;
    case Op::Return:
      return !declaration.isKernel && hasWidths(instruction.sources, declaration.resultBits);
    case Op::Call:
      return instruction.index < around.callees.size() &&
             hasWidths(instruction.sources, around.callees[instruction.index]->parameterBits) &&
             hasWidths(instruction.results, around.callees[instruction.index]->resultBits);
    default: return true;
    }
  };
  for (const Block& block : function.blocks)
    for (const Instruction& instruction : block.instructions)
      if (!fitsContext(instruction))
        fail("invalid IR: `{}` matches no declaration", print(function, instruction));
} catch (const Error& error) {
  fail("{}: {}", declaration.name, error.what());
}

} // namespace

void verify(const Function& function, Form form) { FunctionVerifier(function, form).run(); }

void verify(const Kernel& kernel) {
  Surroundings around{{}, kernel.symbols.size(), kernel.symbols.size()};
  for (const Kernel::Routine& routine : kernel.functions)
    around.callees.push_back(&routine.declaration);
  for (const Kernel::Routine& routine : kernel.functions)
    if (routine.declaration.linkage != Linkage::External)
      verifyInContext(routine.code, Form::Ssa, routine.declaration, around);
}

void verify(const Module& module) {
  Surroundings around{{}, module.variables.size(), module.functions.size()};
  for (const Declaration& declaration : module.functions) around.callees.push_back(&declaration);
  for (const Variable& variable : module.variables) {
    if (variable.contents.size() > variable.bytes)
      fail("invalid IR: the contents of {} are longer than it is", variable.name);
    for (const Relocation& relocation : variable.relocations)
      if (relocation.offset + relocation.bytes > variable.bytes ||
          relocation.index >= (relocation.isFunction ? around.functions : around.variables))
        fail("invalid IR: a relocation of {} is out of range", variable.name);
  }
  for (uint32_t i = 0; i < module.functions.size(); ++i)
    if (module.functions[i].linkage != Linkage::External)
      verifyInContext(module.body(i), Form::Register, module.functions[i], around);
}

} // namespace heddle::ir
