#include "assembler/assembler.h"

#include "arch/occupancy.h"
#include "assembler/allocate/allocate.h"
#include "assembler/emit/emit.h"
#include "assembler/legalise/legalise.h"
#include "assembler/optimise/optimise.h"
#include "assembler/schedule/schedule.h"
#include "assembler/select/select.h"
#include "ir/analysis/traversal.h"
#include "ir/passes/passes.h"
#include "support/bits.h"
#include "support/error.h"

#include <algorithm>

namespace heddle::assembler {

using ir::Op;

namespace {

std::optional<uint32_t> boundedThreads(const ir::Declaration& kernel) {
  const std::optional<Dim3> shape =
      kernel.requiredThreads ? kernel.requiredThreads : kernel.maxThreads;
  if (!shape) return std::nullopt;
  return std::clamp<uint64_t>(shape->volume(), 1, UINT16_MAX);
}

uint32_t kernelRegisterLimit(const ir::Declaration& kernel, const arch::Chip& chip,
                             const Options& options) {
  const std::optional<uint32_t> threads = boundedThreads(kernel);
  uint32_t limit = kernel.maxRegisters != 0 || threads ? kernel.maxRegisters : options.maxRegisters;
  if (limit == 0) limit = chip.registers.perThread;
  if (threads) {
    // As in ptxas, a number of blocks that can never be resident is ignored.
    for (const uint32_t blocks : {1U, kernel.minBlocksPerSm}) {
      const bool fits = blocks != 0 && blocks <= chip.sm.blocks &&
                        blocks * ceilDiv(*threads, warpSize) <= chip.sm.warps;
      if (fits) limit = std::min(limit, arch::maxRegistersPerThread(chip, *threads, blocks));
    }
  }
  return std::min(limit, chip.registers.perThread);
}

/// A device function is assembled once, so it keeps to the limit of every kernel.
uint32_t calleeRegisterLimit(const ir::Module& module, const Options& options) {
  const arch::Chip& chip = arch::referenceChip(options.target);
  uint32_t limit = chip.registers.perThread;
  for (const ir::Declaration& kernel : module.functions)
    if (kernel.isKernel) limit = std::min(limit, kernelRegisterLimit(kernel, chip, options));
  return limit;
}

/// The most registers, up to `limit`, that leave as many warps resident as `needed` do.
uint32_t freeRegisters(const ir::Kernel& kernel, const arch::Chip& chip, uint32_t needed,
                       uint32_t limit) {
  constexpr uint32_t usualThreads = 128;
  arch::BlockDemand demand{.threads = boundedThreads(kernel.declaration()).value_or(usualThreads)};
  const auto blocksWith = [&](uint32_t registers) {
    demand.registersPerThread = registers;
    return arch::occupancy(chip, demand).blocks;
  };
  if (kernel.declaration().minBlocksPerSm != 0) return limit;
  const uint32_t blocks = blocksWith(needed);
  while (needed < limit && blocksWith(needed + 1) == blocks) ++needed;
  return std::min(needed, limit);
}

/// Makes the indices in the entry's instructions the module's again, and lists its callees.
std::vector<uint32_t> restoreIndices(ir::Kernel& kernel) {
  std::vector<uint32_t> callees;
  for (ir::Block& block : kernel.entry().blocks) {
    for (ir::Instruction& instruction : block.instructions) {
      if (instruction.op == Op::VariableAddress || instruction.op == Op::FunctionAddress)
        instruction.index = kernel.symbols[instruction.index].index;
      if (instruction.op == Op::Call)
        callees.push_back(instruction.index = kernel.functions[instruction.index].origin);
    }
  }
  for (const ir::Kernel::Routine& routine : kernel.functions)
    if (routine.symbol) callees.push_back(routine.origin);
  std::ranges::sort(callees);
  callees.erase(std::ranges::unique(callees).begin(), callees.end());
  return callees;
}

uint32_t barriersOf(const ir::Function& function, const arch::Chip& chip) {
  uint64_t count = 0;
  for (const ir::Block& block : function.blocks)
    for (const ir::Instruction& instruction : block.instructions)
      if (instruction.op == Op::Barrier)
        count =
            std::max(count, function.constantOf(instruction.sources[0]).value_or(UINT32_MAX) + 1);
  return std::min<uint64_t>(count, chip.limits.barriersPerBlock);
}

Code compile(ir::Kernel& kernel, const arch::Chip& chip, uint32_t limit) {
  ir::Function function = std::move(kernel.entry());
  unrollLoops(function);
  if (chip.isa.independentThreads && kernel.declaration().isKernel) aggregateAtomics(function);
  legalise(function, chip);
  convertBranches(function, chip);
  if (chip.shared.banks >= warpSize) mergeLoads(function); // 1.x reads one word for each thread.
  limitOffsets(function, chip);
  normaliseLoops(function);

  Body body =
      selectInstructions(std::move(function), chip, kernel.declaration().isKernel, kernel.files);
  predicateSelects(body);
  orderForPressure(body);
  const uint32_t overhead = firstFreeRegister(body) + chip.registers.reserved;
  limit = std::max(limit, overhead);
  const uint32_t needed = overhead + pressureOf(body, ir::Liveness(body.function), File::General);
  const uint32_t budget = freeRegisters(kernel, chip, needed, limit) - overhead;
  hoistInvariants(body, budget);
  orderForLatency(body, budget);

  const std::vector<Convergence> convergences = findConvergences(body);
  allocateRegisters(body, budget, limit - overhead);
  Code code = emitCode(body, convergences);
  addControl(code.instructions, chip);
  return code;
}

void checkLimits(const ir::Module& module, const ir::Declaration& kernel, const Usage& usage,
                 const arch::Chip& chip) {
  const auto check = [&](uint32_t bytes, uint32_t most, const char* what) {
    if (bytes > most)
      fail("{}: {} uses {} bytes of {}, and {} has {}",
           module.files[module.files.size() > 1 ? 1 : 0], kernel.name, bytes, what,
           chip.architecture.realName(), most);
  };
  check(usage.sharedBytes, chip.shared.perBlock, "static shared memory");
  check(usage.parameterBytes, chip.limits.parameterBytes, "parameters");
  check(usage.stackBytes, chip.limits.localBytesPerThread, "local memory");
}

/// Adds the callees' usage to a kernel's. The stack counts each function of a recursion once.
template <class CodeOf>
Usage totalUsage(uint32_t kernel, CodeOf codeOf) {
  Usage total = codeOf(kernel).usage;
  std::map<uint32_t, uint32_t> stacks;
  ir::depthFirst(
      kernel, [&](uint32_t function) -> auto& { return codeOf(function).callees; },
      [&](uint32_t function, uint32_t) { return stacks.try_emplace(function).second; },
      [&](uint32_t function) {
        const Code& code = codeOf(function);
        uint32_t deepest = 0;
        for (const uint32_t callee : code.callees) deepest = std::max(deepest, stacks[callee]);
        stacks[function] = deepest + code.usage.stackBytes;
        total.registers = std::max(total.registers, code.usage.registers);
        total.barriers = std::max(total.barriers, code.usage.barriers);
      });
  total.stackBytes = stacks[kernel];
  return total;
}

/// `calleeLimit` is worked out when a device function first needs it.
Code assembleFunction(const ir::Module& module, uint32_t index, const Options& options,
                      std::optional<uint32_t>& calleeLimit) {
  const ir::Declaration& declaration = module.functions[index];
  if (declaration.linkage == ir::Linkage::External) return {};
  const arch::Chip& chip = arch::referenceChip(options.target);
  ir::Kernel kernel = declaration.isKernel
                          ? extractKernel(module, index, chip.shared.reservedPerBlock)
                          : extractFunction(module, index);
  prepare(kernel);
  std::vector<uint32_t> callees = restoreIndices(kernel);
  const uint32_t barriers = barriersOf(kernel.entry(), chip);

  uint32_t limit = kernelRegisterLimit(declaration, chip, options);
  if (!declaration.isKernel) {
    if (!calleeLimit) calleeLimit = calleeRegisterLimit(module, options);
    limit = std::min(limit, *calleeLimit);
  }
  Code code = compile(kernel, chip, limit);
  code.callees = std::move(callees);
  code.sharedVariables = kernel.sharedVariables;
  code.usage.barriers = barriers;
  code.usage.sharedBytes = kernel.staticSharedBytes;
  for (const ir::KernelParameter& parameter : declaration.kernelParameters)
    code.usage.parameterBytes =
        std::max(code.usage.parameterBytes, parameter.offset + parameter.bytes);
  checkLimits(module, declaration, code.usage, chip);
  return code;
}

} // namespace

Code assembleFunction(const ir::Module& module, uint32_t index, const Options& options) {
  std::optional<uint32_t> calleeLimit;
  return assembleFunction(module, index, options, calleeLimit);
}

Cubin assemble(const ir::Module& module, const Options& options) {
  std::vector<uint32_t> work;
  for (uint32_t index = module.functions.size(); index-- > 0;)
    if (module.functions[index].isKernel ||
        module.functions[index].linkage != ir::Linkage::Internal)
      work.push_back(index);
  for (const ir::Variable& variable : module.variables)
    for (const ir::Relocation& relocation : variable.relocations)
      if (relocation.isFunction) work.push_back(relocation.index);
  return assemble(module, std::move(work), options);
}

Cubin assemble(const ir::Module& module, std::vector<uint32_t> functions, const Options& options) {
  Cubin cubin{options.target, module, std::vector<Code>(module.functions.size())};
  cubin.module.body = nullptr;
  std::optional<uint32_t> calleeLimit;
  while (!functions.empty()) {
    const uint32_t index = functions.back();
    functions.pop_back();
    Code& code = cubin.code[index];
    if (!code.instructions.empty()) continue;
    code = assembleFunction(module, index, options, calleeLimit);
    functions.insert(functions.end(), code.callees.begin(), code.callees.end());
  }
  return cubin;
}

Usage usageOf(const Cubin& cubin, uint32_t kernel) {
  return totalUsage(kernel, [&](uint32_t index) -> const Code& { return cubin.code[index]; });
}

Usage usageOf(const ir::Module& module, uint32_t kernel, const Options& options) {
  std::map<uint32_t, Code> assembled;
  std::optional<uint32_t> calleeLimit;
  return totalUsage(kernel, [&](uint32_t index) -> const Code& {
    const auto [entry, isNew] = assembled.try_emplace(index);
    if (isNew) entry->second = assembleFunction(module, index, options, calleeLimit);
    return entry->second;
  });
}

} // namespace heddle::assembler
