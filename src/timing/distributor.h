#pragma once

#include "timing/sm/sm.h"

namespace heddle::timing {

/// The unit that hands the blocks of running grids to SMs as they get room.
class Distributor {
public:
  Distributor(const arch::Board& board, std::deque<Sm>& sms);

  void add(Grid& grid);
  /// Most urgent first.
  std::span<Grid* const> grids() const { return grids_; }
  std::vector<Grid*> takeEnded();

  Cycle nextEvent() const { return dueAt_; }
  /// Some SM has new room.
  void retryAt(Cycle cycle) { dueAt_ = std::min(dueAt_, cycle); }
  void run(Cycle now, Cycle until);

private:
  Cycle firstBlockAt(const Grid& grid) const { return grid.record.start + dispatch_.startClocks; }
  bool placeBlock(Grid& grid, Cycle now);
  bool placeCluster(Grid& grid, Cycle now);
  Cycle nextStart(Cycle roomAt, Cycle now);

  const arch::Dispatch& dispatch_;
  const Tick blockTicks_;
  std::deque<Sm>& sms_;
  const uint32_t gpcs_;
  std::vector<Grid*> grids_;
  size_t nextSm_ = 0;
  Port port_;
  Cycle dueAt_ = never;
};

} // namespace heddle::timing
