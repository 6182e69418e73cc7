#pragma once

#include "assembler/machine.h"
#include "record/counters.h"
#include "timing/clock.h"

#include <map>

namespace heddle::timing {

/// What an instruction does beside holding a unit and giving results.
enum class Role : uint8_t {
  Plain,
  Access,   ///< Goes through the load/store or texture unit.
  Constant, ///< Reads constant memory at addresses that its lanes compute.
  Relay,    ///< Names no memory, but queues with the accesses and takes a pass.
  Match,    ///< Takes a pass for each distinct value.
  Warpgroup,
  Fence,
  Barrier,
  ClusterArrive,
  Sleep,
  AsyncWait,
};

/// Where a scheduler sends an instruction: first each `arch::Unit`, and then these.
enum class Pipe : uint8_t {
  Light = arch::unitCount, ///< The core's lane groups that do only FP32.
  Uniform,
  Address, ///< One for the SM, which serves constants, barriers and matches.
};
inline constexpr size_t pipeCount = static_cast<size_t>(Pipe::Address) + 1;
constexpr Pipe pipeOf(arch::Unit unit) { return static_cast<Pipe>(unit); }
/// The unit that it is a part of, if any.
std::optional<arch::Unit> unitOf(Pipe pipe);
uint32_t groupsOf(Pipe pipe, const arch::Chip& chip);

/// Which part of an SM carries out an access.
enum class Queue : uint8_t { LoadStore, Texture, Bulk };
inline constexpr size_t queueCount = static_cast<size_t>(Queue::Bulk) + 1;

/// When the parts of a divided warp become one, if the JIT has brought them to a run together.
/// Until they do, each issues it for itself.
enum class Join : uint8_t { Before, After, Never };

inline constexpr unsigned registerBanks = 2;

/// How an access's lanes name memory.
struct Access {
  enum class Use : uint8_t { Load, Store, Atomic, Reduce, AsyncCopy };

  ir::Operation operation;
  Use use = Use::Load;
  uint8_t bytes = 0; ///< For each lane.
  /// For the ops that have no single address for each lane: the size of the piece moved.
  uint16_t rows = 0, rowBytes = 0;
  bool skipsL1 = false, isReadOnly = false;
  bool countsLanes = false; ///< An atomic that adds one for each lane at an address in one go.

  bool isBulk() const {
    return operation.op == ir::Op::BulkCopy || operation.op == ir::Op::TensorCopy;
  }
};

/// A warp keeps one slot for each thing that its instructions can wait for: registers, or the
/// scoreboards that the compiler assigned, and these.
namespace slot {
inline constexpr uint16_t writes = 0; ///< Stores that memory has not acknowledged.
inline constexpr uint16_t queued = 1; ///< Accesses to shared memory that have not been through it.
/// Groups of asynchronous work take the slots of a ring in turn.
inline constexpr uint16_t asyncGroups = 8, copyRing = 0, productRing = 1, rings = 2;
constexpr uint16_t ofGroup(unsigned ring, unsigned group) {
  return queued + 1 + ring * asyncGroups + group % asyncGroups;
}
inline constexpr uint16_t firstFree = ofGroup(rings, 0);
inline constexpr uint16_t none = 0xffff;
} // namespace slot

/// A machine instruction with all that issuing it needs worked out for one board.
struct Decoded {
  static constexpr uint32_t noConstant = ~0U;

  uint32_t index = 0; ///< In the kernel's listing.
  Role role = Role::Plain;
  record::Kind kind = record::Kind::Other;
  record::WarpState resultState = record::WarpState::Wait; ///< Of a warp that waits for it.
  record::WarpState throttleState = record::WarpState::MathPipeThrottle;
  Pipe pipe{}, secondPipe{}; ///< It takes whichever is free.
  Queue queue = Queue::LoadStore;
  uint8_t issues = 1; ///< 0 for one that the hardware does not have.
  uint8_t stall = 0;  ///< Until its warp's next instruction; 0 allows both at once.

  bool startsRun = false, endsRun = false; ///< A run is issued whole, with one lane mask.
  bool isApproached = false;               ///< The running code pauses before it.
  bool observes = false;  ///< Its outcome depends on the time, or on what other warps have done.
  bool publishes = false; ///< It may change what other SMs see.
  bool reportsGuard = false;
  Join join = Join::Before; ///< Of the run that it ends, and copied to the run's start.
  bool commits = false; ///< It closes a group in `ring`, which is also where an `AsyncWait` looks.
  uint8_t ring = slot::copyRing;
  uint8_t tolerated = 0; ///< Unanswered accesses that do not hold it up.
  /// Its registers in each bank, and those of them in the reuse cache if its warp issued last.
  std::array<uint8_t, registerBanks> bankReads{}, reusedReads{};

  uint32_t busy = 0, secondBusy = 0; ///< Ticks for which it holds a lane group.
  uint32_t depth = 0;                ///< Of the queue before that group, in instructions like it.
  uint32_t latency = 0;
  uint32_t constantAddress = noConstant; ///< Of an operand in a constant bank.

  /// Among the kernel's slot lists: those that it waits for, and then those that its results set.
  uint32_t firstSlot = 0;
  uint16_t waitCount = 0, setCount = 0;
  uint16_t readSlot = slot::none; ///< Set until it has read its sources.
  /// Among the kernel's accesses; or the groups that a wait leaves, or a product's passes.
  uint32_t access = 0;

  bool isQueued() const { return role == Role::Access || role == Role::Relay; }
};

/// Works out one instruction after another, and gathers their tables.
class Decoder {
public:
  Decoder(const arch::Board& board, bool hasFreeArithmetic);

  Decoded decode(const assembler::Instruction& instruction);

  std::vector<uint16_t> slotLists;
  std::vector<Access> accesses;
  uint32_t slotCount() const;

private:
  void assignRole(const assembler::Instruction& instruction, Decoded& decoded);
  void assignPipe(const assembler::Instruction& instruction, Decoded& decoded) const;
  void assignBanks(const assembler::Instruction& instruction, Decoded& decoded);
  void assignTimes(const assembler::Instruction& instruction, Decoded& decoded) const;
  void assignSlots(const assembler::Instruction& instruction, Decoded& decoded);
  uint32_t busyTicks(Pipe pipe, double results, uint32_t throughput) const;

  const arch::Chip& chip_;
  const bool hasFreeArithmetic_;
  int forwardingChange_ = 0;
  bool followsControl_ = false, followsFence_ = false;
  std::map<assembler::Register, uint16_t> registerSlots_;
  std::vector<assembler::Register> reusable_;
};

} // namespace heddle::timing
