#include "shim/shim.h"

#include <dlfcn.h>
#include <unistd.h>

#include <cstdio>

namespace heddle::shim {

std::string ownLibrary(std::string_view name) {
  Dl_info shim;
  dladdr(reinterpret_cast<void*>(&ownLibrary), &shim);
  std::string path = shim.dli_fname;
  return path.replace(path.rfind('/') + 1, std::string::npos, name);
}

void say(const std::string& text) { dprintf(STDERR_FILENO, "heddle: %s\n", text.c_str()); }

void stop(const std::string& text) {
  constexpr int cannotExecute = 126; // As in a shell.
  say(text);
  _exit(cannotExecute);
}

} // namespace heddle::shim
