#pragma once

#include <string_view>

namespace heddle::fuzz {

/// Gives `input` to the parser called `target`, and what that accepts to the code that trusts it.
/// Throws `Error` for bad input. Any other exception is a fault of Heddle's.
void feed(std::string_view target, std::string_view input);

} // namespace heddle::fuzz
