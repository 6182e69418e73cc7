#pragma once

#include "jit/runtime/block_state.h"
#include "jit/runtime/tuner.h"

namespace heddle::jit {

/// Runs the block form of programs, each by the tactic that has proved quickest on this thread.
class BlockRunner {
public:
  explicit BlockRunner(BlockState& state) : state_(state) {}

  /// `state` is bound to `program` or to its scalar twin. Returns false after a fault.
  bool run(const Program& program, uint64_t first, uint64_t count);

private:
  struct Entry {
    uint64_t programId = 0;
    Tuner tuner;
    bool isBoundByLocks = false; ///< Otherwise a trial without them would only hold others up.
  };

  Entry& entryOf(const Program& program);
  /// Gives the cost, or nothing after a fault.
  std::optional<double> runSlice(const Program& program, uint64_t first, Tuner::Slice slice);

  BlockState& state_;
  std::vector<Entry> entries_;
};

} // namespace heddle::jit
