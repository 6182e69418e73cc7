#pragma once

#include <cstdint>

namespace heddle {

/// Lower than a file's limit, since a pipe must be read that far before it can be refused.
inline constexpr uint64_t maxPipeBytes = 256 << 20;

} // namespace heddle
