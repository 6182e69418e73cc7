#include "support/paths.h"

#include <link.h>

#include <filesystem>

namespace heddle {
namespace {

namespace fs = std::filesystem;

std::string findOwnFile() {
  Dl_info info;
  link_map* object = nullptr;
  dladdr1(reinterpret_cast<void*>(&findOwnFile), &info, reinterpret_cast<void**>(&object),
          RTLD_DL_LINKMAP);
  return fs::weakly_canonical(*object->l_name ? object->l_name : "/proc/self/exe");
}

// Asked at load time, since a library's name may be relative to a folder that the program leaves.
[[maybe_unused]] const std::string& ownFileAtLoad = ownFile();

} // namespace

const std::string& ownFile() {
  // Never destroyed: a program may call CUDA from its own exit handlers.
  static const auto* const path = new std::string(findOwnFile());
  return *path;
}

std::string libraryFolder() {
  const fs::path folder = fs::path(ownFile()).parent_path();
  return folder.filename() == "heddle" ? folder : folder.parent_path() / "lib/heddle";
}

} // namespace heddle
