#pragma once

#include "sass/routine.h"

namespace heddle::sass {

/// Replaces the sequences that ptxas makes of one PTX instruction by that instruction's op. The
/// results stay the same and come sooner on a CPU, but the code can no longer be timed.
void takeShortcuts(Routine& routine, const Setting& setting);

} // namespace heddle::sass
