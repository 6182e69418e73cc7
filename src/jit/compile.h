#pragma once

#include "ir/outline.h"
#include "jit/runtime/tactic.h"

#include <memory>

namespace heddle::jit {

/// What a kernel's code takes for granted about its launches.
struct Specialisation {
  Dim3 block;
  /// Nearly always low enough for `blockIdx.x * blockDim.x + threadIdx.x` to fit in an int, which
  /// spares the code its tests for wrapping.
  uint32_t maxGridX = 0;
  std::optional<Dim3> cluster;   ///< In blocks, if the launch or the kernel gives a size.
  Tactic tactic = Tactic::Plain; ///< `compile` asks for a scalar one where that may pay.

  static Specialisation of(Dim3 grid, Dim3 block, std::optional<Dim3> cluster = {}) {
    const uint32_t modest = INT32_MAX / block.x;
    return {block, grid.x <= modest ? modest : INT32_MAX, cluster};
  }
  bool operator==(const Specialisation&) const = default;
};

/// Host code for one kernel and specialisation.
class Program;

/// Takes the code from the disk cache, or else loads LLVM and compiles it. `kernel` is as
/// `ir::extractKernel` made it. Safe on any thread; throws `Error` for what cannot be compiled.
std::shared_ptr<const Program> compile(const ir::Kernel& kernel,
                                       const Specialisation& specialisation);

/// The same for the kernel that `read` gives, which it calls only if there is something to compile.
std::shared_ptr<const Program> compile(const ir::Outline& outline,
                                       const std::function<const ir::Kernel&()>& read,
                                       const Specialisation& specialisation);

} // namespace heddle::jit
