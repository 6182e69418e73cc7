#include "timing/memory/memory_system.h"

namespace heddle::timing {

using record::Traffic;
using Kind = Packet::Kind;
using Stage = Packet::Stage;

namespace {

uint32_t answerBytes(const Packet& packet) {
  return packet.wantsData() ? countOf(packet.sectors) * sectorBytes : 0;
}

} // namespace

MemorySystem::MemorySystem(const arch::Board& board)
    : l2_(board.chip.micro->l2), map_(board), cachesOnlyTextures_(board.memory.l2Bytes == 0),
      fillsPartialWrites_(board.memory.ecc),
      headerBytes_(board.chip.micro->interconnect.headerBytes), sms_(board.smCount),
      clusters_(ceilDiv(board.smCount, board.chip.micro->interconnect.smsPerCluster)),
      slices_(size_t{channelCount(board)} * l2_.slicesPerChannel),
      channels_(channelCount(board), {DramChannel(board)}) {
  const arch::Microarchitecture& micro = *board.chip.micro;
  const Clocks clocks(board);
  linkLatency_ = std::max<Cycle>(1, cycleOf(clocks.l2(micro.interconnect.latency)));
  l2Latency_ = cycleOf(clocks.l2(l2_.latency));
  farLatency_ = cycleOf(clocks.l2(l2_.linkLatency / 2.0));
  hostLatency_ = cycleOf(clocks.nanoseconds(micro.host.latencyNs));
  // For a whole line, which keeps the rate of a wide link exact.
  smLine_ = clocks.l2(double(lineBytes) / micro.interconnect.smBytes);
  clusterLine_ = clocks.l2(double(lineBytes) / micro.interconnect.clusterBytes);
  hostLine_ = clocks.transfer(lineBytes, 1e6 * micro.host.pinnedMegabytes);
  sliceSector_ = clocks.l2(double(sectorBytes) / l2_.sliceBytes);
  sliceWriteSector_ = clocks.l2(double(sectorBytes) / l2_.sliceWriteBytes);
  farSector_ = clocks.l2(double(sectorBytes) / l2_.linkBytes);
  atomic_ = clocks.l2(l2_.atomicClocks);

  const uint32_t partitions = slices_.size() % l2_.partitions == 0 ? l2_.partitions : 1;
  slicesPerPartition_ = slices_.size() / partitions;
  for (uint32_t index = 0; index < sms_.size(); ++index) {
    sms_[index].cluster = index % clusters_.size();
    sms_[index].partition = sms_[index].cluster % partitions;
  }
  const uint64_t bytes =
      cachesOnlyTextures_ ? l2_.textureBytesPerChannel * channels_.size() : board.memory.l2Bytes;
  for (Slice& slice : slices_) slice.cache.resize(bytes / slices_.size() / lineBytes, l2_.ways);
  for (uint32_t index = 0; index < channels_.size(); ++index) channels_[index].turn.slice = index;
}

void MemorySystem::flush() {
  for (Slice& slice : slices_) slice.cache.clear();
}

std::vector<uint64_t> MemorySystem::channelBytes() const {
  std::vector<uint64_t> bytes;
  bytes.reserve(channels_.size());
  for (const Channel& channel : channels_) bytes.push_back(channel.dram.bytes());
  return bytes;
}

void MemorySystem::post(Packet& packet, Stage stage, Cycle due) {
  packet.stage = stage;
  calendar_.post(packet, due);
}

void MemorySystem::run(Cycle until) {
  calendar_.run(until, [this](Packet& packet, Cycle now) {
    switch (packet.stage) {
    case Stage::Leave: return leave(packet, now);
    case Stage::LookUp: return lookUp(packet, now);
    case Stage::ToDram: return toDram(packet, now);
    case Stage::DramTurn: return takeTurn(channels_[packet.slice], now);
    case Stage::Answer: return answer(packet, now);
    case Stage::Return: return deliver(packet, now);
    }
  });
}

// The interconnect.

uint32_t MemorySystem::requestBytes(const Packet& packet) const {
  return headerBytes_ + (packet.carriesData() ? countOf(packet.sectors) * sectorBytes : 0);
}

void MemorySystem::send(Packet& packet, Cycle now, Cycle delay) {
  const Traffic traffic = packet.kind == Kind::Read    ? Traffic::ReadSectors
                          : packet.kind == Kind::Write ? Traffic::WriteSectors
                                                       : Traffic::AtomicSectors;
  (*packet.traffic)[traffic] += countOf(packet.sectors);
  post(packet, Stage::Leave,
       sms_[packet.sm].out.take(now, requestBytes(packet) * smLine_ / lineBytes) + delay);
}

void MemorySystem::leave(Packet& packet, Cycle now) {
  const SmLink& sm = sms_[packet.sm];
  now = clusters_[sm.cluster].out.take(now, requestBytes(packet) * clusterLine_ / lineBytes);
  if (packet.isRemote) return visitHost(packet, now + linkLatency_);
  map_.locate(packet);
  // Each partition keeps its own copy of a line, in the slice that mirrors the line's home.
  packet.slice = sm.partition * slicesPerPartition_ + packet.homeSlice % slicesPerPartition_;
  post(packet, Stage::LookUp, now + linkLatency_);
}

void MemorySystem::visitHost(Packet& packet, Cycle now) {
  (*packet.traffic)[Traffic::HostBytes] += uint64_t{countOf(packet.sectors)} * sectorBytes;
  now = host_.out.take(now, requestBytes(packet) * hostLine_ / lineBytes);
  if (packet.wantsData())
    now = host_.in.take(now, answerBytes(packet) * hostLine_ / lineBytes) + hostLatency_;
  post(packet, Stage::Return, now);
}

void MemorySystem::deliver(Packet& packet, Cycle now) {
  SmLink& sm = sms_[packet.sm];
  now = clusters_[sm.cluster].in.take(now, answerBytes(packet) * clusterLine_ / lineBytes);
  packet.due = sm.in.take(now, answerBytes(packet) * smLine_ / lineBytes) + linkLatency_;
  sm.inbox.push(packet);
}

// The L2 slices.

uint32_t MemorySystem::keyOf(const Packet& packet) const {
  // Copies of other slices' lines are numbered far from a slice's own.
  constexpr uint32_t spacing = 0x9e3779b1;
  return map_.keyOf(packet) + (packet.homeSlice - packet.slice) * spacing;
}

Packet& MemorySystem::spawn(const Packet& cause, Kind kind, Sectors sectors) {
  Packet& packet = packets_.take() = cause;
  packet.kind = kind;
  packet.sectors = sectors;
  packet.isInternal = true;
  packet.fills = nullptr;
  packet.parent = nullptr;
  return packet;
}

void MemorySystem::lookUp(Packet& packet, Cycle now) {
  Slice& slice = slices_[packet.slice];
  const unsigned count = countOf(packet.sectors);
  now = slice.data.take(now, count * (packet.carriesData() ? sliceWriteSector_ : sliceSector_));
  if (packet.carriesData() && packet.slice != packet.homeSlice) return passWriteHome(packet, now);
  const bool isAtomic = packet.kind == Kind::Atomic || packet.kind == Kind::Reduce;
  if (isAtomic) now = slice.atomics.take(now, (count + packet.rounds - 1) * atomic_);
  now += l2Latency_;

  const bool isCached = slice.cache.hasLines() && (packet.isTexture || !cachesOnlyTextures_);
  const Cache::Place place = isCached ? slice.cache.claim(keyOf(packet)) : Cache::Place{};
  if (isCached) (*packet.traffic)[Traffic::L2Sectors] += count;
  if (!place.line) {
    Packet& direct =
        spawn(packet, packet.kind == Kind::Write ? Kind::Write : Kind::Read, packet.sectors);
    direct.parent = &packet;
    return fetch(direct, now);
  }

  CacheLine& line = *place.line;
  const bool waitsForRoom = !place.wasPresent && makeRoom(place, packet, now);
  // Check bits cover whole sectors, so the rest of one that is partly written has to be read.
  const Sectors needed = packet.kind != Kind::Write ? packet.sectors
                         : fillsPartialWrites_      ? packet.partial
                                                    : 0;
  packet.missing = needed & ~line.valid;
  (*packet.traffic)[Traffic::L2Hits] += count - countOf(packet.missing & ~line.pending);
  if (packet.carriesData()) line.dirty |= packet.sectors;
  line.valid |= packet.sectors & ~needed;

  if (packet.missing == 0) {
    if (!waitsForRoom) reply(packet, now);
  } else if (const Sectors wanted = line.await(packet, l2_.fetchBytes)) {
    Packet& fill = spawn(packet, Kind::Read, wanted);
    fill.fills = &line;
    fetch(fill, now);
  }
}

void MemorySystem::passWriteHome(Packet& packet, Cycle now) {
  (*packet.traffic)[Traffic::L2Sectors] += countOf(packet.sectors);
  (*packet.traffic)[Traffic::L2Hits] += countOf(packet.sectors);
  Packet& onward = spawn(packet, packet.kind, packet.sectors);
  onward.parent = &packet;
  fetch(onward, now);
}

/// Writes back what the line held. Returns whether `packet` is answered only once that is done.
bool MemorySystem::makeRoom(const Cache::Place& place, Packet& packet, Cycle now) {
  const Sectors dirty = std::exchange(*place.line, {}).dirty;
  if (dirty == 0) return false;
  Packet& writeBack = spawn(packet, Kind::Write, dirty);
  writeBack.channelAddress = map_.channelAddressOf(place.evictedKey);
  // Whatever needs a fill is held back by that, which queues behind the write-back.
  const bool waits = packet.kind == Kind::Write && !(fillsPartialWrites_ && packet.partial != 0);
  if (waits) writeBack.parent = &packet;
  post(writeBack, Stage::ToDram, now);
  return waits;
}

/// Sends a slice's own packet on, to the line's home or from there to DRAM.
void MemorySystem::fetch(Packet& packet, Cycle now) {
  if (packet.slice == packet.homeSlice) return post(packet, Stage::ToDram, now);
  const Tick duration = packet.carriesData() ? countOf(packet.sectors) * farSector_ : 0;
  now = slices_[packet.slice].far.out.take(now, duration);
  packet.slice = packet.homeSlice;
  post(packet, Stage::LookUp, now + farLatency_);
}

/// For a packet that its slice has served.
void MemorySystem::reply(Packet& packet, Cycle now) {
  if (!packet.isInternal) return post(packet, Stage::Return, now);
  const Tick duration = packet.wantsData() ? countOf(packet.sectors) * farSector_ : 0;
  post(packet, Stage::Answer, slices_[packet.slice].far.in.take(now, duration) + farLatency_);
}

/// A slice's own packet is back.
void MemorySystem::answer(Packet& packet, Cycle now) {
  if (packet.fills) packet.fills->fill(packet.sectors, [&](Packet& waiter) { reply(waiter, now); });
  if (packet.parent) reply(*packet.parent, now);
  packets_.give(packet);
}

// DRAM.

void MemorySystem::toDram(Packet& packet, Cycle now) {
  Channel& channel = channels_[map_.channelOf(packet.slice)];
  channel.dram.add(packet, now);
  if (!packet.fills && !packet.parent) packet.traffic = nullptr; // Its launch may end first.
  if (!std::exchange(channel.hasTurn, true)) takeTurn(channel, now);
}

void MemorySystem::takeTurn(Channel& channel, Cycle now) {
  channel.hasTurn = !channel.dram.isIdle();
  if (!channel.hasTurn) return;
  const DramChannel::Service service = channel.dram.serve(now);
  post(service.packet, Stage::Answer, service.done);
  post(channel.turn, Stage::DramTurn, service.nextTurn);
}

} // namespace heddle::timing
