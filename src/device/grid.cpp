#include "device/grid.h"

#include "arch/occupancy.h"
#include "device/builtins.h"
#include "device/children.h"
#include "device/deadlock.h"
#include "device/graph_environment.h"
#include "device/launch.h"
#include "device/module.h"
#include "device/observer.h"
#include "device/system.h"
#include "ir/environment.h"
#include "support/bits.h"
#include "support/message.h"

#include <algorithm>
#include <cstdio>
#include <utility>

namespace heddle::device {
namespace {

using Status = jit::Executor::Status;

std::atomic<uint64_t> lastGridId = 0;

/// What cooperative_groups::details::grid_workspace expects to find.
struct Workspace {
  uint32_t bytes = sizeof(Workspace), barrier = 0;
};

cudaError_t codeOf(jit::Fault::Kind kind) {
  using enum jit::Fault::Kind;
  switch (kind) {
  case IllegalAddress:
  case StackOverflow: return cudaErrorIllegalAddress;
  case MisalignedAddress: return cudaErrorMisalignedAddress;
  case InvalidAddressSpace: return cudaErrorInvalidAddressSpace;
  case InvalidCall: return cudaErrorInvalidPc;
  case IllegalInstruction: return cudaErrorIllegalInstruction;
  case Assert: return cudaErrorAssert;
  case Deadlock: return cudaErrorLaunchTimeout;
  case Unsupported: return cudaErrorNotSupported;
  case Trap: break;
  }
  return cudaErrorLaunchFailure;
}

/// At least as many blocks as the hardware would hold. Registers are left out, since counting them
/// means assembling the kernel.
uint64_t residentBlocks(const Launch& launch, const arch::Board& board) {
  const arch::BlockDemand demand{.threads = static_cast<uint32_t>(launch.block.volume()),
                                 .sharedBytes = launch.function->kernel().staticSharedBytes +
                                                launch.dynamicSharedBytes};
  return uint64_t{std::max(1U, arch::occupancy(board.chip, demand).blocks)} * board.smCount;
}

} // namespace

struct Grid::BoundExecutor {
  jit::Executor executor;
  std::unique_ptr<jit::Listener> listener;
  uint64_t gridId = 0;
};

class Grid::WaitingBlock : public Idler {
public:
  WaitingBlock(Grid& grid, std::unique_ptr<BoundExecutor> bound)
      : grid_(grid), bound_(std::move(bound)) {}

  bool resume(unsigned worker) override {
    jit::Executor& executor = bound_->executor;
    if (!grid_.advance(executor, [&] { return executor.resume(); })) return false;
    idleExecutors(worker).push_back(std::move(bound_));
    return true;
  }
  bool isIdling() const override { return bound_->executor.isIdling(); }
  bool reportDeadlock(bool hasUnstarted) override {
    return grid_.reportIdling(bound_->executor, hasUnstarted);
  }

private:
  Grid& grid_;
  std::unique_ptr<BoundExecutor> bound_;
};

/// A cluster's blocks run on one worker, so they make progress together.
class Grid::RunningCluster : public Idler {
public:
  RunningCluster(Grid& grid, unsigned worker) : grid_(grid), cluster_(takeExecutors(worker)) {}

  /// Returns whether the cluster is over.
  bool run(uint64_t index) {
    return grid_.advance(cluster_, [&] { return cluster_.run(index); });
  }

  bool resume(unsigned worker) override {
    if (!grid_.advance(cluster_, [&] { return cluster_.resume(); })) return false;
    returnExecutors(worker);
    return true;
  }

  bool isIdling() const override { return cluster_.isIdling(); }
  bool reportDeadlock(bool hasUnstarted) override {
    return grid_.reportIdling(cluster_, hasUnstarted);
  }

  void returnExecutors(unsigned worker) {
    for (auto& member : members_) idleExecutors(worker).push_back(std::move(member));
  }

private:
  std::vector<jit::Executor*> takeExecutors(unsigned worker) {
    std::vector<jit::Executor*> executors;
    for (auto& idle = idleExecutors(worker); members_.size() < grid_.clusterBlocks_;
         idle.pop_back()) {
      if (idle.empty()) idle.push_back(std::make_unique<BoundExecutor>());
      grid_.bind(*members_.emplace_back(std::move(idle.back())));
      executors.push_back(&members_.back()->executor);
    }
    return executors;
  }

  Grid& grid_;
  std::vector<std::unique_ptr<BoundExecutor>> members_;
  jit::Cluster cluster_;
};

Grid::Grid(Launch launch)
    : launch_(std::move(launch)), context_(launch_.function->module().context()),
      reach_(System::get().memory().reachMap(context_.device().ordinal())) {
  const Device& device = context_.device();
  const arch::Board& board = device.board();
  view_.host = this;
  view_.grid = launch_.grid;
  view_.dynamicSharedBytes = static_cast<uint32_t>(launch_.dynamicSharedBytes);
  view_.stackBytes = static_cast<uint32_t>(context_.limit(cudaLimitStackSize));
  view_.parameters = launch_.parameters;
  view_.symbols = launch_.function->symbols();
  view_.addressBase = System::get().memory().base(device.ordinal());
  view_.gridId = ++lastGridId;
  view_.smCount = board.smCount;
  view_.warpsPerSm = board.chip.sm.warps;
  view_.workers = System::get().workerCount();
  view_.clockKilohertz = board.clocks.smMegahertz * 1000;

  if (launch_.isCooperative) {
    const uint64_t address = barrier_.emplace(device.ordinal(), sizeof(Workspace)).address();
    *pointerTo<Workspace>(address) = {};
    setRegisterPair(ir::gridWorkspaceRegisters, address);
  }

  if (const auto cluster = clusterOf(launch_)) clusterBlocks_ = cluster->volume();
  const uint32_t blocksInPart = std::max(clusterBlocks_, 1U);
  shape.parts = launch_.grid.volume() / blocksInPart;
  shape.partTime = &launch_.function->blockTime;
  if (jit::mayWait(*launch_.program))
    shape.residentParts = ceilDiv(residentBlocks(launch_, board), blocksInPart);
}

Grid::~Grid() = default;

void Grid::setRegisterPair(uint32_t first, uint64_t value) {
  view_.environment[first] = static_cast<uint32_t>(value >> 32);
  view_.environment[first + 1] = static_cast<uint32_t>(value);
}

void Grid::setGraphEnvironment(GraphEnvironment& environment) {
  graphEnvironment_ = &environment;
  setRegisterPair(ir::currentGraphRegisters, environment.currentGraph());
}

std::vector<std::unique_ptr<Grid::BoundExecutor>>& Grid::idleExecutors(unsigned worker) {
  struct alignas(cacheLineBytes) Idle {
    std::vector<std::unique_ptr<BoundExecutor>> executors;
  };
  static auto& all = *new std::vector<Idle>(System::get().workerCount());
  return all[worker].executors;
}

template <class Runner, class Step>
bool Grid::advance(const Runner& runner, Step step) {
  if (context_.fault()) return true;
  try {
    const Status status = step();
    if (status == Status::Faulted) report(runner.fault());
    return status != Status::Waiting;
  } catch (const std::exception& error) {
    if (context_.raise(cudaErrorLaunchFailure))
      say("cannot run {}: {}", demangle(launch_.function->declaration().name), error.what());
    return true;
  }
}

template <class Runner>
bool Grid::reportIdling(Runner& runner, bool hasUnstarted) {
  if (!runner.reportIdling()) return false;
  jit::Fault fault = runner.fault();
  if (hasUnstarted) fault.what += " (the grid has blocks that cannot start until these end)";
  report(fault);
  return true;
}

uint64_t Grid::barrierAddress() const {
  return barrier_ ? barrier_->address() + offsetof(Workspace, barrier) : 0;
}

void Grid::bind(BoundExecutor& bound) {
  if (std::exchange(bound.gridId, view_.gridId) == view_.gridId) return;
  if (Observer::current) bound.listener = Observer::current->listen(*this, view_);
  bound.executor.bind(*launch_.program, view_, bound.listener.get());
  if (!context_.device().board().chip.isa.independentThreads) bound.executor.runInLockstep();
}

std::unique_ptr<Task::Suspended> Grid::runClusters(uint64_t first, uint64_t count,
                                                   unsigned worker) {
  auto running = std::make_unique<RunningCluster>(*this, worker);
  for (uint64_t index = first; index < first + count; ++index)
    if (!running->run(index)) return running;
  running->returnExecutors(worker);
  return nullptr;
}

std::unique_ptr<Task::Suspended> Grid::run(uint64_t first, uint64_t count, unsigned worker) {
  if (clusterBlocks_ != 0) return runClusters(first, count, worker);
  auto& idle = idleExecutors(worker);
  if (idle.empty()) idle.push_back(std::make_unique<BoundExecutor>());
  BoundExecutor& bound = *idle.back();
  const bool isOver = advance(bound.executor, [&] {
    bind(bound);
    return bound.executor.run(first, count);
  });
  if (isOver) return nullptr;
  auto waiting = std::make_unique<WaitingBlock>(*this, std::move(idle.back()));
  idle.pop_back();
  return waiting;
}

void Grid::passOnOutput() {
  // Blocks that cannot wait for each other might have run in order, so they print as if they had.
  if (!shape.residentParts) std::ranges::stable_sort(output_, {}, &Output::block);
  for (const Output& output : std::exchange(output_, {})) context_.print(output.text);
}

TaskPtr Grid::finish() {
  passOnOutput();
  return children_ ? std::exchange(children_, nullptr)->submit(shape) : nullptr;
}

uint64_t Grid::startChildren() {
  Children& own = children();
  const std::lock_guard lock(mutex_);
  passOnOutput();
  return own.start(shape);
}

void Grid::report(const jit::Fault& fault) {
  if (!context_.raise(codeOf(fault.kind))) return;
  if (Observer::current) Observer::current->faulted(*this, fault);
  if (fault.kind == jit::Fault::Kind::Assert) {
    // CUDA's own message, which tools look for, names the function, thread and line.
    std::fprintf(stderr, "%s\n", fault.what.c_str());
    return;
  }
  const auto position = [](Dim3 at) { return fmt::format("({},{},{})", at.x, at.y, at.z); };
  say("{}: {} in kernel {}, block {}, thread {}", fault.where, fault.what,
      demangle(launch_.function->declaration().name), position(fault.block),
      position(fault.thread));
}

void Grid::print(Dim3 block, std::string text) {
  const Dim3 grid = launch_.grid;
  const std::lock_guard lock(mutex_);
  output_.push_back({(uint64_t{block.z} * grid.y + block.y) * grid.x + block.x, std::move(text)});
}

Children& Grid::children() {
  const std::lock_guard lock(mutex_);
  if (!children_) children_ = std::make_unique<Children>(context_);
  return *children_;
}

std::optional<jit::AddressRange> Grid::reach(uint64_t address, bool forWriting) {
  if (const auto range = reach_->find(address, forWriting)) return range;
  // The memory may be newer than the launch.
  return System::get().memory().reachMap(context_.device().ordinal())->find(address, forWriting);
}

void Grid::call(std::string_view function, const jit::Thread& thread,
                std::span<const uint64_t> arguments, std::span<uint64_t> results) {
  const uint64_t result = callBuiltin({function, *this, thread, arguments});
  if (!results.empty()) results.front() = result;
}

} // namespace heddle::device
