#pragma once

#include "image/choice.h"
#include "image/program.h"

#include <map>

namespace heddle::image {

/// The PTX that a kernel's machine code was made from, for reports.
struct PtxOrigin {
  /// The line of `text` behind an instruction, from 1; or 0 if that is not known.
  uint32_t lineOf(const ir::Location& location, std::string_view instruction) const;

  std::string text;
  uint32_t file = 0; ///< What Heddle's code calls it in `Location::ptxFile`.
  /// NVIDIA's code is placed by number instead: each instruction's text, and its line.
  std::map<uint32_t, std::pair<std::string, uint32_t>> sassLines;
};

/// For NVIDIA's code this runs its tools, whose answers are cached. If they fail it finds nothing.
PtxOrigin findPtxOrigin(const Choice& choice, const MachineCode& code, const std::string& symbol);

} // namespace heddle::image
