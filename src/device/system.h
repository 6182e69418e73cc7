#pragma once

#include "arch/board.h"
#include "device/context.h"
#include "device/dispatcher.h"
#include "device/memory.h"

namespace heddle::device {

class Pool;

/// Where stream-ordered allocation of one kind of memory draws from.
struct PoolChoice {
  const std::shared_ptr<Pool> standard;
  std::atomic<std::shared_ptr<Pool>> current = standard;
};

/// One GPU of the board.
class Device {
public:
  Device(const arch::Board& board, unsigned ordinal);

  const arch::Board& board() const { return board_; }
  unsigned ordinal() const { return ordinal_; }
  /// The context that the runtime API uses.
  Context& primaryContext() { return primaryContext_; }
  /// The greatest stream priority, which is the lowest number. The least is 0.
  int greatestPriority() const;

  /// The first device's also serve the host.
  PoolChoice& pools(MemoryKind kind) { return pools_[static_cast<size_t>(kind)]; }

  /// Who keeps the primary context active.
  std::atomic<int> driverRetains = 0;
  std::atomic<bool> isRetainedByRuntime = false;

private:
  const arch::Board& board_;
  const unsigned ordinal_;
  std::array<PoolChoice, 3> pools_;
  Context primaryContext_;
};

/// The board of this process, as HEDDLE_GPU, HEDDLE_SET, HEDDLE_THREADS and CUDA's variables
/// describe it. It is made on first use and never freed, so it serves static constructors and
/// destructors too.
class System {
public:
  /// Throws `Failure` for bad settings, and like CUDA in a child forked after the first use.
  static System& get();
  /// Whether this is such a child.
  static bool isForked();
  /// Null where `get` would have to make it, or would throw.
  static System* existing();
  /// Takes effect if it is set before the first use.
  static inline Dispatcher::Factory dispatcherFactory = nullptr;

  const arch::Board& board() const { return board_; }
  Memory& memory() { return memory_; }
  Dispatcher& scheduler() { return *dispatcher_; }
  unsigned workerCount() const;
  unsigned deviceCount() const { return static_cast<unsigned>(devices_.size()); }
  /// Throws `Failure` if there is no such device.
  Device& device(int ordinal);
  /// CUDA_LAUNCH_BLOCKING.
  bool launchesBlock() const { return launchesBlock_; }

private:
  System();
  ~System();

  const arch::Board board_;
  const bool launchesBlock_;
  Memory memory_;
  const std::unique_ptr<Scheduler> scheduler_;
  std::vector<std::unique_ptr<Device>> devices_;
  std::unique_ptr<Dispatcher> frontDispatcher_;
  Dispatcher* dispatcher_;
};

} // namespace heddle::device
