// cp.async in its plain and bulk forms, and mbarrier.
#include "ir/async.h"
#include "ptx/lower/handlers.h"
#include "support/bits.h"

namespace heddle::ptx {
namespace {

using namespace ir;
using enum Type;

Value wholeAddress(Statement& s, size_t operand, Space space) {
  const Address address = s.address(s.operand(operand), space);
  return address.offset == 0 ? address.base : s.binary(Op::Add, address.base, address.offset);
}

/// A cache policy is the last operand. Gives the number of those before it.
size_t skipCachePolicy(Statement& s) {
  const size_t count = s.operandCount();
  if (!s.take("L2::cache_hint") || count == 0) return count;
  s.read(count - 1, B64);
  return count - 1;
}

/// The sources so far of an op on the mbarrier at an operand.
struct BarrierAccess {
  Operation operation;
  std::vector<Value> sources;

  BarrierAccess(Statement& s, Op op, size_t operand) : operation{.op = op} {
    if (s.has("shared::cluster") || s.has("cluster") || s.has("relaxed")) s.needs(90);
    s.takeOrder();
    s.takeScope();
    s.takeType({B64});
    operation.space = takeSharedOrGeneric(s);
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

/// Reads `[map, {coordinates}]`.
std::vector<Value> readBox(Statement& s, size_t operand) {
  const auto rank =
      s.require<unsigned>("rank", {{"1d", 1}, {"2d", 2}, {"3d", 3}, {"4d", 4}, {"5d", 5}});
  s.take("tile");
  const Operand& box = s.operand(operand);
  if (!box.is(Operand::Kind::Address) || box.elements.size() != 2)
    s.fail("a tensor map and coordinates are needed, in brackets");
  std::vector<Value> sources = s.readVector(box.elements[1], S32, rank);
  sources.insert(sources.begin(), s.read(box.elements[0], U64));
  return sources;
}

void lowerBulkCopy(Statement& s) {
  const bool signals = s.require<bool>(
      "completion mechanism", {{"mbarrier::complete_tx::bytes", true}, {"bulk_group", false}});
  const bool isTensor = s.take("tensor");
  const Space to = s.takeSpace(), from = s.takeSpace();
  const Space opposite = signals ? Space::Global : Space::Shared;
  if (to != (signals ? Space::Shared : Space::Global) ||
      (from != opposite && (isTensor || from != Space::Shared)))
    s.fail("the state spaces do not fit the completion mechanism");

  std::vector<Value> sources;
  if (isTensor) {
    sources = readBox(s, signals ? 1 : 0);
    sources.insert(sources.begin(), wholeAddress(s, signals ? 0 : 1, Space::Shared));
  } else {
    sources = {wholeAddress(s, 0, to), wholeAddress(s, 1, from), s.read(2, U32)};
  }
  if (signals) sources.push_back(wholeAddress(s, isTensor ? 2 : 3, Space::Shared));
  skipCachePolicy(s);
  s.append({.op = isTensor ? Op::TensorCopy : Op::BulkCopy, .mode = asMode(from), .space = to}, {},
           std::move(sources));
}

void lowerBulkPrefetch(Statement& s) {
  s.require("L2");
  s.require("global");
  if (s.take("tensor")) {
    readBox(s, 0);
  } else {
    s.address(s.operand(0), Space::Global);
    s.read(1, U32);
  }
  skipCachePolicy(s);
}

void lowerTrack(Statement& s) {
  s.require("arrive");
  BarrierAccess access(s, Op::MbarrierTrack, 0);
  access.operation.mode = !s.take("noinc");
  s.append(access.operation, {}, access.sources);
}

void lowerCp(Statement& s) {
  for (const char* form : {"reduce", "multicast::cluster", "im2col", "cp_mask"})
    if (s.has(form)) s.unsupported();
  s.require("async");
  const bool isBulk = s.take("bulk");
  if (isBulk) s.needs(90);
  const uint8_t group = asMode(isBulk ? AsyncGroup::Bulk : AsyncGroup::Copies);

  if (s.take("commit_group")) {
    s.append({.op = Op::AsyncCommit, .mode = group}, {}, {});
  } else if (s.take("wait_group")) {
    if (isBulk) s.take("read");
    s.append({.op = Op::AsyncWait, .mode = group, .detail = s.immediate(s.operand(0))}, {}, {});
  } else if (isBulk) {
    s.take("prefetch") ? lowerBulkPrefetch(s) : lowerBulkCopy(s);
  } else if (s.take("wait_all")) {
    s.append({.op = Op::AsyncCommit, .mode = group}, {}, {});
    s.append({.op = Op::AsyncWait, .mode = group}, {}, {});
  } else {
    s.take("mbarrier") ? lowerTrack(s) : lowerCopy(s);
  }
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
  s.write(
      0, s.compute(access.operation, 64,
                   {access.sources[0], arrivals, drops ? arrivals : zero, expects ? count : zero}));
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

constexpr Handler handlers[] = {{"cp", lowerCp, 80}, {"mbarrier", lowerMbarrier, 80}};

} // namespace

Space takeSharedOrGeneric(Statement& s) {
  const Space space = s.takeSpace();
  if (space != Space::Shared && space != Space::Generic) s.fail("it works only on shared memory");
  return space;
}

std::span<const Handler> asyncHandlers() { return handlers; }

} // namespace heddle::ptx
