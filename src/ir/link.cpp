#include "ir/link.h"

#include "support/error.h"

#include <algorithm>
#include <memory>
#include <unordered_map>

namespace heddle::ir {
namespace {

/// A variable or function of one of the modules being linked.
struct Origin {
  uint32_t module, index;
};

/// The variables or the functions of the result.
struct Resolution {
  std::vector<Origin> origins;                ///< Of each one in the result.
  std::vector<std::vector<uint32_t>> indices; ///< For each module, where each of its own went.
};

/// Of two with the same name, the stronger is kept.
unsigned strength(Linkage linkage) {
  switch (linkage) {
  case Linkage::External: return 0;
  case Linkage::Weak: return 1;
  case Linkage::Common: return 2;
  default: return 3;
  }
}

std::string nameOf(const std::vector<Module>& modules, uint32_t index) {
  const std::vector<std::string>& files = modules[index].files;
  return files.size() > 1 ? files[1] : fmt::format("module {}", index + 1);
}

/// Why two of one name cannot be the same thing, or nothing if they can.
std::string_view conflict(const Declaration& a, const Declaration& b) {
  if (a.isKernel != b.isKernel) return "is both a kernel and a function";
  if (a.parameterBits != b.parameterBits || a.resultBits != b.resultBits)
    return "has different parameters or results";
  return {};
}

std::string_view conflict(const Variable& a, const Variable& b) {
  if (a.space != b.space || a.kind != b.kind) return "is of different kinds or state spaces";
  const auto isFixed = [](const Variable& variable) {
    return variable.bytes != 0 && variable.linkage != Linkage::Common;
  };
  return isFixed(a) && isFixed(b) && a.bytes != b.bytes ? "has different sizes" : "";
}

bool isLarger(const Declaration&, const Declaration&) { return false; }
bool isLarger(const Variable& a, const Variable& b) { return a.bytes > b.bytes; }

template <class Item>
Resolution resolve(const std::vector<Module>& modules, std::vector<Item> Module::* items) {
  Resolution result;
  for (const Module& module : modules) result.indices.emplace_back((module.*items).size());
  const auto forEachItem = [&](bool isInternal, auto visit) {
    for (uint32_t module = 0; module < modules.size(); ++module)
      for (uint32_t index = 0; index < result.indices[module].size(); ++index)
        if (const Item& item = (modules[module].*items)[index];
            (item.linkage == Linkage::Internal) == isInternal)
          result.indices[module][index] = static_cast<uint32_t>(visit(item, Origin{module, index}));
  };

  std::unordered_map<std::string_view, size_t> named;
  forEachItem(false, [&](const Item& item, Origin origin) {
    const auto [entry, isNew] = named.try_emplace(item.name, result.origins.size());
    if (isNew) {
      result.origins.push_back(origin);
      return entry->second;
    }
    Origin& chosen = result.origins[entry->second];
    const Item& other = (modules[chosen.module].*items)[chosen.index];
    const bool isTwice = item.linkage == Linkage::Visible && other.linkage == Linkage::Visible;
    if (const std::string_view cause = isTwice ? "is defined twice," : conflict(item, other);
        !cause.empty())
      fail("cannot link: '{}' {} in {} and in {}", item.name, cause, nameOf(modules, chosen.module),
           nameOf(modules, origin.module));
    if (strength(item.linkage) > strength(other.linkage) ||
        (item.linkage == other.linkage && isLarger(item, other)))
      chosen = origin;
    return entry->second;
  });
  forEachItem(true, [&](const Item&, Origin origin) {
    result.origins.push_back(origin);
    return result.origins.size() - 1;
  });
  return result;
}

/// What the linked module needs to make a body.
struct Inputs {
  std::vector<std::function<Function(uint32_t)>> bodies;
  std::vector<uint32_t> fileShifts;
  Resolution variables, functions;

  Function body(uint32_t index) const {
    const Origin origin = functions.origins.at(index);
    Function function = bodies[origin.module](origin.index);
    const auto relocate = [&](Location& location) {
      for (uint32_t* file : {&location.ptxFile, &location.sourceFile})
        if (*file != 0) *file += fileShifts[origin.module];
    };
    std::ranges::for_each(function.inlineSites, relocate);
    for (Block& block : function.blocks) {
      for (Instruction& instruction : block.instructions) {
        relocate(instruction.location);
        if (instruction.op == Op::VariableAddress)
          instruction.index = variables.indices[origin.module][instruction.index];
        if (instruction.op == Op::FunctionAddress || instruction.op == Op::Call)
          instruction.index = functions.indices[origin.module][instruction.index];
      }
    }
    return function;
  }
};

std::vector<Variable> takeVariables(std::vector<Module>& modules, const Inputs& inputs) {
  std::vector<Variable> variables;
  for (const Origin origin : inputs.variables.origins) {
    Variable& variable =
        variables.emplace_back(std::move(modules[origin.module].variables[origin.index]));
    if (variable.linkage == Linkage::External && variable.space != Space::Shared)
      fail("cannot link: the variable '{}' is used in {}, but nothing defines it", variable.name,
           nameOf(modules, origin.module));
    for (Relocation& relocation : variable.relocations)
      relocation.index = (relocation.isFunction ? inputs.functions : inputs.variables)
                             .indices[origin.module][relocation.index];
  }
  // Each module's code relies on the alignment that it declared.
  for (size_t module = 0; module < modules.size(); ++module) {
    for (size_t index = 0; index < modules[module].variables.size(); ++index) {
      uint32_t& alignment = variables[inputs.variables.indices[module][index]].alignment;
      alignment = std::max(alignment, modules[module].variables[index].alignment);
    }
  }
  return variables;
}

} // namespace

Module link(std::vector<Module> modules) {
  Module linked;
  const auto inputs = std::make_shared<Inputs>();
  for (uint32_t i = 0; i < modules.size(); ++i) {
    Module& module = modules[i];
    if (module.addressBits != modules[0].addressBits)
      fail("cannot link: {} has {}-bit addresses, but {} has {}-bit ones", nameOf(modules, 0),
           modules[0].addressBits, nameOf(modules, i), module.addressBits);
    linked.addressBits = module.addressBits;
    linked.target = std::max(linked.target, module.target);
    inputs->bodies.push_back(std::move(module.body));
    inputs->fileShifts.push_back(static_cast<uint32_t>(linked.files.size() - 1));
    linked.files.insert(linked.files.end(), module.files.begin() + 1, module.files.end());
  }
  inputs->variables = resolve(modules, &Module::variables);
  inputs->functions = resolve(modules, &Module::functions);

  linked.variables = takeVariables(modules, *inputs);
  for (const Origin origin : inputs->functions.origins)
    linked.functions.push_back(std::move(modules[origin.module].functions[origin.index]));
  linked.body = [inputs](uint32_t index) { return inputs->body(index); };
  return linked;
}

} // namespace heddle::ir
