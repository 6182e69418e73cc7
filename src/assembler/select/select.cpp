#include "assembler/select/select.h"

#include "assembler/select/opcodes.h"
#include "assembler/select/patterns.h"
#include "ir/edit.h"
#include "ir/passes/passes.h"
#include "support/bits.h"
#include "support/error.h"

#include <algorithm>
#include <array>

namespace heddle::assembler {

using arch::OpClass;
using ir::Op;
using ir::Value;
using Kind = Operand::Kind;

namespace {

unsigned wordCount(unsigned bits) { return bits == 64 ? 2 : 1; }
File fileOf(unsigned bits) { return bits == 1 ? File::Predicate : File::General; }

/// An instruction that is being put together.
struct Draft {
  Form form;
  std::vector<Value> results, sources;
  std::vector<std::pair<Value, Operand>> known; ///< The operands that IR values already have.
  uint64_t temporaries = 0;
  bool hasSlot = false;   ///< The one place for an immediate or a word of a constant bank is free.
  unsigned slotBits = 32; ///< Of an immediate there.
  bool takesConstants = false; ///< All its constants are part of the opcode.

  Operand temporary(unsigned bits) {
    return {Kind::Temporary, static_cast<uint8_t>(bits), temporaries++};
  }
};

class Selector {
public:
  Selector(const ir::Function& source, const arch::Chip& chip,
           const std::vector<std::string>& files)
      : source_(source), files_(files), patterns_(source, chip), body_(chip),
        words_(source.valueCount()) {}

  Body run(bool isKernel) {
    body_.usesConvention = !isKernel;
    body_.function.frameBytes = source_.frameBytes;
    body_.function.frameAlignment = source_.frameAlignment;
    body_.function.inlineSites = source_.inlineSites;
    for (const ir::Block& block : source_.blocks) startBlock(block);
    receiveParameters();
    for (block_ = 0; block_ < source_.blocks.size(); ++block_) {
      loaded_.clear();
      for (const ir::Instruction& instruction : source_.blocks[block_].instructions) {
        location_ = instruction.location;
        select(instruction);
      }
    }
    removeDeadCode(body_.function);
    return std::move(body_);
  }

private:
  /// One 32-bit word of an IR value.
  struct Word {
    Value value;
    unsigned part = 0;

    auto operator<=>(const Word&) const = default;
  };

  std::vector<ir::Instruction>& code() { return body_.function.blocks[block_].instructions; }
  const ir::Instruction* definitionOf(Value value) const { return patterns_.definitions.of(value); }

  std::span<const Value> defineWords(Value value) {
    const unsigned bits = source_.bits(value);
    const std::span words = std::span(words_[value.id]).first(wordCount(bits));
    for (Value& word : words) word = body_.newValue(fileOf(bits));
    return words;
  }

  void startBlock(const ir::Block& block) {
    ir::Block& copy =
        body_.function.blocks.emplace_back(ir::Block{{}, block.successors, block.predecessors});
    for (const ir::Instruction& phi : phisOf(block))
      copy.instructions.push_back(
          makePhi(body_.function, defineWords(phi.result())[0], phi.sources));
  }

  void receiveParameters() {
    uint32_t position = 0;
    const ir::Location& start = source_.blocks[0].instructions[0].location;
    for (const Value parameter : source_.parameters)
      for (const Value word : defineWords(parameter))
        code().push_back(Body::makeCopy(word, body_.physical(argumentWord(position++)), start));
  }

  /// Whether `value` is in a constant bank, where instructions can read it without a load.
  bool isInBank(Value value) const {
    const ir::Instruction* definition = definitionOf(value);
    if (!definition || definition->guard) return false;
    switch (definition->op) {
    case Op::VariableAddress:
    case Op::FunctionAddress: return true;
    case Op::Special: {
      using enum ir::SpecialRegister;
      const auto which = definition->modeAs<ir::SpecialRegister>();
      return (which >= BlockSizeX && which <= BlockSizeZ) ||
             (which >= GridSizeX && which <= GridSizeZ);
    }
    case Op::Load:
      if (definition->space == ir::Space::Param) return source_.isConstant(definition->sources[0]);
      return definition->space == ir::Space::Const && definition->results.size() == 1 &&
             definitionOf(locate({definition->sources[0]}).value) &&
             definitionOf(locate({definition->sources[0]}).value)->op == Op::VariableAddress &&
             isInBank(definition->sources[0]);
    case Op::Unpack: return source_.bits(value) == 32 && isInBank(definition->sources[0]);
    default: return false;
    }
  }

  /// Whether `value` is what a narrow load or op wrote, which leaves the rest of the register zero.
  bool isZeroExtended(Value value) const {
    const ir::Instruction* definition = definitionOf(value);
    // These may hand on a whole register, of which the value is only the low part.
    constexpr std::array copies{Op::Phi, Op::Select, Op::Move, Op::Resize, Op::Unpack};
    return definition && std::ranges::count(copies, definition->op) == 0 && !isCall(*definition);
  }

  /// The word that `word` merely renames, if any.
  std::optional<Word> renamedBy(Word word) const {
    const ir::Instruction* definition = definitionOf(word.value);
    if (!definition || definition->sources.empty()) return std::nullopt;
    const Value first = definition->sources[0];
    const unsigned from = source_.bits(first), to = source_.bits(word.value);
    switch (definition->op) {
    case Op::Move: return Word{first, word.part};
    case Op::Pack:
      return to == 64 ? std::optional(Word{definition->sources[word.part]}) : std::nullopt;
    case Op::Unpack:
      if (word.value == definition->result()) return Word{first};
      return from == 64 ? std::optional(Word{first, 1}) : std::nullopt;
    case Op::Resize:
      if (from == 1 || to == 1) return std::nullopt;
      if (to < from || (!isSigned(definition->sourceType) && isZeroExtended(first)))
        return Word{first};
      return std::nullopt;
    default: return std::nullopt;
    }
  }

  Word locate(Word word) const {
    while (const auto earlier = renamedBy(word)) word = *earlier;
    return word;
  }

  /// The register that holds `word`, or a constant if `takesConstant` or it is zero.
  Value registerOf(Word word, bool takesConstant = false) {
    word = locate(word);
    if (const auto constant = source_.constantOf(word.value)) {
      const unsigned bits = source_.bits(word.value) == 1 ? 1 : 32;
      const Value contents = body_.function.constant(bits, *constant >> (32 * word.part));
      if (takesConstant || (bits == 32 && body_.function.constantOf(contents) == 0))
        return contents;
    } else if (!isInBank(word.value)) {
      return words_[word.value.id][word.part];
    }
    // Moving it again is cheaper than a register held across a long block.
    constexpr size_t reuseDistance = 64;
    auto& [value, lastUse] = loaded_[word];
    if (!value || code().size() - lastUse > reuseDistance) value = moveToRegister(word);
    lastUse = code().size();
    return value;
  }

  Value moveToRegister(Word word) {
    const unsigned bits = source_.bits(word.value);
    Draft draft{.form = {"MOV"}, .results = {body_.newValue(fileOf(bits))}, .hasSlot = true};
    const Operand result{Kind::Result, static_cast<uint8_t>(std::min(bits, 32U))};
    Step step{{.op = Op::Move, .type = ir::integerType(result.bits)}, {result}};
    if (const auto constant = source_.constantOf(word.value)) {
      step.sources = {{Kind::Immediate, result.bits, *constant >> (32 * word.part) & lowMask(32)}};
    } else {
      step.sources = {read(draft, word.value, false)};
      if (bits == 64) {
        step.operation = {.op = Op::Unpack, .type = ir::Type::B64};
        step.results.insert(step.results.begin() + (1 - word.part), draft.temporary(32));
      }
    }
    draft.form.steps.push_back(std::move(step));
    return emit(std::move(draft), {.op = Op::Move}).result();
  }

  /// A short immediate is the top of a float, or a sign-extended integer.
  static bool fitsSlot(const Draft& draft, uint64_t constant, unsigned bits) {
    const OpClass opClass = draft.form.opClass;
    if (!draft.hasSlot || draft.slotBits == 0) return false;
    if (bits <= draft.slotBits) return true;
    if (opClass == OpClass::Fp32 || opClass == OpClass::Fp64)
      return (constant & lowMask(bits - draft.slotBits)) == 0;
    return signExtend(constant, draft.slotBits) == signExtend(constant, bits);
  }

  Operand read(Draft& draft, Value value, bool isModifier) {
    const auto known = std::ranges::find(draft.known, value, &std::pair<Value, Operand>::first);
    if (known != draft.known.end()) return known->second;
    const auto bits = static_cast<uint8_t>(source_.bits(value));
    Operand operand{Kind::Source, bits, draft.sources.size()};
    if (const auto constant = source_.constantOf(value)) {
      const Operand immediate{Kind::Immediate, bits, *constant};
      if (*constant == 0 || bits == 1 || isModifier || draft.takesConstants) return immediate;
      if (fitsSlot(draft, *constant, bits)) {
        operand = immediate;
        draft.hasSlot = false;
      }
    } else if (draft.hasSlot && isInBank(value)) {
      addStep(draft, {definitionOf(value), true}, {});
      draft.hasSlot = false;
      return read(draft, value, false);
    }
    if (operand.kind == Kind::Source)
      for (unsigned part = 0; part < wordCount(bits); ++part)
        draft.sources.push_back(registerOf({value, part}));
    draft.known.emplace_back(value, operand);
    return operand;
  }

  /// Of its results, only the `exported` go to registers.
  void addStep(Draft& draft, Cover::Part part, std::span<const Value> exported) {
    const ir::Instruction& instruction = *part.instruction;
    Step step{instruction};
    for (const Value source : instruction.sources)
      step.sources.push_back(read(draft, source, part.isModifier));
    for (const Value result : instruction.results) {
      Operand operand = draft.temporary(source_.bits(result));
      if (std::ranges::count(exported, result) != 0) {
        operand = {Kind::Result, operand.bits, draft.results.size()};
        std::ranges::copy(defineWords(result), std::back_inserter(draft.results));
      }
      step.results.push_back(operand);
      draft.known.emplace_back(result, operand);
    }
    if (instruction.op == Op::MadWide) spellMadWide(draft, step);
    draft.form.steps.push_back(std::move(step));
  }

  /// Adds the steps of the product, and leaves `step` as the sum.
  static void spellMadWide(Draft& draft, Step& step) {
    const ir::Type from = step.operation.sourceType;
    const ir::Operation extend{
        .op = Op::Resize, .type = ir::integerType(64, isSigned(from)), .sourceType = from};
    const Operand a = draft.temporary(64), b = draft.temporary(64), product = draft.temporary(64);
    draft.form.steps.push_back({extend, {a}, {step.sources[0]}});
    draft.form.steps.push_back({extend, {b}, {step.sources[1]}});
    draft.form.steps.push_back({{.op = Op::Mul, .type = ir::Type::U64}, {product}, {a, b}});
    step = {{.op = Op::Add, .type = ir::Type::U64}, step.results, {product, step.sources[2]}};
  }

  ir::Instruction& emit(Draft draft, const ir::Operation& main, Value guard = {}) {
    if (body_.chip.timing(draft.form.opClass).throughput == 0)
      fail("{}:{}: {} has no instruction for {}", files_[location_.ptxFile], location_.ptxLine,
           body_.chip.architecture.realName(), draft.form.mnemonic);
    if (const Value opposite = guard ? patterns_.complemented(guard) : Value{}) {
      guard = opposite;
      draft.form.negatesGuard = true;
    }
    ir::Instruction instruction = body_.makeInstruction(std::move(draft.form), main);
    instruction.results = std::move(draft.results);
    instruction.sources = std::move(draft.sources);
    if (guard) instruction.guard = registerOf({guard});
    instruction.location = location_;
    return code().emplace_back(std::move(instruction));
  }

  Draft startDraft(Form form, const Cover& cover) const {
    const ir::Instruction& root = *cover.parts.back().instruction;
    const bool isArithmetic = isPure(root.op);
    const auto isOperation = [](Cover::Part part) { return !part.isModifier; };
    const bool isShort =
        root.sources.size() <= 2 && std::ranges::count_if(cover.parts, isOperation) <= 1;
    return {.form = std::move(form),
            .hasSlot = isArithmetic,
            .slotBits = isShort ? 32 : body_.chip.isa.immediateBits,
            .takesConstants = !isArithmetic && !isAccess(root.op)};
  }

  void selectCover(const ir::Instruction& root, std::span<const Value> exported) {
    const Cover cover = patterns_.cover(root, block_);
    Draft draft = startDraft(cover.form, cover);
    // A pointer saves two moves by taking the slot, and the factor beside it only one.
    if (root.op == Op::MadWide && isInBank(root.sources[2])) read(draft, root.sources[2], false);
    for (const Cover::Part& part : cover.parts) addStep(draft, part, exported);
    if (root.op == Op::Atomic && exported.empty() && draft.form.mnemonic.starts_with("ATOM"))
      draft.form.mnemonic.replace(0, 4, "RED");
    emit(std::move(draft), root, root.guard);
  }

  void selectSequence(const ir::Instruction& root, std::span<const Stage> stages) {
    std::vector<std::vector<Value>> outputs;
    for (const Stage& stage : stages) {
      Draft draft{.form = {std::string(stage.mnemonic), stage.opClass}, .hasSlot = true};
      if (stage.bits == 64 && stage.opClass != OpClass::Fp64)
        draft.form.issues = stage.opClass == OpClass::IntMultiply ? 4 : 2;
      if (&stage == &stages.back()) {
        addStep(draft, {&root}, root.results);
      } else {
        while (draft.results.size() < wordCount(stage.bits))
          draft.results.push_back(body_.newValue(fileOf(stage.bits)));
      }
      for (const char input : stage.inputs) {
        if (input < 'a')
          std::ranges::copy(outputs.end()['0' - input], std::back_inserter(draft.sources));
        else if (const Value source = root.sources[input - 'a'];
                 !source_.isConstant(source) && !isInBank(source))
          read(draft, source, false);
      }
      outputs.push_back(emit(std::move(draft), root).results);
    }
  }

  /// A call or return, with the copies that the calling convention asks for.
  void selectTransfer(const ir::Instruction& transfer) {
    body_.usesConvention = true;
    Draft draft{.form = opcodeOf(transfer, body_.chip)};
    Step step{transfer};
    const auto place = [&](Kind kind, Value value, std::vector<Value>& registers) {
      const Operand operand{kind, static_cast<uint8_t>(source_.bits(value)), registers.size()};
      for (unsigned part = 0; part < wordCount(operand.bits); ++part)
        registers.push_back(body_.physical(argumentWord(registers.size())));
      return operand;
    };
    // The handle of an indirect call follows the arguments.
    const size_t count = transfer.sources.size(), first = transfer.op == Op::CallIndirect ? 1 : 0;
    step.sources.resize(count);
    for (size_t i = first; i < first + count; ++i) {
      const Value source = transfer.sources[i % count];
      const Operand operand = step.sources[i % count] = place(Kind::Source, source, draft.sources);
      for (unsigned part = 0; part < wordCount(operand.bits); ++part) {
        const Value from = registerOf({source, part}, true);
        code().push_back(Body::makeCopy(draft.sources[operand.value + part], from, location_));
        // A physical register is not in SSA form, so its uses cannot be trusted to keep this.
        code().back().order = ir::Order::Volatile;
      }
    }
    for (const Value result : transfer.results)
      step.results.push_back(place(Kind::Result, result, draft.results));
    draft.form.steps.push_back(std::move(step));
    const std::vector<Value> returned = emit(std::move(draft), transfer, transfer.guard).results;
    size_t position = 0;
    for (const Value result : transfer.results)
      for (const Value word : defineWords(result))
        code().push_back(Body::makeCopy(word, returned[position++], location_));
  }

  void selectBranch(const ir::Instruction& branch) {
    ir::Instruction selected{{.op = branch.op}, {}, {}, {}, location_};
    if (branch.op == Op::Branch) selected.sources = {registerOf({branch.sources[0]})};
    for (const ir::BlockId to : source_.blocks[block_].successors) {
      const std::span phis = phisOf(source_.blocks[to]);
      const size_t edge = phis.empty() ? 0 : source_.predecessorIndex(block_, to);
      for (size_t i = 0; i < phis.size(); ++i) {
        const Value word = registerOf({phis[i].sources[edge]}, true);
        body_.function.blocks[to].instructions[i].sources[edge] = word;
      }
    }
    code().push_back(std::move(selected));
  }

  void select(const ir::Instruction& instruction) {
    if (instruction.op == Op::Phi) return;
    if (instruction.op == Op::Jump || instruction.op == Op::Branch)
      return selectBranch(instruction);
    if (isCall(instruction) || instruction.op == Op::Return) return selectTransfer(instruction);
    std::vector<Value> exported = instruction.results;
    std::erase_if(exported, [&](Value result) {
      return patterns_.uses[result.id] == 0 || isInBank(result) || renamedBy({result});
    });
    if (exported.empty() && isRemovable(instruction)) return;
    if (const auto stages = sequenceOf(instruction, body_.chip); !stages.empty())
      return selectSequence(instruction, stages);
    if (instruction.op != Op::Unpack) return selectCover(instruction, exported);
    for (const Value& part : exported) selectCover(instruction, {&part, 1});
  }

  const ir::Function& source_;
  const std::vector<std::string>& files_;
  Patterns patterns_;
  Body body_;
  std::vector<std::array<Value, 2>> words_; ///< By IR value, its registers.
  /// The constants that this block has moved to registers, and where each was last used.
  std::map<Word, std::pair<Value, size_t>> loaded_;
  ir::BlockId block_ = 0;
  ir::Location location_;
};

} // namespace

Body selectInstructions(ir::Function function, const arch::Chip& chip, bool isKernel,
                        const std::vector<std::string>& files) {
  for (ir::BlockId from = function.blocks.size(); from-- > 0;)
    for (const ir::BlockId to : std::vector(function.blocks[from].successors))
      if (function.blocks[from].successors.size() > 1 &&
          function.blocks[to].predecessors.size() > 1)
        splitEdge(function, from, to);
  sortBlocks(function);
  return Selector(function, chip, files).run(isKernel);
}

} // namespace heddle::assembler
