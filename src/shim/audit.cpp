// The functions that the dynamic loader calls.
#include "shim/redirect.h"
#include "shim/shim.h"

#include <link.h>
#include <sys/auxv.h>

#include <cerrno>
#include <set>

namespace heddle::shim {
namespace {

constexpr std::string_view driver = "libcuda.so.1";

bool isProgram(const link_map& object) { return *object.l_name == '\0'; }

const char* pathOf(const link_map& object) {
  if (!isProgram(object)) return object.l_name;
  // After `ld.so PROGRAM` the process's executable is the loader.
  const bool startedByLoader = getauxval(AT_BASE) == 0;
  return startedByLoader ? program_invocation_name : "/proc/self/exe";
}

std::string nameOf(const link_map& object) {
  return isProgram(object) ? program_invocation_name : object.l_name;
}

std::string_view fileName(std::string_view path) { return path.substr(path.rfind('/') + 1); }

bool contains(std::string_view text, std::string_view part) {
  return text.find(part) != std::string_view::npos;
}

/// Heddle's library for a name that programs ask for; empty for any other name.
std::string_view standInFor(std::string_view name) {
  if (name == driver || name == "libcuda.so") return driver;
  if (name.starts_with("libcudart.so.12")) return "libcudart.so.12";
  if (name.starts_with("libcudart.so.13") || name == "libcudart.so") return "libcudart.so.13";
  return {};
}

bool usesSharedRuntime(const ElfFile& file) {
  return file.symbolTable(SHT_DYNSYM).find("__cudaRegisterFatBinary") != nullptr;
}

std::string strippedMessage(const link_map& object) {
  return nameOf(object) +
         " has a static CUDA runtime whose symbols were stripped, so Heddle cannot take it over. ";
}

constexpr const char* relinkAdvice = "Link it without 'strip' or '-s', or with '-cudart shared'";

void takeOver(const link_map& object) {
  const std::string_view name = fileName(object.l_name);
  if (object.l_name == ownLibrary(name)) return;
  const ElfFile file(pathOf(object));
  // Python packages carry NVIDIA's shared runtime under names such as libcudart-1a2b3c.so.12.
  const auto table = file.symbolTable(name.starts_with("libcudart") ? SHT_DYNSYM : SHT_SYMTAB);
  if (definesRuntime(table))
    redirectRuntime(table, object.l_addr);
  else if (isProgram(object) && !file.section(".nvFatBinSegment").empty() &&
           !usesSharedRuntime(file))
    stop(strippedMessage(object) + relinkAdvice);
}

/// NVIDIA's runtime loads the driver on first use, and would go on to private interfaces. If that
/// is what `object` is doing, says why this will not work. A library that is loaded but never
/// called is harmless, so this waits until then.
bool refuseDriverTo(const link_map& object) {
  const ElfFile file(pathOf(object));
  if (contains(file.section(".dynstr"), driver)) return false; // It uses the public interface.
  const ElfFile::SymbolTable table = file.symbolTable(SHT_SYMTAB);
  if (definesRuntime(table) || usesSharedRuntime(file)) return false;
  const bool holdsRuntime = (table.symbols.empty() && !file.section(".nv_fatbin").empty()) ||
                            contains(file.section(".rodata"), "cudaErrorInsufficientDriver");
  if (!holdsRuntime) return false;
  static auto* const named = new std::set<std::string>;
  if (!named->insert(nameOf(object)).second) return true;
  say(strippedMessage(object) + "Its CUDA calls will fail. " + relinkAdvice +
      ". cuBLAS, cuFFT, cuDNN and what needs them, such as PyTorch, do not run on Heddle");
  return true;
}

// A program may launch a new kernel from an exit handler, which would run after the destructors of
// the LLVM that Heddle loaded later. So those are never registered.
bool hasCodeGenerator = false;
const link_map* ownLlvm = nullptr;

int ignoreDestructor(void (* /*destructor*/)(void*), void* /*object*/, void* /*library*/) {
  return 0;
}

/// Which of an object's bindings the loader is to show to `la_symbind64`.
unsigned watchedBindings(const link_map& object) {
  const std::string_view name = fileName(object.l_name);
  hasCodeGenerator |= name == "libheddle-codegen.so";
  if (!hasCodeGenerator || !name.starts_with("libLLVM"))
    return name == "libc.so.6" ? LA_FLG_BINDTO : 0;
  ownLlvm = &object;
  return LA_FLG_BINDFROM;
}

} // namespace
} // namespace heddle::shim

#pragma GCC visibility push(default)
extern "C" {

unsigned la_version(unsigned loaderVersion) {
  return std::min<unsigned>(loaderVersion, LAV_CURRENT);
}

/// Comes before RPATH and every other search. Null means that the library does not exist.
char* la_objsearch(const char* name, uintptr_t* cookie, unsigned flag) {
  using namespace heddle::shim;
  const std::string_view standIn = flag == LA_SER_ORIG ? standInFor(fileName(name)) : "";
  if (standIn.empty()) return const_cast<char*>(name);
  if (standIn == driver && refuseDriverTo(*reinterpret_cast<link_map*>(*cookie))) return nullptr;
  static auto* const path = new std::string; // The loader holds its lock until it has used this.
  *path = ownLibrary(standIn);
  return path->data();
}

/// Comes after an object is mapped and before any of its code runs.
unsigned la_objopen(link_map* object, Lmid_t /*lmid*/, uintptr_t* cookie) {
  *cookie = reinterpret_cast<uintptr_t>(object);
  heddle::shim::takeOver(*object);
  return heddle::shim::watchedBindings(*object);
}

uintptr_t la_symbind64(Elf64_Sym* symbol, unsigned /*index*/, uintptr_t* from, uintptr_t* /*to*/,
                       unsigned* /*flags*/, const char* name) {
  using namespace heddle::shim;
  const bool ignores =
      *from == reinterpret_cast<uintptr_t>(ownLlvm) && std::string_view(name) == "__cxa_atexit";
  return ignores ? reinterpret_cast<uintptr_t>(&ignoreDestructor) : symbol->st_value;
}

} // extern "C"
#pragma GCC visibility pop
