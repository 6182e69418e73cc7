#pragma once

#include "jit/compile.h"
#include "jit/launch.h"

namespace heddle::jit {

class Listener;

/// Runs the blocks of a launch on the calling thread, one at a time. It owns one block's shared
/// memory, local memory and registers, and is meant to be reused from launch to launch.
class Executor {
public:
  enum class Status : uint8_t {
    Finished,
    /// The block in hand spins on something outside itself. It keeps its state: run other blocks
    /// and launches on other executors, then `resume`.
    Waiting,
    Faulted,
  };

  Executor();
  ~Executor();

  /// Prepares for a launch, dropping any block in hand. `program` outlives the work.
  void bind(const Program& program, const Launch& launch, Listener* listener = nullptr);
  /// From now on, as on a chip before Volta, lanes that leave a waiting loop wait for the rest.
  void runInLockstep();
  /// Runs blocks `first` to `first + count - 1`, numbered with x varying fastest. A program that
  /// `mayWait` takes one block at a time.
  Status run(uint64_t first, uint64_t count);
  Status resume();
  const Fault& fault() const;
  /// Whether the waiting block is known to do nothing, again and again, until memory changes.
  bool isIdling() const;
  /// Gives such a block a fault. Returns false if all its threads are at barriers instead.
  bool reportIdling();

  /// For a caller that chooses the order of warps itself, in a program with probes.
  void startBlock(uint64_t block);
  enum class Progress : uint8_t {
    Ran,     ///< Up to a pause, a barrier or the end of a round of a loop that may be waiting.
    Spun,    ///< The same lanes ended another round of a loop that does nothing but wait.
    Blocked, ///< Nothing can run until another warp does.
    Exited,
    Faulted,
  };
  Progress advance(uint32_t warp);

private:
  friend class Cluster;
  struct State;
  std::unique_ptr<State> state_;
};

struct ClusterState;

/// Joins executors, which are bound to one launch, as the blocks of a cluster. They run on one
/// thread, and must be bound or joined again before they run anything else.
class Cluster {
public:
  /// In the order of their ranks.
  explicit Cluster(std::vector<Executor*> members);
  ~Cluster();

  /// As an executor's, for one cluster. Clusters are numbered as blocks are.
  Executor::Status run(uint64_t cluster);
  Executor::Status resume();
  bool isIdling() const;
  bool reportIdling();
  const Fault& fault() const;

  /// Starts every block of a cluster, for a caller that then advances their warps itself.
  void start(uint64_t cluster);
  /// The number in the grid of one of a cluster's blocks.
  uint64_t blockOf(uint64_t cluster, unsigned rank) const;

private:
  std::vector<Executor*> members_, running_;
  const Executor* faulted_ = nullptr;
  std::unique_ptr<ClusterState> state_;
};

bool mayWait(const Program& program);

} // namespace heddle::jit
