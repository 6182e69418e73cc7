#pragma once

#include "assembler/cubin.h"

// From the IR to machine code and back. All of it is deterministic and safe on any thread, and
// throws `Error` for what the target cannot do.
namespace heddle::assembler {

struct Options {
  arch::Architecture target; ///< A real architecture.
  uint32_t maxRegisters = 0; ///< --maxrregcount, or 0. A kernel's own bounds take its place.
};

/// Assembles every kernel, and the device functions that are visible or still called.
Cubin assemble(const ir::Module& module, const Options& options);
/// Only these functions, and those that they may call.
Cubin assemble(const ir::Module& module, std::vector<uint32_t> functions, const Options& options);
/// The same code for one function.
Code assembleFunction(const ir::Module& module, uint32_t index, const Options& options);

/// What a kernel takes with all that it calls. The second form assembles just those functions.
Usage usageOf(const Cubin& cubin, uint32_t kernel);
Usage usageOf(const ir::Module& module, uint32_t kernel, const Options& options);

/// The module that runs `cubin`: its bodies are the instructions' ops over the physical registers.
ir::Module lift(Cubin cubin);
/// Like `lift(assemble(module, options))`, but a function is assembled when its body is asked for.
ir::Module assembleOnDemand(ir::Module module, const Options& options);

} // namespace heddle::assembler
