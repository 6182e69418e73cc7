#pragma once

#include "jit/compile.h"
#include "jit/runtime/tables.h"

// The code generator and LLVM are a module of their own, which is loaded on a miss in the cache.
extern "C" __attribute__((visibility("default"))) void
heddleGenerateCode(const heddle::ir::Kernel& kernel,
                   const heddle::jit::Specialisation& specialisation,
                   heddle::jit::Compiled& result);
