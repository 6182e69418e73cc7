#include "timing/memory/memory_system.h"

#include "support/error.h"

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
      fillsPartialWrites_(board.memory.ecc), links_(board.chip.micro->interconnect),
      terminals_(board.smCount), sms_(board.smCount),
      clusters_(ceilDiv(board.smCount, board.chip.micro->interconnect.smsPerCluster)),
      slices_(size_t{channelCount(board)} * l2_.slicesPerChannel) {
  if (slices_.size() > UINT16_MAX)
    fail("the board has {} L2 slices, and the limit is {}", slices_.size(), UINT16_MAX);
  for (uint32_t index = 0; index < channelCount(board); ++index) {
    channels_.push_back({DramChannel(board, index), Packet{}});
    channels_.back().turn.slice = index;
  }
  const arch::Microarchitecture& micro = *board.chip.micro;
  const Clocks clocks(board);
  linkLatency_ = std::max<Cycle>(1, cycleOf(clocks.l2(micro.interconnect.latency)));
  l2Latency_ = cycleOf(clocks.l2(l2_.latency));
  farLatency_ = cycleOf(clocks.l2(l2_.linkLatency / 2.0));
  hostLatency_ = cycleOf(clocks.nanoseconds(micro.host.latencyNs));
  // For a whole line, which keeps the rate of a wide link exact.
  smLine_ = clocks.l2(double(lineBytes) / micro.interconnect.smBytes);
  smRequestLine_ = clocks.l2(double(lineBytes) / micro.interconnect.smRequestBytes);
  inputLine_ = l2_.inputBytes == 0 ? 0 : clocks.l2(double(lineBytes) / l2_.inputBytes);
  clusterLine_ = clocks.l2(double(lineBytes) / micro.interconnect.clusterBytes);
  hostLine_ = clocks.transfer(lineBytes, 1e6 * micro.host.pinnedMegabytes);
  sliceSector_ = clocks.l2(double(sectorBytes) / l2_.sliceBytes);
  sliceWriteSector_ = clocks.l2(double(sectorBytes) / l2_.sliceWriteBytes);
  farSector_ = clocks.l2(double(sectorBytes) / l2_.linkBytes);
  tag_ = clocks.l2(l2_.tagClocks);
  atomic_ = clocks.l2(l2_.atomicClocks);
  integerAtomic_ = std::max(atomic_, clocks.nanoseconds(l2_.integerAtomicPs / 1e3));
  floatAtomic_ = std::max(atomic_, clocks.nanoseconds(l2_.floatAtomicPs / 1e3));

  const uint32_t partitions = slices_.size() % l2_.partitions == 0 ? l2_.partitions : 1;
  slicesPerPartition_ = slices_.size() / partitions;
  for (uint32_t index = 0; index < sms_.size(); ++index) {
    sms_[index].cluster = index % clusters_.size();
    terminals_[index].firstSlice = sms_[index].cluster % partitions * slicesPerPartition_;
  }
  l2Bytes_ =
      cachesOnlyTextures_ ? l2_.textureBytesPerChannel * channels_.size() : board.memory.l2Bytes;
  for (Slice& slice : slices_) slice.cache.resize(l2Bytes_ / slices_.size() / lineBytes, l2_.ways);
}

void MemorySystem::flush() {
  for (Slice& slice : slices_) slice.cache.clear();
}

void MemorySystem::preload(uint64_t address, uint64_t bytes) {
  if (cachesOnlyTextures_) return;
  Packet packet;
  for (packet.line = (address + bytes - std::min(bytes, l2Bytes_)) / lineBytes;
       packet.line * lineBytes < address + bytes; ++packet.line) {
    map_.locate(packet);
    Cache& cache = slices_[packet.slice = packet.homeSlice].cache;
    const Cache::Place place = cache.hasLines() ? cache.claim(keyOf(packet)) : Cache::Place{};
    if (place.line && !place.wasPresent) *place.line = {};
    if (place.line) place.line->valid = allSectors;
  }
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

void MemorySystem::exchange() {
  for (size_t sm = 0; sm < sms_.size(); ++sm) {
    Terminal& terminal = terminals_[sm];
    arrivals_.append(terminal.outbox);
    firstArrival_ = std::min(firstArrival_, std::exchange(terminal.firstDue, never));
    terminal.inbox.append(sms_[sm].answers);
  }
}

void MemorySystem::run(Cycle now, Cycle until) {
  const auto serve = [this](Packet& packet, Cycle due) {
    switch (packet.stage) {
    case Stage::Arrive: return arrive(packet, due);
    case Stage::LookUp: return lookUp(packet, due);
    case Stage::ToDram: return toDram(packet, due);
    case Stage::DramTurn: return takeTurn(channels_[packet.slice], due);
    case Stage::Answer: return answer(packet, due);
    case Stage::Return: return deliver(packet, due);
    }
  };
  const auto foresee = [this](const Packet& packet) {
    const Cache& cache = slices_[packet.slice].cache;
    if (packet.stage <= Stage::LookUp && cache.hasLines()) cache.prefetch(keyOf(packet));
    if (packet.stage == Stage::Answer)
      packet.fills ? prefetch(packet.fills) : prefetch(packet.parent);
  };
  calendar_.run(now, serve, foresee);
  for (const auto& [packet, due] : arrivals_.waiting()) calendar_.file(*packet, due);
  arrivals_.clear();
  firstArrival_ = never;
  calendar_.run(until, serve, foresee);
}

// The interconnect.

MemorySystem::Payload MemorySystem::payloadOf(const Packet& packet) const {
  constexpr unsigned operandBytes = 8;
  const bool isWrite = packet.kind == Kind::Write;
  if (!packet.carriesData() || (links_.packsHeaders && !isWrite && packet.bytes <= operandBytes))
    return {true, 0};
  return {!links_.packsHeaders || !isWrite || packet.partial != 0,
          countOf(packet.sectors) * sectorBytes};
}

uint32_t MemorySystem::requestBytes(const Packet& packet) const {
  const Payload payload = payloadOf(packet);
  return payload.hasHeader * links_.headerBytes + payload.bytes;
}

void MemorySystem::send(Packet& packet, Cycle now, Cycle delay) {
  Terminal& terminal = terminals_[packet.sm];
  packet.due = terminal.out.take(now, requestBytes(packet) * smRequestLine_ / lineBytes) + delay +
               linkLatency_;
  terminal.firstDue = std::min<Cycle>(terminal.firstDue, packet.due);
  terminal.outbox.push(packet);
  map_.locate(packet);
  // Each partition keeps its own copy of a line, in the slice that mirrors the line's home.
  packet.slice = terminal.firstSlice + packet.homeSlice % slicesPerPartition_;
}

void MemorySystem::arrive(Packet& packet, Cycle now) {
  const Traffic traffic = packet.kind == Kind::Read    ? Traffic::ReadSectors
                          : packet.kind == Kind::Write ? Traffic::WriteSectors
                                                       : Traffic::AtomicSectors;
  (*packet.traffic)[traffic] += countOf(packet.sectors);
  const Cycle through = clusters_[sms_[packet.sm].cluster].out.take(
      now, requestBytes(packet) * clusterLine_ / lineBytes);
  if (packet.isRemote) return visitHost(packet, through);
  // A short wait is not worth another turn in the calendar.
  constexpr Cycle shortWait = 2;
  through <= now + shortWait ? lookUp(packet, now) : post(packet, Stage::LookUp, through);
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
  sm.answers.push(packet);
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

/// Returns when the slice has taken the packet in, found its tag and moved its data.
Cycle MemorySystem::enter(Slice& slice, const Packet& packet, Cycle now) {
  const unsigned count = countOf(packet.sectors);
  // The link between partitions carries two sectors in a request. A write that crosses it comes
  // back to bring the near copy up to date.
  const bool returns = packet.kind == Kind::Write && packet.slice != packet.homeSlice;
  const unsigned lookUps = packet.isInternal ? ceilDiv(count, 2U) : 1 + returns;
  const Tick data = count * (packet.carriesData() ? sliceWriteSector_ : sliceSector_);
  // A header takes as long to go in as to look up.
  const Payload payload = payloadOf(packet);
  const Tick input = payload.hasHeader * tag_ + payload.bytes * inputLine_ / lineBytes;
  const Cycle taken = packet.isInternal ? now : slice.input.take(now, input);
  return std::max({taken, slice.tags.take(now, lookUps * tag_), slice.data.take(now, data)});
}

Cycle MemorySystem::enterRead(Slice& slice, const Packet& packet, Cycle now) {
  Read& read = slice.reads[scramble(packet.line) % slice.reads.size()];
  const bool joins = packet.line == read.line && (packet.sectors & ~read.sectors) == 0 &&
                     now < read.servedAt + l2Latency_ && ++read.readers <= l2_.multicast;
  if (!joins) read = {packet.line, enter(slice, packet, now), packet.sectors, 1};
  return std::max(now, read.servedAt);
}

/// Sectors go through one after another, but an address has to wait for its own last result.
Tick MemorySystem::atomicTime(Slice& slice, const Packet& packet) const {
  const Tick turn = packet.isFloat ? floatAtomic_ : integerAtomic_;
  const bool follows = std::exchange(slice.atomicLine, packet.line) == packet.line;
  return std::max(countOf(packet.sectors) * atomic_, follows ? turn : 0) +
         (packet.rounds - 1) * turn;
}

void MemorySystem::lookUp(Packet& packet, Cycle now) {
  Slice& slice = slices_[packet.slice];
  const unsigned count = countOf(packet.sectors);
  const Cycle arrival = now;
  now = packet.kind == Kind::Read && l2_.multicast > 1 ? enterRead(slice, packet, now)
                                                       : enter(slice, packet, now);
  if (packet.carriesData() && packet.slice != packet.homeSlice) return passWriteHome(packet, now);
  if (packet.kind == Kind::Atomic || packet.kind == Kind::Reduce)
    now = std::max(now, slice.atomics.take(arrival, atomicTime(slice, packet)));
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
  // Check bits cover whole sectors, so the rest of one that is partly written has to be read.
  const bool gathers = packet.kind == Kind::Write && fillsPartialWrites_ && l2_.gathersWrites;
  const Sectors needed = packet.kind != Kind::Write        ? packet.sectors
                         : fillsPartialWrites_ && !gathers ? packet.partial
                                                           : 0;
  // Whatever needs a fill is held back by that, which queues behind the write-back.
  const bool waitsForRoom = !place.wasPresent && makeRoom(place, packet, now, needed == 0);
  packet.missing = needed & ~line.valid;
  (*packet.traffic)[Traffic::L2Hits] += count - countOf(packet.missing & ~line.pending);
  if (packet.carriesData()) line.dirty |= packet.sectors;
  if (gathers)
    line.gather(packet);
  else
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
  if (Cache& cache = slices_[packet.slice].cache; packet.kind == Kind::Write && cache.hasLines()) {
    const Cache::Place place = cache.claim(keyOf(packet));
    if (place.line && !place.wasPresent) makeRoom(place, packet, now, false);
    if (place.line) place.line->gather(packet);
  }
  Packet& onward = spawn(packet, packet.kind, packet.sectors);
  onward.parent = &packet;
  fetch(onward, now);
}

/// Writes back what the line held. Returns whether `packet` is answered only once that is done.
bool MemorySystem::makeRoom(const Cache::Place& place, Packet& packet, Cycle now, bool mayWait) {
  const CacheLine evicted = std::exchange(*place.line, {});
  if (evicted.dirty == 0) return false;
  const auto move = [&](Kind kind, Sectors sectors) -> Packet& {
    Packet& made = spawn(packet, kind, sectors);
    made.channelLine = map_.channelLineOf(place.evictedKey);
    post(made, Stage::ToDram, now);
    return made;
  };
  if (const Sectors unfilled = evicted.dirty & ~evicted.valid) move(Kind::Read, unfilled);
  move(Kind::Write, evicted.dirty).parent = mayWait ? &packet : nullptr;
  return mayWait;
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
