#include "timing/sm/block.h"

#include "timing/code/probes.h"

#include <fmt/core.h>

namespace heddle::timing {

using Progress = jit::Executor::Progress;

namespace {

constexpr uint64_t longestSleepNs = 1'000'000; ///< By the PTX manual's `nanosleep`.

bool isLive(const Warp* warp) { return warp && warp->phase != Warp::Phase::Draining; }

unsigned countDistinct(const jit::NativeCall& call) {
  std::array<uint64_t, warpSize> values;
  auto* end = values.begin();
  forEachBit(call.mask, [&](unsigned lane) {
    if (std::find(values.begin(), end, call.sources[0][lane]) == end)
      *end++ = call.sources[0][lane];
  });
  return end - values.begin();
}

/// A polling warp is at its poll, wherever in the loop it happens to be.
const Decoded& stuckAt(const Warp& warp) {
  if (warp.phase == Warp::Phase::Blocked) return *warp.last;
  const std::vector<Decoded>& code = warp.grid->kernel->instructions;
  return code[std::min<size_t>(warp.lastApproached, code.size() - 1)];
}

} // namespace

void Block::prepare(Grid& owner, const arch::Board& board, uint32_t sm) {
  grid = &owner;
  rank = 0;
  board_ = &board;
  sm_ = sm;
  warps.clear();
  landings.clear();
  barrierAt = endsAt = 0;
  liveWarps = owner.warpsPerBlock();
  blockedWarps = 0;
  hasOpened_ = false;
  if (std::exchange(boundGrid_, owner.launch.gridId) != owner.launch.gridId)
    executor_.bind(*owner.program, owner.launch, this);
}

void Block::start(uint64_t blockIndex) { executor_.startBlock(index = blockIndex); }

void Block::start(std::span<Block* const> blocks, uint64_t index) {
  const auto cluster = std::make_shared<Cluster>();
  std::vector<jit::Executor*> executors;
  for (Block* block : blocks) {
    block->cluster = cluster;
    block->rank = cluster->liveBlocks++;
    cluster->blocks.push_back(block);
    executors.push_back(&block->executor_);
  }
  cluster->joined.emplace(std::move(executors)).start(index);
  for (Block* block : blocks) block->index = cluster->joined->blockOf(index, block->rank);
}

void Block::clusterBarrierOpened() {
  hasOpened_ = true;
  if (!cluster) return;
  cluster->hasOpened = true;
  for (Block* block : cluster->blocks) block->hasOpened_ = true;
}

bool Block::isDeadlocked() const {
  const auto isStuck = [](const Block* block) {
    return block->blockedWarps == block->liveWarps && (!block->hasOpened_ || block->liveWarps == 0);
  };
  return liveWarps != 0 &&
         (cluster ? std::ranges::all_of(cluster->blocks, isStuck) : isStuck(this));
}

bool Block::findRun(Warp& warp, Cycle now, const Ledger& ledger, bool mayPublish) {
  while (true) {
    while (warp.nextEvent < warp.events.size()) {
      const Event& event = warp.events[warp.nextEvent++];
      // Other lanes may have run on after these paused, and then it is they who issue next.
      const bool isLast = warp.nextEvent == warp.events.size();
      if (event.type != Event::Type::Run && !(event.type == Event::Type::Approach && isLast))
        continue;
      warp.next = &grid->kernel->instructions[event.instruction];
      warp.lanes = event.lanes;
      warp.part = event.part;
      warp.nextDetail = event.value;
      warp.isApproaching = event.type == Event::Type::Approach;
      return true;
    }
    if (warp.hasExited) return false;
    if (warp.heldLanes != 0 && !mayPublish) {
      warp.next = &grid->kernel->instructions[warp.heldAt];
      warp.lanes = warp.heldLanes;
      return warp.isApproaching = true;
    }
    warp.events.clear();
    warp.transactions.clear();
    warp.nextEvent = 0;
    if (!advance(warp, now, ledger)) return false;
  }
}

bool Block::advance(Warp& warp, Cycle now, const Ledger& ledger) {
  now_ = now;
  ledger_ = &ledger;
  const Progress progress = executor_.advance(warp.numberInBlock);
  if (progress == Progress::Faulted) throw Stop{grid, executor_.fault()};
  if (progress == Progress::Spun) warp.spin.endRound();
  warp.hasExited = progress == Progress::Exited;
  return progress != Progress::Blocked;
}

void Block::probe(uint32_t number, const jit::NativeCall& call) {
  if (call.mask == 0) return;
  Warp& warp = *warps[number];
  Event event{.instruction = call.operation.index, .lanes = static_cast<uint32_t>(call.mask)};
  const Decoded& instruction = grid->kernel->instructions[event.instruction];
  const auto answer = [&](uint64_t value) {
    std::fill_n(call.results[0], warpSize, value);
    warp.spin.note(value);
  };
  switch (call.operation.modeAs<Probe>()) {
  case Probe::Cycles: return answer(now_);
  case Probe::Nanoseconds: return answer(std::llround(Clocks(*board_).nanosecondsOf(now_)));
  case Probe::SmNumber: return answer(sm_);
  case Probe::Run: return noteRun(warp, event);
  case Probe::Approach:
    event.type = Event::Type::Approach;
    if (instruction.observes) warp.lastApproached = event.instruction;
    if (instruction.publishes) {
      warp.heldLanes |= event.lanes;
      warp.heldAt = event.instruction;
    }
    return warp.events.push_back(event);
  case Probe::Guard: {
    uint32_t holds = 0;
    for (unsigned lane = 0; lane < warpSize; ++lane) holds |= (call.sources[0][lane] & 1) << lane;
    if (call.operation.detail != 0) holds = ~holds;
    return warp.parts.forEach(event.lanes, [&](uint8_t part, uint32_t lanes) {
      warp.events.push_back({Event::Type::Detail, part, event.instruction, lanes & holds});
    });
  }
  case Probe::Operands:
    return warp.parts.forEach(event.lanes, [&](uint8_t part, uint32_t lanes) {
      jit::NativeCall own = call;
      own.mask = lanes;
      noteOperands(warp, {Event::Type::Detail, part, event.instruction, lanes}, own);
    });
  }
}

void Block::noteRun(Warp& warp, Event event) const {
  warp.spin.note(event.instruction);
  warp.heldLanes &= ~event.lanes;
  warp.parts.enter(event.lanes, grid->kernel->instructions[event.instruction].join);
  const size_t first = warp.events.size();
  warp.parts.forEach(event.lanes, [&](uint8_t part, uint32_t lanes) {
    warp.events.push_back({Event::Type::Run, part, event.instruction, lanes});
  });
  for (Event& run : std::span(warp.events).subspan(first)) run.value = warp.events.size();
}

void Block::noteOperands(Warp& warp, Event event, const jit::NativeCall& call) const {
  const Decoded& instruction = grid->kernel->instructions[event.instruction];
  const uint64_t operand = call.sources[0][std::countr_zero(call.mask)];
  if (instruction.role == Role::Sleep) {
    event.value = std::min(operand, longestSleepNs);
  } else if (instruction.role == Role::Match) {
    event.value = countDistinct(call);
  } else {
    event.value = warp.transactions.size();
    const uint32_t position = sm_ * board_->chip.sm.warps + warp.number;
    event.footprint =
        FootprintFinder(board_->chip, *grid, *ledger_, {position, rank}, warp.transactions)
            .find(instruction, call);
    // The host may change its own memory at any time.
    const bool isRemote = event.footprint.transactions != 0 && warp.transactions.back().isRemote;
    warp.spin.note(isRemote ? now_ : operand);
  }
  warp.events.push_back(event);
}

std::string Block::describeWarps() const {
  const Dim3 place = grid->record.grid.position(index);
  std::string text;
  for (const Warp* warp : warps) {
    if (!isLive(warp) || !warp->last) continue;
    const Decoded& at = stuckAt(*warp);
    const char* what = warp->phase != Warp::Phase::Blocked ? "polls memory that does not change"
                       : at.role == Role::Barrier          ? "waits at a barrier"
                                                           : "waits for lanes of its own";
    text += fmt::format("\n  block ({},{},{}), warp {} {} at {}: {}", place.x, place.y, place.z,
                        warp->numberInBlock, what, grid->kernel->placeOf(at),
                        grid->kernel->listing.instructions[at.index].text);
  }
  return text;
}

Stop Block::describeDeadlock(std::string what) const {
  const Warp& warp = **std::ranges::find_if(warps, isLive);
  return {grid,
          {jit::Fault::Kind::Deadlock, std::move(what), grid->record.grid.position(index),
           grid->record.block.position(uint64_t{warp.numberInBlock} * warpSize),
           grid->kernel->placeOf(stuckAt(warp))},
          describeWarps()};
}

bool Block::onlyPolls() const {
  return std::ranges::all_of(warps, [](const Warp* warp) {
    return !isLive(warp) || warp->phase == Warp::Phase::Blocked || warp->spin.isStuck();
  });
}

} // namespace heddle::timing
