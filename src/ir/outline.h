#pragma once

#include "ir/kernel.h"

namespace heddle::ir {

/// What it takes to launch a kernel whose compiled code is in the cache: all but its instructions.
struct Outline {
  std::string fingerprint;
  std::vector<std::string> functions; ///< The names of the kernel and of all that it can reach.
  std::vector<Kernel::Symbol> symbols;
  std::vector<std::string> files;
  uint32_t staticSharedBytes = 0;
};

Outline outlineOf(const Kernel& kernel);

/// The outline of what `read` gives, which `key` stands for. It calls `read` only if the disk cache
/// has none.
Outline cachedOutline(std::string_view key, const std::function<const Kernel&()>& read);

} // namespace heddle::ir
