#pragma once

#include "case.h"

#include <memory>
#include <string>

namespace heddle::bench {

/// One launch, with its buffers on a device.
class Backend {
public:
  virtual ~Backend() = default;
  /// Launches, and waits for the kernel to finish.
  virtual void run() = 0;
  virtual std::vector<char> read(size_t argument) = 0;
};

/// `launch` outlives what these return.
std::unique_ptr<Backend> onCuda(const Launch& launch);
std::unique_ptr<Backend> onOpenCl(const Launch& launch, const std::string& source,
                                  const char* kernel);

/// The version of the OpenCL device, which is the first CPU of the first platform.
std::string openClVersion();

} // namespace heddle::bench
