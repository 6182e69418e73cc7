#include "jit/runtime/loaded_object.h"

#include "support/bits.h"
#include "support/elf_file.h"
#include "support/error.h"

#include <sys/mman.h>

#include <array>
#include <bit>
#include <cerrno>
#include <cmath>
#include <cstring>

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
  const std::map<std::string_view, const void*> routines{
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

std::span<const Elf64_Rela> relocationsIn(std::string_view section) {
  return {reinterpret_cast<const Elf64_Rela*>(section.data()), section.size() / sizeof(Elf64_Rela)};
}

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
  const ElfFile file = ElfFile::viewOf(object);
  if (!file.header() || file.header()->e_type != ET_REL || file.header()->e_machine != EM_X86_64)
    fail("compiled code is truncated, or is not an x86-64 ELF object");
  const ElfFile::SymbolTable table = file.symbolTable(SHT_SYMTAB);

  // The imports come first, then the sections. Nothing is written once the code can run.
  size_t bytes = table.symbols.size() * sizeof(Import);
  std::map<size_t, size_t> offsets; // Of the sections that are loaded.
  for (size_t i = 0; i < file.sectionCount(); ++i) {
    const Elf64_Shdr& section = file.sectionHeader(i);
    if ((section.sh_flags & SHF_ALLOC) == 0) continue;
    offsets[i] = roundUp(bytes, std::max<uint64_t>(section.sh_addralign, 1));
    bytes = offsets[i] + section.sh_size;
  }
  void* mapping = mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (mapping == MAP_FAILED) fail("cannot map compiled code: {}", std::strerror(errno));
  memory_ = {static_cast<char*>(mapping), Unmap{bytes}};
  for (const auto& [section, offset] : offsets)
    file.contents(section).copy(memory_.get() + offset, bytes - offset);

  auto* imports = static_cast<Import*>(mapping);
  for (size_t i = 1; i < table.symbols.size(); ++i) {
    const Elf64_Sym& symbol = table.symbols[i];
    const std::string_view name = table.name(symbol);
    Import& import = *new (imports + i) Import;
    if (symbol.st_shndx == SHN_UNDEF) {
      import.address = resolve(name);
      if (!import.address) import.address = supportRoutine(name);
      if (!import.address) fail("compiled code calls {}, which is not defined", name);
    } else if (offsets.contains(symbol.st_shndx)) {
      char* address = memory_.get() + offsets[symbol.st_shndx] + symbol.st_value;
      import.address = address;
      if (ELF64_ST_BIND(symbol.st_info) == STB_GLOBAL) symbols_.emplace(name, address);
    }
  }

  for (size_t i = 0; i < file.sectionCount(); ++i) {
    const Elf64_Shdr& section = file.sectionHeader(i);
    if (section.sh_type != SHT_RELA || !offsets.contains(section.sh_info)) continue;
    for (const Elf64_Rela& relocation : relocationsIn(file.contents(i))) {
      const size_t symbol = ELF64_R_SYM(relocation.r_info);
      relocate(relocation, memory_.get() + offsets[section.sh_info], imports[symbol],
               table.symbols[symbol].st_shndx == SHN_UNDEF);
    }
  }
  if (mprotect(mapping, bytes, PROT_READ | PROT_EXEC) != 0)
    fail("cannot make compiled code executable: {}", std::strerror(errno));
}

} // namespace heddle::jit
