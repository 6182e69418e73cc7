#include "timing/distributor.h"

namespace heddle::timing {
namespace {

Tick ticksPerBlock(const arch::Board& board) {
  const arch::Dispatch& dispatch = board.chip.micro->dispatch;
  if (dispatch.megahertz == 0) return ticksOf(dispatch.blockClocks);
  return Clocks(board).nanoseconds(1e3 * dispatch.blockClocks / dispatch.megahertz);
}

} // namespace

Distributor::Distributor(const arch::Board& board, std::deque<Sm>& sms)
    : dispatch_(board.chip.micro->dispatch), blockTicks_(ticksPerBlock(board)), sms_(sms),
      gpcs_(ceilDiv(board.smCount, board.chip.micro->interconnect.smsPerCluster)) {}

void Distributor::add(Grid& grid) {
  if (grids_.empty()) nextSm_ = 0;
  grids_.insert(std::ranges::upper_bound(grids_, grid.priority, {}, &Grid::priority), &grid);
  retryAt(firstBlockAt(grid));
}

std::vector<Grid*> Distributor::takeEnded() {
  std::vector<Grid*> ended;
  std::erase_if(grids_, [&](Grid* grid) { return grid->isOver() && ended.emplace_back(grid); });
  return ended;
}

/// An SM is seen to have room only when its quantum ends, but the block's way counts from `roomAt`.
Cycle Distributor::nextStart(Cycle roomAt, Cycle now) {
  const Cycle earliest = now - std::min<Cycle>(now, dispatch_.blockLatency);
  const Cycle turn = std::max({roomAt, earliest, port_.freeAt()});
  port_.take(earliest, blockTicks_);
  return turn + dispatch_.blockLatency;
}

bool Distributor::placeBlock(Grid& grid, Cycle now) {
  Sm& sm = sms_[nextSm_];
  if (!sm.hasRoomFor(grid)) return false;
  const Cycle start = nextStart(sm.roomAt(), now);
  Block& block = sm.reserve(grid, start);
  block.start(grid.nextBlock++);
  sm.admit(block, start);
  return true;
}

/// Its blocks go to the least busy SMs of one GPC, whose numbers lie a fixed step apart.
bool Distributor::placeCluster(Grid& grid, Cycle now) {
  const size_t step = std::min<size_t>(gpcs_, sms_.size() / grid.clusterBlocks);
  std::vector<Sm*> homes;
  for (size_t number = nextSm_ % step; number < sms_.size(); number += step)
    if (sms_[number].hasRoomFor(grid)) homes.push_back(&sms_[number]);
  if (homes.size() < grid.clusterBlocks) return false;
  std::ranges::stable_sort(homes, {}, [](const Sm* sm) { return sm->blocks().size(); });
  homes.resize(grid.clusterBlocks);

  Cycle start = 0;
  for (const Sm* sm : homes) start = std::max(start, nextStart(sm->roomAt(), now));
  std::vector<Block*> blocks;
  blocks.reserve(homes.size());
  for (Sm* sm : homes) blocks.push_back(&sm->reserve(grid, start));
  Block::start(blocks, grid.nextBlock / grid.clusterBlocks);
  grid.nextBlock += grid.clusterBlocks;
  for (Block* block : blocks) block->home->admit(*block, start);
  return true;
}

/// Blocks go round the SMs in turn. A grid waits until all those before it have their blocks
/// placed.
void Distributor::run(Cycle now, Cycle until) {
  if (dueAt_ >= until) return;
  dueAt_ = never;
  for (Grid* grid : grids_) {
    if (!grid->hasBlocksLeft()) continue;
    if (firstBlockAt(*grid) >= until) {
      retryAt(firstBlockAt(*grid));
      continue;
    }
    port_.take(firstBlockAt(*grid), 0);
    for (size_t refusals = 0; grid->hasBlocksLeft(); nextSm_ = (nextSm_ + 1) % sms_.size()) {
      if (port_.freeAt() >= until) return retryAt(port_.freeAt());
      if (refusals++ == sms_.size()) return;
      if (grid->clusterBlocks == 0 ? placeBlock(*grid, now) : placeCluster(*grid, now))
        refusals = 0;
    }
  }
}

} // namespace heddle::timing
