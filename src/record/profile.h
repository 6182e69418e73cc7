#pragma once

#include "arch/occupancy.h"
#include "ir/instruction.h"
#include "record/counters.h"
#include "support/dim3.h"

#include <string>

// All that a profiled run leaves behind: what `timing/` writes and `report/` reads. Times are SM
// clocks since the program's first CUDA call, unless they are said to count from a launch's start.
namespace heddle::record {

/// One line of a kernel's machine code.
struct Instruction {
  std::string text; ///< As a listing has it, such as "FFMA R2, R0, R1, R2".
  arch::OpClass opClass = arch::OpClass::Move;
  Kind kind = Kind::Other;
  uint32_t function = 0; ///< An index into `Kernel::functions`.
  ir::Location location; ///< Its `inlinedAt` counts in `Kernel::inlineSites`.
  uint32_t target = 0;   ///< Of a branch, and of a call in NVIDIA's code: an instruction.
  uint32_t ptxLine = 0;  ///< In the kernel's PTX, from 1; 0 if that is not known.
};

/// The code that was timed, with its counters summed over all its launches.
struct Kernel {
  std::string name;   ///< Demangled, with its parameters.
  std::string symbol; ///< As in the binary.
  bool isSass = false;
  uint32_t virtualTarget = 0, realTarget = 0; ///< As 10 * major + minor.
  uint32_t ptx = 0;                           ///< An index into `Profile::ptx`.
  uint32_t registers = 0, staticSharedBytes = 0, stackBytes = 0;
  std::vector<std::string> functions; ///< The kernel's symbol, then those of what it calls.
  std::vector<std::string> files;
  std::vector<ir::Location> inlineSites;
  std::vector<Instruction> instructions;
  std::vector<InstructionCounters> counters; ///< One for each instruction.
};

/// One instruction's way through the pipeline. Cycles count from the launch's start.
struct Issue {
  struct Wait {
    WarpState state = WarpState::Misc;
    uint32_t cycles = 0;
  };

  uint64_t cycle = 0;
  uint64_t done = 0; ///< When a dependent instruction may issue.
  uint64_t block = 0;
  uint32_t instruction = 0, lanes = 0;
  uint32_t warp = 0; ///< Its slot in the SM.
  uint32_t scheduler = 0;
  arch::Unit unit = arch::Unit::Core;
  uint32_t group = 0, busyCycles = 0; ///< Which of the unit's lane groups it holds, and how long.
  std::vector<Wait> waits;            ///< What the warp did since it last issued, in order.
};

struct Launch {
  uint32_t kernel = 0; ///< An index into `Profile::kernels`.
  uint64_t number = 0; ///< Among all the launches of its process, timed or not, from 0.
  uint32_t device = 0;
  uint64_t stream = 0; ///< Numbered from 0 in the order of first use.
  Dim3 grid, block;
  uint32_t dynamicSharedBytes = 0;
  arch::Occupancy occupancy;
  bool wasFlushed = false; ///< Whether it began with empty caches.

  uint64_t submitted = 0, start = 0, end = 0;
  uint64_t smActiveCycles = 0; ///< Summed over SMs: those with a block of this launch.
  WarpCycles states;
  std::array<Counts, kindCount> counts; ///< A generic access counts by where it went.
  TrafficCounts traffic;
  /// For each `arch::Unit`, the cycles that its lane groups were busy, summed over all of them.
  Tally<arch::Unit, arch::unitCount> unitCycles;
  uint64_t dataPathCycles = 0;        ///< Likewise for the path to shared memory and L1.
  std::vector<uint64_t> channelBytes; ///< For each DRAM channel.
  uint64_t firstIssue = 0; ///< Of the first SM, from the launch's start; set with `pipeline`.
  /// A window of the first SM, in order of issue. Only a kernel's first launch has one.
  std::vector<Issue> pipeline;

  uint64_t cycles() const { return end - start; }
  const Counts& of(Kind kind) const { return counts[static_cast<size_t>(kind)]; }
  uint64_t total(Count count) const;
};

struct Transfer {
  enum class Direction : uint8_t { ToDevice, ToHost, OnDevice, OnHost, Peer, Fill };

  Direction direction = Direction::ToDevice;
  bool isPageable = false;
  uint32_t device = 0;
  uint32_t engine = 0; ///< From 1; 0 is the engine that runs kernels.
  uint64_t stream = 0, bytes = 0;
  uint64_t submitted = 0, start = 0, end = 0;
};

struct Profile {
  std::vector<Kernel> kernels;
  std::vector<std::string> ptx; ///< Whole modules; empty text for code that came without any.
  std::vector<Launch> launches; ///< In launch order.
  std::vector<Transfer> transfers;
  uint64_t untimedLaunches = 0;
};

} // namespace heddle::record
