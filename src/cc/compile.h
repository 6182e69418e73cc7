#pragma once

#include <string>
#include <vector>

namespace heddle::cc {

/// Does what nvcc does with `arguments`, for old architectures too, and returns its exit status.
/// Tools speak on this process's streams. Throws `Error`.
int compile(const std::vector<std::string>& arguments);

} // namespace heddle::cc
