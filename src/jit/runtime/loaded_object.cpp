#include "jit/runtime/loaded_object.h"

#include "support/bits.h"
#include "support/error.h"

#include <elf.h>
#include <sys/mman.h>

#include <array>
#include <bit>
#include <cerrno>
#include <cmath>
#include <cstring>
#include <vector>

namespace heddle::jit {

// The compiler's routines for 128-bit floats. Only their addresses are taken.
void quadAdd() asm("__addtf3");
void quadSubtract() asm("__subtf3");
void quadMultiply() asm("__multf3");
void quadFromDouble() asm("__extenddftf2");
void quadEqual() asm("__eqtf2");
void quadNotEqual() asm("__netf2");
void quadLess() asm("__lttf2");
void quadGreater() asm("__gttf2");
void quadLessEqual() asm("__letf2");
void quadGreaterEqual() asm("__getf2");
void quadUnordered() asm("__unordtf2");

namespace {

_Float16 narrowToHalf(float value) { return static_cast<_Float16>(value); }
float widenHalf(_Float16 value) { return value; }
// LLVM 19 passes halves in integer registers instead.
uint16_t narrowToHalfBits(float value) { return std::bit_cast<uint16_t>(narrowToHalf(value)); }
float widenHalfBits(uint16_t value) { return widenHalf(std::bit_cast<_Float16>(value)); }

template <class Signature>
const void* routine(Signature* function) {
  return reinterpret_cast<const void*>(function);
}

/// What LLVM calls where the host has no instruction.
const void* supportRoutine(std::string_view name) {
  using Unary = double(double);
  static const std::map<std::string_view, const void*> routines{
      {"memcpy", routine(memcpy)},
      {"memmove", routine(memmove)},
      {"memset", routine(memset)},
      {"fma", routine<double(double, double, double)>(fma)},
      {"fmaf", routine(fmaf)},
      {"ceil", routine<Unary>(ceil)},
      {"ceilf", routine(ceilf)},
      {"floor", routine<Unary>(floor)},
      {"floorf", routine(floorf)},
      {"trunc", routine<Unary>(trunc)},
      {"truncf", routine(truncf)},
      {"roundeven", routine(roundeven)},
      {"roundevenf", routine(roundevenf)},
      {"__addtf3", routine(quadAdd)},
      {"__subtf3", routine(quadSubtract)},
      {"__multf3", routine(quadMultiply)},
      {"__extenddftf2", routine(quadFromDouble)},
      {"__eqtf2", routine(quadEqual)},
      {"__netf2", routine(quadNotEqual)},
      {"__lttf2", routine(quadLess)},
      {"__gttf2", routine(quadGreater)},
      {"__letf2", routine(quadLessEqual)},
      {"__getf2", routine(quadGreaterEqual)},
      {"__unordtf2", routine(quadUnordered)},
      {"__extendhfsf2", routine(widenHalf)},
      {"__truncsfhf2", routine(narrowToHalf)},
      {"__gnu_h2f_ieee", routine(widenHalfBits)},
      {"__gnu_f2h_ieee", routine(narrowToHalfBits)},
  };
  const auto found = routines.find(name);
  return found == routines.end() ? nullptr : found->second;
}

/// Each symbol has one: it serves as both its GOT entry and its PLT stub.
struct Import {
  std::array<uint8_t, 8> jump{0xff, 0x25, 2, 0, 0, 0, 0xcc, 0xcc}; ///< jmp *address(%rip)
  const void* address = nullptr;
};

/// A view of an ELF object that checks every offset.
class ObjectFile {
public:
  explicit ObjectFile(std::string_view bytes) : bytes_(bytes) {
    const auto header = table<Elf64_Ehdr>(0, sizeof(Elf64_Ehdr)).front();
    if (std::memcmp(header.e_ident, ELFMAG, SELFMAG) != 0 || header.e_type != ET_REL ||
        header.e_machine != EM_X86_64)
      fail("compiled code is not an x86-64 ELF object");
    sections = table<Elf64_Shdr>(header.e_shoff, header.e_shnum * sizeof(Elf64_Shdr));
    for (const Elf64_Shdr& section : sections) {
      if (section.sh_type != SHT_SYMTAB) continue;
      symbols = table<Elf64_Sym>(section.sh_offset, section.sh_size);
      names_ = contents(sections.at(section.sh_link));
    }
  }

  std::vector<Elf64_Shdr> sections;
  std::vector<Elf64_Sym> symbols;

  std::string_view contents(const Elf64_Shdr& section) const {
    return range(section.sh_offset, section.sh_size);
  }
  std::string_view name(const Elf64_Sym& symbol) const {
    const std::string_view rest = names_.substr(symbol.st_name);
    return rest.substr(0, rest.find('\0'));
  }
  template <class Entry>
  std::vector<Entry> table(size_t offset, size_t size) const {
    const std::string_view source = range(offset, size);
    std::vector<Entry> entries(size / sizeof(Entry));
    source.copy(reinterpret_cast<char*>(entries.data()), entries.size() * sizeof(Entry));
    return entries;
  }

private:
  std::string_view range(size_t offset, size_t size) const {
    if (offset > bytes_.size() || size > bytes_.size() - offset) fail("compiled code is truncated");
    return bytes_.substr(offset, size);
  }

  std::string_view bytes_, names_;
};

bool isLoaded(const Elf64_Shdr& section) { return (section.sh_flags & SHF_ALLOC) != 0; }

void relocate(const Elf64_Rela& relocation, char* section, const Import& import, bool isExternal) {
  char* place = section + relocation.r_offset;
  const auto writeDistance = [&](const void* target) {
    const auto distance =
        static_cast<int32_t>(static_cast<const char*>(target) + relocation.r_addend - place);
    std::memcpy(place, &distance, sizeof distance);
  };
  switch (const auto type = ELF64_R_TYPE(relocation.r_info)) {
  case R_X86_64_PC32:
  case R_X86_64_PLT32: writeDistance(isExternal ? &import.jump : import.address); break;
  case R_X86_64_GOTPCREL:
  case R_X86_64_GOTPCRELX:
  case R_X86_64_REX_GOTPCRELX: writeDistance(&import.address); break;
  default: fail("compiled code has a relocation of unsupported type {}", type);
  }
}

} // namespace

void LoadedObject::Unmap::operator()(char* memory) const { munmap(memory, bytes); }

LoadedObject::LoadedObject(std::string_view object,
                           const std::function<const void*(std::string_view)>& resolve) {
  const ObjectFile file(object);

  // The imports come first, then the sections. Nothing is written once the code can run.
  size_t bytes = file.symbols.size() * sizeof(Import);
  std::vector<size_t> offsets;
  for (const Elf64_Shdr& section : file.sections) {
    offsets.push_back(roundUp(bytes, std::max<uint64_t>(section.sh_addralign, 1)));
    if (isLoaded(section)) bytes = offsets.back() + section.sh_size;
  }
  void* mapping = mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (mapping == MAP_FAILED) fail("cannot map compiled code: {}", std::strerror(errno));
  memory_ = {static_cast<char*>(mapping), Unmap{bytes}};
  const auto start = [&](size_t section) { return memory_.get() + offsets.at(section); };
  for (size_t i = 0; i < file.sections.size(); ++i)
    if (isLoaded(file.sections[i])) file.contents(file.sections[i]).copy(start(i), bytes);

  auto* imports = static_cast<Import*>(mapping);
  for (size_t i = 1; i < file.symbols.size(); ++i) {
    const Elf64_Sym& symbol = file.symbols[i];
    const std::string_view name = file.name(symbol);
    Import& import = *new (imports + i) Import;
    if (symbol.st_shndx == SHN_UNDEF) {
      import.address = resolve(name);
      if (!import.address) import.address = supportRoutine(name);
      if (!import.address) fail("compiled code calls {}, which is not defined", name);
    } else if (symbol.st_shndx < SHN_LORESERVE) {
      char* address = start(symbol.st_shndx) + symbol.st_value;
      import.address = address;
      if (ELF64_ST_BIND(symbol.st_info) == STB_GLOBAL) symbols_.emplace(name, address);
    }
  }

  for (const Elf64_Shdr& section : file.sections) {
    if (section.sh_type != SHT_RELA || !isLoaded(file.sections.at(section.sh_info))) continue;
    for (const auto& relocation : file.table<Elf64_Rela>(section.sh_offset, section.sh_size)) {
      const size_t symbol = ELF64_R_SYM(relocation.r_info);
      relocate(relocation, start(section.sh_info), imports[symbol],
               file.symbols.at(symbol).st_shndx == SHN_UNDEF);
    }
  }
  if (mprotect(mapping, bytes, PROT_READ | PROT_EXEC) != 0)
    fail("cannot make compiled code executable: {}", std::strerror(errno));
}

} // namespace heddle::jit
