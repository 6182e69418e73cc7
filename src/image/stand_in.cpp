#include "image/stand_in.h"

#include "support/error.h"

#include <algorithm>
#include <unordered_map>

namespace heddle::image {
namespace {

/// Puts each of `items` in the place of its namesake in `all`, or else after them. Gives the
/// places.
template <class Item>
std::vector<uint32_t> mergeByName(std::vector<Item>& all, const std::vector<Item>& items) {
  std::unordered_map<std::string, uint32_t> byName;
  for (uint32_t index = 0; index < all.size(); ++index) byName.emplace(all[index].name, index);
  std::vector<uint32_t> places;
  for (const Item& item : items) {
    const auto found = byName.find(item.name);
    places.push_back(found == byName.end() ? all.size() : found->second);
    (found == byName.end() ? all.emplace_back() : all[found->second]) = item;
  }
  return places;
}

} // namespace

ir::Module standIn(const ir::Module& loaded, const ir::Module& ptx) {
  ir::Module module{.target = ptx.target,
                    .addressBits = ptx.addressBits,
                    .files = ptx.files,
                    .variables = loaded.variables,
                    .functions = loaded.functions};
  const std::vector<uint32_t> variables = mergeByName(module.variables, ptx.variables),
                              functions = mergeByName(module.functions, ptx.functions);
  module.body = [ptx, variables, functions, placed = loaded.variables.size()](uint32_t index) {
    const auto own = std::ranges::find(functions, index);
    if (own == functions.end()) fail("its PTX lacks the function");
    ir::Function function = ptx.body(own - functions.begin());
    for (ir::Block& block : function.blocks) {
      for (ir::Instruction& instruction : block.instructions) {
        if (instruction.op == ir::Op::FunctionAddress || instruction.op == ir::Op::Call)
          instruction.index = functions[instruction.index];
        if (instruction.op != ir::Op::VariableAddress) continue;
        const ir::Variable& variable = ptx.variables[instruction.index];
        instruction.index = variables[instruction.index];
        if (instruction.index >= placed && variable.space != ir::Space::Shared)
          fail("its PTX uses {}, which the cubin lacks", variable.name);
      }
    }
    return function;
  };
  return module;
}

} // namespace heddle::image
