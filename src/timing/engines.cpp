#include "timing/engines.h"

#include "arch/microarchitecture.h"

namespace heddle::timing {

using Direction = record::Transfer::Direction;

Command* Engine::start() {
  std::deque<Command*>* oldest = alone_.empty() ? nullptr : &alone_;
  for (std::deque<Command*>& queue : queues_)
    if (!queue.empty() && queue.front()->isReady &&
        (!oldest || queue.front()->sequence < oldest->front()->sequence))
      oldest = &queue;
  if (!oldest || used_ + roomFor(*oldest->front()) > capacity_) return nullptr;
  Command* command = oldest->front();
  oldest->pop_front();
  used_ += roomFor(*command);
  return command;
}

std::vector<Engine> enginesOf(const arch::Board& board) {
  const uint32_t queues = board.chip.micro->dispatch.queues;
  std::vector<Engine> engines(1 + board.copyEngines, Engine(queues, 1));
  engines.front() = Engine(queues, board.chip.features.concurrentKernels);
  return engines;
}

uint32_t engineFor(const arch::Board& board, Direction direction) {
  switch (direction) {
  case Direction::ToDevice:
  case Direction::OnHost: return std::min(board.copyEngines, 1U);
  case Direction::ToHost: return std::min(board.copyEngines, 2U);
  case Direction::Peer: return board.copyEngines;
  default: return 0;
  }
}

Cycle durationOf(const arch::Board& board, const record::Transfer& transfer) {
  const arch::Microarchitecture& micro = *board.chip.micro;
  double rate =
      1e6 * (transfer.isPageable ? micro.host.pageableMegabytes : micro.host.pinnedMegabytes);
  if (transfer.direction == Direction::OnDevice || transfer.direction == Direction::Fill) {
    rate = board.bytesPerSecond() * micro.dram.copyPercent / 100;
    if (const double span = micro.dram.eccSpanBytes; board.memory.ecc && span != 0)
      rate *= span / (span + micro.dram.burstBytes);
    if (transfer.direction == Direction::OnDevice) rate /= 2;
  }
  const Clocks clocks(board);
  return cycleOf(clocks.nanoseconds(micro.host.latencyNs) +
                 clocks.transfer(double(transfer.bytes), rate));
}

} // namespace heddle::timing
