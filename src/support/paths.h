#pragma once

#include <string>

// Heddle is one movable tree, PREFIX/{bin, lib/heddle}; the build folder is such a tree. These
// paths are absolute.
namespace heddle {

/// The executable or shared library that holds this code.
const std::string& ownFile();

/// PREFIX/lib/heddle: the CUDA libraries and the take-over shim.
std::string libraryFolder();

} // namespace heddle
