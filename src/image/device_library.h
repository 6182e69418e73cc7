#pragma once

#include "ir/module.h"

namespace heddle::image {

/// Links relocatable modules with each other, and with those functions of libcudadevrt that they
/// call and that have to wait, so cannot be left to the host. Throws `Error`.
ir::Module linkWithDeviceLibrary(std::vector<ir::Module> modules);

} // namespace heddle::image
