#pragma once

#include "check/access.h"

// Holds accesses against the shadow of their memory, and records them there. Nearly all the
// checker's time goes here.
namespace heddle::check {

/// Also finds the garbage lanes. Returns those that leave the variables or blocks of the memory.
uint32_t sweep(BlockView& view, Access& access);

} // namespace heddle::check
