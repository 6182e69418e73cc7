#pragma once

namespace heddle::check {

/// Under `heddle check`, has a checker observe the device. Call it before the device's first use.
void startChecking();
/// Reports the leaks and the counts of repeats, as the process ends.
void finishChecking();

} // namespace heddle::check
