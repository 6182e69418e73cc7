#include "jit/runtime/warp_scheduler.h"

#include <algorithm>
#include <bit>
#include <utility>

namespace heddle::jit {

namespace {

// A block gives way after a few rounds of plain spinning, or many of a loop that may be working.
constexpr uint32_t patience = 4096, costOfSpinning = 128;

/// Calls `visit(key, lanes)` for each set of lanes to which `keyOf` gives one value.
template <class KeyOf, class Visit>
void forEachKey(uint32_t lanes, KeyOf keyOf, Visit visit) {
  std::array<uint32_t, warpSize> keys;
  forEachBit(lanes, [&](unsigned lane) { keys[lane] = keyOf(lane); });
  while (lanes != 0) {
    const uint32_t key = keys[std::countr_zero(lanes)];
    uint32_t same = 0;
    forEachBit(lanes, [&](unsigned lane) { same |= uint32_t{keys[lane] == key} << lane; });
    visit(key, same);
    lanes &= ~same;
  }
}

} // namespace

void WarpScheduler::startBlock() {
  const Geometry& geometry = state_.geometry();
  liveWarps_ = geometry.groups();
  warps_.resize(liveWarps_);
  for (Warp& warp : warps_) {
    warp.alive = ~0U; // The code dismisses the lanes that only pad the block.
    warp.fibers.assign(1, {.lanes = warp.alive});
    warp.lastYield = {};
    warp.arrived = 0;
  }
  state_.cluster->liveThreads += liveWarps_ * warpSize;
  barriers_ = {};
  watch_.start(liveWarps_);
  if (state_.program().layout().hasCalls) stacks_.reset(size_t{liveWarps_} * warpSize);
}

Executor::Status WarpScheduler::run() {
  const Executor::Status status = runWarps();
  if (status == Executor::Status::Waiting) watch_.endTurn();
  if (status == Executor::Status::Finished && state_.listener) state_.listener->blockFinished();
  return status;
}

Executor::Status WarpScheduler::runWarps() {
  for (impatience_ = 0; liveWarps_ != 0;) {
    if (impatience_ >= patience) return Executor::Status::Waiting;
    bool ran = false;
    for (uint32_t index = 0; index < warps_.size(); ++index) ran |= runWarp(index);
    ClusterState& cluster = *state_.cluster;
    cluster.idleTurns = ran ? 0 : cluster.idleTurns + 1;
    if (ran) continue;
    if (cluster.idleTurns < cluster.blocks) return Executor::Status::Waiting;
    reportDeadlock();
    return Executor::Status::Faulted;
  }
  return Executor::Status::Finished;
}

Executor::Progress WarpScheduler::advance(uint32_t warp) {
  impatience_ = 0;
  const bool ran = runWarp(warp);
  if (warps_[warp].alive == 0) return Executor::Progress::Exited;
  if (impatience_ >= costOfSpinning) return Executor::Progress::Spun;
  return ran ? Executor::Progress::Ran : Executor::Progress::Blocked;
}

void WarpScheduler::startTurn(Warp& warp, uint32_t inCluster) {
  const auto isLooping = [&](uint32_t loop) {
    return std::ranges::any_of(warp.fibers, [&](const Fiber& fiber) {
      return fiber.state == Fiber::Yielded && fiber.exit->callee == loop &&
             (fiber.exit->kind == Exit::Spin || fiber.exit->kind == Exit::Poll);
    });
  };
  for (Fiber& fiber : warp.fibers)
    if (fiber.state == Fiber::AtLoopExit && !isLooping(fiber.key)) fiber.state = Fiber::Ready;
  for (Fiber& fiber : warp.fibers)
    if (fiber.state == Fiber::Yielded ||
        (fiber.state == Fiber::AtCluster && (fiber.lanes & inCluster) == 0))
      fiber.state = Fiber::Ready;
  regroup(warp);
}

bool WarpScheduler::runWarp(uint32_t index) {
  Warp& warp = warps_[index];
  if (warp.alive == 0) return false;
  // Lanes that yielded wait for the others' turn to end, and a pause does not end it.
  const bool isNewTurn = std::ranges::none_of(
      warp.fibers, [](const Fiber& fiber) { return fiber.state <= Fiber::Ready; });
  if (isNewTurn) startTurn(warp, arrivedInCluster(warp));

  bool ran = false;
  for (isPaused_ = false; !warp.fibers.empty() && !isPaused_;) {
    const auto first = std::ranges::min_element(warp.fibers, {}, [](const Fiber& fiber) {
      return std::tuple(fiber.state, ~fiber.depth, fiber.region);
    });
    // One exchange is read by all its lanes before the next overwrites it.
    if (first->state != Fiber::Released && releaseRendezvous(index)) continue;
    if (first->state > Fiber::Ready) break;
    const Fiber fiber = *first;
    *first = warp.fibers.back();
    warp.fibers.pop_back();
    step(index, fiber);
    ran = true;
  }
  if (warp.alive != 0) {
    if (ran) arriveAtBarrier(index);
    return ran;
  }
  --liveWarps_;
  for (uint32_t number = 0; number < barrierCount; ++number) releaseBarrier(number);
  return true;
}

void WarpScheduler::step(uint32_t index, Fiber fiber) {
  Warp& warp = warps_[index];
  state_.released = warp.released;
  watch_.ran(index, fiber.lanes);
  const uint32_t count = state_.program().region(fiber.region)(&state_, index, fiber.lanes);
  warp.alive &= ~fiber.lanes;
  for (const Departure& departure : std::span(state_.departures, count)) {
    warp.alive |= departure.lanes;
    depart(index, fiber, departure);
  }
  if (const uint32_t exited = fiber.lanes & ~warp.alive) leaveCluster(warp, exited);
}

bool WarpScheduler::Fiber::absorb(const Fiber& other) {
  if (other.state != state || other.region != region || other.depth != depth ||
      (state >= AtRendezvous && (other.key != key || other.exit != exit)))
    return false;
  lanes |= other.lanes;
  return true;
}

void WarpScheduler::add(Warp& warp, const Fiber& fiber) {
  if (std::ranges::none_of(warp.fibers, [&](Fiber& other) { return other.absorb(fiber); }))
    warp.fibers.push_back(fiber);
}

void WarpScheduler::regroup(Warp& warp) {
  auto end = warp.fibers.begin();
  for (const Fiber& fiber : warp.fibers)
    if (std::none_of(warp.fibers.begin(), end, [&](Fiber& other) { return other.absorb(fiber); }))
      *end++ = fiber;
  warp.fibers.erase(end, warp.fibers.end());
}

uint32_t WarpScheduler::operand(uint32_t index, const Exit& exit, unsigned position,
                                unsigned lane) const {
  if (position < exit.constants.size() && exit.constants[position])
    return *exit.constants[position];
  return WarpSlots(state_, index).get(transfer_slot::operands + position, lane);
}

void WarpScheduler::depart(uint32_t index, Fiber fiber, const Departure& departure) {
  Warp& warp = warps_[index];
  const Exit& exit = state_.program().tables().exits[departure.exit];
  fiber = {.lanes = departure.lanes, .region = exit.region, .depth = fiber.depth, .exit = &exit};
  auto waitByKey = [&](Fiber::State state, uint32_t keyMask) {
    fiber.state = state;
    auto wait = [&](uint32_t key, uint32_t lanes) {
      fiber.key = key & keyMask;
      fiber.lanes = lanes;
      add(warp, fiber);
    };
    if (exit.constants[0])
      wait(*exit.constants[0], departure.lanes);
    else
      forEachKey(
          departure.lanes, [&](unsigned lane) { return operand(index, exit, 0, lane); }, wait);
  };
  auto goOn = [&](uint32_t region, uint32_t lanes) {
    add(warp, {.lanes = lanes, .region = region, .depth = fiber.depth});
  };

  switch (exit.kind) {
  case Exit::Jump:
    if (isLockstep && exit.callee != 0) { // It leaves the waiting loop of that number.
      fiber.state = Fiber::AtLoopExit;
      fiber.key = exit.callee;
    }
    return add(warp, fiber);
  case Exit::Pause: isPaused_ = true; return add(warp, fiber);
  case Exit::Spin:
  case Exit::Poll: {
    const Departure last = std::exchange(warp.lastYield, departure);
    const bool isStuck =
        exit.kind == Exit::Spin && last.exit == departure.exit && last.lanes == departure.lanes;
    impatience_ += isStuck ? costOfSpinning : 1;
    watch_.yielded(index, departure.lanes, [&](unsigned lane) {
      return exit.operandCount == 0 || operand(index, exit, 0, lane) != 0;
    });
    isPaused_ = state_.listener && state_.listener->loopsHoldWarp();
    if (!isPaused_) fiber.state = Fiber::Yielded;
    return add(warp, fiber);
  }
  case Exit::Barrier:
  case Exit::Arrive:
  case Exit::CountingBarrier: return waitByKey(Fiber::AtBarrier, barrierCount - 1);
  case Exit::ClusterArrive: arriveInCluster(warp, fiber.lanes); return add(warp, fiber);
  case Exit::ClusterWait: fiber.state = Fiber::AtCluster; return add(warp, fiber);
  case Exit::WarpSync:
  case Exit::Exchange: return waitByKey(Fiber::AtRendezvous, ~0U);
  case Exit::Call:
  case Exit::CallIndirect:
    ++fiber.depth;
    return forEachKey(
        departure.lanes,
        [&](unsigned lane) {
          try {
            return stacks_.enter(state_, index, lane, exit);
          } catch (Fault& fault) {
            state_.record(std::move(fault), index, lane, exit.location);
          }
          _longjmp(state_.escape, 1);
        },
        goOn);
  case Exit::Return:
    --fiber.depth;
    return forEachKey(
        departure.lanes, [&](unsigned lane) { return stacks_.leave(state_, index, lane); }, goOn);
  }
}

bool WarpScheduler::releaseRendezvous(uint32_t index) {
  Warp& warp = warps_[index];
  auto lanesWaitingFor = [&](uint32_t members) {
    uint32_t lanes = 0;
    for (const Fiber& fiber : warp.fibers)
      if (fiber.state == Fiber::AtRendezvous && fiber.key == members) lanes |= fiber.lanes;
    return lanes;
  };
  uint32_t released = 0;
  for (const Fiber& fiber : warp.fibers)
    if (fiber.state == Fiber::AtRendezvous &&
        (fiber.key & warp.alive & ~lanesWaitingFor(fiber.key)) == 0)
      released |= fiber.lanes;
  if (released == 0) return false;

  warp.released = released;
  for (Fiber& fiber : warp.fibers) {
    if ((fiber.lanes & released) == 0) continue;
    if (fiber.exit->kind == Exit::Exchange)
      WarpSlots(state_, index)
          .copyWords(transfer_slot::exchanged, transfer_slot::operands + 1, fiber.lanes);
    fiber.state = Fiber::Released;
    if (state_.listener) state_.listener->lanesMet(index, fiber.key & released);
  }
  regroup(warp);
  return true;
}

// A barrier counts warps, and a warp arrives when all its lanes have.
void WarpScheduler::arriveAtBarrier(uint32_t index) {
  std::vector<Fiber>& fibers = warps_[index].fibers;
  const uint32_t number = fibers[0].key;
  if (!std::ranges::all_of(fibers, [&](const Fiber& fiber) {
        return fiber.state == Fiber::AtBarrier && fiber.key == number;
      }))
    return;
  Barrier& barrier = barriers_[number];
  barrier.arrived += warpSize;
  if (state_.listener) state_.listener->warpArrived(index, number);
  for (Fiber& fiber : fibers) {
    barrier.expected = operand(index, *fiber.exit, 1, std::countr_zero(fiber.lanes));
    if (fiber.exit->kind == Exit::CountingBarrier)
      forEachBit(fiber.lanes,
                 [&](unsigned lane) { barrier.count += operand(index, *fiber.exit, 2, lane); });
    fiber.state = fiber.exit->kind == Exit::Arrive ? Fiber::Yielded : Fiber::BarrierCounted;
  }
  releaseBarrier(number);
}

void WarpScheduler::releaseBarrier(uint32_t number) {
  Barrier& barrier = barriers_[number];
  const uint32_t everyone = liveWarps_ * warpSize;
  if (barrier.arrived == 0 ||
      barrier.arrived < (barrier.expected != 0 ? std::min(barrier.expected, everyone) : everyone))
    return;
  for (uint32_t index = 0; index < warps_.size(); ++index) {
    for (Fiber& fiber : warps_[index].fibers) {
      if (fiber.state != Fiber::BarrierCounted || fiber.key != number) continue;
      fiber.state = Fiber::Yielded; // So that they merge on the warp's next turn.
      if (fiber.exit->kind == Exit::CountingBarrier)
        forEachBit(fiber.lanes, [&](unsigned lane) {
          WarpSlots(state_, index).set(transfer_slot::operands, lane, barrier.count);
        });
    }
  }
  barrier = {};
  if (state_.listener) state_.listener->barrierOpened(number);
}

uint32_t WarpScheduler::arrivedInCluster(const Warp& warp) const {
  return warp.arrivalPhase == state_.cluster->phase ? warp.arrived : 0;
}

void WarpScheduler::arriveInCluster(Warp& warp, uint32_t lanes) {
  const uint32_t before = arrivedInCluster(warp);
  state_.cluster->arrivedThreads += std::popcount(lanes & ~before);
  warp.arrived = before | lanes;
  warp.arrivalPhase = state_.cluster->phase;
  releaseCluster();
}

void WarpScheduler::leaveCluster(Warp& warp, uint32_t lanes) {
  state_.cluster->liveThreads -= std::popcount(lanes);
  state_.cluster->arrivedThreads -= std::popcount(lanes & arrivedInCluster(warp));
  releaseCluster();
}

void WarpScheduler::releaseCluster() {
  ClusterState& cluster = *state_.cluster;
  if (cluster.arrivedThreads == 0 || cluster.arrivedThreads != cluster.liveThreads) return;
  cluster.arrivedThreads = 0;
  ++cluster.phase;
  if (state_.listener) state_.listener->clusterBarrierOpened();
}

bool WarpScheduler::reportIdling() {
  for (uint32_t index = 0; index < warps_.size(); ++index) {
    const std::vector<Fiber>& fibers = warps_[index].fibers;
    const auto fiber = std::ranges::find_if(
        fibers, [&](const Fiber& own) { return (own.lanes & watch_.idleLanes(index)) != 0; });
    if (fiber == fibers.end() || !fiber->exit) continue;
    const bool holdsLanes = std::ranges::any_of(warps_, [](const Warp& warp) {
      return std::ranges::count(warp.fibers, Fiber::AtLoopExit, &Fiber::state) != 0;
    });
    const char* what =
        holdsLanes
            ? "deadlock: before compute capability 7.0, lanes that leave a loop cannot go on "
              "until the rest of their warp does, and those spin for ever"
            : "deadlock: threads spin for ever, as nothing is left to change what they wait for";
    state_.record({Fault::Kind::Deadlock, what}, index, std::countr_zero(fiber->lanes),
                  fiber->exit->location);
    return true;
  }
  return false;
}

void WarpScheduler::reportDeadlock() {
  const auto warp =
      std::ranges::find_if(warps_, [](const Warp& candidate) { return candidate.alive != 0; });
  const Fiber& fiber = *std::ranges::min_element(warp->fibers, {}, &Fiber::state);
  const char* what = fiber.state == Fiber::AtRendezvous
                         ? "deadlock: lanes named in a warp-level mask never arrive"
                         : "deadlock: threads expected at a barrier never arrive";
  state_.record({Fault::Kind::Deadlock, what}, warp - warps_.begin(), std::countr_zero(fiber.lanes),
                fiber.exit->location);
}

} // namespace heddle::jit
