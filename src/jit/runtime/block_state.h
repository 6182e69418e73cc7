#pragma once

#include "jit/listener.h"
#include "jit/runtime/flush_mode.h"
#include "jit/runtime/program.h"

#include <csetjmp>
#include <memory>

namespace heddle::jit {

/// What the blocks of a cluster have in common. A block that is in none is a cluster of one.
struct ClusterState {
  std::array<std::byte*, ir::maxClusterBlocks> shared{}; ///< By rank.
  uint32_t blocks = 0;
  uint32_t liveThreads = 0, arrivedThreads = 0, phase = 0; ///< Of its barrier.
  uint32_t idleTurns = 0; ///< Turns of its blocks since one could last run.
};

/// The memory and surroundings of the block that an executor has in hand.
class BlockState : public Context {
public:
  void bind(const Program& program, const Launch& launch);
  /// As the block of the next rank.
  void join(ClusterState& state);
  void moveTo(uint64_t block);

  const Program& program() const { return *program_; }
  const Launch& launch() const { return *launch_; }
  const Geometry& geometry() const { return program_->layout().geometry; }
  uint32_t localBytesPerThread() const { return localBytes / geometry().lanes; }
  Dim3 block() const;
  Dim3 threadAt(uint32_t group, unsigned lane) const;

  /// Runs compiled code through `work`. Returns false if a fault cut it short.
  template <class Work>
  bool attempt(Work work) {
    const FlushMode mode(program_->layout().flushesDenormals);
    if (_setjmp(escape) != 0) return false;
    work();
    return true;
  }
  /// Records the fault with its place, for `escape` or the scheduler to report.
  void record(Fault fault, uint32_t group, unsigned lane, const ir::Location& location);

  ClusterState* cluster = nullptr;
  uint32_t rank = 0;
  Listener* listener = nullptr;
  Fault fault;
  /// Where a service goes after a fault, since compiled code cannot be unwound.
  std::jmp_buf escape;

private:
  void follow(const RangeHint& hint);

  const Program* program_ = nullptr;
  const Launch* launch_ = nullptr;
  std::unique_ptr<std::byte[]> memory_;
  size_t capacity_ = 0;
  std::vector<CheckedRange> rangeStorage_;
};

} // namespace heddle::jit
