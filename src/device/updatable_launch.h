#pragma once

#include "device/operation.h"

namespace heddle::device {

/// A kernel node as kernels have left it: what a cudaGraphDeviceNode_t stands for. It is read when
/// the node's turn comes, and not when its graph is launched.
struct UpdatableLaunch {
  std::mutex mutex;
  Launch launch;
  bool isEnabled = true;
};

} // namespace heddle::device
