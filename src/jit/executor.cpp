#include "jit/executor.h"

#include "jit/runtime/flush_mode.h"
#include "jit/runtime/warp_scheduler.h"

namespace heddle::jit {

struct Executor::State {
  BlockState block;
  WarpScheduler scheduler{block};

  template <class Work>
  auto guarded(Work work) {
    const FlushMode mode(block.program().layout().flushesDenormals);
    if (_setjmp(block.escape) != 0) return decltype(work())::Faulted;
    return work();
  }
};

Executor::Executor() : state_(std::make_unique_for_overwrite<State>()) {}
Executor::~Executor() = default;

void Executor::bind(const Program& program, const Launch& launch, Listener* listener) {
  state_->block.bind(program, launch);
  state_->block.listener = listener;
}

Executor::Status Executor::run(uint64_t first, uint64_t count) {
  return state_->guarded([&] {
    BlockState& block = state_->block;
    if (!block.program().layout().isWarpForm) {
      block.moveTo(first);
      if (count != 0) block.program().blocks()(&block, count);
      return Status::Finished;
    }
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
