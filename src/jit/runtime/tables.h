#pragma once

#include "ir/instruction.h"
#include "jit/runtime/geometry.h"
#include "jit/runtime/tactic.h"

#include <array>
#include <optional>
#include <string>

// What the runtime needs to know about compiled code. It is cached beside the code.
namespace heddle::jit {

/// How the runtime works out each lane's address, so that the code around a rare call is short:
/// `Context::addressBase`, if there is one, plus `scale` times an extended index.
struct AddressRecipe {
  uint8_t bits = 0, indexBits = 0;
  bool hasBase = false, isSigned = false;
  uint32_t scale = 1;
  /// If set, the index is `Context::firstIndex` plus a stride for each bit of the lane's number.
  /// Otherwise it is in scratch row 0.
  bool isLinear = false;
  uint8_t dynamic = 0; ///< The strides that are in the context instead.
  std::array<int64_t, maxLaneBits> strides{};
};

/// An instruction that can call the runtime.
struct Site {
  ir::Operation operation;
  ir::Location location;
  uint16_t sources = 0, results = 0;
  AddressRecipe address;
  bool isUniform = false; ///< One address serves all lanes, and only row entries 0 are used.
  uint32_t range = 0;     ///< Its `CheckedRange`.
};

/// The elements of a load, store or atomic. A run of accesses at even steps can be one of these,
/// with the step in `Operation::detail`.
struct Elements {
  Elements(const ir::Operation& operation, size_t sources, size_t results)
      : bytes(bytesOf(operation.type)),
        count(operation.op == ir::Op::Load ? results : sources - 1) {
    if (operation.op == ir::Op::Atomic &&
        operation.modeAs<ir::AtomicOp>() == ir::AtomicOp::CompareSwap)
      count /= 2;
    step = operation.detail != 0 ? operation.detail : bytes;
    alignment = operation.detail != 0 ? bytes : bytes * count;
  }

  unsigned bytes, count, step, alignment;

  unsigned extent() const { return (count - 1) * step + bytes; }
};

/// Says that a range is probably the one around a pointer among the parameters.
struct RangeHint {
  /// `Context::rooms` leaves this much over, so that neighbouring accesses share one check.
  static constexpr unsigned marginBytes = 128;

  uint32_t range = 0, parameterOffset = 0;
  uint32_t extent = 0, alignment = 1; ///< Of its accesses.
  bool isForWriting = false;
};

/// Memory that carries a value from one region to another.
struct Slot {
  enum Kind : uint8_t { Lane, Group, Block }; ///< Who shares one value.
  Kind kind = Lane;
  uint8_t bits = 64;   ///< Predicates of a group's lanes are packed in 64 bits.
  uint32_t offset = 0; ///< In a group's slots. Block slots live in registers.
};

/// In the warp form, the first slots carry operands to and from the scheduler.
namespace transfer_slot {
inline constexpr uint32_t frame = 0;     ///< The local address of a callee's frame.
inline constexpr uint32_t exchanged = 1; ///< The values posted by the lanes of a rendezvous.
inline constexpr uint32_t operands = 2;  ///< An exit's operands, and then its results.
} // namespace transfer_slot

/// A way out of a region.
struct Exit {
  enum Kind : uint8_t {
    Jump,
    Pause,
    Spin, ///< The back edge of a loop that does nothing but wait.
    Poll, ///< That of a loop that may be waiting.
    Barrier,
    Arrive,
    CountingBarrier, ///< Operands: barrier, threads[, p]
    ClusterArrive,
    ClusterWait,
    WarpSync,
    Exchange,     ///< Operands: members[, value]
    Call,         ///< Operands: the arguments.
    CallIndirect, ///< Operands: the arguments, and last the handle.
    Return,
  };

  Kind kind = Jump;
  uint32_t region = 0; ///< Where the lanes go on.
  uint32_t callee = 0;
  uint32_t operandCount = 0;
  /// Leading operands of a barrier or warp sync that are constant, and so not stored.
  std::array<std::optional<uint32_t>, 2> constants;
  uint32_t firstSaved = 0, savedCount = 0; ///< The part of `savedSlots` that outlives a call.
  ir::Location location;
};

struct Callee {
  uint32_t region = 0;
  uint32_t frameBytes = 0, frameAlignment = 1;
  std::optional<uint32_t> symbol;
};

struct Layout {
  Geometry geometry;
  bool isWarpForm = false, mayWait = false, hasCalls = false;
  bool ranksAddresses = false;      ///< Shared addresses say which block of a cluster they are in.
  bool flushesDenormals = false;    ///< The code expects the host to.
  bool updatesGlobalMemory = false; ///< Atomically.
  Tactics tactics;
  uint32_t addressBits = 64;
  uint32_t regions = 0, ranges = 0;
  uint32_t groupSlotBytes = 0;
  uint32_t dynamicSharedStart = 0, staticSharedBytes = 0, parameterBytes = 0;

  /// Groups that each run to their end in turn can use the same local memory, which stays cached.
  bool sharesLocalMemory() const { return !isWarpForm && regions == 1; }
};

struct Tables {
  Layout layout;
  std::vector<Site> sites;
  std::vector<RangeHint> rangeHints;
  std::vector<Slot> slots;
  std::vector<Exit> exits;
  std::vector<uint32_t> savedSlots;
  std::vector<Callee> callees; ///< By function, the kernel first.
  std::string names;           ///< Of the host calls, each ending in a NUL.
};

/// The code generator's whole output.
struct Compiled {
  Tables tables;
  std::vector<std::string> objects; ///< Each may call those before it.
};

std::string serialise(const Compiled& compiled);
Compiled deserialise(std::string_view bytes);

} // namespace heddle::jit
