// Asynchronous copies as copies that complete at once, and mbarriers as atomics on one word.
#include "ir/async.h"
#include "jit/plan/expansion.h"
#include "support/bits.h"

namespace heddle::jit {
namespace {

using namespace ir;

void expandCopy(Expansion& e) {
  const std::vector<Value>& sources = e.original.sources;
  const uint64_t bytes = e.original.detail;
  const bool isWhole = sources.size() == 2 || e.function.constantOf(sources[2]) == bytes;
  std::vector<Value> words = e.effect(
      {.op = Op::Load, .type = Type::B32, .space = Space::Global, .cache = e.original.cache},
      bytes / 4, 32, {sources[1]},
      isWhole ? Value{} : e.compare(Comparison::Ne, sources[2], e.constant(32, 0)));
  for (size_t i = 0; !isWhole && i < words.size(); ++i) {
    const Value bitsLeft = e.binary(Op::Sub, e.binary(Op::Shl, sources[2], 3), 32 * i);
    const Value unread = e.binary(Op::Shl, e.constant(32, ~0U), bitsLeft);
    words[i] = e.select(e.compare(Comparison::Gt, bitsLeft, e.constant(32, 0), true),
                        e.binary(Op::And, words[i], e.invert(unread)), e.constant(32, 0));
  }
  words.insert(words.begin(), sources[0]);
  e.effect({.op = Op::Store, .type = Type::B32, .space = Space::Shared}, 0, 0, std::move(words));
}

Value field(Expansion& e, Value count, unsigned position) {
  return e.binary(Op::Shl, e.resize(count, 64, true), position);
}

Value toGeneric(Expansion& e, Value clusterAddress) {
  return e.compute({.op = Op::ToGeneric, .type = Type::U64, .space = Space::Cluster}, 64,
                   {clusterAddress});
}

Operation onBarrier(Op op, Space space, Order order) {
  return {.op = op,
          .type = Type::U64,
          .mode = op == Op::Atomic ? asMode(AtomicOp::Add) : uint8_t{},
          .space = space,
          .order = order,
          .scope = Scope::Block};
}

/// Adds `change` to a barrier, and gives its state before. A thread that leaves it with nothing
/// pending starts the next phase. No thread may arrive for that phase until it has seen it start.
Value changeBarrier(Expansion& e, Space space, Value address, Value change, Value guard = {}) {
  if (space == Space::Cluster)
    return changeBarrier(e, Space::Generic, toGeneric(e, address), change, guard);
  const Operation add = onBarrier(Op::Atomic, space, Order::Release);
  const Value before = e.effect(add, 1, 64, {address, change}, guard)[0];
  const Value after = e.binary(Op::Add, before, change);
  const Value isComplete = e.compare(
      Comparison::Eq, e.binary(Op::And, after, lowMask(mbarrier::expected)), e.constant(64, 0));
  const Value expected =
      e.binary(Op::And, e.binary(Op::Shr, after, mbarrier::expected), lowMask(mbarrier::countBits));
  e.effect(add, 0, 0, {address, e.binary(Op::Or, expected, uint64_t{1} << mbarrier::phase)},
           guard ? e.binary(Op::And, guard, isComplete) : isComplete);
  return before;
}

void signalBytes(Expansion& e, Space space, Value barrier, Value bytes, Value guard = {}) {
  changeBarrier(e, space, barrier,
                e.binary(Op::Sub, e.constant(64, 0), field(e, bytes, mbarrier::bytes)), guard);
}

/// The runtime does the copying.
void expandBulkCopy(Expansion& e, uint32_t clusterBlocks) {
  std::vector<Value> sources = e.original.sources;
  if (!isShared(e.original.space)) {
    e.effect(e.original, 1, 32, sources);
    return;
  }
  const Value barrier = sources.back();
  sources.pop_back();
  const Value bytes = e.effect(e.original, 1, 32, sources)[0];
  if (!detailAs<BulkForm>(e.original).multicasts)
    return signalBytes(e, e.original.space, barrier, bytes);
  for (uint32_t rank = 0; rank < clusterBlocks; ++rank) {
    const Value theirs =
        e.compute({.op = Op::MapShared, .type = Type::U32}, 32, {barrier, e.constant(32, rank)});
    signalBytes(e, Space::Cluster, theirs, bytes,
                e.compare(Comparison::Ne, e.binary(Op::And, sources.back(), 1U << rank),
                          e.constant(32, 0)));
  }
}

void expandRemoteWrite(Expansion& e) {
  const Instruction& original = e.original;
  std::vector<Value> sources(original.sources.begin() + 1, original.sources.end());
  sources[0] = toGeneric(e, original.sources[0]);
  const Value bytes = e.constant(32, (sources.size() - 1) * bytesOf(original.type));
  const bool reduces = original.op == Op::AsyncReduce;
  e.effect({.op = reduces ? Op::Atomic : Op::Store,
            .type = original.type,
            .mode = original.mode,
            .order = reduces ? Order::Relaxed : Order::Weak},
           0, 0, std::move(sources));
  signalBytes(e, Space::Cluster, original.sources[1], bytes);
}

void expandInit(Expansion& e) {
  const Value count = e.original.sources[1];
  const Value state =
      e.binary(Op::Or, field(e, count, mbarrier::expected), field(e, count, mbarrier::pending));
  e.effect(onBarrier(Op::Store, e.original.space, Order::Relaxed), 0, 0,
           {e.original.sources[0], state});
}

void expandArrive(Expansion& e) {
  const std::vector<Value>& sources = e.original.sources;
  const Value gone = e.binary(Op::Add, field(e, sources[1], mbarrier::pending),
                              field(e, sources[2], mbarrier::expected));
  const Value change = e.binary(Op::Sub, field(e, sources[3], mbarrier::bytes), gone);
  const Value before = changeBarrier(e, e.original.space, sources[0], change);
  if (!e.original.results.empty()) e.define(0, before);
}

void expandTest(Expansion& e) {
  const Value state = e.effect(onBarrier(Op::Load, e.original.space, Order::Acquire), 1, 64,
                               {e.original.sources[0]})[0];
  const Value phase = e.resize(e.binary(Op::Shr, state, mbarrier::phase), 32);
  e.define(0, e.compare(Comparison::Ne, phase, e.original.sources[1]));
}

} // namespace

void expandAsyncOp(Expansion& expansion, uint32_t clusterBlocks) {
  const Instruction& original = expansion.original;
  switch (original.op) {
  case Op::AsyncCopy: return expandCopy(expansion);
  case Op::BulkCopy:
  case Op::TensorCopy: return expandBulkCopy(expansion, clusterBlocks);
  case Op::AsyncStore:
  case Op::AsyncReduce: return expandRemoteWrite(expansion);
  case Op::MbarrierInit: return expandInit(expansion);
  case Op::MbarrierArrive: return expandArrive(expansion);
  case Op::MbarrierTest: return expandTest(expansion);
  case Op::MbarrierTrack:
    if (original.mode == 0)
      changeBarrier(expansion, original.space, original.sources[0], expansion.constant(64, -1));
    return;
  default: return; // No group of copies is ever pending.
  }
}

} // namespace heddle::jit
