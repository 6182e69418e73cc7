#pragma once

#include "arch/architecture.h"
#include "image/kernel_resources.h"
#include "support/elf_file.h"

#include <map>

namespace heddle::image {

inline bool isElf(std::string_view bytes) { return bytes.starts_with(ELFMAG); }

/// What one of NVIDIA's cubins says of itself, short of its instructions. Throws `Error`.
class NvidiaCubin {
public:
  /// The size of the cubin at `start`, by its own header, which is trusted.
  static size_t sizeAt(const char* start);

  explicit NvidiaCubin(std::string bytes);

  arch::Architecture realArchitecture() const;
  /// The version of the virtual architecture that it was assembled from.
  unsigned virtualVersion() const;
  /// By mangled name.
  std::map<std::string, KernelResources> kernelResources() const;
  /// Whether it is libcudadevrt's, whose functions Heddle supplies itself.
  bool isDeviceRuntime() const;

private:
  bool hasNewFlags() const;

  std::string bytes_;
  ElfFile file_;
};

} // namespace heddle::image
