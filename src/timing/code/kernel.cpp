#include "timing/code/kernel.h"

#include "assembler/assembler.h"
#include "assembler/listing.h"
#include "timing/code/probes.h"

#include <fmt/core.h>

namespace heddle::timing {
namespace {

/// The kernel comes first.
std::vector<uint32_t> reachableFunctions(const assembler::Cubin& cubin, uint32_t kernel) {
  std::vector<uint32_t> functions{kernel};
  std::vector<bool> isListed(cubin.code.size());
  isListed[kernel] = true;
  for (size_t next = 0; next < functions.size(); ++next) {
    for (const uint32_t callee : cubin.code[functions[next]].callees) {
      if (isListed[callee] || cubin.code[callee].instructions.empty()) continue;
      isListed[callee] = true;
      functions.push_back(callee);
    }
  }
  return functions;
}

} // namespace

Kernel::Kernel(assembler::Cubin cubin, uint32_t index, const arch::Board& board,
               record::Ideals ideals)
    : usage(usageOf(cubin, index)) {
  Decoder decoder(board, ideals.arithmetic);
  for (const uint32_t function : reachableFunctions(cubin, index)) {
    assembler::Code& code = cubin.code[function];
    const size_t first = instructions.size();
    for (const assembler::Instruction& instruction : code.instructions) {
      instructions.push_back(decoder.decode(instruction));
      instructions.back().index = instructions.size() - 1;
    }
    const std::span decoded = std::span(instructions).subspan(first);
    findRuns(code, decoded);
    list(code, decoded);
    listing.functions.push_back(cubin.module.functions[function].name);
    addProbes(code, decoded);
  }
  slotCount = decoder.slotCount();
  slotLists_ = std::move(decoder.slotLists);
  accesses = std::move(decoder.accesses);

  probed = ir::extractKernel(assembler::lift(std::move(cubin)), index,
                             board.chip.shared.reservedPerBlock);
  listing.symbol = listing.functions.front();
  listing.files = probed.files;
  listing.registers = usage.registers;
  listing.staticSharedBytes = probed.staticSharedBytes;
  listing.stackBytes = usage.stackBytes;
}

void Kernel::list(const assembler::Code& code, std::span<const Decoded> decoded) {
  const auto renumbered = [sites = uint32_t(listing.inlineSites.size())](ir::Location location) {
    if (location.inlinedAt != 0) location.inlinedAt += sites;
    return location;
  };
  for (const ir::Location& site : code.inlineSites) listing.inlineSites.push_back(renumbered(site));
  const auto first = static_cast<uint32_t>(listing.instructions.size());
  for (size_t at = 0; at < decoded.size(); ++at) {
    const assembler::Instruction& instruction = code.instructions[at];
    listing.instructions.push_back({toString(instruction), instruction.opClass, decoded[at].kind,
                                    uint32_t(listing.functions.size()),
                                    renumbered(instruction.location), first + instruction.target});
  }
}

std::string Kernel::placeOf(const Decoded& instruction) const {
  ir::Location location = listing.instructions[instruction.index].location;
  while (location.inlinedAt != 0) location = listing.inlineSites[location.inlinedAt - 1];
  if (location.sourceFile != 0)
    return fmt::format("{}:{}", listing.files[location.sourceFile], location.sourceLine);
  return fmt::format("{}:{}", listing.files[location.ptxFile], location.ptxLine);
}

} // namespace heddle::timing
