#pragma once

#include "check/probed_kernel.h"

// Correct code often loads garbage and then drops it. So the compiled code keeps a tag beside each
// value that may be made of garbage, and the checker hears of it only where the value matters.
namespace heddle::check {

/// Zero, or a number that the checker has given to some garbage.
using Tag = uint16_t;
/// Added to the tag of an access whose address or guard is garbage.
inline constexpr Tag steersAccess = 0x8000;
/// Above the tag that a probe gives for a load, a bit for each result that is garbage.
inline constexpr unsigned tagBits = 16;

/// Adds the tags to a function that has its probes, and a probe of `Site::Use` wherever one that is
/// not zero decides a branch or leaves the function.
///
/// The probe of an access may get a last operand, which sums up the tags of the others, and that of
/// a shuffle has the tag in place of the value. Those of loads, shuffles and `Site::Fetched` get a
/// result, unless nothing would read it.
void addTags(ProbedKernel& kernel, uint32_t function);

} // namespace heddle::check
