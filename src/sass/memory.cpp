// Loads, stores, atomics, fences and asynchronous copies.
#include "ir/async.h"
#include "sass/statement.h"

namespace heddle::sass {
namespace {

using arch::OpClass;
using ir::Op;
using ir::Operation;
using ir::Order;
using ir::Scope;
using ir::Space;
using ir::Type;

std::optional<Scope> takeScope(Statement& s) {
  return s.take<Scope>({{"CTA", Scope::Block},
                        {"SM", Scope::Block},
                        {"VC", Scope::Gpu},
                        {"GPU", Scope::Gpu},
                        {"SYS", Scope::System}});
}

Operation takeAccess(Statement& s, Op op, Space space) {
  using enum ir::CacheHint;
  s.allow({"EL", "EU", "NA", "LTC64B", "LTC128B", "LTC256B", "PRIVATE", "U"});
  return {.op = op,
          .space = space,
          .order = s.take<Order>({{"STRONG", Order::Relaxed}, {"MMIO", Order::Volatile}})
                       .value_or(Order::Weak),
          .scope = takeScope(s).value_or(Scope::Gpu),
          .cache =
              s.take<ir::CacheHint>(
                   {{"CONSTANT", ReadOnly}, {"EF", Streaming}, {"LU", LastUse}, {"BYPASS", Global}})
                  .value_or(Default)};
}

/// An access moves `count` elements of `type`.
struct Width {
  Type type = Type::U32;
  unsigned count = 1;
};

Width takeWidth(Statement& s) {
  using enum Type;
  return s
      .take<Width>({{"U8", {U8}},
                    {"S8", {S8}},
                    {"U16", {U16}},
                    {"S16", {S16}},
                    {"32", {U32}},
                    {"64", {U64}},
                    {"128", {U32, 4}}})
      .value_or(Width{});
}

Value extended(Statement& s, Value value, Type type) {
  return value.bits < 32 ? s.resize(value, 32, isSigned(type)) : value;
}

template <Space space>
void load(Statement& s) {
  Operation operation = takeAccess(s, Op::Load, space);
  const auto [type, count] = takeWidth(s);
  const Token d = s.token();
  const auto [base, offset] = s.address(space);
  operation.type = type;
  operation.offset = offset;
  if (space == Space::Shared && s.setting.polls) operation.order = Order::Volatile;
  Values values = s.emit(operation, std::vector<uint8_t>(count, bitsOf(type)), {base});
  values[0] = extended(s, values[0], type);
  s.write(d, values);
}

void loadConstant(Statement& s) {
  if (s.line.opcode() == "ULDC") s.instruction.opClass = OpClass::Move;
  const Type type = takeWidth(s).type;
  const Token d = s.token();
  s.write(d, extended(s, readConstant(s, s.word(), bitsOf(type)), type));
}

template <Space space>
void store(Statement& s) {
  Operation operation = takeAccess(s, Op::Store, space);
  const auto [type, count] = takeWidth(s);
  const auto [base, offset] = s.address(space);
  operation.type = type;
  operation.offset = offset;
  Values sources = s.vector(count, bitsOf(type));
  sources.insert(sources.begin(), base);
  s.emit(operation, {}, std::move(sources));
}

Width takeAtomicWidth(Statement& s) {
  using enum Type;
  s.allow({"RN", "32"});
  return s
      .take<Width>({{"S32", {S32}},
                    {"64", {U64}},
                    {"S64", {S64}},
                    {"F32", {F32}},
                    {"F64", {F64}},
                    {"F16x2", {F16x2}},
                    {"BF16x2", {BF16x2}},
                    {"F32x2", {F32, 2}},
                    {"F32x4", {F32, 4}}})
      .value_or(Width{});
}

template <Space space>
void atomic(Statement& s) {
  using enum ir::AtomicOp;
  Operation operation = takeAccess(s, Op::Atomic, space);
  operation.order = Order::Relaxed;
  operation.flush = s.take("FTZ");
  const auto [type, count] = takeAtomicWidth(s);
  const bool countsLanes = s.take("POPC") && s.take("INC");
  const bool reportsSuccess = s.take("CAST");
  s.allow({"SPIN"});
  const ir::AtomicOp op = countsLanes      ? Add
                          : reportsSuccess ? CompareSwap
                                           : s.require<ir::AtomicOp>({{"ADD", Add},
                                                                      {"MIN", Min},
                                                                      {"MAX", Max},
                                                                      {"AND", And},
                                                                      {"OR", Or},
                                                                      {"XOR", Xor},
                                                                      {"INC", Inc},
                                                                      {"DEC", Dec},
                                                                      {"EXCH", Exchange},
                                                                      {"CAS", CompareSwap}});
  const Token p = s.optionalPredicate();
  const Token d = s.peek().ends_with(']') ? Token("RZ") : s.token();
  const auto [base, offset] = s.address(space);
  operation.type = type;
  operation.mode = asMode(op);
  operation.offset = offset;

  const unsigned bits = bitsOf(type);
  Values sources = countsLanes ? Values{immediate(1)} : s.vector(count, bits);
  sources.insert(sources.begin(), base);
  if (op == CompareSwap) sources.push_back(s.integer(bits));
  const bool isReduction = d.name == "RZ" && op != CompareSwap && op != Exchange;
  Values old = s.emit(operation, std::vector<uint8_t>(isReduction ? 0 : count, bits), sources);
  if (reportsSuccess) {
    const Value succeeded = s.compare(ir::Comparison::Eq, old[0], sources[1]);
    s.write(p, succeeded);
    old = {s.select(succeeded, immediate(1, bits), immediate(0, bits))};
  } else if (p.name != "PT") {
    Statement::unknownForm();
  }
  s.write(d, old);
}

void querySpace(Statement& s) {
  const auto space = s.require<Space>(
      {{"G", Space::Global}, {"S", Space::Shared}, {"D", Space::Shared}, {"L", Space::Local}});
  const Token p = s.optionalPredicate(), d = s.token();
  const Value isInside = s.compute({.op = Op::InSpace, .type = Type::U64, .space = space}, 1,
                                   {s.flatAddress(Space::Generic)});
  s.write(p, isInside);
  s.write(d, s.select(isInside, immediate(~0U), immediate(0)));
}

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

void commitCopies(Statement& s) {
  s.emit({.op = Op::AsyncCommit, .mode = asMode(ir::AsyncGroup::Copies)}, {}, {});
}

/// Scoreboard 0 counts the groups of copies. A wait on any other orders nothing that runs here.
void awaitScoreboard(Statement& s) {
  s.allow({"LE"});
  if (s.remaining() != 0 && s.word() == "SB0")
    s.emit({.op = Op::AsyncWait,
            .mode = asMode(ir::AsyncGroup::Copies),
            .detail = static_cast<uint64_t>(s.number())},
           {}, {});
  while (s.remaining() != 0) s.word();
}

/// An operation on an mbarrier, whose word has Heddle's own layout apart from its phase.
void phasedBarrier(Statement& s) {
  const auto emit = [&](Op op, const std::vector<uint8_t>& resultBits, Values sources) {
    return s.emit({.op = op, .space = Space::Shared}, resultBits, std::move(sources));
  };
  if (s.take("CCTL") && s.take("IV")) {
    s.word();
    return;
  }
  s.allow({"64", "TRANS64", "TRYWAIT", "RED"});
  const Token d = s.token();
  const Value address = s.flatAddress(Space::Shared), operand = s.integer(), zero = immediate(0);
  if (s.take("EXCH") && d.name == "URZ") { // The low word counts up to the phase's end, from bit 1.
    const Value arrived = s.binary(Op::Shr, operand, immediate(1));
    emit(Op::MbarrierInit, {},
         {address, s.binary(Op::Sub, immediate(1U << ir::mbarrier::countBits), arrived)});
  } else if (s.take("PHASECHK")) {
    s.write(d, emit(Op::MbarrierTest, {1}, {address, s.binary(Op::Shr, operand, immediate(31))}));
  } else if (!s.take("ARRIVE")) {
    Statement::unknownForm();
  } else if (!s.take("A0T1")) { // That only holds the phase open for the ARRIVES after it.
    const auto [arrivals, bytes] =
        s.require<std::pair<Value, Value>>({{"A1T0", {immediate(1), zero}},
                                            {"ART0", {operand, zero}},
                                            {"A1TR", {immediate(1), operand}},
                                            {"A0TR", {zero, operand}}});
    s.write(d, emit(Op::MbarrierArrive, std::vector<uint8_t>(d.name == "RZ" ? 0 : 1, 64),
                    {address, arrivals, s.take("OPTOUT") ? arrivals : zero, bytes}));
  }
}

void arriveAfterCopies(Statement& s) {
  s.allow({"LDGSTSBAR", "64"});
  s.emit({.op = Op::MbarrierTrack,
          .mode = s.require<uint8_t>({{"ARVCNT", 0}, {"TRANSCNT", 1}}),
          .space = Space::Shared},
         {}, {s.flatAddress(Space::Shared)});
}

/// Copies run in the order of their threads, so there is no other view of memory to order.
void proxyFence(Statement& s) { s.allow({"VIEW", "ASYNC", "S", "G"}); }

void memoryBarrier(Statement& s) {
  const auto order = s.require<Order>({{"SC", Order::Sequential}, {"ALL", Order::AcquireRelease}});
  s.emit({.op = Op::Fence, .order = order, .scope = takeScope(s).value_or(Scope::Gpu)}, {}, {});
}

/// Invalidating the L1 is the second half of an acquire. Prefetches and discards change no result.
void cacheControl(Statement& s) {
  if (s.take("IVALL")) {
    s.emit({.op = Op::Fence, .order = Order::Acquire, .scope = Scope::Block}, {}, {});
    return;
  }
  s.allow({"E", "PF1", "PF2", "IV", "WB", "RML2", "DML2"});
  s.word();
}

constexpr Handler handlers[] = {
    {"LD", load<Space::Generic>, OpClass::Global},
    {"LDG", load<Space::Global>, OpClass::Global},
    {"LDS", load<Space::Shared>, OpClass::Shared},
    {"LDL", load<Space::Local>, OpClass::Local},
    {"LDC", loadConstant, OpClass::Constant},
    {"ST", store<Space::Generic>, OpClass::Global},
    {"STG", store<Space::Global>, OpClass::Global},
    {"STS", store<Space::Shared>, OpClass::Shared},
    {"STL", store<Space::Local>, OpClass::Local},
    {"ATOM", atomic<Space::Generic>, OpClass::Atomic},
    {"ATOMG", atomic<Space::Global>, OpClass::Atomic},
    {"ATOMS", atomic<Space::Shared>, OpClass::Shared},
    {"RED", atomic<Space::Global>, OpClass::Atomic},
    {"REDG", atomic<Space::Global>, OpClass::Atomic},
    {"QSPC", querySpace, OpClass::Shuffle},
    {"LDGSTS", asyncCopy, OpClass::Global},
    {"LDGDEPBAR", commitCopies, OpClass::Move},
    {"DEPBAR", awaitScoreboard, OpClass::Move},
    {"SYNCS", phasedBarrier, OpClass::Shared},
    {"ARRIVES", arriveAfterCopies, OpClass::Shared},
    {"FENCE", proxyFence, OpClass::Move},
    {"MEMBAR", memoryBarrier, OpClass::Barrier},
    {"CCTL", cacheControl, OpClass::Move},
};

} // namespace

std::span<const Handler> memoryHandlers() { return handlers; }

} // namespace heddle::sass
