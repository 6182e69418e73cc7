#include "timing/sm/load_store.h"

namespace heddle::timing {

using arch::OpClass;
using record::Count;
using record::Kind;
using record::Traffic;
using Use = Access::Use;

namespace {

bool isLocal(const Request& request) {
  return request.footprint.kind == Kind::LocalLoad || request.footprint.kind == Kind::LocalStore;
}

void count(const Request& request, Count which, uint64_t amount) {
  request.grid->counters[request.instruction->index].counts[which] += amount;
  request.grid->record.counts[static_cast<size_t>(request.footprint.kind)][which] += amount;
}

} // namespace

LoadStoreUnit::LoadStoreUnit(const arch::Board& board, record::Ideals ideals, uint32_t sm,
                             MemorySystem& memory, Ladder& tlbs, Client& client)
    : chip_(board.chip), micro_(*chip_.micro), ideals_(ideals), sm_(sm), memory_(memory),
      inbox_(memory.inbox(sm)), tlbs_(tlbs), client_(client) {}

void LoadStoreUnit::reset(uint32_t carveoutBytes) {
  const arch::FirstLevel& l1 = micro_.l1;
  l1_.resize((l1.bytes - std::min(l1.bytes, carveoutBytes)) / lineBytes, l1.ways);
  textureCache_.resize(l1.textureBytes / lineBytes, l1.textureWays);
}

uint32_t LoadStoreUnit::enqueue(Request& request, Cycle now) {
  Footprint& footprint = request.footprint;
  if (ideals_.banks) footprint.passes.taken = footprint.passes.needed;
  count(request, Count::Passes, footprint.passes.taken);
  count(request, Count::Conflicts, footprint.passes.taken - footprint.passes.needed);
  count(request, Count::Collisions, footprint.collisions);
  if (!request.transactions.empty()) {
    count(request, Count::Requests, 1);
    count(request, Count::Transactions, request.transactions.size());
    count(request, Count::BytesWanted, footprint.bytesWanted);
    if (footprint.kind == Kind::GlobalAtomic) {
      uint64_t& last = atomicLines_[request.instruction->index % atomicLines_.size()];
      const uint64_t line = request.transactions.front().line;
      count(request, Count::Repeats, std::exchange(last, line) == line);
    }
  }
  if (ideals_.memory && request.transactions.size() > 1) request.transactions.resize(1);

  // Without an L1 cache, the unit's pipeline is as deep as it is for shared memory.
  const bool usesL1 = !request.transactions.empty() && micro_.l1.bytes != 0;
  request.latency = chip_
                        .timing(request.instruction->isTexture ? OpClass::Texture
                                : usesL1                       ? OpClass::Local
                                                               : OpClass::Shared)
                        .latency;
  request.sent = 0;
  request.unanswered = 1;
  request.done = now;
  ++request.grid->requests;

  Queue& queue = queues_[request.instruction->isTexture];
  if (queue.requests.empty()) queue.wakeAt = std::max(now, queue.path.freeAt());
  queue.requests.push(request);
  if (++queue.length == micro_.pipeline.memoryQueue) queue.gate.shut(now, never);

  const size_t lines =
      micro_.l1.bytes == 0 || request.instruction->isTexture ? 0 : request.transactions.size();
  return footprint.passes.taken - footprint.passes.needed + std::max<size_t>(lines, 1) - 1;
}

void LoadStoreUnit::run(Cycle now) {
  while (!inbox_.empty() && inbox_.front().due <= now) {
    receive(inbox_.pop());
    for (Queue& queue : queues_)
      if (!queue.requests.empty()) queue.wakeAt = std::max(now, queue.path.freeAt());
  }
  for (Queue& queue : queues_)
    if (queue.wakeAt <= now) serve(queue, now);
}

void LoadStoreUnit::serve(Queue& queue, Cycle now) {
  queue.wakeAt = never;
  Request& request = queue.requests.front();
  if (!pass(queue, request, now)) return;
  queue.requests.pop();
  if (queue.length-- == micro_.pipeline.memoryQueue) queue.gate.reopen(now + 1);
  if (!queue.requests.empty()) queue.wakeAt = queue.path.freeAt();
  client_.leftQueue(request, std::max(now, queue.path.freeAt()));
  answer(request, now);
}

/// Returns the cycle in which the pass starts.
Cycle LoadStoreUnit::usePath(Queue& queue, Request& request, Cycle now, uint32_t clocks) {
  request.grid->record.dataPathCycles += clocks;
  return queue.path.take(now, ticksOf(clocks)) - clocks;
}

/// Returns false if it has to wait for answers before it can send the rest.
bool LoadStoreUnit::pass(Queue& queue, Request& request, Cycle now) {
  const bool writes = request.access->use != Use::Load && request.access->use != Use::AsyncCopy;
  for (; request.sent < request.transactions.size(); ++request.sent) {
    if (writes_ >= micro_.l1.writes || (!writes && reads_ >= micro_.l1.reads)) return false;
    const Transaction& transaction = request.transactions[request.sent];
    const Cycle start = usePath(queue, request, now, micro_.l1.passClocks);
    request.done = std::max(request.done, start + request.latency);
    if (!ideals_.memory)
      writes ? write(request, transaction, start) : read(request, transaction, start);
  }
  if (request.footprint.passes.taken != 0) passShared(queue, request, now);
  return true;
}

void LoadStoreUnit::passShared(Queue& queue, Request& request, Cycle now) {
  const arch::Banks& banks = micro_.banks;
  const Passes passes = request.footprint.passes;
  const Cycle conflicts = passes.taken - passes.needed;
  const Cycle start = usePath(queue, request, now, passes.taken * banks.passClocks);
  Cycle delay = conflicts == 0 ? 0 : banks.conflictLatency + conflicts * banks.replayLatency;
  if (request.footprint.kind == Kind::SharedAtomic)
    delay = std::max(delay, conflicts * banks.atomicLatency);
  delay = std::max<Cycle>(delay, conflicts * banks.passClocks);
  request.done = std::max(request.done, start + request.latency + delay);
}

Packet& LoadStoreUnit::newPacket(Request& request, const Transaction& transaction,
                                 Packet::Kind kind) {
  Packet& packet = memory_.packets().take() = {transaction};
  packet.kind = kind;
  packet.isTexture = request.access->isReadOnly;
  packet.sm = sm_;
  packet.traffic = &request.grid->record.traffic;
  packet.request = &request;
  ++request.unanswered;
  return packet;
}

void LoadStoreUnit::send(Packet& packet, Cycle now) {
  ++(packet.carriesData() ? writes_ : reads_);
  Cycle translated = now;
  if (!packet.isRemote) {
    translated = tlbs_.read(sm_, packet.line * lineBytes, now);
    ++(*packet.traffic)[Traffic::TlbLookups];
    (*packet.traffic)[Traffic::TlbHits] += translated == now;
  }
  memory_.send(packet, now, translated - now);
}

/// Null if its whole set waits for fills.
CacheLine* LoadStoreUnit::claimLine(Cache& cache, Request& request, uint64_t line, Cycle now) {
  const Cache::Place place = cache.claim(static_cast<uint32_t>(line));
  if (!place.line || place.wasPresent) return place.line;
  if (const Sectors dirty = std::exchange(*place.line, {}).dirty) {
    // The launch waits for it, but not the request's warp.
    Packet& writeBack = newPacket(request, {place.evictedKey, dirty}, Packet::Kind::Write);
    writeBack.request = nullptr;
    writeBack.grid = request.grid;
    --request.unanswered;
    ++request.grid->requests;
    send(writeBack, now);
  }
  return place.line;
}

void LoadStoreUnit::read(Request& request, const Transaction& transaction, Cycle now) {
  const bool isReadOnly = request.access->isReadOnly;
  const bool isTexture = isReadOnly && micro_.l1.textureBytes != 0;
  Cache& cache = isTexture ? textureCache_ : l1_;
  const bool isCached = cache.hasLines() && !request.access->skipsL1 && !transaction.isRemote &&
                        (isReadOnly || isLocal(request) || micro_.l1.cachesGlobal);
  CacheLine* line = isCached ? claimLine(cache, request, transaction.line, now) : nullptr;
  const uint32_t fetchBytes = isTexture ? sectorBytes : micro_.l1.fetchBytes;
  const Sectors missing = transaction.sectors & ~(line ? line->valid : 0);

  const unsigned sectors =
      countOf(line ? widen(transaction.sectors, fetchBytes) : transaction.sectors);
  count(request, Count::Sectors, sectors);
  record::TrafficCounts& traffic = request.grid->record.traffic;
  if (cache.hasLines())
    traffic[isTexture ? Traffic::TextureSectors : Traffic::L1Sectors] += sectors;
  if (!line) return send(newPacket(request, transaction, Packet::Kind::Read), now);

  Sectors wanted = 0;
  if (missing != 0) {
    Packet& waiter = newPacket(request, transaction, Packet::Kind::Read);
    waiter.missing = missing;
    wanted = line->await(waiter, fetchBytes);
  }
  traffic[isTexture ? Traffic::TextureHits : Traffic::L1Hits] += sectors - countOf(wanted);
  if (wanted == 0) return;
  Packet& fill = newPacket(request, {transaction.line, wanted}, Packet::Kind::Read);
  fill.fills = line;
  send(fill, now);
}

void LoadStoreUnit::write(Request& request, const Transaction& transaction, Cycle now) {
  const Use use = request.access->use;
  const unsigned sectors = countOf(transaction.sectors);
  count(request, Count::Sectors, sectors);
  if (l1_.hasLines() && !transaction.isRemote) {
    record::TrafficCounts& traffic = request.grid->record.traffic;
    const bool writesBack = isLocal(request) && micro_.l1.writesBackLocal;
    const bool keeps =
        use == Use::Store && !request.access->skipsL1 && (writesBack || micro_.l1.allocatesOnWrite);
    CacheLine* line = keeps ? claimLine(l1_, request, transaction.line, now)
                            : l1_.find(static_cast<uint32_t>(transaction.line));
    traffic[Traffic::L1Sectors] += sectors;
    if (line && !keeps) line->valid = 0;
    if (line && keeps) {
      traffic[Traffic::L1Hits] += countOf(transaction.sectors & (line->valid | line->written));
      line->written |= transaction.sectors;
      line->valid |= transaction.sectors & ~(writesBack ? 0 : transaction.partial);
      if (writesBack) {
        line->dirty |= transaction.sectors;
        return;
      }
    }
  }
  const Packet::Kind kind = use == Use::Store    ? Packet::Kind::Write
                            : use == Use::Atomic ? Packet::Kind::Atomic
                                                 : Packet::Kind::Reduce;
  send(newPacket(request, transaction, kind), now);
}

void LoadStoreUnit::receive(Packet& packet) {
  --(packet.carriesData() ? writes_ : reads_);
  const Cycle now = packet.due;
  const auto finish = [&](Packet& answered) {
    if (answered.request) {
      answer(*answered.request, now + answered.request->latency);
    } else {
      --answered.grid->requests;
      answered.grid->lastActivity = std::max(answered.grid->lastActivity, now);
    }
    memory_.packets().give(answered);
  };
  if (packet.fills) packet.fills->fill(packet.sectors, finish);
  finish(packet);
}

void LoadStoreUnit::answer(Request& request, Cycle cycle) {
  request.done = std::max(request.done, cycle);
  if (--request.unanswered != 0) return;
  Grid& grid = *request.grid;
  --grid.requests;
  grid.lastActivity = std::max(grid.lastActivity, request.done);
  client_.answered(request);
  requests_.give(request);
}

} // namespace heddle::timing
