#include "shim/redirect.h"

#include "shim/shim.h"

#include <dlfcn.h>
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <cstring>
#include <unordered_map>
#include <vector>

#ifndef __x86_64__
#error "The take-over shim writes x86-64 code"
#endif

// The loader calls the shim in the middle of its own work, when nothing else may be loaded. So a
// patched function jumps through a slot that is bound on first use, as in a PLT.
namespace heddle::shim {
namespace {

struct Slot {
  std::atomic<void*> target; ///< First, so that the slot's address is also this one's.
  const char* library;
  const char* name;
};

extern "C" {

void heddleFirstCall();

[[gnu::used]] void* heddleBindSlot(Slot* slot) {
  // The program's own namespace, so that Heddle shares its stdio, threads and exit handlers.
  void* library = dlmopen(LM_ID_BASE, slot->library, RTLD_LAZY | RTLD_NODELETE);
  void* function = library ? dlsym(library, slot->name) : nullptr;
  if (!function) stop(std::string("cannot load the CUDA runtime: ") + dlerror());
  return slot->target = function;
}

} // extern "C"

// Binds the slot in r11 and goes on to its function, with the argument registers intact.
asm(R"(
  .pushsection .text
  .type heddleFirstCall, @function
heddleFirstCall:
  .cfi_startproc
  .irp reg, rax, rdi, rsi, rdx, rcx, r8, r9
    push %\reg
    .cfi_adjust_cfa_offset 8
  .endr
  sub $128, %rsp
  .cfi_adjust_cfa_offset 128
  .irp n, 0, 1, 2, 3, 4, 5, 6, 7
    movups %xmm\n, 16*\n(%rsp)
  .endr
  mov %r11, %rdi
  call heddleBindSlot
  mov %rax, %r11
  .irp n, 0, 1, 2, 3, 4, 5, 6, 7
    movups 16*\n(%rsp), %xmm\n
  .endr
  add $128, %rsp
  .cfi_adjust_cfa_offset -128
  .irp reg, r9, r8, rcx, rdx, rsi, rdi, rax
    pop %\reg
    .cfi_adjust_cfa_offset -8
  .endr
  jmp *%r11
  .cfi_endproc
  .popsection
)");

/// `movabs $slot, %r11; jmp *(%r11)`
struct [[gnu::packed]] Jump {
  uint8_t move[2] = {0x49, 0xbb};
  const Slot* slot;
  uint8_t jump[3] = {0x41, 0xff, 0x23};
};

bool isFunctionDefinition(const Elf64_Sym& symbol) {
  return ELF64_ST_TYPE(symbol.st_info) == STT_FUNC && symbol.st_shndx != SHN_UNDEF;
}

/// The shortest entry points are 3 bytes long, but all are padded to 16.
bool hasRoomForJump(const Elf64_Sym& function) {
  return function.st_size >= sizeof(Jump) || function.st_value % 16 == 0;
}

/// One of Heddle's runtime libraries, with a slot for each function that it exports. Going by that
/// list leaves alone a program's own functions that have names such as `cudaInit`.
class Replacement {
public:
  explicit Replacement(std::string_view name) : path_(ownLibrary(name)), file_(path_.c_str()) {
    const ElfFile::SymbolTable exports = file_.symbolTable(SHT_DYNSYM);
    for (const Elf64_Sym& symbol : exports.symbols) {
      const std::string_view function = exports.name(symbol);
      if (isFunctionDefinition(symbol) && function.find("cuda") != std::string_view::npos)
        slots_.try_emplace(function, reinterpret_cast<void*>(&heddleFirstCall), path_.c_str(),
                           function.data());
    }
    if (slots_.empty()) stop(path_ + " is missing or damaged; build Heddle again");
  }

  const Slot* slot(std::string_view function) const {
    const auto found = slots_.find(function);
    return found == slots_.end() ? nullptr : &found->second;
  }

private:
  std::string path_;
  ElfFile file_;
  std::unordered_map<std::string_view, Slot> slots_;
};

/// Some names mean one thing in CUDA 12 and another in 13. Only 12 has this one.
const Replacement& replacementFor(const ElfFile::SymbolTable& table) {
  // Never destroyed: programs call CUDA until their last exit handler.
  if (table.find("cudaGetDeviceProperties_v2")) {
    static const auto* const cuda12 = new Replacement("libcudart.so.12");
    return *cuda12;
  }
  static const auto* const cuda13 = new Replacement("libcudart.so.13");
  return *cuda13;
}

void protect(uintptr_t start, uintptr_t end, int access) {
  start -= start % getpagesize();
  if (mprotect(reinterpret_cast<void*>(start), end - start, access) != 0)
    stop(std::string("cannot patch the program's static CUDA runtime (") + strerror(errno) +
         "); link it with '-cudart shared'");
}

} // namespace

bool definesRuntime(const ElfFile::SymbolTable& table) {
  const Elf64_Sym* symbol = table.find("__cudaRegisterFatBinary");
  return symbol && isFunctionDefinition(*symbol);
}

void redirectRuntime(const ElfFile::SymbolTable& table, uintptr_t base) {
  const Replacement& replacement = replacementFor(table);
  std::vector<std::pair<uintptr_t, const Slot*>> patches;
  for (const Elf64_Sym& symbol : table.symbols)
    if (isFunctionDefinition(symbol) && hasRoomForJump(symbol))
      if (const Slot* slot = replacement.slot(table.name(symbol)))
        patches.emplace_back(base + symbol.st_value, slot);
  if (patches.empty()) return;

  const auto [first, last] = std::ranges::minmax(patches);
  protect(first.first, last.first + sizeof(Jump), PROT_READ | PROT_WRITE);
  for (const auto& [address, slot] : patches)
    new (reinterpret_cast<void*>(address)) Jump{.slot = slot};
  protect(first.first, last.first + sizeof(Jump), PROT_READ | PROT_EXEC);
}

} // namespace heddle::shim
