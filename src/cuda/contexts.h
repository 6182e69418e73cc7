#pragma once

#include "device/library.h"

namespace heddle::cuda {

/// Removes a library from every context, and ends its handles.
/// Launches under way keep what they need of it.
void unloadEverywhere(const device::Library& library);

} // namespace heddle::cuda
