#pragma once

#include "arch/board.h"

namespace heddle::image {

/// One relocatable unit, in the form that a board takes: PTX if it has any, or else a cubin.
struct LinkInput {
  bool isPtx = false;
  std::string bytes;
};

/// The units in PTX text, a cubin or a fat binary, or in a host's object or static library. It
/// leaves out libcudadevrt's, and checks the PTX. Throws `Error`.
std::vector<LinkInput> readLinkInputs(const std::string& bytes, const std::string& name,
                                      bool isForHost, const arch::Board& board);

} // namespace heddle::image
