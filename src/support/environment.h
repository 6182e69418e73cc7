#pragma once

#include <cstdlib>
#include <optional>
#include <string>

namespace heddle {

/// The value of an environment variable. An empty one counts as unset.
inline std::optional<std::string> environmentVariable(const char* name) {
  const char* value = std::getenv(name);
  if (!value || !*value) return std::nullopt;
  return value;
}

/// Whether a switch such as CUDA_CACHE_DISABLE is set, to anything but 0.
inline bool environmentFlag(const char* name) {
  return environmentVariable(name).value_or("0") != "0";
}

} // namespace heddle
