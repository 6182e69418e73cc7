#pragma once

#include "jit/launch.h"

namespace heddle::device {

class Grid;

/// One thread's call of a function that the kernel's module leaves to the system.
struct Call {
  std::string_view name;
  Grid& grid;
  const jit::Thread& thread;
  std::span<const uint64_t> arguments; ///< A structure is passed as 32-bit words.

  /// Throws `jit::Fault` if the kernel declared the function with too few.
  uint64_t operator[](size_t index) const;
};

struct Builtin {
  std::string_view name;
  uint64_t (*run)(const Call&);
};

/// Returns the function's result. Throws `jit::Fault`, also if there is no such function.
uint64_t callBuiltin(const Call& call);

/// The device-side runtime API, which `callBuiltin` includes. Nothing if `call` is not part of it.
std::optional<uint64_t> callDeviceRuntime(const Call& call);

} // namespace heddle::device
