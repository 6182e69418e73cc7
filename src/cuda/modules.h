#pragma once

#include "cuda/api.h"
#include "device/library.h"

namespace heddle::cuda {

/// The options of the calls that load or link code. Only the logs have an effect.
class JitOptions {
public:
  JitOptions(unsigned count, const CUjit_option* keys, void** values);

  /// Puts `text` in the caller's error log, or else on stderr.
  void reportError(std::string_view text) const;

private:
  std::span<char> errorLog_;
  void** errorLogSize_ = nullptr;
};

/// Loads a binary now, so that its faults are this call's. PTX text is read in full.
std::shared_ptr<device::Library> loadLibrary(image::Binary binary, const JitOptions& options);

/// A file's bytes. Throws `Failure`.
std::string readBinaryFile(const char* path);

/// What cuLinkComplete makes of several objects, if `image` is that.
std::optional<image::Binary> readLinked(const char* image, std::string name);

} // namespace heddle::cuda
