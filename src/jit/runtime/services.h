#pragma once

#include <string_view>

namespace heddle::jit {

/// The function behind one of the names in `service`, or null.
const void* findService(std::string_view name);

} // namespace heddle::jit
