#pragma once

#include "support/error.h"

namespace heddle::image {

/// Why device code could not be loaded, in the cases that CUDA has an error code for.
class LoadError : public Error {
public:
  enum class Reason : uint8_t {
    InvalidImage,  ///< cudaErrorInvalidKernelImage
    NoKernelImage, ///< cudaErrorNoKernelImageForDevice
    InvalidPtx,    ///< cudaErrorInvalidPtx
    JitDisabled,   ///< cudaErrorJitCompilationDisabled
  };

  LoadError(Reason reason, const std::string& message) : Error(message), reason_(reason) {}
  Reason reason() const { return reason_; }

private:
  Reason reason_;
};

} // namespace heddle::image
