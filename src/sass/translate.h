#pragma once

#include "sass/listing.h"

// NVIDIA's machine code in the form of Heddle's own; see docs/sass.md.
namespace heddle::sass {

enum class Purpose : uint8_t {
  Timing, ///< Each instruction is the hardware's.
  Running ///< Only the results are.
};

/// The code of one of the object's kernels, with all that it calls laid out within it. Throws
/// `Error`, which names any instruction that is not understood.
assembler::Code translate(const Object& object, const Listing& listing, uint32_t kernel,
                          Purpose purpose);

} // namespace heddle::sass
