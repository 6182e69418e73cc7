#pragma once

#include <string>
#include <vector>

namespace heddle::image {

/// The device code in an executable, a shared library or an object file.
struct HostObject {
  std::string name;
  std::vector<std::string> fatBinaries; ///< Those that it registers.
  std::vector<std::string> relocatable; ///< Those that are inputs of a device link.
  std::vector<std::string> moduleIds;   ///< One for each of `relocatable`.
  std::vector<std::string> linkedIds;   ///< The modules that it has device-linked already.
};

/// Whether `bytes` are an ELF file for the host, or a static library.
bool isHostBinary(std::string_view bytes);

/// The file itself, or each ELF member of a static library. Throws `Error`.
std::vector<HostObject> readHostBinary(const std::string& bytes, const std::string& name);

} // namespace heddle::image
