#include "ptx/parse.h"

#include "ir/analysis/cycles.h"
#include "ptx/lower/body.h"
#include "ptx/lower/tesla_floats.h"

#include <memory>

namespace heddle::ptx {
namespace {

/// A kernel's parameters were passed in shared memory on 1.x, and in a 4 KB bank up to 6.x.
void checkParameterSpace(const Outline& outline, uint32_t index) {
  const ir::Declaration& kernel = outline.module.functions[index];
  if (kernel.kernelParameters.empty()) return;
  const uint32_t bytes =
      kernel.kernelParameters.back().offset + kernel.kernelParameters.back().bytes;
  const Target needed{bytes > 4096 ? 70U : bytes > 256 ? 20U : 10U};
  const FunctionOutline& source = outline.functions[index];
  if (needed.version > source.target.version)
    source.code->fail("passing {} bytes to {} {}", bytes, quoted(kernel.name),
                      shortfall(needed, source.target));
}

std::string placeOf(const ir::Module& module, const ir::Function& function, ir::Location location) {
  const std::string place = fmt::format("{}:{}", module.files[location.ptxFile], location.ptxLine);
  while (location.inlinedAt != 0) location = function.inlineSites[location.inlinedAt - 1];
  if (location.sourceFile == 0) return place;
  return fmt::format("{}:{}", module.files[location.sourceFile], location.sourceLine);
}

ir::Function lower(const Outline& outline, uint32_t index, std::vector<std::string>* warnings) {
  if (!outline.functions.at(index).code)
    fail("{}: {} is declared but not defined", outline.name,
         quoted(outline.module.functions[index].name));
  checkParameterSpace(outline, index);
  AddressedParameters addressed;
  ir::Function function = Body(outline, index, addressed).read();
  if (!addressed.empty()) function = Body(outline, index, addressed).read();

  const unsigned target = outline.functions[index].target.version;
  if (target < 13) {
    const std::optional<ir::Location> place = demoteDoubles(function);
    if (place && warnings)
      warnings->push_back(fmt::format(
          "{}: warning: Double is not supported. Demoting to float in {}, as the target is sm_{} "
          "and doubles need sm_13",
          placeOf(outline.module, function, *place), quoted(outline.module.functions[index].name),
          target));
  }
  if (target < 20) useTeslaFloats(function);
  return function;
}

/// Before .address_size existed the assembler was told the size, so only the code shows it.
unsigned inferAddressBits(const Outline& outline) {
  for (uint32_t index = 0; index < outline.functions.size(); ++index) {
    if (!outline.functions[index].code) continue;
    AddressedParameters addressed;
    Body body(outline, index, addressed);
    body.read();
    if (body.pointerBits != 0) return body.pointerBits == 64 ? 64 : 32;
  }
  return 64;
}

/// 1.x has no stack.
void refuseRecursion(const Outline& outline, const ir::Graph& callees) {
  const std::vector<bool> isRecursive = ir::findCycles(callees);
  for (size_t index = 0; index < callees.size(); ++index)
    if (const FunctionOutline& function = outline.functions[index]; isRecursive[index])
      function.code->fail("the recursion of {} {}", quoted(outline.module.functions[index].name),
                          shortfall({20}, function.target));
}

void checkFunctions(const Outline& outline, std::vector<std::string>& warnings) {
  ir::Graph callees(outline.functions.size());
  for (uint32_t index = 0; index < outline.functions.size(); ++index) {
    if (!outline.functions[index].code) continue;
    for (const ir::Block& block : lower(outline, index, &warnings).blocks)
      for (const ir::Instruction& instruction : block.instructions)
        if (instruction.op == ir::Op::Call) callees[index].push_back(instruction.index);
  }
  if (outline.module.target < 20) refuseRecursion(outline, callees);
}

} // namespace

ir::Module parse(std::string text, std::string name, std::vector<std::string>* warnings) {
  const auto outline = std::make_shared<Outline>(std::move(text), std::move(name));
  if (!outline->statesAddressSize) outline->module.addressBits = inferAddressBits(*outline);
  if (warnings) checkFunctions(*outline, *warnings);

  // Only the returned module needs the contents, which may be large.
  std::vector<std::vector<uint8_t>> contents;
  for (ir::Variable& variable : outline->module.variables)
    contents.push_back(std::move(variable.contents));
  ir::Module module = outline->module;
  for (size_t i = 0; i < contents.size(); ++i)
    module.variables[i].contents = std::move(contents[i]);
  module.body = [outline](uint32_t index) { return lower(*outline, index, nullptr); };
  return module;
}

std::string retarget(std::string text, const std::string& name, unsigned target,
                     std::vector<std::string>& warnings) {
  const Outline original(std::move(text), name);
  text = original.text;
  // The mark shares the line, so that line numbers stay as they were.
  const auto start = static_cast<size_t>(original.targetDirective.data() - original.text.data());
  text.replace(start, original.targetDirective.size(),
               fmt::format(".target sm_{}{} .pragma \"{}\";", target,
                           target < 13 ? ", map_f64_to_f32" : "", retargetedPragma));
  parse(text, name, &warnings);
  return text;
}

} // namespace heddle::ptx
