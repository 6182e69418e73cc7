#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>

// The model's state is far larger than the host's caches, so most of its time would go on misses.
namespace heddle::timing {

/// Also how far apart what different host threads write has to lie.
inline constexpr size_t hostLineBytes = 64;

/// Fetches the start of an object, which may be null.
template <class T>
void prefetch(const T* object) {
  constexpr size_t bytes = std::min(sizeof(T), 4 * hostLineBytes);
  const auto start = reinterpret_cast<uintptr_t>(object);
  // GCC drops a call that does nothing but `__builtin_prefetch`.
  const auto fetch = [](uintptr_t address) { asm volatile("prefetcht0 (%0)" : : "r"(address)); };
  for (size_t offset = 0; offset < bytes; offset += hostLineBytes) fetch(start + offset);
  if (bytes > alignof(T)) fetch(start + bytes - 1);
}

} // namespace heddle::timing
