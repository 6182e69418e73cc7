#pragma once

#include "check/findings/finding.h"
#include "ir/kernel.h"

namespace heddle::check {

/// How an access takes part in races.
enum class Strength : uint8_t {
  Plain,
  Volatile, ///< This and the rest are strong. It includes relaxed, acquire and release accesses.
  Atomic,
  Sum,         ///< An atomic that adds.
  BlockAtomic, ///< One that is atomic only within its block.
};

/// An instruction that has a probe.
struct Site {
  /// The probe gets the instruction's operands, or the first few of them.
  enum Role : uint8_t {
    Load,
    Store,
    Update,
    CopyIn,   ///< A cp.async.
    Indirect, ///< A bulk copy or a texture op, whose accesses the runtime tells of.
    Commit,   ///< Closes a group of cp.async.
    AwaitCopies,
    Fence,
    Barrier,
    Collective,
    ClusterArrive,
    ClusterWait, ///< This and the next have their probe after them.
    Fetched,     ///< A second one for a texture op that reads.
    Allocate,    ///< The device tells what it hands out.
    Free,
    LocalOverrun, ///< Only for lanes that leave an array of `operation.detail` bytes: the offset.
    Use,          ///< Only for lanes whose garbage matters here: the tag.
  };

  Role role = Load;
  Strength strength = Strength::Plain;
  bool releases = false, acquires = false;
  bool hasTags = false;      ///< In its last operand; see `addTags`.
  bool storesCopy = false;   ///< It stores bytes as they were loaded.
  bool isStored = false;     ///< What it loads goes into something that is stored,
  bool isData = false;       ///< and serves as no flag, count or index.
  bool hasNeighbour = false; ///< It loads a piece of something larger, which may be a struct.
  uint8_t addressBits = 64, sourceAddressBits = 64;
  uint8_t valueRow = 0; ///< The first operand that a store stores, or 0 if that is not known.
  /// The operand with the address of an mbarrier that it waits for or arrives at.
  std::optional<uint8_t> barrierRow;
  /// Numbers the sites that no barrier can follow: all the threads at one have passed the same.
  std::optional<uint32_t> pastBarriers;
  uint32_t bytes = 0, function = 0;
  ir::Operation operation;
  ir::Location location;

  bool isStrong() const { return strength != Strength::Plain; }
  /// Whether it is strong only by the keyword or a cache hint, as code for plain data often is.
  bool isMerelyVolatile() const {
    return strength == Strength::Volatile && operation.order <= ir::Order::Volatile;
  }
  bool isOfMbarrier() const {
    using enum ir::Op;
    const ir::Op op = operation.op;
    return op == MbarrierInit || op == MbarrierArrive || op == MbarrierTrack || op == MbarrierTest;
  }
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
  uint32_t sitesPastBarriers = 0;
  bool acquires = false, fences = false; ///< Some site does.
  bool isLockstep = false;    ///< Its code may count on the lanes of a warp running together.
  bool hasExactMasks = false; ///< Those of its warp-level calls are the programmer's own.
  bool seesRanks = false, usesClusters = false;
  uint32_t reservedSharedBytes;
  std::vector<SharedVariable> sharedVariables; ///< The static ones.
};

} // namespace heddle::check
