#pragma once

#include "arch/architecture.h"

#include <optional>
#include <string>
#include <vector>

// The NVIDIA programs that Heddle runs. Their answers are kept in the disk cache.
namespace heddle::sass {

/// Whether Heddle knows the machine code of a real architecture.
constexpr bool isReadable(arch::Architecture real) {
  return real.version >= 75 && real.version <= 90;
}

/// The path of a toolkit program: on PATH, beside nvcc, or where set-up puts it.
std::optional<std::string> findTool(const std::string& name);

/// The same, but it throws `Error` with what to do if there is none.
std::string requireTool(const std::string& name);

/// nvdisasm's listing of a cubin's code, with encodings and source lines: all of it, or the section
/// of the function whose symbol has the index `only`. Throws `Error`.
std::string disassemble(std::string_view cubin, std::optional<uint32_t> only = {});

/// The same, also with lines of the PTX that a cubin built with -lineinfo holds, and no encodings.
std::string disassembleWithPtxLines(std::string_view cubin, std::optional<uint32_t> only);

/// The cubin that ptxas makes, given the `options` that nvcc stored with the PTX. Throws `Error`.
std::string assemblePtx(std::string_view ptx, arch::Architecture real, std::string_view options);

/// What nvlink makes of relocatable cubins and libcudadevrt. Throws `Error`.
std::string linkCubins(const std::vector<std::string>& cubins, arch::Architecture real);

} // namespace heddle::sass
