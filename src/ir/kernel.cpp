#include "ir/kernel.h"

#include "ir/builder.h"
#include "ir/cluster.h"
#include "ir/fields.h"
#include "ir/passes/passes.h"
#include "support/bits.h"
#include "support/digest.h"
#include "support/error.h"

#include <algorithm>
#include <set>
#include <utility>

namespace heddle::ir {
namespace {

class Extractor {
public:
  explicit Extractor(const Module& module) : module_(module) {}

  /// Shared variables are laid out only if there is a place for them to start.
  Kernel extract(uint32_t index, std::optional<uint32_t> reservedSharedBytes) {
    kernel_ = {
        .files = module_.files, .target = module_.target, .addressBits = module_.addressBits};
    routineOf(index);
    for (size_t next = 0; next < origins_.size(); ++next) {
      if (module_.functions[origins_[next]].linkage == Linkage::External) continue;
      Function code = module_.body(origins_[next]);
      buildSsa(code);
      for (Block& block : code.blocks)
        for (Instruction& instruction : block.instructions) renumber(code, instruction);
      kernel_.functions[next].code = std::move(code);
    }
    if (reservedSharedBytes)
      layOutShared(*reservedSharedBytes);
    else
      sharedAddresses_.clear();
    for (Kernel::Routine& routine : kernel_.functions) resolveAddresses(routine.code);
    return std::move(kernel_);
  }

private:
  uint32_t routineOf(uint32_t index) {
    const auto [entry, isNew] = routines_.try_emplace(index, origins_.size());
    if (isNew) {
      origins_.push_back(index);
      kernel_.functions.push_back({.declaration = module_.functions[index], .origin = index});
    }
    return entry->second;
  }

  uint32_t symbolOf(bool isFunction, uint32_t index) {
    const auto [entry, isNew] = symbols_.try_emplace({isFunction, index}, kernel_.symbols.size());
    if (isNew)
      kernel_.symbols.push_back(
          {isFunction, index, isFunction ? 0 : module_.variables[index].bytes});
    return entry->second;
  }

  /// A handle may come from the host or another kernel, so any function of the right shape will do.
  void addIndirectTargets(const Function& code, const Instruction& call) {
    std::vector<uint8_t> parameters, results;
    for (size_t i = 1; i < call.sources.size(); ++i)
      parameters.push_back(code.bits(call.sources[i]));
    for (const Value result : call.results) results.push_back(code.bits(result));
    if (!signatures_.emplace(parameters, results).second) return;
    for (uint32_t index = 0; index < module_.functions.size(); ++index) {
      const Declaration& target = module_.functions[index];
      if (target.isKernel || target.linkage == Linkage::External ||
          target.parameterBits != parameters || target.resultBits != results)
        continue;
      const uint32_t routine = routineOf(index);
      kernel_.functions[routine].symbol = symbolOf(true, index);
    }
  }

  void renumber(const Function& code, Instruction& instruction) {
    addsRanks_ |= seesRanks(instruction) && !module_.addsOwnRanks;
    if (instruction.op == Op::Call) instruction.index = routineOf(instruction.index);
    if (instruction.op == Op::CallIndirect) addIndirectTargets(code, instruction);
    if (instruction.op == Op::FunctionAddress)
      instruction.index = symbolOf(true, instruction.index);
    if (instruction.op == Op::VariableAddress &&
        module_.variables[instruction.index].space == Space::Shared)
      sharedAddresses_[instruction.index] = 0;
  }

  void layOutShared(uint32_t reservedBytes) {
    uint64_t end = reservedBytes, dynamicAlignment = 1;
    for (auto& [index, address] : sharedAddresses_) {
      const Variable& variable = module_.variables[index];
      kernel_.sharedVariables.push_back(index);
      if (variable.linkage == Linkage::External) {
        dynamicAlignment = std::max<uint64_t>({dynamicAlignment, variable.alignment, 16});
        continue;
      }
      address = roundUp(end, variable.alignment);
      if (variable.bytes > INT32_MAX || address + variable.bytes > INT32_MAX)
        fail("{}: shared variable {} is too large", kernel_.declaration().name, variable.name);
      end = address + variable.bytes;
    }
    kernel_.dynamicSharedStart = roundUp(end, dynamicAlignment);
    kernel_.staticSharedBytes = kernel_.dynamicSharedStart - reservedBytes;
    for (auto& [index, address] : sharedAddresses_)
      if (module_.variables[index].linkage == Linkage::External)
        address = kernel_.dynamicSharedStart;
  }

  void resolveAddresses(Function& code) {
    const auto takesAddress = [](const Instruction& at) { return at.op == Op::VariableAddress; };
    for (Block& block : code.blocks) {
      if (std::ranges::none_of(block.instructions, takesAddress)) continue;
      Builder builder(code, block.instructions);
      for (Instruction& instruction : std::exchange(block.instructions, {})) {
        if (takesAddress(instruction)) resolveAddress(builder, instruction);
        block.instructions.push_back(std::move(instruction));
      }
    }
  }

  /// Appends what has to come before `instruction`.
  void resolveAddress(Builder& builder, Instruction& instruction) {
    const auto shared = sharedAddresses_.find(instruction.index);
    if (shared == sharedAddresses_.end()) {
      instruction.index = symbolOf(false, instruction.index);
      return;
    }
    const unsigned bits = builder.function.bits(instruction.result());
    Value address = builder.constant(bits, shared->second + instruction.offset);
    if (addsRanks_) {
      builder.location = instruction.location;
      const Value rank = builder.special(SpecialRegister::ClusterRank);
      const Value start = builder.resize(builder.binary(Op::Shl, rank, rankShift), bits);
      address = builder.binary(Op::Add, start, address);
    }
    instruction.sources = {address};
    static_cast<Operation&>(instruction) = {.op = Op::Move, .type = integerType(bits)};
  }

  const Module& module_;
  Kernel kernel_;
  bool addsRanks_ = false;
  std::vector<uint32_t> origins_; ///< Each routine's index in the module.
  std::map<uint32_t, uint32_t> routines_;
  std::map<std::pair<bool, uint32_t>, uint32_t> symbols_;
  std::map<uint32_t, uint64_t> sharedAddresses_;
  std::set<std::pair<std::vector<uint8_t>, std::vector<uint8_t>>> signatures_;
};

/// The bytes that a fingerprint digests.
struct Transcript {
  std::string bytes;

  template <class... Scalars>
  void add(Scalars... scalars) {
    (bytes.append(reinterpret_cast<const char*>(&scalars), sizeof scalars), ...);
  }
  template <class Range>
  void addAll(const Range& range) {
    add(static_cast<uint32_t>(range.size()));
    for (const auto& element : range) add(element);
  }
  template <class Struct>
  void addFields(const Struct& self) {
    forEachField(self, [&](auto field) { add(field); });
  }

  void addDeclaration(const Declaration& declaration) {
    addAll(declaration.name);
    add(declaration.linkage == Linkage::External, declaration.isKernel);
    addAll(declaration.parameterBits);
    addAll(declaration.resultBits);
    addAll(declaration.kernelParameters);
    for (const auto& shape :
         {declaration.maxThreads, declaration.requiredThreads, declaration.requiredCluster})
      add(shape.value_or(Dim3{0, 0, 0}));
  }

  void addCode(const Function& code) {
    add(code.frameBytes, code.frameAlignment, code.valueCount(), code.blocks.size());
    for (Value value{1}; value.id < code.valueCount(); ++value.id) {
      add(static_cast<uint8_t>(code.bits(value)), code.isConstant(value));
      if (const auto constant = code.constantOf(value)) add(*constant);
    }
    addAll(code.parameters);
    addAll(code.inlineSites);
    for (const Block& block : code.blocks) {
      addAll(block.successors);
      addAll(block.predecessors);
      add(block.instructions.size());
      for (const Instruction& instruction : block.instructions) {
        addFields<Operation>(instruction);
        addAll(instruction.results);
        addAll(instruction.sources);
        add(instruction.guard, instruction.location);
      }
    }
  }
};

} // namespace

Kernel extractKernel(const Module& module, uint32_t index, uint32_t reservedSharedBytes) {
  return Extractor(module).extract(index, module.sharedStart.value_or(reservedSharedBytes));
}

Kernel extractFunction(const Module& module, uint32_t index) {
  return Extractor(module).extract(index, std::nullopt);
}

std::string fingerprint(const Kernel& kernel) {
  Transcript transcript;
  transcript.add(kernel.target, kernel.addressBits, kernel.staticSharedBytes,
                 kernel.dynamicSharedStart, kernel.symbols.size(), kernel.files.size());
  for (const Kernel::Symbol& symbol : kernel.symbols)
    transcript.add(symbol.isFunction, symbol.bytes);
  for (const std::string& file : kernel.files) transcript.addAll(file);
  for (const Kernel::Routine& routine : kernel.functions) {
    transcript.add(routine.symbol.value_or(~0U));
    transcript.addDeclaration(routine.declaration);
    transcript.addCode(routine.code);
  }
  return digest(transcript.bytes);
}

} // namespace heddle::ir
