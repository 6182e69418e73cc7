#pragma once

#include "arch/architecture.h"

#include <vector>

namespace heddle::cli {

/// The executable that `heddle cc` builds from the .cu file at `path`, from the cache if neither it
/// nor a header has changed. A first line of `// nvcc: FLAGS` adds flags. `targetFlags`, if there
/// are any, take the place of those that choose architectures. Throws `Error`.
std::string buildCudaSource(const std::string& path, arch::Architecture real,
                            const std::vector<std::string>& targetFlags);

} // namespace heddle::cli
