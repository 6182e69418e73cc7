#include "device/system.h"
#include "profile/timeline.h"

namespace heddle::cuda {
namespace {

/// Under `heddle profile`, the device's work goes through the timing model.
[[gnu::constructor]] void offerTimeline() {
  device::System::dispatcherFactory = profile::makeTimeline;
}

} // namespace
} // namespace heddle::cuda
