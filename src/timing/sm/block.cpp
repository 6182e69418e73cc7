#include "timing/sm/block.h"

#include "timing/code/probes.h"

#include <fmt/core.h>

namespace heddle::timing {

using Progress = jit::Executor::Progress;

namespace {

bool isLive(const Warp* warp) {
  return warp->phase != Warp::Phase::Vacant && warp->phase != Warp::Phase::Draining;
}

/// A polling warp is at its poll, wherever in the loop it happens to be.
const Decoded& stuckAt(const Warp& warp) {
  if (warp.phase == Warp::Phase::Blocked) return *warp.last;
  const std::vector<Decoded>& code = warp.grid->kernel->instructions;
  return code[std::min<size_t>(warp.lastApproached, code.size() - 1)];
}

} // namespace

void Block::start(Grid& owner, const arch::Board& board, uint32_t sm, uint64_t blockIndex) {
  grid = &owner;
  index = blockIndex;
  board_ = &board;
  sm_ = sm;
  warps.clear();
  liveWarps = owner.warpsPerBlock();
  blockedWarps = 0;
  if (std::exchange(boundGrid_, owner.launch.gridId) != owner.launch.gridId)
    executor_.bind(*owner.program, owner.launch, this);
  executor_.startBlock(index);
}

bool Block::findRun(Warp& warp, Cycle now) {
  while (true) {
    while (warp.nextEvent < warp.events.size()) {
      const Event& event = warp.events[warp.nextEvent++];
      // Other lanes may have run on after these paused, and then it is they who issue next.
      const bool isLast = warp.nextEvent == warp.events.size();
      if (event.type != Event::Type::Run && !(event.type == Event::Type::Approach && isLast))
        continue;
      warp.next = &grid->kernel->instructions[event.instruction];
      warp.lanes = event.lanes;
      warp.isApproaching = event.type == Event::Type::Approach;
      return true;
    }
    if (warp.hasExited) return false;
    warp.events.clear();
    warp.transactions.clear();
    warp.nextEvent = 0;
    now_ = now;
    const Progress progress = executor_.advance(warp.numberInBlock);
    if (progress == Progress::Faulted) throw Stop{grid, executor_.fault()};
    if (progress == Progress::Blocked) return false;
    if (progress == Progress::Spun) warp.spin.endRound();
    warp.hasExited = progress == Progress::Exited;
  }
}

void Block::probe(uint32_t number, const jit::NativeCall& call) {
  if (call.mask == 0) return;
  Warp& warp = *warps[number];
  Event event{.instruction = call.operation.index, .lanes = static_cast<uint32_t>(call.mask)};
  const auto answer = [&](uint64_t value) {
    std::fill_n(call.results[0], warpSize, value);
    warp.spin.note(value);
  };
  switch (call.operation.modeAs<Probe>()) {
  case Probe::Cycles: return answer(now_);
  case Probe::Nanoseconds: return answer(std::llround(Clocks(*board_).nanosecondsOf(now_)));
  case Probe::SmNumber: return answer(sm_);
  case Probe::Run: warp.spin.note(event.instruction); break;
  case Probe::Approach:
    event.type = Event::Type::Approach;
    warp.lastApproached = event.instruction;
    break;
  case Probe::Guard: {
    uint32_t holds = 0;
    for (unsigned lane = 0; lane < warpSize; ++lane) holds |= (call.sources[0][lane] & 1) << lane;
    event.type = Event::Type::Detail;
    event.lanes &= call.operation.detail != 0 ? ~holds : holds;
    break;
  }
  case Probe::Operands: {
    event.type = Event::Type::Detail;
    const Decoded& instruction = grid->kernel->instructions[event.instruction];
    if (instruction.role == Role::Sleep) {
      event.value = call.sources[0][std::countr_zero(call.mask)];
      break;
    }
    event.value = warp.transactions.size();
    const uint32_t position = sm_ * board_->chip.sm.warps + warp.number;
    event.footprint =
        FootprintFinder(board_->chip, *grid, position, warp.transactions).find(instruction, call);
    // The host may change its own memory at any time.
    const bool isRemote = event.footprint.transactions != 0 && warp.transactions.back().isRemote;
    warp.spin.note(isRemote ? now_ : call.sources[0][std::countr_zero(call.mask)]);
    break;
  }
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
