#pragma once

#include "check/findings/finding.h"
#include "check/shadow.h"
#include "ir/kernel.h"

namespace heddle::check {

/// An instruction that has a probe before it.
struct Site {
  enum Role : uint8_t {
    Load,     ///< Values: the address.
    Store,    ///< The address, and what is stored.
    Update,   ///< The same, of an atomic.
    CopyIn,   ///< Of a cp.async: to, from[, bytes to read].
    BulkCopy, ///< To, from, bytes.
    BoxCopy,  ///< A copy by a tensor map, whose extent the probe does not learn.
    Commit,   ///< Closes a group of cp.async.
    AwaitCopies,
    TrackCopies, ///< An mbarrier will hear when they land.
    Release,
    Acquire,
    HostCall,   ///< Which may be malloc or free, and so both releases and acquires.
    Barrier,    ///< Its number, and how many threads it expects.
    Collective, ///< The members.
  };

  Role role = Load;
  Strength strength = Strength::Plain;
  bool releases = false, acquires = false;
  /// No barrier can follow it, so all the threads that reach it have passed the same ones.
  bool isPastBarriers = false;
  uint8_t addressBits = 64, sourceAddressBits = 64;
  uint32_t bytes = 0, function = 0;
  ir::Operation operation;
  ir::Location location;
};

struct SharedVariable {
  std::string name;
  uint32_t address = 0, bytes = 0;
};

/// A kernel with a probe at each access and synchronisation, and gaps between its shared variables.
struct ProbedKernel {
  ProbedKernel(const ir::Module& module, uint32_t index, uint32_t reservedSharedBytes);

  std::vector<Frame> stackOf(const Site& site) const;

  ir::Kernel code;
  std::string name;
  std::vector<Site> sites; ///< By the probe's index.
  uint32_t reservedSharedBytes;
  std::vector<SharedVariable> sharedVariables; ///< The static ones.
};

} // namespace heddle::check
