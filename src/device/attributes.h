#pragma once

#include <driver_types.h>

#include <cstdint>

namespace heddle::device {

class Device;

/// `attribute` is a cudaDeviceAttr or a CUdevice_attribute. Throws `Failure` if it is neither.
int64_t attributeOf(const Device& device, int attribute);

/// The same for a board and ordinal on every machine.
cudaUUID_t uuidOf(const Device& device);

} // namespace heddle::device
