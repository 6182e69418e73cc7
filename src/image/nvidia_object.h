#pragma once

#include "image/nvidia_cubin.h"
#include "sass/object.h"

namespace heddle::image {

/// The kernels, variables and constant banks of a linked cubin. Throws `Error`.
sass::Object readObject(const NvidiaCubin& cubin);

} // namespace heddle::image
