#pragma once

#include "assembler/cubin.h"

namespace heddle::assembler {

/// Such as "@!P0 FFMA R4, -R5, c[0x0][0x10], R4".
std::string toString(const Instruction& instruction);

/// The text of a line, counted from 1, of one of the module's files; empty if it is not at hand.
using LineReader = std::function<std::string(const std::string& file, uint32_t line)>;

/// Each function's instructions, under the source lines that they came from, or else the PTX lines.
std::string listing(const Cubin& cubin, const LineReader& readLine = {});

/// What `ptxas -v` says of each function, in its words.
std::string resourceReport(const Cubin& cubin);

} // namespace heddle::assembler
