#pragma once

#include "arch/chip.h"

namespace heddle::arch {

inline constexpr std::string_view defaultBoard = "h100";

/// A graphics card: one or more equal devices. Every figure is that of one device.
struct Board {
  struct Clocks {
    uint32_t smMegahertz = 0;     ///< The shader clock up to Fermi, then the boost clock.
    uint32_t coreMegahertz = 0;   ///< The graphics clock up to Fermi, then the base clock.
    uint32_t l2Megahertz = 0;     ///< Also the interconnect's.
    uint32_t memoryMegahertz = 0; ///< Half the transfer rate, as CUDA reports it.
  };
  struct Memory {
    uint64_t bytes = 0; ///< What a program sees, after ECC's share.
    uint32_t busBits = 0;
    uint32_t l2Bytes = 0, persistingL2Bytes = 0;
    bool ecc = false;
  };

  std::string id;   ///< Such as "gtx280", or the stem of a user's file.
  std::string name; ///< Such as "GeForce GTX 280".
  uint32_t devices = 1;
  uint32_t smCount = 0;
  uint32_t copyEngines = 0;
  Clocks clocks;
  Memory memory;
  Chip chip;

  double bytesPerSecond() const { return 2e6 * clocks.memoryMegahertz * memory.busBits / 8; }
};

/// A built-in board, in any letter case and with or without spaces and dashes, or the board file at
/// that path. Each of `overrides` is a `KEY=VALUE` that replaces what the files say. Throws
/// `Error`.
Board loadBoard(std::string_view nameOrPath, std::span<const std::string> overrides = {});

} // namespace heddle::arch
