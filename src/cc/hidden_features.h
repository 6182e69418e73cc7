#pragma once

#include "arch/architecture.h"

#include <functional>

namespace heddle::cc {

/// CUDA's headers hide what a target lacks, so the compiler only says that a name is undefined.
/// This rewrites each such error in `diagnostics` to name the lowest target that does not give it.
/// `diagnose` compiles the same source for another virtual architecture.
std::string explainHiddenFeatures(std::string_view diagnostics, arch::Architecture target,
                                  const std::function<std::string(arch::Architecture)>& diagnose);

} // namespace heddle::cc
