#pragma once

#include <elf.h>

#include <span>
#include <string_view>

namespace heddle {

/// A 64-bit ELF file, mapped for reading. A file that is missing, foreign or damaged has no
/// sections, and no view reaches outside the file. The take-over shim uses this, so it needs only
/// the C library.
class ElfFile {
public:
  struct SymbolTable {
    std::span<const Elf64_Sym> symbols;
    std::string_view names;

    std::string_view name(const Elf64_Sym& symbol) const;
    /// The symbol of that name, defined here or not.
    const Elf64_Sym* find(std::string_view name) const;
  };

  explicit ElfFile(const char* path);
  /// Reads bytes that outlive it, and are aligned as the heap aligns them.
  static ElfFile viewOf(std::string_view bytes) { return {bytes, false}; }
  ElfFile(const ElfFile&) = delete;
  ElfFile& operator=(const ElfFile&) = delete;
  ~ElfFile();

  /// Null unless it has sections.
  const Elf64_Ehdr* header() const;
  size_t sectionCount() const { return sections_.size(); }
  const Elf64_Shdr& sectionHeader(size_t sectionIndex) const { return sections_[sectionIndex]; }
  std::string_view sectionName(size_t sectionIndex) const;
  std::string_view contents(size_t sectionIndex) const;
  /// The bytes of the first section of that name; empty if there is none.
  std::string_view section(std::string_view name) const;
  /// `type` is SHT_SYMTAB or SHT_DYNSYM.
  SymbolTable symbolTable(unsigned type) const;

private:
  ElfFile(std::string_view bytes, bool isMapped);

  template <class T>
  std::span<const T> array(uint64_t offset, uint64_t count) const;

  std::string_view bytes_;
  bool isMapped_;
  std::span<const Elf64_Shdr> sections_;
  std::string_view sectionNames_;
};

} // namespace heddle
