#pragma once

#include "cuda/api.h"
#include "device/operation.h"

#include <span>

namespace heddle::cuda {

/// A prepared launch in `context`, from a graph's node or a call's arguments.
device::Launch launchOf(const cudaKernelNodeParams& parameters, device::Context& context,
                        std::span<const cudaLaunchAttribute> attributes = {});

/// The launch must then be prepared again. Most attributes are hints, which change nothing.
void applyAttribute(device::Launch& launch, cudaLaunchAttributeID id,
                    const cudaLaunchAttributeValue& value);

} // namespace heddle::cuda
