#include "timing/sm/load_store.h"

#include "timing/sm/warp_scheduler.h"

namespace heddle::timing {

using arch::OpClass;
using record::Count;
using record::Kind;
using Use = Access::Use;

LoadStoreUnit::LoadStoreUnit(const arch::Board& board, record::Ideals ideals, uint32_t sm,
                             MemorySystem& memory, Ladder& tlbs, Client& client)
    : chip_(board.chip), micro_(*chip_.micro), ideals_(ideals), sm_(sm), memory_(memory),
      inbox_(memory.inbox(sm)), tlbs_(tlbs), client_(client),
      hasOwnEntrances_(groupsOf(pipeOf(arch::Unit::LoadStore), chip_) % chip_.sm.schedulers == 0),
      entrances_(queueCount + chip_.sm.schedulers) {}

void LoadStoreUnit::countRequest(const Request& request) {
  const Footprint& footprint = request.footprint;
  if (footprint.passes.taken != 0 && request.instruction->role == Role::Access) {
    count(request, Count::Passes, footprint.passes.taken);
    count(request, Count::Conflicts, footprint.passes.taken - footprint.passes.needed);
  }
  if (footprint.collisions != 0) count(request, Count::Collisions, footprint.collisions);
  if (request.isShared()) return;
  count(request, Count::Requests, 1);
  count(request, Count::Transactions, request.transactions.size());
  count(request, Count::BytesWanted, footprint.bytesWanted);
  if (footprint.kind == Kind::GlobalAtomic) {
    uint64_t& last = atomicLines_[request.instruction->index % atomicLines_.size()];
    const uint64_t line = request.transactions.front().line;
    count(request, Count::Repeats, std::exchange(last, line) == line);
  }
}

uint32_t LoadStoreUnit::enqueue(Request& request, Cycle now) {
  Footprint& footprint = request.footprint;
  const Queue queue = request.instruction->queue;
  if (ideals_.banks) footprint.passes.taken = footprint.passes.needed;
  countRequest(request);
  if (ideals_.memory && request.transactions.size() > 1) {
    request.transactions.resize(1);
    footprint.linePasses = 1;
  }

  // Without an L1 cache, the unit's pipeline is as deep as it is for shared memory.
  const bool usesL1 = !request.isShared() && micro_.l1.bytes != 0;
  const OpClass opClass = queue == Queue::Texture ? OpClass::Texture
                          : usesL1                ? OpClass::Local
                                                  : OpClass::Shared;
  request.latency = chip_.timing(opClass).latency;
  request.sent = request.fills = 0;
  request.unanswered = 1;
  request.done = now;
  request.entrance = entranceOf(*request.instruction, request.warp->scheduler->number);
  ++ledgerOf(*request.grid).unfinished;

  if (l1_.hasLines())
    for (const Transaction& transaction : request.transactions)
      l1_.prefetch(static_cast<uint32_t>(transaction.line));
  Unit& unit = units_[static_cast<size_t>(queue)];
  if (unit.requests.empty()) unit.wakeAt = std::max(now, unit.path.freeAt());
  wakeAt_ = std::min(wakeAt_, unit.wakeAt);
  unit.requests.push(request);
  if (++unit.length <= micro_.l1.queue) {
    client_.hasRead(request, request.leftAt + micro_.pipeline.memoryIssueClocks);
  } else {
    if (!unit.unread) unit.unread = &request;
    if (Entrance& entrance = entrances_[request.entrance];
        ++entrance.length == micro_.pipeline.memoryQueue)
      entrance.gate.shut(now, never);
  }

  const size_t lines = usesL1 && queue == Queue::LoadStore ? request.transactions.size() : 1;
  return footprint.passes.taken - footprint.passes.needed + lines - 1;
}

void LoadStoreUnit::run(Cycle now) {
  bool hasAnswers = false;
  for (; inbox_.nextDue() <= now; hasAnswers = true) receive(inbox_.pop());
  wakeAt_ = never;
  for (Unit& unit : units_) {
    if (unit.requests.empty()) continue;
    if (hasAnswers) unit.wakeAt = std::max(now, unit.path.freeAt());
    if (unit.wakeAt <= now) serve(unit, now);
    wakeAt_ = std::min(wakeAt_, unit.wakeAt);
  }
}

void LoadStoreUnit::prefetchAnswers(Cycle until) const {
  const std::span waiting = inbox_.waiting();
  const std::span due(waiting.begin(), std::ranges::find_if(waiting, [&](const auto& entry) {
                        return entry.due >= until;
                      }));
  const auto forEachDue = [&](auto visit) {
    for (const Mailbox::Entry& entry : due)
      if (!entry.packet->isWriteBack) visit(*entry.packet, *entry.packet->request);
  };
  for (const Mailbox::Entry& entry : due) prefetch(entry.packet);
  forEachDue([](const Packet& packet, const Request& request) {
    prefetch(&request);
    if (packet.fills) prefetch(packet.fills);
  });
  forEachDue([](const Packet&, const Request& request) { prefetch(request.warp); });
  forEachDue([](const Packet&, const Request& request) {
    const Slot* slots = request.warp->slots.data();
    prefetch(slots);
    prefetch(slots + slot::firstFree);
  });
}

void LoadStoreUnit::serve(Unit& unit, Cycle now) {
  unit.wakeAt = never;
  Request& request = unit.requests.front();
  if (!pass(unit, request, now)) return;
  unit.requests.pop();
  --unit.length;
  if (!unit.requests.empty()) unit.wakeAt = std::max(now, unit.path.freeAt());
  const Cycle end = std::max(now, unit.path.freeAt());
  if (Request* reader = unit.unread) {
    unit.unread = reader->next;
    if (Entrance& entrance = entrances_[reader->entrance];
        entrance.length-- == micro_.pipeline.memoryQueue)
      entrance.gate.reopen(now + 1);
    client_.hasRead(*reader, end);
  }
  client_.passed(request, end);
  answer(request, now);
}

/// Returns false if it has to wait for answers before it can send the rest.
bool LoadStoreUnit::pass(Unit& unit, Request& request, Cycle now) {
  const arch::FirstLevel& l1 = micro_.l1;
  const bool writes = request.access->use != Use::Load && request.access->use != Use::AsyncCopy;
  const uint32_t together = request.access->isBulk() ? 1 : std::max(l1.tagsPerPass, 1U);
  for (; request.sent < request.transactions.size(); ++request.sent) {
    if (writes_ >= l1.writes || (!writes && reads_ >= l1.reads)) return false;
    const Transaction& transaction = request.transactions[request.sent];
    // A bulk store reads shared memory no faster than its sectors can leave.
    if (writes && request.access->isBulk())
      unit.path.take(now, ticksOf(countOf(transaction.sectors) - 1));
    if (request.sent % together == 0) {
      if (l1.tagsPerPass == 0) ledgerOf(*request.grid).dataPathCycles += l1.passClocks;
      unit.path.take(now, ticksOf(l1.passClocks));
    }
    const Cycle start = std::max(now + l1.passClocks, unit.path.freeAt()) - l1.passClocks;
    request.foundAt = std::max(request.foundAt, start);
    if (!ideals_.memory)
      writes ? write(request, transaction, start) : read(request, transaction, start);
  }
  if (request.isWrite() && !request.isShared() && l1.tagsPerPass != 0)
    moveData(*request.grid, now, request.footprint.linePasses);
  if (request.footprint.passes.taken != 0) passShared(request, now);
  return true;
}

void LoadStoreUnit::passShared(Request& request, Cycle now) {
  const arch::Banks& banks = micro_.banks;
  const Passes passes = request.footprint.passes;
  const bool isRemote = request.footprint.isInOtherBlock;
  const Cycle conflicts = passes.taken - passes.needed;
  const Cycle clocks = Cycle{passes.taken} * (isRemote ? banks.remotePassClocks : banks.passClocks);
  ledgerOf(*request.grid).dataPathCycles += clocks;
  sharedBusyUntil_ = units_[0].path.take(now, ticksOf(clocks));
  data_.delay(now, ticksOf(clocks));
  Cycle delay = conflicts == 0 ? 0 : banks.conflictLatency + conflicts * banks.replayLatency;
  if (request.footprint.kind == Kind::SharedAtomic)
    delay = std::max(delay, conflicts * banks.atomicLatency);
  delay = std::max<Cycle>(delay, conflicts * banks.passClocks) +
          Cycle{passes.needed - 1U} * banks.wideLatency;
  if (isRemote) delay += banks.remoteLatency;
  const Cycle start = std::max(request.foundAt, sharedBusyUntil_ - clocks);
  request.done = std::max(request.done, start + request.latency + delay);
}

/// Shared memory has the same banks. Neither waits behind the other's queue, but while both have
/// work they take turns. Returns the cycle in which the passes start.
Cycle LoadStoreUnit::moveData(Grid& grid, Cycle now, uint32_t passes) {
  const Cycle clocks = Cycle{passes} * micro_.l1.passClocks;
  ledgerOf(grid).dataPathCycles += clocks;
  if (now < sharedBusyUntil_) units_[0].path.delay(now, ticksOf(clocks));
  return data_.take(now, ticksOf(clocks)) - clocks;
}

Cycle LoadStoreUnit::stream(Grid& grid, Cycle now, uint32_t passes) {
  return moveData(grid, now, passes) + Cycle{passes} * micro_.l1.passClocks;
}

void LoadStoreUnit::answer(Request& request, Cycle cycle) {
  request.foundAt = std::max(request.foundAt, cycle);
  if (--request.unanswered != 0) return;
  if (!request.isShared()) {
    Cycle start = request.foundAt;
    if (const uint32_t passes = request.footprint.linePasses;
        micro_.l1.tagsPerPass != 0 && !request.isWrite()) {
      const bool replays = request.instruction->queue == Queue::LoadStore;
      start = std::max(start, moveData(*request.grid, cycle, passes + request.fills)) +
              (replays ? Cycle{passes - 1} * micro_.banks.replayLatency : 0);
    }
    request.done = std::max(request.done, start + request.latency);
  }
  Ledger& ledger = ledgerOf(*request.grid);
  --ledger.unfinished;
  ledger.noteActivity(request.done);
  client_.answered(request);
  requests_.give(request);
}

} // namespace heddle::timing
