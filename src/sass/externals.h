#pragma once

#include "sass/listing.h"

// The functions that the driver or libcudadevrt would supply, and that Heddle serves itself.
namespace heddle::sass {

class Statement;

inline constexpr assembler::Register stackPointer{assembler::File::General, 1};

/// Whether Heddle serves a function even where the cubin has code for it.
bool isDeviceRuntimeFunction(std::string_view name);

/// A cubin does not say what its external functions take, so this knows them by name.
ir::Declaration declareExternal(std::string_view name);

/// Adds the steps of a call to external function `index`, by the standard calling convention.
void callExternal(Statement& s, uint32_t index);

} // namespace heddle::sass
