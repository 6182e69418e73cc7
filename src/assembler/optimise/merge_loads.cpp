#include "assembler/optimise/optimise.h"
#include "ir/passes/passes.h"

#include <algorithm>
#include <bit>

namespace heddle::assembler {

using namespace ir;

namespace {

constexpr unsigned widestShift = 4; ///< A load takes up to 16 bytes.

/// By value, how many of its low bits are known to be zero, up to `widestShift`.
std::vector<uint8_t> findTrailingZeros(const Function& function) {
  std::vector<uint8_t> zeros(function.valueCount(), widestShift);
  for (const Value parameter : function.parameters) zeros[parameter.id] = 0;
  const auto of = [&](Value value) -> uint64_t {
    const auto constant = function.constantOf(value);
    return constant ? std::countr_zero(*constant) : zeros[value.id];
  };
  const auto evaluate = [&](const Instruction& instruction) -> uint64_t {
    const std::span<const Value> sources = instruction.sources;
    switch (instruction.op) {
    case Op::Phi:
    case Op::Add:
    case Op::Sub:
    case Op::Or:
    case Op::Xor: return of(std::ranges::min(sources, {}, of));
    case Op::Select: return std::min(of(sources[1]), of(sources[2]));
    case Op::And: return std::max(of(sources[0]), of(sources[1]));
    case Op::Mul: return of(sources[0]) + of(sources[1]);
    case Op::Shl: return of(sources[0]) + function.constantOf(sources[1]).value_or(0);
    default: return 0;
    }
  };
  // It starts from the best case, so that a loop's pointer can keep its alignment.
  constexpr int sweepLimit = 8;
  for (int sweep = 0; sweep < sweepLimit; ++sweep) {
    bool changed = false;
    for (const Block& block : function.blocks) {
      for (const Instruction& instruction : block.instructions) {
        for (const Value result : instruction.results) {
          const uint64_t known = evaluate(instruction);
          changed |= known < zeros[result.id];
          zeros[result.id] = std::min<uint64_t>(zeros[result.id], known);
        }
      }
    }
    if (!changed) return zeros;
  }
  return std::vector<uint8_t>(zeros.size());
}

bool isMergeable(const Instruction& instruction) {
  return instruction.op == Op::Load && instruction.space == Space::Shared && !instruction.guard &&
         instruction.order == Order::Weak && instruction.results.size() == 1 &&
         bitsOf(instruction.type) >= 32;
}

/// Loads from one address, by offset, with no write between them.
using Run = std::map<int64_t, Instruction*>;

/// The first in the block of `count` loads from `offset` on takes over the others, if all exist.
void merge(Run& run, int64_t offset, unsigned count, unsigned elementBytes) {
  std::vector<Instruction*> loads;
  for (unsigned i = 0; i < count; ++i) {
    const auto found = run.find(offset + int64_t{i} * elementBytes);
    if (found == run.end() || !isMergeable(*found->second)) return;
    loads.push_back(found->second);
  }
  std::vector<Value> results;
  for (Instruction* load : loads) {
    results.push_back(load->result());
    load->results.clear();
  }
  Instruction& first = *std::ranges::min(loads);
  first.offset = offset;
  first.results = std::move(results);
}

} // namespace

void mergeLoads(Function& function) {
  std::vector<uint8_t> zeros;
  std::map<std::pair<Value, unsigned>, Run> runs; // By address and size of element.
  const auto finishRuns = [&] {
    for (auto& [key, run] : runs) {
      const auto [address, elementBytes] = key;
      if (run.size() < 2) continue;
      if (zeros.empty()) zeros = findTrailingZeros(function);
      for (unsigned bytes = 1U << zeros[address.id]; bytes > elementBytes; bytes /= 2)
        for (const auto& [offset, load] : run)
          if (offset % bytes == 0) merge(run, offset, bytes / elementBytes, elementBytes);
    }
    runs.clear();
  };
  for (Block& block : function.blocks) {
    for (Instruction& instruction : block.instructions) {
      if (isMergeable(instruction))
        runs[{instruction.sources[0], bytesOf(instruction.type)}].emplace(instruction.offset,
                                                                          &instruction);
      else if (!isRemovable(instruction) &&
               (instruction.op != Op::Store || instruction.space != Space::Global ||
                instruction.order != Order::Weak))
        finishRuns();
    }
  }
  if (!zeros.empty()) removeDeadCode(function);
}

} // namespace heddle::assembler
