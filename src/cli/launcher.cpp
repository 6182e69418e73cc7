#include "cli/launcher.h"

#include "arch/board.h"
#include "arch/settings.h"
#include "cli/cuda_source.h"
#include "support/descriptor.h"
#include "support/elf_file.h"
#include "support/environment.h"
#include "support/error.h"
#include "support/message.h"
#include "support/paths.h"
#include "support/process.h"
#include "support/text.h"

#include <unistd.h>

#include <algorithm>
#include <cstring>
#include <filesystem>

namespace heddle::cli {
namespace {

namespace fs = std::filesystem;

constexpr int cannotExecute = 126, notFound = 127;
constexpr unsigned maxThreads = 1024;

/// Puts `item` first in a variable that holds a list, and keeps what the user had there.
void prependToList(const char* name, const std::string& item) {
  const std::string list = environmentVariable(name).value_or("");
  if (std::ranges::count(split(list, ':'), item) > 0) return;
  setenv(name, (list.empty() ? item : item + ':' + list).c_str(), 1);
}

void installShim() {
  constexpr size_t maxAuditPath = 254; // The loader skips a longer one without a word.
  const std::string shim = libraryFolder() + "/libheddle_shim.so";
  if (access(shim.c_str(), R_OK) != 0)
    fail("cannot read {}: {}; keep Heddle's bin and lib folders together", shim, strerror(errno));
  if (shim.find(':') != std::string::npos || shim.size() > maxAuditPath)
    fail("the dynamic loader cannot take {}; move Heddle to a shorter path with no ':'", shim);
  prependToList("LD_AUDIT", shim);
  // With an audit library, the loader fixes the size of static thread-local storage before it has
  // seen the program's libraries. Its default reserve is too small for some, such as jemalloc.
  prependToList("GLIBC_TUNABLES", "glibc.rtld.optional_static_tls=4096");
}

/// A name for the board that still holds after the program changes folder.
std::string lastingName(const std::string& gpu, const arch::Board& board) {
  const bool builtIn = gpu.find_first_of("/.") == std::string::npos &&
                       std::ranges::count(arch::boardIds(), board.id) > 0;
  return builtIn ? board.id : fs::absolute(gpu).string();
}

bool isCudaSource(const std::string& path) { return toLower(path).ends_with(".cu"); }

int cannotStart(int status, const std::string& program, std::string_view cause) {
  say("cannot run {}: {}", program, cause);
  return status;
}

int execFile(const std::string& path, const std::vector<std::string>& words) {
  if (const ElfFile file(path.c_str());
      file.section(".interp").empty() && !file.section(".nvFatBinSegment").empty())
    return cannotStart(cannotExecute, path,
                       "it is not a dynamically linked executable; link one, without '-static'");
  execv(path.c_str(), execArray(words).data());
  switch (errno) {
  case EACCES:
    return cannotStart(cannotExecute, path,
                       "it is not executable; give a linked program, a .cu file, or a script "
                       "after 'chmod +x'");
  case ENOEXEC:
    return cannotStart(cannotExecute, path,
                       "it is neither an executable for this machine nor a script that starts "
                       "with '#!'");
  case ENOENT:
    return cannotStart(notFound, path,
                       "its interpreter does not exist; check its '#!' line and line endings");
  default: return cannotStart(cannotExecute, path, strerror(errno));
  }
}

/// Running from memory works whatever becomes of the cache, and leaves nothing to clean up.
int execBytes(const std::string& path, std::string_view bytes, std::vector<std::string> words) {
  const Descriptor file = Descriptor::inMemory("program", bytes);
  words[0] = fs::path(path).replace_extension();
  fexecve(file.number(), execArray(words).data(), environ);
  return cannotStart(cannotExecute, path, strerror(errno));
}

} // namespace

std::string defaultGpu() {
  return environmentVariable("HEDDLE_GPU").value_or(std::string(arch::defaultBoard));
}

void Launcher::declare(Arguments& arguments) {
  arguments.option("--gpu", gpu, "The board: a name from 'heddle gpus', or a board file");
  arguments.option("--threads", threads_, "Worker threads; one for each core by default");
  arguments.program(words_);
}

bool Launcher::buildsProgram() const { return isCudaSource(words_[0]); }

int Launcher::exec() {
  const arch::Board board = this->board();
  setenv("HEDDLE_GPU", lastingName(gpu, board).c_str(), 1);
  if (!settings.empty()) setenv("HEDDLE_SET", join(settings, "\n").c_str(), 1);
  if (threads_) {
    if (*threads_ < 1 || *threads_ > maxThreads)
      fail("--threads must be from 1 to {}, not {}", maxThreads, *threads_);
    setenv("HEDDLE_THREADS", std::to_string(*threads_).c_str(), 1);
  }

  std::string path = words_[0];
  const bool searched = path.find('/') == std::string::npos && !isCudaSource(path);
  if (searched) path = findProgram(path).value_or(path);
  if (access(path.c_str(), F_OK) != 0)
    return cannotStart(notFound, path,
                       searched ? "no such file on PATH or in this folder" : strerror(errno));
  if (fs::is_directory(path)) return cannotStart(cannotExecute, path, "it is a folder");

  std::optional<std::string> built;
  if (isCudaSource(path)) built = buildCudaSource(path, board.chip.architecture, targetFlags);
  installShim(); // After the compiler has run, since it has no use for it.
  return built ? execBytes(path, *built, words_) : execFile(path, words_);
}

} // namespace heddle::cli
