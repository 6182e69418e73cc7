// Barriers, and the instructions in which the lanes of a warp work together.
#include "sass/statement.h"

namespace heddle::sass {
namespace {

using arch::OpClass;
using ir::Op;
using ir::Type;

void blockBarrier(Statement& s) {
  using enum ir::BarrierMode;
  s.allow({"DEFER_BLOCKING", "RED"});
  const auto mode = s.require<ir::BarrierMode>(
      {{"SYNC", Sync}, {"ARV", Arrive}, {"POPC", Count}, {"AND", All}, {"OR", Any}});
  Values sources{s.integer()};
  const bool sharesRegister = s.remaining() != 0 && s.peek() == s.line.operands[0] &&
                              sources[0].kind == Value::Kind::Source;
  sources.push_back(s.remaining() == 0 || s.atPredicate() ? immediate(0) : s.integer());
  if (sharesRegister)
    sources[1] = s.binary(Op::And, s.binary(Op::Shr, sources[1], immediate(4)), immediate(0xfff));
  if (sources[0].kind != Value::Kind::Immediate)
    sources[0] = s.binary(Op::And, sources[0], immediate(0xf));
  const ir::Operation barrier{.op = Op::Barrier, .mode = asMode(mode)};
  if (mode == Sync || mode == Arrive) {
    s.emit(barrier, {}, std::move(sources));
    return;
  }
  sources.push_back(s.predicate());
  s.write(hidden::barrierResult, s.compute(barrier, mode == Count ? 32 : 1, std::move(sources)));
}

void barrierResult(Statement& s) {
  if (!s.take("RESULT")) Statement::unknownForm();
  s.write(s.token(), s.read(hidden::barrierResult));
  s.write(s.optionalPredicate(), s.read(hidden::barrierResult, 1));
}

/// A fence before it orders memory, where the program asks for that.
void arriveInCluster(Statement& s) {
  s.emit({.op = Op::ClusterArrive, .order = ir::Order::Release}, {}, {});
}

void waitForCluster(Statement& s) { s.emit({.op = Op::ClusterWait}, {}, {}); }

void warpSync(Statement& s) {
  s.allow({"EXCLUSIVE"});
  const Value lanes = s.take("ALL") ? wholeWarp : s.integer();
  s.write(hidden::synced, lanes);
  s.emit({.op = Op::WarpSync}, {}, {lanes});
  if (s.take("COLLECTIVE")) s.word(); // Where it ends.
}

/// A collective names no lanes: it takes those that have just met, or else those that are running.
Value members(Statement& s) {
  if (s.setting.members && !s.instruction.guard) return s.read(*s.setting.members);
  return activeLanes(s);
}

void shuffle(Statement& s) {
  using enum ir::ShuffleMode;
  const auto mode =
      s.require<ir::ShuffleMode>({{"UP", Up}, {"DOWN", Down}, {"BFLY", Butterfly}, {"IDX", Index}});
  const Token p = s.token(), d = s.token();
  const Values results = s.emit({.op = Op::Shuffle, .type = Type::B32, .mode = asMode(mode)},
                                {32, 1}, {members(s), s.integer(), s.integer(), s.integer()});
  s.write(d, results[0]);
  s.write(p, results[1]);
}

void vote(Statement& s) {
  using enum ir::VoteMode;
  const auto mode = s.require<ir::VoteMode>({{"ALL", All}, {"ANY", Any}, {"EQ", Uniform}});
  const Token d = s.atPredicate() ? Token("RZ") : s.token(), p = s.token();
  const Value a = s.predicate();
  if (a == immediate(1, 1)) {
    s.write(d, activeLanes(s));
    return s.write(p, a);
  }
  const Values sources{members(s), a};
  if (!d.name.ends_with('Z'))
    s.write(d, s.compute({.op = Op::Vote, .type = Type::B32, .mode = asMode(Ballot)}, 32, sources));
  if (!p.name.ends_with('T'))
    s.write(p, s.compute({.op = Op::Vote, .type = Type::Pred, .mode = asMode(mode)}, 1, sources));
}

void match(Statement& s) {
  const Type type = s.take("U64") ? Type::B64 : Type::B32;
  const bool isAll = s.require<bool>({{"ALL", true}, {"ANY", false}});
  const Token p = s.optionalPredicate(), d = s.token();
  const Values sources{members(s), s.integer(bitsOf(type))};
  if (!isAll) return s.write(d, s.compute({.op = Op::MatchAny, .type = type}, 32, sources));
  const Values results = s.emit({.op = Op::MatchAll, .type = type}, {32, 1}, sources);
  s.write(d, results[0]);
  s.write(p, results[1]);
}

void reduce(Statement& s) {
  using enum ir::AtomicOp;
  const auto op =
      s.take<ir::AtomicOp>({{"SUM", Add}, {"MIN", Min}, {"MAX", Max}, {"OR", Or}, {"XOR", Xor}})
          .value_or(And);
  const Type type = s.take("S32") ? Type::S32 : Type::U32;
  const Token d = s.token();
  s.write(d, s.compute({.op = Op::WarpReduce, .type = type, .mode = asMode(op)}, 32,
                       {members(s), s.integer()}));
}

Value lowestLane(Statement& s, Value lanes) {
  const Value reversed = s.compute({.op = Op::BitReverse, .type = Type::B32}, 32, {lanes});
  return s.compute({.op = Op::LeadingZeros, .type = Type::B32}, 32, {reversed});
}

Value isThisLane(Statement& s, Value lane) {
  return s.compare(ir::Comparison::Eq, s.special(ir::SpecialRegister::Lane), lane);
}

void elect(Statement& s) {
  const Token p = s.token(), d = s.token();
  if (s.predicate() != immediate(1, 1)) Statement::unknownForm();
  const Value leader = lowestLane(s, members(s));
  s.write(p, isThisLane(s, leader));
  s.write(d, leader);
}

/// It takes the value of the first lane that offers one, and may say which others differ from that.
void registerToUniform(Statement& s) {
  const bool accumulates = s.take("OR"), compares = s.atPredicate();
  const Token p = s.optionalPredicate(), d = s.token();
  const Value a = s.integer();
  const std::optional<assembler::Register> guard = s.instruction.guard;
  // Where all lanes offer a value and nothing compares them, the compiler knows that they agree.
  if (!compares && (!guard || guard->file != assembler::File::Predicate)) return s.write(d, a);

  const Value lanes = activeLanes(s), offers = s.takeGuard();
  const Value offering =
      s.compute({.op = Op::Vote, .type = Type::B32, .mode = asMode(ir::VoteMode::Ballot)}, 32,
                {lanes, offers});
  const Value offered =
      s.emit({.op = Op::Shuffle, .type = Type::B32, .mode = asMode(ir::ShuffleMode::Index)},
             {32, 1}, {lanes, a, lowestLane(s, offering), immediate(31)})[0];
  s.write(d, s.select(s.compare(ir::Comparison::Ne, offering, immediate(0)), offered, s.read(d)));
  if (!compares) return;
  s.write(hidden::compared(*p.asRegister()), a);
  const Value before = s.read(p, 1), differs = s.compare(ir::Comparison::Ne, a, offered);
  s.write(p, s.select(offers, accumulates ? s.binary(Op::Or, before, differs) : differs, before));
}

constexpr Handler handlers[] = {
    {"BAR", blockBarrier, OpClass::Barrier},
    {"B2R", barrierResult, OpClass::Shuffle},
    {"UCGABAR_ARV", arriveInCluster, OpClass::Barrier},
    {"UCGABAR_WAIT", waitForCluster, OpClass::Barrier},
    {"WARPSYNC", warpSync, OpClass::Branch},
    {"SHFL", shuffle, OpClass::Shuffle},
    {"VOTE", vote, OpClass::Logic},
    {"VOTEU", vote, OpClass::Logic},
    {"MATCH", match, OpClass::Shuffle},
    {"REDUX", reduce, OpClass::Shuffle},
    {"ELECT", elect, OpClass::Logic},
    {"R2UR", registerToUniform, OpClass::Move},
};

} // namespace

Value activeLanes(Statement& s) {
  return s.compute({.op = Op::ActiveMask, .type = Type::B32}, 32, {});
}

void onceForWarp(Statement& s) {
  s.emit({.op = Op::Branch}, {}, {isThisLane(s, lowestLane(s, activeLanes(s)))});
}

std::span<const Handler> warpHandlers() { return handlers; }

} // namespace heddle::sass
