#include "jit/executor.h"

#include "jit/runtime/atomics_gate.h"
#include "jit/runtime/block_runner.h"
#include "jit/runtime/warp_scheduler.h"

#include <algorithm>

namespace heddle::jit {

// A cluster's blocks mostly wait for each other, so it gives way only after each has had many
// turns.
constexpr unsigned clusterPatience = 64;

struct Executor::State {
  BlockState block;
  const Program* program = nullptr; ///< The block may be bound to its scalar twin.
  BlockRunner runner{block};
  ClusterState alone;
  WarpScheduler scheduler{block};

  template <class Work>
  auto guarded(Work work) {
    using enum AtomicsGate::Claim;
    const AtomicsGate gate(program->layout().updatesGlobalMemory ? Shared : None);
    Listener::current = block.listener;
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
  state_->alone = {};
  state_->block.join(state_->alone);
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

void Executor::runInLockstep() { state_->scheduler.isLockstep = true; }

bool Executor::isIdling() const { return state_->scheduler.idleTurns() != 0; }

bool Executor::reportIdling() { return state_->scheduler.reportIdling(); }

Cluster::Cluster(std::vector<Executor*> members)
    : members_(std::move(members)), state_(std::make_unique<ClusterState>()) {
  for (Executor* member : members_) member->state_->block.join(*state_);
}

Cluster::~Cluster() = default;

uint64_t Cluster::blockOf(uint64_t cluster, unsigned rank) const {
  const BlockState& first = members_.front()->state_->block;
  const Dim3 grid = first.launch().grid, size = first.geometry().cluster;
  const Dim3 corner = Dim3{grid.x / size.x, grid.y / size.y, grid.z / size.z}.position(cluster);
  const Dim3 inside = size.position(rank);
  const auto along = [&](unsigned axis) {
    return uint64_t{corner[axis]} * size[axis] + inside[axis];
  };
  return (along(2) * grid.y + along(1)) * grid.x + along(0);
}

void Cluster::start(uint64_t cluster) {
  for (unsigned rank = 0; rank < members_.size(); ++rank)
    members_[rank]->startBlock(blockOf(cluster, rank));
  running_ = members_;
}

Executor::Status Cluster::run(uint64_t cluster) {
  if (members_.front()->state_->block.program().layout().isWarpForm) {
    start(cluster);
    return resume();
  }
  // Blocks of the block form never wait for each other.
  for (unsigned rank = 0; rank < members_.size(); ++rank) {
    if (members_[rank]->run(blockOf(cluster, rank), 1) != Executor::Status::Faulted) continue;
    faulted_ = members_[rank];
    return Executor::Status::Faulted;
  }
  return Executor::Status::Finished;
}

Executor::Status Cluster::resume() {
  const bool mayGiveWay = mayWait(members_.front()->state_->block.program());
  for (unsigned round = 0; !running_.empty(); ++round) {
    if (mayGiveWay && round == clusterPatience) return Executor::Status::Waiting;
    for (auto member = running_.begin(); member != running_.end();) {
      const Executor::Status status = (*member)->resume();
      if (status == Executor::Status::Faulted) {
        faulted_ = *member;
        return status;
      }
      member = status == Executor::Status::Finished ? running_.erase(member) : member + 1;
    }
  }
  return Executor::Status::Finished;
}

bool Cluster::isIdling() const {
  return std::ranges::all_of(running_, [](const Executor* member) {
    return member->state_->scheduler.idleTurns() >= clusterPatience;
  });
}

bool Cluster::reportIdling() {
  const auto member = std::ranges::find_if(running_, &Executor::reportIdling);
  if (member != running_.end()) faulted_ = *member;
  return member != running_.end();
}

const Fault& Cluster::fault() const { return faulted_->fault(); }

bool mayWait(const Program& program) { return program.layout().mayWait; }

} // namespace heddle::jit
