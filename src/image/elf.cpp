#include "image/elf.h"

#include "image/bytes.h"

#include <elf.h>

#include <algorithm>

namespace heddle::image {
namespace {

/// Longer than any mangled name, and keeps the work linear if a string table has no NULs.
constexpr size_t maxNameLength = 1 << 16;

Elf64_Ehdr readHeader(std::string_view bytes) {
  const auto header = readAt<Elf64_Ehdr>(bytes, 0, "the ELF header");
  if (header.e_ident[EI_CLASS] != ELFCLASS64 || header.e_ident[EI_DATA] != ELFDATA2LSB)
    fail("not a 64-bit little-endian ELF file");
  return header;
}

std::vector<Elf64_Shdr> readSectionHeaders(std::string_view bytes, const Elf64_Ehdr& header) {
  std::vector<Elf64_Shdr> sections;
  if (header.e_shoff == 0) return sections;
  const auto at = [&](uint64_t index) {
    return readAt<Elf64_Shdr>(bytes, header.e_shoff + index * sizeof(Elf64_Shdr),
                              "an ELF section header");
  };
  // A count that overflows its field is kept in section 0.
  const uint64_t count = header.e_shnum != 0 ? header.e_shnum : at(0).sh_size;
  for (uint64_t index = 0; index < count; ++index) sections.push_back(at(index));
  return sections;
}

/// The types of a cubin's global and shared memory, like SHT_NOBITS, take no room in the file.
bool hasContents(const Elf64_Shdr& section) {
  return section.sh_type != SHT_NULL && section.sh_type != SHT_NOBITS &&
         (section.sh_type < SHT_LOPROC || (section.sh_flags & SHF_WRITE) == 0);
}

std::string_view contents(std::string_view bytes, const Elf64_Shdr& section) {
  return hasContents(section) ? slice(bytes, section.sh_offset, section.sh_size, "an ELF section")
                              : std::string_view();
}

std::string_view stringAt(std::string_view table, uint32_t offset) {
  if (offset > table.size()) fail("damaged: an ELF name lies outside its string table");
  return upToNul(table.substr(offset, maxNameLength));
}

} // namespace

size_t ElfFile::sizeAt(const char* start) {
  const std::string_view unbounded(start, PTRDIFF_MAX);
  const Elf64_Ehdr header = readHeader(unbounded);
  const std::vector<Elf64_Shdr> sections = readSectionHeaders(unbounded, header);
  size_t size = std::max({sizeof header, header.e_shoff + sections.size() * sizeof(Elf64_Shdr),
                          header.e_phoff + header.e_phnum * sizeof(Elf64_Phdr)});
  for (const Elf64_Shdr& section : sections)
    if (hasContents(section)) size = std::max(size, section.sh_offset + section.sh_size);
  return size;
}

ElfFile::ElfFile(std::string_view bytes) {
  const Elf64_Ehdr header = readHeader(bytes);
  flags_ = header.e_flags;
  machine_ = header.e_machine;
  abiVersion_ = header.e_ident[EI_ABIVERSION];
  slice(bytes, header.e_phoff, header.e_phnum * sizeof(Elf64_Phdr), "the ELF program headers");

  const std::vector<Elf64_Shdr> headers = readSectionHeaders(bytes, header);
  if (headers.empty()) return;
  const size_t namesIndex =
      header.e_shstrndx == SHN_XINDEX ? headers[0].sh_link : header.e_shstrndx;
  if (namesIndex >= headers.size()) fail("damaged: the ELF file has no table of section names");
  const std::string_view names = contents(bytes, headers[namesIndex]);
  for (const Elf64_Shdr& section : headers)
    sections_.push_back(
        {stringAt(names, section.sh_name), contents(bytes, section), section.sh_flags});
}

bool ElfFile::isCubin() const { return machine_ == EM_CUDA; }

std::string_view ElfFile::section(std::string_view name) const {
  const auto found = std::ranges::find(sections_, name, &Section::name);
  return found == sections_.end() ? std::string_view() : found->bytes;
}

std::vector<std::string_view> ElfFile::symbolNames() const {
  const std::string_view table = section(".symtab"), strings = section(".strtab");
  std::vector<std::string_view> names;
  for (size_t offset = 0; offset < table.size(); offset += sizeof(Elf64_Sym))
    names.push_back(stringAt(strings, readAt<Elf64_Sym>(table, offset, "an ELF symbol").st_name));
  return names;
}

} // namespace heddle::image
