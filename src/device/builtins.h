#pragma once

#include "jit/launch.h"

#include <bit>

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
  /// A structure that starts at argument `first`.
  template <class T>
  T structureAt(size_t first) const {
    std::array<uint32_t, sizeof(T) / sizeof(uint32_t)> words{};
    for (uint32_t& word : words) word = static_cast<uint32_t>((*this)[first++]);
    return std::bit_cast<T>(words);
  }
};

struct Builtin {
  std::string_view name;
  uint64_t (*run)(const Call&);
};

/// Returns the function's result. Throws `jit::Fault`, also if there is no such function.
uint64_t callBuiltin(const Call& call);

/// Takes bytes from the kernel's heap for the caller. Returns 0 if there is no room.
uint64_t allocateFor(const Call& call, uint64_t bytes, uint64_t alignment = 1);

/// Whether a module may leave a function of that name undefined.
bool isBuiltin(std::string_view name);

/// The device-side runtime API, by names without "cuda". They throw `Failure` for an error code.
std::span<const Builtin> runtimeBuiltins();
std::span<const Builtin> graphBuiltins();

} // namespace heddle::device
