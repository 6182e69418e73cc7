#include "ir/printer.h"

#include "support/bits.h"

#include <fmt/core.h>

#include <span>

namespace heddle::ir {
namespace {

/// Word `index` of `words`, which single spaces separate, or else the number.
template <class Index>
std::string word(std::string_view words, Index index) {
  for (auto i = static_cast<unsigned>(index); i > 0; --i) {
    const size_t space = words.find(' ');
    if (space == std::string_view::npos) return std::to_string(static_cast<unsigned>(index));
    words.remove_prefix(space + 1);
  }
  return std::string(words.substr(0, words.find(' ')));
}

std::string nameOf(Space space) {
  return word("generic global shared local const param cluster", space);
}
std::string nameOf(Linkage linkage) {
  return word("internal visible weak common external", linkage);
}

/// The spellings of the enum that is an op's mode.
std::string_view modeWords(Op op) {
  switch (op) {
  case Op::Compare:
  case Op::FCompare: return "eq ne lt le gt ge equ neu ltu leu gtu geu num nan";
  case Op::Atomic:
  case Op::AsyncReduce:
  case Op::SurfaceReduce:
  case Op::WarpReduce: return "add min max and or xor inc dec exch cas";
  case Op::Barrier: return "sync arrive popc and or";
  case Op::Shuffle: return "up down bfly idx";
  case Op::Vote: return "all any uni ballot";
  case Op::Clock: return "cycles nanoseconds";
  case Op::Special:
    return "tid.x tid.y tid.z ntid.x ntid.y ntid.z ctaid.x ctaid.y ctaid.z nctaid.x nctaid.y "
           "nctaid.z laneid warpid nwarpid smid nsmid gridid dynamic_smem_size total_smem_size "
           "envreg clusterid.x clusterid.y clusterid.z cluster_nctaid.x cluster_nctaid.y "
           "cluster_nctaid.z cluster_ctarank is_explicit_cluster";
  default: return {};
  }
}

std::string spelling(const Operation& operation) {
  std::string text(info(operation.op).name);
  const auto add = [&](bool isPresent, std::string_view modifier) {
    if (isPresent) text.append(".").append(modifier);
  };
  const std::string_view modes = modeWords(operation.op);
  if (!modes.empty() || operation.mode != 0) add(true, word(modes, operation.mode));
  add(operation.space != Space::Generic, nameOf(operation.space));
  if (operation.order != Order::Weak)
    add(true, word("weak volatile relaxed acquire release acq_rel sc", operation.order));
  if (operation.scope != Scope::Gpu) add(true, word("gpu cta cluster sys", operation.scope));
  if (operation.cache != CacheHint::Default)
    add(true, word(" ca cg cs lu cv wt nc", operation.cache));
  if (operation.rounding != Rounding::Default)
    add(true, word(" rn rz rm rp rna approx full", operation.rounding));
  add(operation.integral, "integral");
  add(operation.flush, "ftz");
  add(operation.saturate, "sat");
  add(operation.relu, "relu");
  add(operation.type != Type::None, info(operation.type).name);
  add(operation.sourceType != Type::None, info(operation.sourceType).name);
  return text;
}

template <class Items, class Print>
std::string join(const Items& items, Print print) {
  std::string text;
  for (const auto& item : items) text.append(text.empty() ? "" : ", ").append(print(item));
  return text;
}

// The verifier prints broken code, so these two take any value.

std::string use(const Function& function, Value value) {
  if (value.id >= function.valueCount() || !function.isConstant(value))
    return fmt::format("%{}", value.id);
  const uint64_t contents = *function.constantOf(value);
  const unsigned bits = function.bits(value);
  constexpr int64_t smallest = -4096, largest = 65536;
  const int64_t number = bits < 32 ? static_cast<int64_t>(contents) : signExtend(contents, bits);
  if (number >= smallest && number <= largest) return std::to_string(number);
  return fmt::format("{:#x}", contents);
}

std::string definitions(const Function& function, std::span<const Value> values) {
  return join(values, [&](Value value) {
    if (value.id >= function.valueCount()) return use(function, value);
    return fmt::format("{}:{}", use(function, value), function.bits(value));
  });
}

std::string blockNames(const std::vector<BlockId>& blocks) {
  return join(blocks, [](BlockId block) { return fmt::format("b{}", block); });
}

std::string print(const Declaration& declaration) {
  const auto width = [](uint8_t bits) { return std::to_string(bits); };
  std::string text = fmt::format("{} {} {}", nameOf(declaration.linkage),
                                 declaration.isKernel ? "kernel" : "function", declaration.name);
  if (!declaration.isKernel)
    return text + fmt::format("({}) -> ({})", join(declaration.parameterBits, width),
                              join(declaration.resultBits, width));

  text += "(" +
          join(declaration.kernelParameters,
               [](KernelParameter parameter) {
                 return fmt::format("{} at {}", parameter.bytes, parameter.offset);
               }) +
          ")";
  const auto addExtents = [&](std::string_view name, const std::optional<Dim3>& extents) {
    if (extents) text += fmt::format(" {} {}x{}x{}", name, extents->x, extents->y, extents->z);
  };
  addExtents("maxntid", declaration.maxThreads);
  addExtents("reqntid", declaration.requiredThreads);
  addExtents("cluster", declaration.requiredCluster);
  if (declaration.minBlocksPerSm)
    text += fmt::format(" minnctapersm {}", declaration.minBlocksPerSm);
  if (declaration.maxRegisters) text += fmt::format(" maxnreg {}", declaration.maxRegisters);
  return text;
}

std::string print(const Variable& variable) {
  std::string text = fmt::format("{} {} {}{} {}[{}] align {}", nameOf(variable.linkage),
                                 nameOf(variable.space), variable.isManaged ? "managed " : "",
                                 word("data texture sampler surface", variable.kind), variable.name,
                                 variable.bytes, variable.alignment);
  if (!variable.contents.empty()) text += " = ";
  for (const uint8_t byte : variable.contents) text += fmt::format("{:02x}", byte);
  for (const Relocation& relocation : variable.relocations)
    text += fmt::format("\n  {} at {} = ({} #{} + {}) >> {}", relocation.bytes, relocation.offset,
                        relocation.isFunction ? "function" : "variable", relocation.index,
                        relocation.addend, relocation.shift);
  return text;
}

} // namespace

std::string print(const Function& function, const Instruction& instruction) {
  std::string text;
  if (instruction.guard) text += "@" + use(function, instruction.guard) + " ";
  if (!instruction.results.empty()) text += definitions(function, instruction.results) + " = ";
  text += spelling(instruction);
  const Op op = instruction.op;
  if (instruction.index != 0 || op == Op::Call || op == Op::VariableAddress ||
      op == Op::FunctionAddress)
    text += fmt::format(" #{}", instruction.index);
  if (!instruction.sources.empty())
    text += " " + join(instruction.sources, [&](Value value) { return use(function, value); });
  if (instruction.offset != 0) text += fmt::format(" offset {}", instruction.offset);
  if (instruction.detail != 0) text += fmt::format(" detail {:#x}", instruction.detail);
  return text;
}

std::string print(const Function& function) {
  std::string text;
  if (!function.parameters.empty())
    text += "parameters " + definitions(function, function.parameters) + "\n";
  if (function.frameBytes != 0)
    text += fmt::format("frame {} align {}\n", function.frameBytes, function.frameAlignment);
  for (BlockId id = 0; id < function.blocks.size(); ++id) {
    const Block& block = function.blocks[id];
    text += fmt::format("b{}:", id);
    if (!block.predecessors.empty()) text += " from " + blockNames(block.predecessors);
    for (const Instruction& instruction : block.instructions)
      text += "\n  " + print(function, instruction);
    if (!block.successors.empty()) text += " to " + blockNames(block.successors);
    text += "\n";
  }
  return text;
}

std::string print(const Kernel& kernel) {
  std::string text =
      fmt::format("{}-bit addresses, {} shared bytes, dynamic from {}\n", kernel.addressBits,
                  kernel.staticSharedBytes, kernel.dynamicSharedStart);
  for (size_t i = 0; i < kernel.symbols.size(); ++i)
    text += fmt::format("symbol #{} = {} #{}\n", i,
                        kernel.symbols[i].isFunction ? "function" : "variable",
                        kernel.symbols[i].index);
  for (size_t i = 0; i < kernel.functions.size(); ++i)
    text += fmt::format("\n#{} {}\n{}", i, print(kernel.functions[i].declaration),
                        print(kernel.functions[i].code));
  return text;
}

std::string print(const Module& module) {
  std::string text =
      fmt::format("compute_{}, {}-bit addresses\n", module.target, module.addressBits);
  for (size_t i = 0; i < module.variables.size(); ++i)
    text += fmt::format("#{} {}\n", i, print(module.variables[i]));
  for (uint32_t i = 0; i < module.functions.size(); ++i) {
    text += fmt::format("\n#{} {}\n", i, print(module.functions[i]));
    if (module.functions[i].linkage != Linkage::External) text += print(module.body(i));
  }
  return text;
}

} // namespace heddle::ir
