#pragma once

#include "timing/grid.h"

namespace heddle::timing {

/// The cycle-level model of one device: its SMs, its memory, and the unit that hands out blocks.
class Gpu {
public:
  /// It uses up to `threads` host threads, whose number changes no result.
  Gpu(const arch::Board& board, record::Ideals ideals, uint32_t threads);
  ~Gpu();

  /// `grid` outlives its run. With `flushes`, an idle device first empties its caches.
  void start(Grid& grid, Cycle now, bool flushes);
  /// A copy or a fill has gone through the L2 cache. `address` counts from the memory's start.
  void noteWritten(uint64_t address, uint64_t bytes);
  /// `never` while it is idle.
  Cycle nextEvent() const;
  /// The longest stretch that `run` may cover at once.
  Cycle quantum() const;
  /// Runs from `now`, which is not after `nextEvent`, to just before `until`. Returns the grids
  /// that have ended, with their records complete. Throws `Stop`.
  std::vector<Grid*> run(Cycle now, Cycle until);

  /// Whether, for a long time, every warp has done nothing but wait at a barrier or poll.
  bool onlyPolls() const;
  Stop describeDeadlock() const;

private:
  struct State;
  std::unique_ptr<State> state_;
};

/// Sets the grid's `record.occupancy` and `carveoutBytes`. `carveoutPercent` is the share of shared
/// memory that the program prefers, if it has said.
void planOccupancy(Grid& grid, const arch::Chip& chip, std::optional<uint32_t> carveoutPercent);

} // namespace heddle::timing
