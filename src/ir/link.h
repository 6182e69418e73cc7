#pragma once

#include "ir/module.h"

namespace heddle::ir {

/// Joins relocatable modules into one, whose bodies are still made on demand.
///
/// A visible definition beats weak and common ones, and two visible ones are an error. Internal
/// symbols keep their names, so a name may occur twice in the result; the one that is not internal
/// comes first. A function that nothing defines stays `External`, for the host to serve. Such a
/// variable is an error, unless it is the dynamic part of shared memory.
Module link(std::vector<Module> modules);

} // namespace heddle::ir
