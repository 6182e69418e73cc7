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
  Fence,
  Barrier,
  Sleep,
  AsyncCommit,
  AsyncWait,
};

/// How an access's lanes name memory.
struct Access {
  enum class Use : uint8_t { Load, Store, Atomic, Reduce, AsyncCopy };

  ir::Operation operation;
  Use use = Use::Load;
  uint8_t bytes = 0; ///< For each lane.
  /// For the ops that have no single address for each lane: the size of the piece moved.
  uint16_t rows = 0, rowBytes = 0;
  bool skipsL1 = false, isReadOnly = false;
};

/// A warp keeps one slot for each thing that its instructions can wait for: registers, or the
/// scoreboards that the compiler assigned, and these.
namespace slot {
inline constexpr uint16_t writes = 0; ///< Stores that memory has not acknowledged.
inline constexpr uint16_t firstAsyncGroup = 1, asyncGroups = 8;
inline constexpr uint16_t firstFree = firstAsyncGroup + asyncGroups;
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
  arch::Unit unit = arch::Unit::Core,
             secondUnit = arch::Unit::Core; ///< It takes whichever is free.
  uint8_t issues = 1;
  uint8_t stall = 0; ///< Until its warp's next instruction; 0 allows both at once.

  bool startsRun = false, endsRun = false; ///< A run is issued whole, with one lane mask.
  bool observes = false; ///< Its outcome depends on the time, or on what other warps have done.
  bool reportsGuard = false;
  bool isTexture = false; ///< It goes to the texture unit's queue.

  uint32_t busy = 0, secondBusy = 0; ///< Ticks for which it holds a lane group.
  uint32_t latency = 0;
  uint32_t constantAddress = noConstant; ///< Of an operand in a constant bank.

  /// Among the kernel's slot lists: those that it waits for, and then those that its results set.
  uint32_t firstSlot = 0;
  uint16_t waitCount = 0, setCount = 0;
  uint16_t readSlot = slot::none; ///< Set until it has read its sources.
  uint32_t access = 0;            ///< Among the kernel's accesses, or the groups that it leaves.
};

/// The step that says what an instruction is: its access or other effect, or else its last.
const assembler::Step* mainStep(const assembler::Instruction& instruction);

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
  void assignTimes(const assembler::Instruction& instruction, Decoded& decoded) const;
  void assignSlots(const assembler::Instruction& instruction, Decoded& decoded);
  uint32_t busyTicks(arch::Unit unit, double results, uint32_t throughput) const;

  const arch::Chip& chip_;
  const bool hasFreeArithmetic_;
  int forwardingChange_ = 0;
  bool followsControl_ = false;
  std::map<assembler::Register, uint16_t> registerSlots_;
};

} // namespace heddle::timing
