#pragma once

#include "ir/kernel.h"

#include <memory>

namespace heddle::jit {

/// Host code for one kernel at one block shape.
class Program;

/// Takes the code from the disk cache, or else loads LLVM and compiles it. `kernel` is as
/// `ir::extractKernel` made it. Safe on any thread; throws `Error` for what cannot be compiled.
std::shared_ptr<const Program> compile(const ir::Kernel& kernel, Dim3 block);

} // namespace heddle::jit
