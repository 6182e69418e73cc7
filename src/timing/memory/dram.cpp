#include "timing/memory/dram.h"

#include "timing/memory/address_map.h"

#include <utility>

namespace heddle::timing {

using record::Traffic;

DramChannel::DramChannel(const arch::Board& board, uint32_t number)
    : dram_(board.chip.micro->dram), eccSpan_(board.memory.ecc ? dram_.eccSpanBytes : 0),
      banks_(dram_.banks) {
  const Clocks clocks(board);
  sector_ = clocks.transfer(sectorBytes, board.bytesPerSecond() / channelCount(board));
  latency_ = clocks.nanoseconds(dram_.latencyNs);
  activate_ = clocks.nanoseconds(dram_.activateNs);
  precharge_ = clocks.nanoseconds(dram_.prechargeNs);
  rowCycle_ = clocks.nanoseconds(dram_.rowCycleNs);
  activateGap_ = clocks.nanoseconds(dram_.activateGapNs);
  turnaround_ = clocks.nanoseconds(dram_.turnaroundNs);
  refresh_ = clocks.nanoseconds(dram_.refreshNs);
  refreshInterval_ = std::max(refresh_ + 1, clocks.nanoseconds(dram_.refreshIntervalNs));
  refreshPhase_ = dram_.staggersRefresh ? refreshInterval_ * number / channelCount(board) : 0;
}

uint32_t DramChannel::dataBytes(const Packet& packet) const {
  return countOf(widen(packet.sectors, dram_.burstBytes)) * sectorBytes;
}

void DramChannel::add(Packet& packet, Cycle now) {
  const uint32_t bytes = dataBytes(packet);
  bytes_ += bytes;
  (*packet.traffic)[packet.carriesData() ? Traffic::DramWriteBytes : Traffic::DramReadBytes] +=
      bytes;
  window_.size() < dram_.queue ? admit(packet, ticksOf(now)) : backlog_.push(packet);
}

void DramChannel::admit(Packet& packet, Tick now) {
  const uint64_t page = packet.channelAddress() >> std::countr_zero(dram_.rowBytes);
  const uint32_t row = uint32_t(page) / dram_.banks;
  const uint32_t bank = (uint32_t(page) + scramble(row)) % dram_.banks;
  window_.push_back({&packet, now, row, bank, packet.carriesData()});
}

/// The controller opens a row while the bus serves others, from when it first sees the request.
Tick DramChannel::activation(const Entry& entry) const {
  const Bank& bank = banks_[entry.bank];
  return std::max({std::max(entry.arrival, bank.idleAt) + precharge_, bank.activatedAt + rowCycle_,
                   lastActivation_ + activateGap_});
}

Tick DramChannel::earliestStart(const Entry& entry, Tick now) const {
  const Tick bus = std::max(now, busFreeAt_ + (entry.isWrite == isWriting_ ? 0 : turnaround_));
  if (banks_[entry.bank].row == entry.row) return bus;
  return std::max(bus, activation(entry) + activate_);
}

Tick DramChannel::afterRefresh(Tick start) {
  if (start < nextRefresh_) return start;
  const Tick since = (start + refreshPhase_) % refreshInterval_;
  nextRefresh_ = start + refreshInterval_ - since;
  return start + refresh_ - std::min(refresh_, since);
}

/// Check bits that lie among the data cost a burst of their own, unless the bank has just used
/// them.
uint32_t DramChannel::checkBytes(const Packet& packet, Bank& bank) const {
  if (eccSpan_ == 0) return 0;
  const uint64_t block = packet.channelAddress() / eccSpan_;
  return std::exchange(bank.checkBlock, block) == block ? 0 : dram_.burstBytes;
}

DramChannel::Service DramChannel::serve(Cycle cycle) {
  const Tick now = ticksOf(cycle), soonest = std::max(now, busFreeAt_);
  auto chosen = window_.begin();
  Tick start = ~Tick{0};
  for (auto entry = window_.begin(); entry != window_.end() && start > soonest; ++entry) {
    if (const Tick candidate = earliestStart(*entry, now); candidate < start) {
      start = candidate;
      chosen = entry;
    }
  }
  const Entry entry = *chosen;
  window_.erase(chosen);
  if (!backlog_.empty()) admit(backlog_.pop(), now);

  Packet& packet = *entry.packet;
  Bank& bank = banks_[entry.bank];
  const bool isOpen = bank.row == entry.row;
  if (!isOpen) {
    bank.activatedAt = lastActivation_ = activation(entry);
    bank.row = entry.row;
  }
  const uint32_t check = checkBytes(packet, bank);
  bank.idleAt = busFreeAt_ =
      afterRefresh(start) + (dataBytes(packet) + check) / sectorBytes * sector_;
  isWriting_ = entry.isWrite;
  if (packet.traffic) {
    ++(*packet.traffic)[Traffic::DramAccesses];
    (*packet.traffic)[Traffic::DramRowHits] += isOpen;
    (*packet.traffic)[Traffic::DramEccBytes] += check;
  }
  return {packet, cycleOf(busFreeAt_ + (entry.isWrite ? 0 : latency_)), cycleOf(busFreeAt_)};
}

} // namespace heddle::timing
