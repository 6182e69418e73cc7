#include "support/elf_file.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cstring>

namespace heddle {
namespace {

std::string_view mapFile(const char* path) {
  const int file = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
  if (file < 0) return {};
  struct stat status{};
  void* start = fstat(file, &status) == 0
                    ? mmap(nullptr, status.st_size, PROT_READ, MAP_PRIVATE, file, 0)
                    : MAP_FAILED;
  close(file);
  if (start == MAP_FAILED) return {};
  return {static_cast<const char*>(start), static_cast<size_t>(status.st_size)};
}

std::string_view stringAt(std::string_view table, size_t offset) {
  if (offset >= table.size()) return {};
  return {&table[offset], strnlen(&table[offset], table.size() - offset)};
}

} // namespace

template <class T>
std::span<const T> ElfFile::array(uint64_t offset, uint64_t count) const {
  if (offset > bytes_.size() || offset % alignof(T) != 0 ||
      count > (bytes_.size() - offset) / sizeof(T))
    return {};
  return {reinterpret_cast<const T*>(bytes_.data() + offset), count};
}

ElfFile::ElfFile(const char* path) : ElfFile(mapFile(path), true) {}

ElfFile::ElfFile(std::string_view bytes, bool isMapped) : bytes_(bytes), isMapped_(isMapped) {
  const auto header = array<Elf64_Ehdr>(0, 1);
  if (header.empty() || std::memcmp(header[0].e_ident, ELFMAG, SELFMAG) != 0 ||
      header[0].e_ident[EI_CLASS] != ELFCLASS64)
    return;
  const Elf64_Ehdr& file = header[0];
  const auto first = array<Elf64_Shdr>(file.e_shoff, 1);
  if (file.e_shoff == 0 || first.empty()) return;
  // The first section holds these two numbers if they are too large for the file's header.
  sections_ = array<Elf64_Shdr>(file.e_shoff, file.e_shnum != 0 ? file.e_shnum : first[0].sh_size);
  sectionNames_ = contents(file.e_shstrndx != SHN_XINDEX ? file.e_shstrndx : first[0].sh_link);
}

ElfFile::~ElfFile() {
  if (isMapped_ && !bytes_.empty()) munmap(const_cast<char*>(bytes_.data()), bytes_.size());
}

const Elf64_Ehdr* ElfFile::header() const {
  return sections_.empty() ? nullptr : array<Elf64_Ehdr>(0, 1).data();
}

std::string_view ElfFile::sectionName(size_t sectionIndex) const {
  if (sectionIndex >= sections_.size()) return {};
  return stringAt(sectionNames_, sections_[sectionIndex].sh_name);
}

std::string_view ElfFile::contents(size_t sectionIndex) const {
  if (sectionIndex >= sections_.size() || sections_[sectionIndex].sh_type == SHT_NOBITS) return {};
  const auto bytes =
      array<char>(sections_[sectionIndex].sh_offset, sections_[sectionIndex].sh_size);
  return {bytes.data(), bytes.size()};
}

std::string_view ElfFile::section(std::string_view name) const {
  for (size_t index = 0; index < sections_.size(); ++index)
    if (sectionName(index) == name) return contents(index);
  return {};
}

ElfFile::SymbolTable ElfFile::symbolTable(unsigned type) const {
  for (const Elf64_Shdr& section : sections_)
    if (section.sh_type == type)
      return {array<Elf64_Sym>(section.sh_offset, section.sh_size / sizeof(Elf64_Sym)),
              contents(section.sh_link)};
  return {};
}

std::string_view ElfFile::SymbolTable::name(const Elf64_Sym& symbol) const {
  return stringAt(names, symbol.st_name);
}

const Elf64_Sym* ElfFile::SymbolTable::find(std::string_view wanted) const {
  for (const Elf64_Sym& symbol : symbols)
    if (name(symbol) == wanted) return &symbol;
  return nullptr;
}

} // namespace heddle
