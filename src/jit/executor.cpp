#include "jit/executor.h"

#include "jit/runtime/atomics_gate.h"
#include "jit/runtime/block_runner.h"
#include "jit/runtime/warp_scheduler.h"

namespace heddle::jit {

struct Executor::State {
  BlockState block;
  const Program* program = nullptr; ///< The block may be bound to its scalar twin.
  BlockRunner runner{block};
  WarpScheduler scheduler{block};

  template <class Work>
  auto guarded(Work work) {
    using enum AtomicsGate::Claim;
    const AtomicsGate gate(program->layout().updatesGlobalMemory ? Shared : None);
    auto result = decltype(work())::Faulted;
    block.attempt([&] { result = work(); });
    return result;
  }
};

Executor::Executor() : state_(std::make_unique_for_overwrite<State>()) {}
Executor::~Executor() = default;

void Executor::bind(const Program& program, const Launch& launch, Listener* listener) {
  state_->program = &program;
  state_->block.bind(program, launch);
  state_->block.listener = listener;
}

Executor::Status Executor::run(uint64_t first, uint64_t count) {
  if (!state_->program->layout().isWarpForm)
    return state_->runner.run(*state_->program, first, count) ? Status::Finished : Status::Faulted;
  return state_->guarded([&] {
    Status status = Status::Finished;
    for (uint64_t index = first; index < first + count && status == Status::Finished; ++index) {
      startBlock(index);
      status = state_->scheduler.run();
    }
    return status;
  });
}

Executor::Status Executor::resume() {
  return state_->guarded([&] { return state_->scheduler.run(); });
}

void Executor::startBlock(uint64_t block) {
  state_->block.moveTo(block);
  state_->scheduler.startBlock();
  if (const BlockState& own = state_->block; own.listener)
    own.listener->blockStarted(block, {own.shared, own.sharedBytes});
}

Executor::Progress Executor::advance(uint32_t warp) {
  return state_->guarded([&] { return state_->scheduler.advance(warp); });
}

const Fault& Executor::fault() const { return state_->block.fault; }

bool mayWait(const Program& program) { return program.layout().mayWait; }

} // namespace heddle::jit
