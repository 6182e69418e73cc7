#pragma once

#include "arch/architecture.h"

namespace heddle::cli {

/// The executable that `heddle cc` builds from the .cu file at `path`, from the cache if neither it
/// nor a header has changed. A first line of `// nvcc: FLAGS` adds flags. Throws `Error`.
std::string buildCudaSource(const std::string& path, arch::Architecture real);

} // namespace heddle::cli
