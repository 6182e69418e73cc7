// An SM's L1 and texture caches, and the packets that it exchanges with memory.
#include "timing/sm/load_store.h"

namespace heddle::timing {

using record::Count;
using record::Kind;
using record::Traffic;
using Use = Access::Use;

namespace {

bool isLocal(const Request& request) {
  return request.footprint.kind == Kind::LocalLoad || request.footprint.kind == Kind::LocalStore;
}

} // namespace

void LoadStoreUnit::reset(uint32_t carveoutBytes) {
  const arch::FirstLevel& l1 = micro_.l1;
  l1_.resize((l1.bytes - std::min(l1.bytes, carveoutBytes)) / lineBytes, l1.ways);
  textureCache_.resize(l1.textureBytes / lineBytes, l1.textureWays);
}

Packet& LoadStoreUnit::newPacket(Request& request, const Transaction& transaction,
                                 Packet::Kind kind) {
  Packet& packet = packets_.take() = Packet{transaction};
  packet.kind = kind;
  packet.isTexture = request.access->isReadOnly;
  packet.isFloat = isFloat(request.access->operation.type);
  packet.sm = sm_;
  packet.traffic = &request.grid->record.traffic;
  packet.request = &request;
  ++request.unanswered;
  return packet;
}

void LoadStoreUnit::send(Packet& packet, Grid& grid, Cycle now) {
  ++(packet.carriesData() ? writes_ : reads_);
  Cycle translated = now;
  if (!packet.isRemote) {
    translated = tlbs_.read(sm_, packet.line * lineBytes, now);
    record::TrafficCounts& traffic = ledgerOf(grid).traffic;
    ++traffic[Traffic::TlbLookups];
    traffic[Traffic::TlbHits] += translated == now;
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
    writeBack.isWriteBack = true;
    writeBack.grid = request.grid;
    --request.unanswered;
    ++ledgerOf(*request.grid).unfinished;
    send(writeBack, *request.grid, now);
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
  record::TrafficCounts& traffic = ledgerOf(*request.grid).traffic;
  if (cache.hasLines() && !request.access->isBulk())
    traffic[isTexture ? Traffic::TextureSectors : Traffic::L1Sectors] += sectors;
  if (!line) return send(newPacket(request, transaction, Packet::Kind::Read), *request.grid, now);

  // The request needs a packet to wait in the line only for sectors that others have asked for.
  Sectors wanted = 0;
  if ((missing & line->pending) == 0) {
    wanted = line->request(missing, fetchBytes);
  } else {
    Packet& waiter = newPacket(request, transaction, Packet::Kind::Read);
    waiter.missing = missing;
    wanted = line->await(waiter, fetchBytes);
  }
  traffic[isTexture ? Traffic::TextureHits : Traffic::L1Hits] += sectors - countOf(wanted);
  if (wanted == 0) return;
  Packet& fill = newPacket(request, {transaction.line, wanted}, Packet::Kind::Read);
  fill.fills = line;
  ++request.fills;
  send(fill, *request.grid, now);
}

void LoadStoreUnit::write(Request& request, const Transaction& transaction, Cycle now) {
  const Use use = request.access->use;
  const unsigned sectors = countOf(transaction.sectors);
  count(request, Count::Sectors, sectors);
  if (l1_.hasLines() && !transaction.isRemote && !request.access->isBulk()) {
    record::TrafficCounts& traffic = ledgerOf(*request.grid).traffic;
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
  const bool mayMerge = use == Use::Store && micro_.l1.mergedWrites != 0;
  if (mayMerge && (repeatsLastWrite(transaction) || joinsWaitingWrite(transaction, now))) return;
  const Packet::Kind kind = use == Use::Store    ? Packet::Kind::Write
                            : use == Use::Atomic ? Packet::Kind::Atomic
                                                 : Packet::Kind::Reduce;
  Packet& packet = newPacket(request, transaction, kind);
  send(packet, *request.grid, now);
  if (mayMerge) waitingWrites_[nextWaitingWrite_++ % waitingWrites_.size()] = &packet;
}

/// Two stores to the fields of a structure leave as one, if the first still waits for the link.
bool LoadStoreUnit::joinsWaitingWrite(const Transaction& transaction, Cycle now) {
  const auto found = std::ranges::find_if(waitingWrites_, [&](const Packet* packet) {
    return packet && packet->line == transaction.line &&
           (transaction.sectors & ~packet->sectors) == 0 && packet->due > now + memory_.lookahead();
  });
  if (found == waitingWrites_.end()) return false;
  Packet& packet = *std::exchange(*found, nullptr);
  const unsigned whole = countOf(packet.sectors) * sectorBytes;
  packet.bytes = std::min<unsigned>(whole, packet.bytes + transaction.bytes);
  if (packet.bytes == whole) packet.partial = 0;
  return true;
}

/// Such as when every warp sets one flag.
bool LoadStoreUnit::repeatsLastWrite(const Transaction& transaction) {
  if (writes_ != 0 && transaction.line == lastWrite_.line &&
      transaction.sectors == lastWrite_.sectors && transaction.bytes < sectorBytes &&
      countOf(transaction.sectors) == 1 && joinedWrites_++ < micro_.l1.mergedWrites)
    return true;
  lastWrite_ = transaction;
  joinedWrites_ = 0;
  return false;
}

void LoadStoreUnit::receive(Packet& packet) {
  --(packet.carriesData() ? writes_ : reads_);
  const Cycle now = packet.due;
  const auto finish = [&](Packet& answered) {
    if (!answered.isWriteBack) {
      answer(*answered.request, now);
    } else {
      --ledgerOf(*answered.grid).unfinished;
      ledgerOf(*answered.grid).noteActivity(now);
    }
    packets_.give(answered);
  };
  if (packet.fills) packet.fills->fill(packet.sectors, finish);
  finish(packet);
}

} // namespace heddle::timing
