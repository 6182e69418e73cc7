#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

namespace heddle::image {

/// A view of a 64-bit little-endian ELF file: a host binary, or one of NVIDIA's cubins.
class ElfFile {
public:
  struct Section {
    std::string_view name, bytes;
    uint64_t flags = 0;
  };

  static bool matches(std::string_view bytes) { return bytes.starts_with("\177ELF"); }
  /// The size of the file at `start`, by its own headers, which are trusted.
  static size_t sizeAt(const char* start);

  /// Throws `Error`.
  explicit ElfFile(std::string_view bytes);

  bool isCubin() const;
  uint32_t flags() const { return flags_; }
  unsigned abiVersion() const { return abiVersion_; }

  const std::vector<Section>& sections() const { return sections_; }
  /// The contents of the first section of that name; empty if there is none.
  std::string_view section(std::string_view name) const;
  /// In the order of the symbol table.
  std::vector<std::string_view> symbolNames() const;

private:
  std::vector<Section> sections_;
  uint32_t flags_ = 0;
  unsigned machine_ = 0, abiVersion_ = 0;
};

} // namespace heddle::image
