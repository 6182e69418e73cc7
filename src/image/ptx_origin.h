#pragma once

#include "image/choice.h"
#include "image/program.h"

#include <map>

namespace heddle::image {

/// The PTX that a kernel's machine code was made from, for reports.
struct PtxOrigin {
  struct Lines {
    uint32_t ptx = 0; ///< In `text`, from 1; 0 if that is not known.
    /// Of NVIDIA's code: files and lines, from the innermost inlined function outwards.
    std::vector<std::pair<std::string, uint32_t>> sources;
  };

  Lines linesOf(const ir::Location& location, std::string_view instruction) const;

  std::string text;
  uint32_t file = 0; ///< What Heddle's code calls it in `Location::ptxFile`.
  /// NVIDIA's code is placed by number instead: each instruction's text, and its lines.
  std::map<uint32_t, std::pair<std::string, Lines>> sassLines;
};

/// For NVIDIA's code this runs its tools, whose answers are cached. If they fail it finds nothing.
/// With `isAlone` they skip the other kernels.
PtxOrigin findPtxOrigin(const Choice& choice, const MachineCode& code, const std::string& symbol,
                        bool isAlone);

} // namespace heddle::image
