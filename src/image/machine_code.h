#pragma once

#include "assembler/assembler.h"
#include "image/image.h"

// Where images meet Heddle's assembler. These throw `Error`.
namespace heddle::image {

/// `ptxasOptions` are as nvcc passes them to ptxas, and stores them with PTX for the driver.
assembler::Options assemblerOptions(arch::Architecture real, std::string_view ptxasOptions);

/// Those that the driver assembles these PTX images with.
assembler::Options loadTimeOptions(std::span<const Image* const> ptx, arch::Architecture device);

/// `module`, or else what runs its machine code if HEDDLE_ASSEMBLE names a real architecture, with
/// any options for the assembler after it.
ir::Module assembleIfAsked(ir::Module module);

/// The bytes of a cubin. If the options have -v, this prints ptxas's report on stderr.
std::string assembleCubin(const ir::Module& module, arch::Architecture real,
                          std::string_view ptxasOptions);

assembler::Cubin readHeddleCubin(std::string_view bytes);

/// Parses PTX images, and links them with each other and the device library. `name` stands for them
/// in messages.
ir::Module parseAndLink(std::span<const Image* const> ptx, const std::string& name);

} // namespace heddle::image
