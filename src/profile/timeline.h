#pragma once

#include "device/dispatcher.h"

namespace heddle::profile {

/// The dispatcher that runs a program's work on a simulated board, if `heddle profile` started this
/// process. Throws `Error`.
std::unique_ptr<device::Dispatcher> makeTimeline(device::System& system,
                                                 device::Scheduler& workers);

} // namespace heddle::profile
