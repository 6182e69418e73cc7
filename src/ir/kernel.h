#pragma once

#include "ir/module.h"

namespace heddle::ir {

/// One kernel with all that it can reach, in SSA form. It stands alone, so equal kernels of
/// different programs compile to equal code.
///
/// Shared variables are laid out, so their addresses are constants, plus the block's rank in a
/// kernel that sees ranks (ir/cluster.h). `Op::VariableAddress` and
/// `Op::FunctionAddress` both index `symbols`, and `Op::Call` indexes `functions`.
struct Kernel {
  struct Routine {
    Declaration declaration;
    Function code;                  ///< No blocks if it is external.
    std::optional<uint32_t> symbol; ///< Set if an indirect call can reach it.
    uint32_t origin = 0;            ///< Its index in the module.
  };
  /// A variable or function of the module, whose address or handle each launch supplies.
  struct Symbol {
    bool isFunction = false;
    uint32_t index = 0;
    uint64_t bytes = 0; ///< Of a variable.
  };

  std::vector<Routine> functions; ///< The kernel itself comes first.
  std::vector<Symbol> symbols;
  std::vector<uint32_t> sharedVariables; ///< The module's, that were laid out.
  std::vector<std::string> files;
  unsigned target = 0; ///< The module's virtual architecture.
  unsigned addressBits = 64;
  uint32_t staticSharedBytes = 0;  ///< Without the reserved bytes.
  uint32_t dynamicSharedStart = 0; ///< The shared address at which the dynamic part begins.

  const Declaration& declaration() const { return functions.front().declaration; }
  Function& entry() { return functions.front().code; }
  const Function& entry() const { return functions.front().code; }
};

/// Gathers kernel `index` and builds SSA, with no other pass run. Its shared variables start after
/// `reservedSharedBytes`, or at `Module::sharedStart`.
Kernel extractKernel(const Module& module, uint32_t index, uint32_t reservedSharedBytes);

/// The same for a device function that any kernel may call, so its shared variables are symbols.
Kernel extractFunction(const Module& module, uint32_t index);

/// A digest of everything in `kernel` that can change its compiled code, locations included.
std::string fingerprint(const Kernel& kernel);

} // namespace heddle::ir
