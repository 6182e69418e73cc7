#pragma once

#include "arch/architecture.h"
#include "image/kernel_resources.h"
#include "support/elf_file.h"

#include <map>
#include <vector>

namespace heddle::image {

inline bool isElf(std::string_view bytes) { return bytes.starts_with(ELFMAG); }

/// What one of NVIDIA's cubins says of itself, short of its instructions. Throws `Error`.
class NvidiaCubin {
public:
  /// A record of a .nv.info section, which has a value or else data.
  struct Attribute {
    enum Name : uint8_t {
      MaxThreads = 0x05,
      ParameterBank = 0x0a,
      RequiredThreads = 0x10,
      FrameSize = 0x11,
      MinStackSize = 0x12,
      Parameter = 0x17,
      Registers = 0x2f,
      RequiredCluster = 0x3d,
      NeedsCluster = 0x3e,
      MaxClusterBlocks = 0x3f,
      LargeParameter = 0x45,
      Barriers = 0x4c,
      BlocksAreClusters = 0x5b,
    };

    Name name;
    uint16_t value;
    std::string_view data;
  };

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

  bool isRelocatable() const { return file_.header()->e_type != ET_EXEC; }

  std::string_view bytes() const { return bytes_; }
  const ElfFile& file() const { return file_; }
  Elf64_Shdr sectionHeader(size_t section) const;
  /// Those in the contents of a .nv.info section.
  static std::vector<Attribute> attributes(std::string_view info);

private:
  bool hasNewFlags() const;

  std::string bytes_;
  ElfFile file_;
};

} // namespace heddle::image
