#include "assembler/listing.h"

#include "assembler/assembler.h"
#include "support/bits.h"
#include "support/text.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <bit>
#include <utility>

namespace heddle::assembler {

using ir::Op;
using ir::Space;
using Kind = Operand::Kind;

namespace {

std::string nameOf(Register at) {
  if (at.file == File::Argument) return fmt::format("[arg{}]", at.index);
  if (at.index == Register::zero) return "RZ";
  return fmt::format("{}{}", at.file == File::Predicate ? 'P' : 'R', at.index);
}

std::string specialName(uint8_t which) {
  constexpr std::array names{"TID.X",   "TID.Y",   "TID.Z",   "NTID.X",   "NTID.Y",   "NTID.Z",
                             "CTAID.X", "CTAID.Y", "CTAID.Z", "NCTAID.X", "NCTAID.Y", "NCTAID.Z",
                             "LANEID",  "WARPID",  "NWARPID", "SMID",     "NSMID",    "GRIDID"};
  return "SR_" + (which < names.size() ? names[which] : std::to_string(which));
}

std::string immediateText(const Operand& operand, const ir::Operation& user) {
  if (operand.bits == 1) return operand.value != 0 ? "PT" : "!PT";
  if (operand.value == 0) return "RZ";
  const ir::Type type = user.op == Op::Convert ? user.sourceType : user.type;
  if (isPure(user.op) && type == ir::Type::F32)
    return fmt::format("{}", std::bit_cast<float>(static_cast<uint32_t>(operand.value)));
  if (isPure(user.op) && type == ir::Type::F64)
    return fmt::format("{}", std::bit_cast<double>(operand.value));
  const int64_t number = signExtend(operand.value, operand.bits);
  return number < 0 && number >= INT16_MIN ? fmt::format("{:#x}", number)
                                           : fmt::format("{:#x}", operand.value);
}

/// Writes an instruction's operands, with its lesser steps as modifiers of them.
class OperandPrinter {
public:
  explicit OperandPrinter(const Instruction& instruction)
      : instruction_(instruction), isShown_(instruction.sources.size()) {}

  std::vector<std::string> run() {
    std::vector<std::string> operands;
    if (instruction_.steps.empty())
      for (const Register result : instruction_.results) operands.push_back(nameOf(result));
    for (const Step& step : instruction_.steps) {
      std::string text = expression(step, &step == &instruction_.steps.back());
      for (size_t i = 0; i < step.results.size(); ++i) {
        const Operand& result = step.results[i];
        if (result.kind == Kind::Result)
          operands.push_back(registerText(instruction_.results, result));
        if (step.operation.op == Op::Unpack)
          wires_[result.value] = fmt::format("{}.H{}", text, i);
        else
          wires_[result.value] = text;
        if (result.kind == Kind::Result && step.operation.op == Op::Unpack)
          text = wires_[result.value];
      }
      if (&step == &instruction_.steps.back() && !text.empty()) operands.push_back(text);
    }
    for (size_t i = 0; i < isShown_.size(); ++i)
      if (!isShown_[i]) operands.push_back(nameOf(instruction_.sources[i]));
    return operands;
  }

private:
  static std::string registerText(const std::vector<Register>& registers, const Operand& operand) {
    const std::string low = nameOf(registers[operand.value]);
    return operand.bits == 64 ? low + ":" + nameOf(registers[operand.value + 1]) : low;
  }

  std::string sourceText(const Operand& operand, const ir::Operation& user) {
    constexpr size_t lengthLimit =
        200; // Steps can share a wire, so the text could double with each.
    if (operand.kind == Kind::Immediate) return immediateText(operand, user);
    if (operand.kind != Kind::Source) return wires_[operand.value].substr(0, lengthLimit);
    isShown_[operand.value] = isShown_[operand.value + (operand.bits == 64 ? 1 : 0)] = true;
    return registerText(instruction_.sources, operand);
  }

  static std::string addressText(const ir::Operation& access, const std::string& base) {
    const std::string bank = access.space == Space::Param   ? "c[0x0]"
                             : access.space == Space::Const ? "c[0x3]"
                                                            : "";
    if (base == "RZ") return fmt::format("{}[{:#x}]", bank, access.offset);
    if (access.offset == 0) return fmt::format("{}[{}]", bank, base);
    return fmt::format("{}[{}{:+#x}]", bank, base, access.offset);
  }

  std::string expression(const Step& step, bool isMain) {
    const ir::Operation& operation = step.operation;
    std::vector<std::string> sources;
    for (const Operand& source : step.sources) sources.push_back(sourceText(source, operation));
    switch (operation.op) {
    case Op::Special: return specialName(operation.mode);
    case Op::VariableAddress: return fmt::format("var{}", operation.index);
    case Op::FunctionAddress: return fmt::format("fn{}", operation.index);
    case Op::FrameAddress:
      return operation.offset == 0 ? "SP" : fmt::format("SP{:+#x}", operation.offset);
    case Op::Call: sources.insert(sources.begin(), fmt::format("fn{}", operation.index)); break;
    default: break;
    }
    if (sources.empty()) return {};
    if (isAccess(operation.op)) sources[0] = addressText(operation, sources[0]);
    if (isMain) return join(sources, ", ");
    const Operand& last = step.sources.back();
    switch (operation.op) {
    case Op::FNeg: return "-" + sources[0];
    case Op::FAbs: return "|" + sources[0] + "|";
    case Op::Pack: return sources[0];
    case Op::Shl: return join(sources, "<<");
    case Op::Shr: return join(sources, ">>");
    case Op::And: return "(" + join(sources, "&") + ")";
    case Op::Or: return "(" + join(sources, "|") + ")";
    case Op::Xor:
      if (last.kind == Kind::Immediate && last.value == lowMask(last.bits))
        return (last.bits == 1 ? "!" : "~") + sources[0];
      return "(" + join(sources, "^") + ")";
    case Op::Sub: return join(sources, ", -");
    default: return join(sources, ", ");
    }
  }

  const Instruction& instruction_;
  std::vector<bool> isShown_;
  std::map<uint64_t, std::string> wires_;
};

/// As in NVIDIA's: the scoreboards waited for, those of the read and the write, and the stall.
std::string controlText(const Control& control) {
  const auto digit = [](unsigned scoreboard, bool isUsed) {
    return isUsed ? static_cast<char>('0' + scoreboard) : '-';
  };
  std::string waits;
  for (unsigned i = 0; i < Control::scoreboards; ++i)
    waits += digit(i, (control.waitMask >> i & 1) != 0);
  return fmt::format("[B{}:R{}:W{}:S{:02}] ", waits,
                     digit(control.readScoreboard, control.readScoreboard < Control::scoreboards),
                     digit(control.writeScoreboard, control.writeScoreboard < Control::scoreboards),
                     control.stall);
}

std::string functionListing(const Cubin& cubin, uint32_t index, const LineReader& readLine) {
  const ir::Declaration& declaration = cubin.module.functions[index];
  const bool hasControl = arch::referenceChip(cubin.architecture).isa.stallCounts;
  std::string text =
      fmt::format("\n{} {} (fn{}, {} registers)\n", declaration.isKernel ? "Kernel" : "Function",
                  declaration.name, index, cubin.code[index].usage.registers);
  std::pair<uint32_t, uint32_t> shown;
  size_t position = 0;
  for (const Instruction& instruction : cubin.code[index].instructions) {
    const ir::Location& at = instruction.location;
    const auto place = at.sourceLine != 0 ? std::pair(at.sourceFile, at.sourceLine)
                                          : std::pair(at.ptxFile, at.ptxLine);
    if (place.second != 0 && std::exchange(shown, place) != place) {
      const std::string& file = cubin.module.files[place.first];
      const std::string line = readLine ? readLine(file, place.second) : "";
      text +=
          fmt::format("  // {}:{}{}{}\n", file, place.second, line.empty() ? "" : "  ", trim(line));
    }
    text += fmt::format("  {:04x}  {}{}\n", position++,
                        hasControl ? controlText(instruction.control) : "", toString(instruction));
  }
  return text;
}

uint64_t variableBytes(const ir::Module& module, Space space) {
  uint64_t bytes = 0;
  for (const ir::Variable& variable : module.variables)
    if (variable.space == space && variable.linkage != ir::Linkage::External)
      bytes = roundUp(bytes, variable.alignment) + variable.bytes;
  return bytes;
}

} // namespace

std::string toString(const Instruction& instruction) {
  if (!instruction.text.empty()) return instruction.text;
  std::vector<std::string> operands = OperandPrinter(instruction).run();
  if (instruction.flow == Flow::Branch || instruction.flow == Flow::Diverge)
    operands.push_back(fmt::format("{:04x}", instruction.target));
  std::string text = instruction.mnemonic;
  if (instruction.guard)
    text = fmt::format("@{}{} {}", instruction.negatesGuard ? "!" : "", nameOf(*instruction.guard),
                       text);
  if (!operands.empty()) text += " " + join(operands, ", ");
  return instruction.issues == 1 ? text : fmt::format("{} (x{})", text, instruction.issues);
}

std::string listing(const Cubin& cubin, const LineReader& readLine) {
  std::string text;
  for (size_t index = 0; index < cubin.module.variables.size(); ++index)
    text += fmt::format("Variable {} (var{})\n", cubin.module.variables[index].name, index);
  for (uint32_t index = 0; index < cubin.code.size(); ++index)
    if (!cubin.code[index].instructions.empty()) text += functionListing(cubin, index, readLine);
  return text;
}

std::string resourceReport(const Cubin& cubin) {
  constexpr std::string_view info = "ptxas info    : ";
  const auto optional = [](uint64_t bytes, std::string_view what) {
    return bytes == 0 ? "" : fmt::format(", {} bytes {}", bytes, what);
  };
  std::string text =
      fmt::format("{}{} bytes gmem{}\n", info, variableBytes(cubin.module, Space::Global),
                  optional(variableBytes(cubin.module, Space::Const), "cmem[3]"));
  for (uint32_t index = 0; index < cubin.code.size(); ++index) {
    const ir::Declaration& function = cubin.module.functions[index];
    const Usage& own = cubin.code[index].usage;
    if (cubin.code[index].instructions.empty()) continue;
    if (function.isKernel)
      text += fmt::format("{}Compiling entry function '{}' for '{}'\n", info, function.name,
                          cubin.architecture.realName());
    text +=
        fmt::format("{}Function properties for {}\n    {} bytes stack frame, {} bytes spill "
                    "stores, {} bytes spill loads\n",
                    info, function.name, own.stackBytes, own.spillStoreBytes, own.spillLoadBytes);
    if (!function.isKernel) continue;
    const Usage total = usageOf(cubin, index);
    text +=
        fmt::format("{}Used {} registers, used {} barriers{}{}{}\n", info, total.registers,
                    total.barriers, optional(total.stackBytes, "cumulative stack size"),
                    optional(total.sharedBytes, "smem"), optional(total.parameterBytes, "cmem[0]"));
  }
  return text;
}

} // namespace heddle::assembler
