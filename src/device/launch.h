#pragma once

#include "device/operation.h"

namespace heddle::device {

/// Refuses a launch that the device could not run, and compiles its kernel if need be. A bad shape
/// of grid or block is cudaErrorInvalidConfiguration.
void prepare(Launch& launch);

/// Lays out a kernel's arguments, given a pointer to each.
std::vector<std::byte> packArguments(const Function& function, void* const* arguments);

} // namespace heddle::device
