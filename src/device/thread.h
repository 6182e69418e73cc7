#pragma once

#include "support/thread.h"

namespace heddle::device {

/// Whether the calling thread has stack enough left to run kernels.
bool hasRoomForKernels();

/// While one lives, the thread rounds to nearest, keeps denormals and masks all exceptions.
class DefaultFloatMode {
public:
  DefaultFloatMode();
  DefaultFloatMode(const DefaultFloatMode&) = delete;
  DefaultFloatMode& operator=(const DefaultFloatMode&) = delete;
  ~DefaultFloatMode();

private:
  unsigned saved_;
};

} // namespace heddle::device
