// Loads, stores, atomics and fences.
#include "sass/memory.h"

#include <algorithm>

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

/// One device's multicast object has one copy, so there is nothing to reduce.
void loadMulticast(Statement& s) {
  Operation operation = takeAccess(s, Op::Load, Space::Global);
  takeAtomicOp(s);
  s.allow({"HPADD", "FTZ"});
  const auto [type, count] = takeAtomicWidth(s);
  operation.type = ir::integerType(bitsOf(type));
  const Token d = s.token();
  s.write(d, s.emit(operation, std::vector<uint8_t>(count, bitsOf(type)),
                    {s.flatAddress(Space::Global)}));
}

void loadConstant(Statement& s) {
  if (s.line.opcode() == "ULDC") s.instruction.opClass = OpClass::Move;
  const Type type = takeWidth(s).type;
  const Token d = s.token();
  if (bitsOf(type) == 64) return s.write(d, readConstantPair(s, s.word()));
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

template <Space space>
void atomic(Statement& s) {
  using enum ir::AtomicOp;
  if (space == Space::Shared && s.take("ARRIVE")) {
    const Token d = s.token();
    return s.write(d, arriveBeforeHopper(s));
  }
  Operation operation = takeAccess(s, Op::Atomic, space);
  operation.order = Order::Relaxed;
  s.allow({"FTZ"}); // The op flushes where the hardware does, by the space.
  const auto [type, count] = takeAtomicWidth(s);
  const bool countsLanes = s.take("POPC") && s.take("INC");
  const bool reportsSuccess = s.take("CAST");
  s.allow({"SPIN"});
  const ir::AtomicOp op = countsLanes ? Add : reportsSuccess ? CompareSwap : takeAtomicOp(s);
  const Token p = s.optionalPredicate();
  const Token d = s.peek().ends_with(']') ? Token("RZ") : s.token();
  const auto [base, offset] = s.address(space);
  operation.type = type;
  operation.mode = asMode(op);
  operation.offset = offset;

  const unsigned bits = bitsOf(type);
  Values sources = countsLanes ? Values{immediate(1)} : s.vector(count, bits);
  sources.insert(sources.begin(), base);
  if (op == CompareSwap) std::ranges::copy(s.vector(count, bits), std::back_inserter(sources));
  const bool isReduction = d.name == "RZ" && op != CompareSwap && op != Exchange;
  Values old = s.emit(operation, std::vector<uint8_t>(isReduction ? 0 : count, bits), sources);
  if (reportsSuccess) {
    const Value succeeded = s.compare(ir::Comparison::Eq, old[0], sources[1]);
    s.write(p, succeeded);
    old = {s.select(succeeded, immediate(1, bits), immediate(0, bits))};
  } else { // It says whether the address is in a space that has this atomic, and here all do.
    s.write(p, immediate(1, 1));
  }
  s.write(d, old);
}

void querySpace(Statement& s) {
  const auto space = s.require<Space>(
      {{"G", Space::Global}, {"S", Space::Shared}, {"D", Space::Cluster}, {"L", Space::Local}});
  const Token p = s.optionalPredicate(), d = s.token();
  const Value isInside = s.compute({.op = Op::InSpace, .type = Type::U64, .space = space}, 1,
                                   {s.flatAddress(Space::Generic)});
  s.write(p, isInside);
  s.write(d, s.select(isInside, immediate(~0U), immediate(0)));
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
  s.allow({"E", "PF1", "PF2", "PML2", "IV", "WB", "RML2", "DML2"});
  s.word();
}

constexpr Handler handlers[] = {
    {"LD", load<Space::Generic>, OpClass::Global},
    {"LDG", load<Space::Global>, OpClass::Global},
    {"LDS", load<Space::Shared>, OpClass::Shared},
    {"LDL", load<Space::Local>, OpClass::Local},
    {"LDGMC", loadMulticast, OpClass::Global},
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
    {"FENCE", proxyFence, OpClass::Move},
    {"MEMBAR", memoryBarrier, OpClass::Barrier},
    {"CCTL", cacheControl, OpClass::Move},
    {"CCTLL", cacheControl, OpClass::Move},
};

} // namespace

Operation takeAccess(Statement& s, Op op, Space space) {
  using enum ir::CacheHint;
  s.allow({"EL", "EU", "NA", "LTC64B", "LTC128B", "LTC256B", "PRIVATE", "U"});
  const auto hint = s.take<ir::CacheHint>({{"EF", Streaming}, {"LU", LastUse}, {"BYPASS", Global}});
  return {.op = op,
          .space = space,
          .order = s.take<Order>({{"STRONG", Order::Relaxed}, {"MMIO", Order::Volatile}})
                       .value_or(Order::Weak),
          .scope = takeScope(s).value_or(Scope::Gpu),
          .cache = s.take("CONSTANT") ? ReadOnly : hint.value_or(Default)};
}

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

Width takeAtomicWidth(Statement& s) {
  using enum Type;
  s.allow({"RN", "32"});
  return s
      .take<Width>({{"S32", {S32}},
                    {"64", {U64}},
                    {"U64", {U64}},
                    {"128", {B64, 2}},
                    {"S64", {S64}},
                    {"F32", {F32}},
                    {"F64", {F64}},
                    {"F16", {F16}},
                    {"BF16", {BF16}},
                    {"F16x2", {F16x2}},
                    {"F16x4", {F16x2, 2}},
                    {"F16x8", {F16x2, 4}},
                    {"BF16x4", {BF16x2, 2}},
                    {"BF16x8", {BF16x2, 4}},
                    {"BF16x2", {BF16x2}},
                    {"F32x2", {F32, 2}},
                    {"F32x4", {F32, 4}}})
      .value_or(Width{});
}

ir::AtomicOp takeAtomicOp(Statement& s) {
  using enum ir::AtomicOp;
  return s.require<ir::AtomicOp>({{"ADD", Add},
                                  {"MIN", Min},
                                  {"MAX", Max},
                                  {"AND", And},
                                  {"OR", Or},
                                  {"XOR", Xor},
                                  {"INC", Inc},
                                  {"DEC", Dec},
                                  {"EXCH", Exchange},
                                  {"CAS", CompareSwap}});
}

std::span<const Handler> memoryHandlers() { return handlers; }

} // namespace heddle::sass
