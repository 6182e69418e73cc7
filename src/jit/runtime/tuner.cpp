#include "jit/runtime/tuner.h"

#include <algorithm>

namespace heddle::jit {

namespace {

constexpr double trialTime = 40e3, longestTrial = 800e3;
/// Others wait this long to run alone. When they take over, their caches are cold.
constexpr double longestShared = 200e3, longestExclusive = 8e6;
/// A challenger must be this much quicker, or noise would decide.
constexpr double margin = 0.93;
/// Each challenger's trials should cost about this share of the time.
constexpr double allowance = 0.006;
/// A launch that takes less cannot have filled the last-level cache, where its reader may find it.
constexpr double shortestStream = 2e6;

} // namespace

uint64_t Tuner::blocksIn(double time) const {
  return blockCost_ == 0 ? 1 : static_cast<uint64_t>(std::max(1.0, time / blockCost_));
}

Tuner::Slice Tuner::next(Tactics offered, uint64_t blocks, uint64_t gridBlocks) {
  const double launchCost = blockCost_ * static_cast<double>(gridBlocks);
  // Streaming shortens the launch, which must not disqualify it.
  if (launchCost < (champion_ == Tactic::Streaming ? shortestStream / 2 : shortestStream))
    offered.remove(Tactic::Streaming);
  if (!offered.has(champion_)) champion_ = Tactic::Plain;
  if (stage_ == Stage::Trial && offered.has(challenger_) && challenger_ != champion_) {
    // A worker that runs alone gains only once it has drawn the data from the others' caches.
    const double time = challenger_ == Tactic::Exclusive
                            ? std::clamp(launchCost / 32, trialTime, longestTrial)
                            : trialTime;
    return {challenger_, std::min(blocks, blocksIn(time))};
  }

  stage_ = Stage::Working;
  double pause = champion_ == Tactic::Exclusive ? longestExclusive : longestShared;
  // One slow block of a few would spoil a whole launch.
  const bool canAffordTrial = blockCost_ != 0 && 32 * blockCost_ <= clock_ + launchCost;
  for (size_t index = 0; index < records_.size() && canAffordTrial; ++index) {
    const auto tactic = static_cast<Tactic>(index);
    if (tactic == champion_ || !offered.has(tactic)) continue;
    pause = std::min(pause, records_[index].due - clock_);
    if (pause > 0) continue;
    challenger_ = tactic;
    stage_ = Stage::Reference;
    break;
  }
  return {champion_, std::min(blocks, blocksIn(std::max(pause, trialTime)))};
}

void Tuner::report(Slice slice, double cost) {
  clock_ += cost;
  if (stage_ == Stage::Trial) {
    stage_ = Stage::Working;
    return judge(slice, cost);
  }
  blockCost_ = std::max(cost, 1.0) / static_cast<double>(slice.blocks);
  if (stage_ == Stage::Reference) stage_ = Stage::Trial;
}

void Tuner::judge(Slice trial, double cost) {
  const double reference = blockCost_ * static_cast<double>(trial.blocks);
  Record& record = recordOf(trial.tactic);
  const bool wins = cost < margin * reference;
  if (wins && trial.tactic == Tactic::Exclusive) {
    // Its trial is long enough to trust, and each later one would pass the data to another worker.
    records_.fill({.due = clock_ + longestExclusive, .rest = longestExclusive});
    champion_ = trial.tactic;
    return;
  }
  if (wins && record.hasWon) {
    recordOf(champion_) = {.due = clock_ + 4 * trialTime, .rest = 4 * trialTime};
    champion_ = trial.tactic;
  }
  record.hasWon = wins && !record.hasWon;
  // A first trial runs cold code, and any may be interrupted, so rests start short.
  const double earned = std::max(cost - reference, trialTime / 4) / allowance;
  record.rest = wins ? 0 : std::min(earned, 3 * std::max(record.rest, trialTime));
  record.due = clock_ + record.rest;
}

} // namespace heddle::jit
