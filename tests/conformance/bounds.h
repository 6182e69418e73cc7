#pragma once

#include "conformance/batch.h"

namespace heddle::conformance {

/// Describes the first result of an approximate form that is outside the PTX manual's bounds, or is
/// empty. With `wantsExact`, a true result that is a whole number or a power of two must be met.
std::string firstOutOfBounds(const Batch& batch, const Form& form, bool wantsExact);

} // namespace heddle::conformance
