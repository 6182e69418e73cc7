#pragma once

#include "timing/sm/footprint.h"
#include "timing/sm/parts.h"

#include <utility>

namespace heddle::timing {

class Block;
class WarpScheduler;
struct Request;

/// Something that the running code reported, and that the model has yet to reach.
struct Event {
  enum class Type : uint8_t { Run, Approach, Detail };

  Type type = Type::Run;
  uint8_t part = 0; ///< The runs of all a warp's parts come first, and then all their details.
  uint32_t instruction = 0;
  uint32_t lanes = 0; ///< Of a detail: those whose guard holds.
  /// The first of a run's details, or of an access's transactions; a sleep's nanoseconds; how many
  /// values a match has.
  uint32_t value = 0;
  Footprint footprint;
};

/// When a register or scoreboard will be clear.
struct Slot {
  Cycle readyAt = 0;
  uint32_t producer = 0;
  uint16_t pending = 0; ///< Accesses that will raise `readyAt` by an amount not yet known.
  record::WarpState state = record::WarpState::Wait;

  void raise(Cycle until, const Decoded& instruction, record::WarpState waiting) {
    if (until < readyAt) return;
    readyAt = until;
    producer = instruction.index;
    state = waiting;
  }
};

/// Tells whether a warp goes round a waiting loop in the same way, again and again.
class SpinWatch {
public:
  /// Something that the warp did or saw in this round.
  void note(uint64_t value) {
    signature_ = signature_ * 0x100000001b3 + value;
    ++steps_;
  }
  void endRound() {
    rounds_ = signature_ == lastSignature_ ? rounds_ + 1 : 0;
    lastSignature_ = std::exchange(signature_, 0);
    lastSteps_ = std::exchange(steps_, 0);
  }
  bool isStuck() const { return rounds_ >= manyRounds && steps_ <= lastSteps_; }

private:
  static constexpr uint64_t manyRounds = 16;

  uint64_t signature_ = 0, lastSignature_ = 0, steps_ = 0, lastSteps_ = 0, rounds_ = 0;
};

/// One of the places for a warp in an SM.
struct Warp {
  enum class Phase : uint8_t {
    Vacant,
    Waiting,   ///< For an access whose end is not yet known.
    Scheduled, ///< Its scheduler knows when it can issue.
    Blocked,   ///< At a barrier.
    Draining,  ///< It has exited.
  };
  /// A reason not to issue before some cycle.
  struct Hold {
    Cycle until = 0;
    record::WarpState state = record::WarpState::Wait;
  };

  const Decoded* next = nullptr;
  uint32_t lanes = 0;
  Phase phase = Phase::Vacant;
  /// The code has paused before `next`, and goes on at the latest when that issues.
  bool isApproaching = false;
  bool hasExited = false;                         ///< In the code, which is ahead of the model.
  bool isListed = false;                          ///< Among those that its SM lets publish early.
  std::array<uint8_t, slot::rings> asyncGroups{}; ///< The open one of each ring.
  /// These lanes have paused before an instruction that publishes.
  uint32_t heldLanes = 0, heldAt = 0;

  /// Its cycles before this have been given a state. The later ones go to the first of these
  /// holds that is still in force: the stall count, control flow, fetching, and then operands.
  Cycle accountedTo = 0;
  Cycle stalledUntil = 0;
  Hold flow, fetch, operands;
  uint32_t producer = 0; ///< Of the last of its operands.
  /// When its scheduler found it ready, and how long its unit and its scheduler had then been shut.
  Cycle readySince = 0, unitShutBefore = 0, issueShutBefore = 0;
  uint32_t fetchedLine = 0;
  Cycle writtenBy = 0;   ///< When its stores will have left the SM.
  uint32_t accesses = 0; ///< That keep it from leaving.

  Request* lastCopy = nullptr; ///< Of its asynchronous ones, while that is under way.

  Grid* grid = nullptr;
  Block* block = nullptr;
  WarpScheduler* scheduler = nullptr;
  uint32_t position = 0; ///< Among its scheduler's warps.
  uint32_t number = 0, numberInBlock = 0;
  const Decoded* last = nullptr; ///< The one that it issued before `next`.

  std::vector<Slot> slots;
  std::vector<Event> events;
  std::vector<Transaction> transactions;
  uint32_t nextEvent = 0, nextDetail = 0;
  uint8_t part = 0;
  uint32_t lastApproached = 0;
  SpinWatch spin;
  Parts parts; ///< As the running code has them.

  uint16_t openGroup(unsigned ring) const { return slot::ofGroup(ring, asyncGroups[ring]); }
  Cycle operandsAt() const { return std::max({flow.until, fetch.until, operands.until}); }
  /// What the code reported of `next` beside its lanes, if any of them executed it.
  const Event* takeDetail() {
    for (; nextDetail < events.size(); ++nextDetail) {
      const Event& event = events[nextDetail];
      if (event.type != Event::Type::Detail || event.instruction > next->index) break;
      if (event.part == part && event.instruction == next->index) return &event;
    }
    return nullptr;
  }
};

} // namespace heddle::timing
