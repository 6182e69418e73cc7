#pragma once

#include "cuda/api.h"
#include "device/library.h"

// What modules, libraries and the linker share.
namespace heddle::cuda {

/// The options of the calls that load or link code. Only the logs have an effect.
class JitOptions {
public:
  JitOptions() = default;
  JitOptions(unsigned count, const CUjit_option* keys, void** values);

  /// Puts `text` in the caller's error log, or else on stderr.
  void reportError(std::string_view text) const;

private:
  std::span<char> errorLog_;
  void** errorLogSize_ = nullptr;
};

/// Device code in the program's memory, whose size only its own headers tell, or in a file.
image::Binary binaryAt(const void* image, std::string name, const JitOptions& options);
image::Binary binaryInFile(const char* path);
std::string readBinaryFile(const char* path);

/// What cuLinkComplete makes of its objects, which those two take apart again.
std::string bundle(std::span<const std::string> objects);

/// Loads it now, so that its faults are this call's. Text is read in full, and must define all
/// that it calls.
void load(device::Library& library, const JitOptions& options);

/// The indices of a library's kernels.
std::vector<uint32_t> kernelsOf(device::Library& library);
uint32_t kernelNamed(device::Library& library, const char* name);

} // namespace heddle::cuda
