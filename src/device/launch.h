#pragma once

#include "device/operation.h"
#include "jit/compile.h"

namespace heddle::device {

/// Refuses a launch that the device could not run, and compiles its kernel if need be. A bad shape
/// of grid or block is cudaErrorInvalidConfiguration.
void prepare(Launch& launch);

/// The size of its clusters, if the launch or its kernel gives one.
std::optional<Dim3> clusterOf(const Launch& launch);
/// How many of its clusters the device holds at once. The grid does not matter to these two.
uint32_t residentClusters(const Launch& launch);
/// The most blocks that one of its clusters could have.
uint32_t largestCluster(const Launch& launch);
jit::Specialisation specialisationOf(const Launch& launch);

/// Lays out a kernel's arguments, given a pointer to each.
std::vector<std::byte> packArguments(const Function& function, void* const* arguments);

} // namespace heddle::device
