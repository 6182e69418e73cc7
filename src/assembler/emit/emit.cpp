#include "assembler/emit/emit.h"

#include "assembler/allocate/allocate.h"
#include "support/bits.h"

#include <algorithm>

namespace heddle::assembler {

using arch::OpClass;
using ir::BlockId;
using ir::Op;
using ir::Value;
using Kind = Operand::Kind;

namespace {

constexpr uint32_t wordBytes = 4;

class Emitter {
public:
  Emitter(const Body& body, const std::vector<Convergence>& convergences)
      : body_(body), blocks_(body.function.blocks), opens_(blocks_.size()), isJoin_(blocks_.size()),
        spillStart_(roundUp(body.function.frameBytes, wordBytes)) {
    for (const Convergence& convergence : convergences) {
      opens_[convergence.start].push_back(convergence.join);
      isJoin_[convergence.join] = true;
    }
  }

  Code run() {
    code_.usage.stackBytes = body_.function.frameBytes;
    code_.frameAlignment = std::max(body_.function.frameAlignment, wordBytes);
    code_.inlineSites = body_.function.inlineSites;
    std::vector<BlockId> layout;
    for (BlockId block = 0; block < blocks_.size(); ++block)
      if (!onlyJumps(block)) layout.push_back(block);
    std::vector<uint32_t> starts(blocks_.size());
    for (size_t i = 0; i < layout.size(); ++i) {
      starts[layout[i]] = code_.instructions.size();
      emitBlock(layout[i], i + 1 < layout.size() ? layout[i + 1] : ir::noBlock);
    }
    for (Instruction& instruction : code_.instructions)
      if (instruction.flow == Flow::Branch || instruction.flow == Flow::Diverge)
        instruction.target = starts[instruction.target];
    code_.usage.registers = highestRegister_ + 1 + body_.chip.registers.reserved;
    return std::move(code_);
  }

private:
  /// Such a block is left out. A loop's header never is, so every cycle keeps a block.
  bool onlyJumps(BlockId id) const {
    const ir::Block& block = blocks_[id];
    return id != 0 && block.instructions.front().op == Op::Jump && opens_[id].empty() &&
           !isJoin_[id] && std::ranges::max(block.predecessors) < id;
  }

  BlockId destinationOf(BlockId block) const {
    while (onlyJumps(block)) block = blocks_[block].successors[0];
    return block;
  }

  Register registerOf(Value value) {
    const Register found =
        body_.registerOf(value).value_or(Register{File::General, Register::zero});
    if (found.file == File::General && found.index != Register::zero)
      highestRegister_ = std::max(highestRegister_, found.index);
    return found;
  }

  Instruction& append(Form form) {
    Instruction& instruction = code_.instructions.emplace_back(Instruction{std::move(form)});
    instruction.location = location_;
    return instruction;
  }

  void emitSelected(const ir::Instruction& selected) {
    Instruction& instruction = append(body_.formOf(selected));
    for (const Value result : selected.results) instruction.results.push_back(registerOf(result));
    for (const Value source : selected.sources) instruction.sources.push_back(registerOf(source));
    if (selected.guard) instruction.guard = registerOf(selected.guard);
  }

  void emitSpill(Register slot, Register held, bool stores) {
    const uint32_t offset = spillStart_ + slot.index * wordBytes;
    code_.usage.stackBytes = std::max(code_.usage.stackBytes, offset + wordBytes);
    (stores ? code_.usage.spillStoreBytes : code_.usage.spillLoadBytes) += wordBytes;
    const Operand frame{Kind::Temporary};
    Step access{{.op = stores ? Op::Store : Op::Load,
                 .type = ir::Type::B32,
                 .space = ir::Space::Local,
                 .offset = offset},
                {},
                {frame}};
    (stores ? access.sources : access.results).push_back({stores ? Kind::Source : Kind::Result});
    Instruction& instruction = append({stores ? "STL" : "LDL", OpClass::Local});
    instruction.steps = {{{.op = Op::FrameAddress, .type = ir::Type::U32}, {frame}}, access};
    (stores ? instruction.sources : instruction.results) = {held};
  }

  static Form moveOpcode(File to, File from) {
    if (to == File::Argument) return {"STL", OpClass::Local};
    if (from == File::Argument) return {"LDL", OpClass::Local};
    if (to == from) return {"MOV", OpClass::Move};
    return {to == File::Predicate ? "R2P" : "P2R", OpClass::IntCompare};
  }

  /// From `constant` if there is one.
  void emitMove(Register to, Register from, std::optional<uint64_t> constant = {}) {
    const uint8_t bits = to.file == File::Predicate || from.file == File::Predicate ? 1 : 32;
    Instruction& instruction = append(moveOpcode(to.file, constant ? to.file : from.file));
    const Operand source{constant ? Kind::Immediate : Kind::Source, bits, constant.value_or(0)};
    instruction.steps = {
        {{.op = Op::Move, .type = ir::integerType(bits)}, {{Kind::Result, bits}}, {source}}};
    instruction.results = {to};
    if (!constant) instruction.sources = {from};
  }

  void emitCopy(const ir::Instruction& copy) {
    const Register to = registerOf(copy.result()), from = registerOf(copy.sources[0]);
    const auto constant = body_.function.constantOf(copy.sources[0]);
    if (from.file == File::Spill) {
      emitSpill(from, to.file == File::Spill ? scratchRegister : to, false);
      if (to.file == File::Spill) emitSpill(to, scratchRegister, true);
    } else if (to.file == File::Spill) {
      const bool isDirect = from.file == File::General && constant.value_or(0) == 0;
      if (!isDirect) emitMove(scratchRegister, from, constant);
      emitSpill(to, isDirect ? from : scratchRegister, true);
    } else {
      emitMove(to, from, constant);
    }
  }

  Instruction& emitFlow(std::string mnemonic, Flow flow, BlockId target) {
    Instruction& instruction = append({std::move(mnemonic), OpClass::Branch});
    instruction.flow = flow;
    instruction.target = target;
    return instruction;
  }

  bool onlyExits(BlockId block) const { return blocks_[block].instructions.front().op == Op::Exit; }

  Instruction& emitJump(BlockId to) {
    if (!onlyExits(to)) return emitFlow("BRA", Flow::Branch, to);
    return append(body_.formOf(blocks_[to].terminator()));
  }

  void emitBlock(BlockId id, BlockId next) {
    const ir::Block& block = blocks_[id];
    const bool isModern = body_.chip.isa.independentThreads;
    location_ = block.instructions.front().location;
    if (isJoin_[id]) emitFlow(isModern ? "BSYNC" : "SYNC", Flow::Converge, 0);
    for (const ir::Instruction& instruction : block.instructions) {
      location_ = instruction.location;
      if (Body::isCopy(instruction))
        emitCopy(instruction);
      else if (instruction.op != Op::Jump && instruction.op != Op::Branch)
        emitSelected(instruction);
    }
    for (const BlockId join : opens_[id]) emitFlow(isModern ? "BSSY" : "SSY", Flow::Diverge, join);
    if (block.successors.empty()) return;

    BlockId last = destinationOf(block.successors.back());
    if (BlockId taken = destinationOf(block.successors.front()); taken != last) {
      const bool negates = taken == next || (last != next && last <= id);
      if (negates) std::swap(taken, last);
      Instruction& branch = emitJump(taken);
      branch.guard = registerOf(block.terminator().sources[0]);
      branch.negatesGuard = negates;
    }
    if (last != next) emitJump(last);
  }

  const Body& body_;
  const std::vector<ir::Block>& blocks_;
  std::vector<std::vector<BlockId>> opens_; ///< By block, the joins whose regions it starts.
  std::vector<bool> isJoin_;
  const uint32_t spillStart_;
  Code code_;
  ir::Location location_;
  uint32_t highestRegister_ = 0;
};

} // namespace

Code emitCode(const Body& body, const std::vector<Convergence>& convergences) {
  return Emitter(body, convergences).run();
}

} // namespace heddle::assembler
