#pragma once

#include <string>

namespace heddle::cc {

/// Defines the maths library's double functions by its float ones, in preprocessed device code for
/// a target without doubles. The library's own would give nonsense once demoted, as they count on
/// every bit of a double.
std::string demoteMaths(std::string preprocessed);

} // namespace heddle::cc
