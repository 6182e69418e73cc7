// cp.async, st.async, red.async and mbarrier.
#include "ir/async.h"
#include "ptx/lower/handlers.h"
#include "support/bits.h"

namespace heddle::ptx {
namespace {

using namespace ir;
using enum Type;

/// The sources so far of an op on the mbarrier at an operand.
struct BarrierAccess {
  Operation operation;
  std::vector<Value> sources;

  BarrierAccess(Statement& s, Op op, size_t operand) : operation{.op = op} {
    if (s.has("relaxed")) s.needs(90);
    s.takeOrder();
    s.takeScope();
    s.takeType({B64});
    const bool isRemote = op == Op::MbarrierArrive && s.has("shared::cluster");
    operation.space = isRemote ? s.takeSpace() : takeSharedOrGeneric(s);
    sources = {wholeAddress(s, operand, operation.space)};
  }
};

void lowerCopy(Statement& s) {
  const auto cache =
      s.require<CacheHint>("cache operator", {{"ca", CacheHint::All}, {"cg", CacheHint::Global}});
  if (!s.takeAny({"shared", "shared::cta"}) || !s.take("global"))
    s.fail("the copy must be to shared memory from global memory");
  s.takeAny({"L2::64B", "L2::128B", "L2::256B"});
  std::vector sources{wholeAddress(s, 0, Space::Shared), wholeAddress(s, 1, Space::Global)};
  const uint64_t bytes = s.immediate(s.operand(2));
  if (bytes != 16 && (cache == CacheHint::Global || (bytes != 4 && bytes != 8)))
    s.fail("it cannot copy {} bytes", bytes);
  if (skipCachePolicy(s) > 3)
    sources.push_back(s.operand(3).type == Pred
                          ? s.select(s.read(3, Pred), s.constant(32, 0), s.constant(32, bytes))
                          : s.read(3, U32));
  s.append({.op = Op::AsyncCopy, .cache = cache, .detail = bytes}, {}, std::move(sources));
}

void lowerTrack(Statement& s) {
  s.require("arrive");
  BarrierAccess access(s, Op::MbarrierTrack, 0);
  access.operation.mode = !s.take("noinc");
  s.append(access.operation, {}, access.sources);
}

void lowerCp(Statement& s) {
  s.require("async");
  if (lowerGroup(s, AsyncGroup::Copies)) return;
  if (s.take("wait_all")) {
    constexpr uint8_t group = asMode(AsyncGroup::Copies);
    s.append({.op = Op::AsyncCommit, .mode = group}, {}, {});
    s.append({.op = Op::AsyncWait, .mode = group}, {}, {});
  } else {
    s.take("mbarrier") ? lowerTrack(s) : lowerCopy(s);
  }
}

/// st.async and red.async.
void lowerRemoteWrite(Statement& s) {
  s.take("async");
  if (!s.take("mbarrier::complete_tx::bytes")) s.unsupported(); // The others need sm_100.
  const bool reduces = s.opcode() == "red", isGeneric = !s.take("shared::cluster");
  s.take(reduces ? "relaxed" : "weak");
  s.take("cluster");
  const AtomicOp op = reduces ? takeAtomicOp(s) : AtomicOp{};
  if (op > AtomicOp::Dec) s.fail("only atom has this operation");
  const unsigned count = reduces ? 1 : s.takeVector();
  Type type = reduces ? s.takeType({B32, U32, S32, U64, S64})
                      : s.takeType({B32, B64, U32, U64, S32, S64, F32, F64});
  if (count * bytesOf(type) > 16) s.fail("the vector is too wide");

  std::vector<Value> sources;
  for (const size_t operand : {0, 2})
    sources.push_back(isGeneric ? toCluster(s, wholeAddress(s, operand, Space::Generic))
                                : wholeAddress(s, operand, Space::Cluster));
  for (const Value value : s.readVector(s.operand(1), type, count)) sources.push_back(value);
  type = integerType(bitsOf(type), reduces && isSigned(type));
  s.append({.op = reduces ? Op::AsyncReduce : Op::AsyncStore,
            .type = type,
            .mode = asMode(op),
            .space = Space::Cluster},
           {}, std::move(sources));
}

void lowerInit(Statement& s) {
  const BarrierAccess access(s, Op::MbarrierInit, 0);
  s.append(access.operation, {}, {access.sources[0], s.read(1, U32)});
}

/// The memory needs nothing done to it before it is used for something else.
void lowerInvalidate(Statement& s) { const BarrierAccess unused(s, Op::MbarrierInit, 0); }

template <bool drops>
void lowerArrive(Statement& s) {
  const bool expects = s.take("expect_tx"), staysOpen = s.take("noComplete");
  const bool hasCount = s.operandCount() > 2;
  if (expects || (hasCount && !staysOpen)) s.needs(90);
  const BarrierAccess access(s, Op::MbarrierArrive, 1);
  const Value zero = s.constant(32, 0), one = s.constant(32, 1);
  const Value count = hasCount || expects || staysOpen ? s.read(2, U32) : one;
  const Value arrivals = expects ? one : count;
  const bool isUsed = !s.operand(0).is(Operand::Kind::Sink);
  if (isUsed && access.operation.space == Space::Cluster)
    s.fail("a barrier in the cluster gives no state");
  const std::vector<Value> state = s.newValues(isUsed ? 1 : 0, 64);
  s.append(access.operation, state,
           {access.sources[0], arrivals, drops ? arrivals : zero, expects ? count : zero});
  if (isUsed) s.write(0, state[0]);
}

template <bool completes>
void lowerTransaction(Statement& s) {
  s.needs(90);
  const BarrierAccess access(s, Op::MbarrierArrive, 0);
  const Value zero = s.constant(32, 0), bytes = s.read(1, U32);
  s.append(access.operation, {},
           {access.sources[0], zero, zero, completes ? s.binary(Op::Sub, zero, bytes) : bytes});
}

template <bool maySleep>
void lowerTest(Statement& s) {
  if (maySleep) s.needs(90);
  const Value parity = s.take("parity")
                           ? s.binary(Op::And, s.read(2, U32), 1)
                           : s.resize(s.binary(Op::Shr, s.read(2, B64), mbarrier::phase), 32);
  if (maySleep && s.operandCount() > 3) s.read(3, U32); // A time limit may always be cut short.
  const BarrierAccess access(s, Op::MbarrierTest, 1);
  s.write(0, s.compute(access.operation, 1, {access.sources[0], parity}));
}

void lowerPendingCount(Statement& s) {
  static_assert(mbarrier::pending == 0);
  s.takeType({B64});
  s.write(0, s.binary(Op::And, s.resize(s.read(1, B64), 32), lowMask(mbarrier::countBits)));
}

void lowerMbarrier(Statement& s) {
  s.require<void (*)(Statement&)>("operation", {{"init", lowerInit},
                                                {"inval", lowerInvalidate},
                                                {"arrive", lowerArrive<false>},
                                                {"arrive_drop", lowerArrive<true>},
                                                {"expect_tx", lowerTransaction<false>},
                                                {"complete_tx", lowerTransaction<true>},
                                                {"test_wait", lowerTest<false>},
                                                {"try_wait", lowerTest<true>},
                                                {"pending_count", lowerPendingCount}})(s);
}

constexpr Handler handlers[] = {
    {"cp", lowerCp, 80},
    {"mbarrier", lowerMbarrier, 80},
    {"st", lowerRemoteWrite, 90, "async"},
    {"red", lowerRemoteWrite, 90, "async"},
};

} // namespace

size_t skipCachePolicy(Statement& s) {
  const size_t count = s.operandCount();
  if (!s.take("L2::cache_hint") || count == 0) return count;
  s.read(count - 1, B64);
  return count - 1;
}

bool lowerGroup(Statement& s, AsyncGroup group) {
  const uint8_t mode = asMode(group);
  if (s.take("commit_group")) {
    s.append({.op = Op::AsyncCommit, .mode = mode}, {}, {});
    return true;
  }
  if (!s.take("wait_group")) return false;
  if (group == AsyncGroup::Bulk) s.take("read");
  s.append({.op = Op::AsyncWait, .mode = mode, .detail = s.immediate(s.operand(0))}, {}, {});
  return true;
}

Space takeSharedOrGeneric(Statement& s) {
  const Space space = s.takeSpace();
  if (space != Space::Shared && space != Space::Generic) s.fail("it works only on shared memory");
  return space;
}

std::span<const Handler> asyncHandlers() { return handlers; }

} // namespace heddle::ptx
