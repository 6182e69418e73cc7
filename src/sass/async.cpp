// Asynchronous copies, and the barriers that track them.
#include "ir/async.h"

#include "sass/memory.h"

#include <algorithm>

namespace heddle::sass {
namespace {

using arch::OpClass;
using ir::AsyncGroup;
using ir::BulkForm;
using ir::Op;
using ir::Operation;
using ir::Space;
using ir::Type;

void asyncCopy(Statement& s) {
  Operation operation = takeAccess(s, Op::AsyncCopy, Space::Global);
  const auto [type, count] = takeWidth(s);
  operation.detail = uint64_t{count} * bytesOf(type);
  Values sources{s.flatAddress(Space::Shared), s.flatAddress(Space::Global)};
  const Value whole = immediate(operation.detail);
  Value bytes = whole;
  if (s.take("ZFILL")) { // The low bits of the address count the bytes to leave unread.
    const Value unread = s.binary(Op::And, sources[1], immediate(operation.detail - 1, 64));
    sources[1] = s.binary(Op::Sub, sources[1], unread);
    bytes = s.binary(Op::Sub, bytes, s.resize(unread, 32));
  }
  if (s.atPredicate()) bytes = s.select(s.predicate(), bytes, immediate(0));
  if (bytes != whole) sources.push_back(bytes);
  s.emit(operation, {}, std::move(sources));
}

/// Scoreboard 0 counts the groups of both plain and bulk copies.
void emitForGroups(Statement& s, Op op, uint64_t detail = 0) {
  for (const AsyncGroup group : {AsyncGroup::Copies, AsyncGroup::Bulk})
    s.emit({.op = op, .mode = asMode(group), .detail = detail}, {}, {});
}

void commitCopies(Statement& s) { emitForGroups(s, Op::AsyncCommit); }

/// A wait on any other scoreboard orders nothing that runs here.
void awaitScoreboard(Statement& s) {
  s.allow({"LE"});
  if (s.remaining() != 0 && s.word() == "SB0") emitForGroups(s, Op::AsyncWait, s.number());
  s.skipOperands();
}

/// The first of the consecutive registers that hold an operand such as `[UR8]`.
Token takeBracketed(Statement& s) { return Token(between(s.word(), "[", "]")); }

Value lowHalf(Statement& s, Value word) { return s.binary(Op::And, word, immediate(0xffff)); }
Value highHalf(Statement& s, Value word) { return s.binary(Op::Shr, word, immediate(16)); }

BulkForm takeBulkForm(Statement& s, bool reduces) {
  return {.reduces = reduces,
          .reduction = reduces ? takeAtomicOp(s) : ir::AtomicOp::Add,
          .multicasts = s.take("MULTICAST"),
          .isIm2col = s.take("IM2COL")};
}

void startBulkCopy(Statement& s, const Operation& operation, Values sources) {
  if (s.peek().starts_with("desc[")) s.word(); // A cache policy.
  onceForWarp(s);
  s.emit(operation, {}, std::move(sources));
}

/// A shared destination has its barrier in the next register.
void bulkCopy(Statement& s) {
  const Space to = s.require<Space>({{"G", Space::Global}, {"S", Space::Cluster}});
  const Space from = s.require<Space>({{"G", Space::Global}, {"S", Space::Shared}});
  const BulkForm form = takeBulkForm(s, s.line.opcode() == "UBLKRED");
  const Type type = form.reduces ? takeAtomicWidth(s).type : Type::None;
  const Token destination = takeBracketed(s), source = takeBracketed(s);
  const Value control = s.integer();
  Values sources{s.read(destination, to == Space::Global ? 64 : 32),
                 s.read(source, from == Space::Global ? 64 : 32),
                 s.binary(Op::Shl, lowHalf(s, control), immediate(4))};
  if (form.multicasts) sources.push_back(highHalf(s, control));
  if (to == Space::Cluster) sources.push_back(s.read(destination, 32, 1));
  startBulkCopy(s,
                {.op = Op::BulkCopy,
                 .type = type,
                 .mode = asMode(from),
                 .space = to,
                 .detail = asDetail(form)},
                std::move(sources));
}

/// The first operand holds the shared address, a load's barrier, and then the coordinates.
void tensorCopy(Statement& s) {
  const bool isLoad = s.line.opcode() == "UTMALDG";
  const auto rank = s.require<unsigned>({{"1D", 1}, {"2D", 2}, {"3D", 3}, {"4D", 4}, {"5D", 5}});
  const BulkForm form = takeBulkForm(s, s.line.opcode() == "UTMAREDG");
  if (form.isIm2col && rank < 3) Statement::unknownForm();
  const Token box = takeBracketed(s), map = takeBracketed(s);
  Values sources{s.read(box), s.read(map, 64)};
  for (unsigned axis = 0; axis < rank; ++axis)
    sources.push_back(s.read(box, 32, (isLoad ? 2 : 1) + axis));
  if (isLoad && (form.isIm2col || form.multicasts)) {
    const Value control = s.integer();
    for (unsigned axis = 0; form.isIm2col && axis < rank - 2; ++axis) {
      const uint64_t bits = 16 / (rank - 2);
      sources.push_back(s.compute({.op = Op::BitExtract, .type = Type::U32}, 32,
                                  {control, immediate(axis * bits), immediate(bits)}));
    }
    if (form.multicasts) sources.push_back(highHalf(s, control));
  }
  if (isLoad) sources.push_back(s.read(box, 32, 1));
  startBulkCopy(s,
                {.op = Op::TensorCopy,
                 .mode = asMode(isLoad ? Space::Global : Space::Shared),
                 .space = isLoad ? Space::Cluster : Space::Global,
                 .detail = asDetail(form)},
                std::move(sources));
}

/// Prefetches, and the upkeep of the cache of tensor maps.
void adviseCopies(Statement& s) {
  s.allow({"L2", "1D", "2D", "3D", "4D", "5D", "IM2COL", "PF", "IV", "IVALL"});
  s.skipOperands();
}

/// The address is a pair: the place to write, and the barrier that hears of it.
void remoteWrite(Statement& s) {
  const bool reduces = s.line.opcode() == "REDAS";
  const auto [type, count] = reduces ? takeAtomicWidth(s) : takeWidth(s);
  const auto [pair, offset] = s.sum(between(s.word(), "[", "]"), 64);
  Values sources{s.binary(Op::Add, s.part(pair, 32, 0), immediate(offset)), s.part(pair, 32, 1)};
  std::ranges::copy(s.vector(count, bitsOf(type)), std::back_inserter(sources));
  s.emit({.op = reduces ? Op::AsyncReduce : Op::AsyncStore,
          .type = type,
          .mode = reduces ? asMode(takeAtomicOp(s)) : uint8_t{},
          .space = Space::Cluster},
         {}, std::move(sources));
}

/// The hardware counts arrivals up to this, where Heddle's own layout counts down.
Value phaseEnd() { return immediate(1U << ir::mbarrier::countBits); }

/// The state that `mbarrier.pending_count` reads. Its low word would name the lanes that arrived at
/// once and got the same count, but here each gets its own.
Value withHardwareCount(Statement& s, Value state) {
  const Value counted = s.binary(Op::And, s.binary(Op::Sub, phaseEnd(), s.part(state, 32, 0)),
                                 immediate(phaseEnd().value - 1));
  const Value phase = s.binary(Op::And, s.part(state, 32, 1), immediate(1U << 31));
  return s.pack(immediate(0), s.binary(Op::Or, phase, s.binary(Op::Shl, counted, immediate(11))));
}

/// A modifier such as A1T0 gives the arrivals and the bytes: a number, or R for the operand.
void arrive(Statement& s, const Token& d, Value address, Value operand) {
  const Value zero = immediate(0), one = immediate(1);
  const Space space = s.take("RED") ? Space::Cluster : Space::Shared;
  if (s.take("A0T1")) return; // That only holds the phase open for the ARRIVES after it.
  using Change = std::pair<Value, Value>;
  const auto [arrivals, bytes] =
      s.take("A0TX")
          ? Change{zero, s.binary(Op::Sub, zero, operand)}
          : s.take<Change>(
                 {{"A1T0", {one, zero}}, {"ART0", {operand, zero}}, {"A0TR", {zero, operand}}})
                .value_or(Change{one, operand});
  Values state = s.emit({.op = Op::MbarrierArrive, .space = space},
                        std::vector<uint8_t>(d.name == "RZ" ? 0 : 1, 64),
                        {address, arrivals, s.take("OPTOUT") ? arrivals : zero, bytes});
  if (s.take("TMASK") && !state.empty()) state[0] = withHardwareCount(s, state[0]);
  s.write(d, state);
}

/// An operation on an mbarrier, whose word has Heddle's own layout apart from its phase.
void phasedBarrier(Statement& s) {
  if (s.take("CCTL") && s.take("IV")) return s.skipOperands();
  s.allow({"64", "TRANS64", "TRYWAIT"});
  const Token d = s.token();
  const Value address = s.flatAddress(Space::Shared), operand = s.integer();
  if (s.take("ARRIVE")) return arrive(s, d, address, operand);
  if (s.take("PHASECHK"))
    return s.write(d, s.compute({.op = Op::MbarrierTest, .space = Space::Shared}, 1,
                                {address, s.binary(Op::Shr, operand, immediate(31))}));
  if (!s.take("EXCH") || d.name != "URZ") Statement::unknownForm();
  const Value count = s.binary(Op::Sub, phaseEnd(), s.binary(Op::Shr, operand, immediate(1)));
  s.emit({.op = Op::MbarrierInit, .space = Space::Shared}, {}, {address, count});
}

void arriveAfterCopies(Statement& s) {
  s.allow({"LDGSTSBAR", "64"});
  if (const auto mode = s.take<uint8_t>({{"ARVCNT", 0}, {"TRANSCNT", 1}}))
    s.emit({.op = Op::MbarrierTrack, .mode = *mode, .space = Space::Shared}, {},
           {s.flatAddress(Space::Shared)});
  else
    arriveBeforeHopper(s);
}

constexpr Handler handlers[] = {
    {"LDGSTS", asyncCopy, OpClass::Global},        {"LDGDEPBAR", commitCopies, OpClass::Move},
    {"DEPBAR", awaitScoreboard, OpClass::Move},    {"UBLKCP", bulkCopy, OpClass::Global},
    {"UBLKRED", bulkCopy, OpClass::Global},        {"UTMALDG", tensorCopy, OpClass::Global},
    {"UTMASTG", tensorCopy, OpClass::Global},      {"UTMAREDG", tensorCopy, OpClass::Global},
    {"UTMACMDFLUSH", commitCopies, OpClass::Move}, {"UBLKPF", adviseCopies, OpClass::Move},
    {"UTMAPF", adviseCopies, OpClass::Move},       {"UTMACCTL", adviseCopies, OpClass::Move},
    {"STAS", remoteWrite, OpClass::Shared},        {"REDAS", remoteWrite, OpClass::Shared},
    {"SYNCS", phasedBarrier, OpClass::Shared},     {"ARRIVES", arriveAfterCopies, OpClass::Shared},
};

} // namespace

// Other code loads and stores these barriers, so they keep the hardware's layout. The high word
// counts arrivals until it carries into the phase, its top bit. The low word is 2^30 less the
// arrivals that each phase expects.
Value arriveBeforeHopper(Statement& s) {
  s.allow({"64"});
  const Value address = s.flatAddress(Space::Shared), countMask = immediate(0x7fffffff);
  const Operation add{.op = Op::Atomic,
                      .type = Type::U64,
                      .mode = asMode(ir::AtomicOp::Add),
                      .space = Space::Shared,
                      .order = ir::Order::Release,
                      .scope = ir::Scope::Block};
  const Value before = s.compute(add, 64, {address, immediate(1ULL << 32, 64)});
  const Value isLast =
      s.compare(ir::Comparison::Eq, s.binary(Op::And, s.part(before, 32, 1), countMask), countMask);
  const Value start =
      s.binary(Op::And, s.binary(Op::Add, s.part(before, 32, 0), immediate(1U << 30)), countMask);
  s.emit(add, {}, {address, s.pack(immediate(0), s.select(isLast, start, immediate(0)))});
  return before;
}

std::span<const Handler> asyncHandlers() { return handlers; }

} // namespace heddle::sass
