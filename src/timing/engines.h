#pragma once

#include "record/profile.h"
#include "timing/clock.h"

#include <deque>

namespace heddle::timing {

/// A launch or a transfer, as the engine that carries it out sees it.
struct Command {
  uint64_t sequence = 0; ///< In the order in which the host issued them.
  bool isReady = false;  ///< It has arrived, and all that it follows is done.
  bool needsWholeEngine = false;
};

/// The part of a device that runs kernels, or one that copies. Streams share its queues, and a
/// command that is not ready holds up all those behind it.
class Engine {
public:
  Engine(uint32_t queues, uint32_t capacity) : queues_(queues), capacity_(capacity) {}

  void enqueue(Command& command, uint64_t stream) {
    queues_[stream % queues_.size()].push_back(&command);
  }
  /// For a command that is ready and that no stream orders, such as a graph's.
  void enqueueAlone(Command& command) { alone_.push_back(&command); }
  /// The next command that can start, if any. It takes up room until it is `done`.
  Command* start();
  void done(const Command& command) { used_ -= roomFor(command); }

private:
  uint32_t roomFor(const Command& command) const {
    return command.needsWholeEngine ? capacity_ : 1;
  }

  std::vector<std::deque<Command*>> queues_;
  std::deque<Command*> alone_;
  uint32_t capacity_, used_ = 0;
};

/// The engine for kernels first, and then those for copies.
std::vector<Engine> enginesOf(const arch::Board& board);
uint32_t engineFor(const arch::Board& board, record::Transfer::Direction direction);
Cycle durationOf(const arch::Board& board, const record::Transfer& transfer);

} // namespace heddle::timing
