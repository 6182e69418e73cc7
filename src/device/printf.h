#pragma once

#include "jit/launch.h"

namespace heddle::device {

/// The NUL-terminated text at a generic address.
std::string readText(const jit::Thread& thread, uint64_t address);

struct Formatted {
  std::string text;
  int arguments = 0; ///< How many it used, which is what a kernel's printf returns.
};

/// What `vprintf` prints. Each value in the buffer at `arguments` is aligned to its size.
Formatted formatPrintf(const jit::Thread& thread, std::string_view format, uint64_t arguments);

} // namespace heddle::device
