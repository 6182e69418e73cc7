// Barriers, fences, and what the lanes of a warp do together.

#include "ptx/lower/body.h"
#include "ptx/lower/handlers.h"

namespace heddle::ptx {
namespace {

using ir::BarrierMode;
using ir::Op;
using ir::Order;
using ir::Scope;
using ir::Type;
using ir::Value;
using enum ir::Type;

constexpr unsigned barriersPerBlock = 16;

void blockBarrier(Statement& statement) {
  using enum BarrierMode;
  statement.take("cta");
  bool allowsDivergence = false; // The lanes of a warp may arrive by different instructions.
  if (statement.opcode() == "barrier") {
    allowsDivergence = !statement.take("aligned");
    needsUnlessRetargeted(statement, 30);
  }
  const bool reduces = statement.take("red");
  const BarrierMode mode =
      reduces ? statement.require<BarrierMode>("operation",
                                               {{"popc", Count}, {"and", All}, {"or", Any}})
              : statement.require<BarrierMode>("operation", {{"sync", Sync}, {"arrive", Arrive}});
  const size_t first = reduces ? 1 : 0;
  const Operand& number = statement.operand(first);
  const bool hasCount = mode == Arrive || statement.operandCount() > (reduces ? 3 : 1);
  if (mode != Sync || hasCount || !number.is(Operand::Kind::Integer)) statement.needs(20);
  if (number.is(Operand::Kind::Integer) && number.bits >= barriersPerBlock)
    statement.fail("a block has barriers 0 to {}", barriersPerBlock - 1);

  std::vector<Value> sources{statement.read(number, U32),
                             hasCount ? statement.read(first + 1, U32) : statement.constant(32, 0)};
  if (statement.function.constantOf(sources[1]).value_or(0) % warpSize != 0)
    statement.fail("the thread count must be a multiple of {}", warpSize);
  ir::Operation barrier{.op = Op::Barrier, .mode = asMode(mode), .detail = allowsDivergence};
  if (!reduces) {
    statement.append(barrier, {}, std::move(sources));
    return;
  }
  barrier.type = statement.takeType({mode == Count ? U32 : Pred});
  sources.push_back(statement.read(hasCount ? 3 : 2, Pred));
  statement.write(0, statement.compute(barrier, bitsOf(barrier.type), std::move(sources)));
}

void clusterBarrier(Statement& statement) {
  statement.take("cluster");
  statement.take("aligned");
  if (statement.require<bool>("operation", {{"arrive", false}, {"wait", true}})) {
    statement.take("acquire");
    statement.append({.op = Op::ClusterWait, .order = Order::Acquire}, {}, {});
    return;
  }
  const auto order =
      statement.take<Order>({{"release", Order::Release}, {"relaxed", Order::Relaxed}});
  statement.append({.op = Op::ClusterArrive, .order = order.value_or(Order::Release)}, {}, {});
}

void warpBarrier(Statement& statement) {
  statement.take("warp");
  statement.require("sync");
  needsUnlessRetargeted(statement, 30);
  statement.append({.op = Op::WarpSync}, {}, {statement.read(0, B32)});
}

/// All proxies see the same memory here, so the fence only has to keep the thread's own order.
void proxyFence(Statement& statement) {
  statement.take("proxy");
  if (!statement.take("alias")) {
    if (!statement.takeAny({"async", "async::generic", "tensormap::generic"}))
      statement.fail("the kind of proxy is missing");
    statement.needs(90);
    statement.takeSpace();
    statement.takeOrder();
    statement.takeAny({"sync_restrict::shared::cluster", "sync_restrict::shared::cta"});
  }
  const Scope scope = statement.takeScope().value_or(Scope::Block);
  if (statement.operandCount() != 0) {
    statement.address(statement.operand(0), ir::Space::Generic);
    statement.immediate(statement.operand(1));
  }
  statement.append({.op = Op::Fence, .order = Order::AcquireRelease, .scope = scope}, {}, {});
}

void memoryBarrier(Statement& statement) {
  const auto scope = statement.require<Scope>(
      "level", {{"cta", Scope::Block}, {"gl", Scope::Gpu}, {"sys", Scope::System}});
  if (scope == Scope::System) statement.needs(20);
  statement.append({.op = Op::Fence, .order = Order::Sequential, .scope = scope}, {}, {});
}

void fence(Statement& statement) {
  statement.takeAny(
      {"mbarrier_init", "sync_restrict::shared::cluster", "sync_restrict::shared::cta"});
  const Order order = statement.takeOrder().value_or(Order::AcquireRelease);
  if (order < Order::Acquire) statement.fail("a fence cannot have that memory order");
  if (order == Order::Acquire || order == Order::Release) statement.needs(90);
  const std::optional<Scope> scope = statement.takeScope();
  if (!scope) statement.fail("the scope is missing");
  statement.append({.op = Op::Fence, .order = order, .scope = *scope}, {}, {});
}

Value activeMask(Statement& statement) {
  return statement.compute({.op = Op::ActiveMask, .type = U32}, 32, {});
}

/// The mask of a .sync form, which is operand `index`. The older forms take the active lanes.
Value takeMembers(Statement& statement, size_t index) {
  if (statement.take("sync")) {
    needsUnlessRetargeted(statement, 30);
    return statement.read(index, B32);
  }
  if (statement.target() >= 70 && statement.version() >= 64)
    statement.fail("from sm_70 on, this instruction needs .sync and a member mask");
  return activeMask(statement);
}

/// Appends an op whose results go to the two sides of d|p.
void computePair(Statement& statement, const ir::Operation& operation, std::vector<Value> sources) {
  const Value value = statement.function.newValue(32), predicate = statement.function.newValue(1);
  statement.append(operation, {value, predicate}, std::move(sources));
  const auto [first, second] = Statement::pair(statement.operand(0));
  statement.writeExtended(first, value, U32);
  statement.write(second, predicate);
}

void shuffle(Statement& statement) {
  using enum ir::ShuffleMode;
  const auto mode = statement.require<ir::ShuffleMode>(
      "mode", {{"up", Up}, {"down", Down}, {"bfly", Butterfly}, {"idx", Index}});
  statement.takeType({B32});
  computePair(statement, {.op = Op::Shuffle, .type = U32, .mode = asMode(mode)},
              {takeMembers(statement, 4), statement.read(1, B32), statement.read(2, B32),
               statement.read(3, B32)});
}

Value vote(Statement& statement, ir::VoteMode mode, Value members, Value predicate) {
  const Type type = mode == ir::VoteMode::Ballot ? U32 : Pred;
  return statement.compute({.op = Op::Vote, .type = type, .mode = asMode(mode)}, bitsOf(type),
                           {members, predicate});
}

void vote(Statement& statement) {
  using enum ir::VoteMode;
  const auto mode = statement.require<ir::VoteMode>(
      "mode", {{"all", All}, {"any", Any}, {"uni", Uniform}, {"ballot", Ballot}});
  statement.takeType({mode == Ballot ? B32 : Pred});
  if (mode == Ballot) statement.needs(20);
  const Value members = takeMembers(statement, 2);
  statement.write(0, vote(statement, mode, members, statement.read(1, Pred)));
}

void match(Statement& statement) {
  const Op op = statement.require<Op>("mode", {{"any", Op::MatchAny}, {"all", Op::MatchAll}});
  statement.require("sync");
  const Type type = statement.takeType({B32, B64});
  const ir::Operation operation{.op = op, .type = ir::integerType(bitsOf(type))};
  std::vector<Value> sources{statement.read(2, B32), statement.read(1, type)};
  if (op == Op::MatchAll)
    computePair(statement, operation, std::move(sources));
  else // Older compilers gave the .b64 form a 64-bit destination.
    statement.writeExtended(statement.operand(0),
                            statement.compute(operation, 32, std::move(sources)), U32);
}

void reduce(Statement& statement) {
  using enum ir::AtomicOp;
  statement.require("sync");
  const auto op = statement.require<ir::AtomicOp>(
      "operation",
      {{"add", Add}, {"min", Min}, {"max", Max}, {"and", And}, {"or", Or}, {"xor", Xor}});
  const Type type = op <= Max ? statement.takeType({U32, S32}) : statement.takeType({B32});
  statement.write(0,
                  statement.compute(
                      {.op = Op::WarpReduce, .type = type == B32 ? U32 : type, .mode = asMode(op)},
                      32, {statement.read(2, B32), statement.read(1, type)}));
}

void readActiveMask(Statement& statement) {
  statement.takeType({B32});
  needsUnlessRetargeted(statement, 30);
  statement.write(0, activeMask(statement));
}

/// The leader is the lowest lane that takes part.
void elect(Statement& statement) {
  statement.require("sync");
  const Value lanes =
      vote(statement, ir::VoteMode::Ballot, statement.read(1, B32), statement.constant(1, 1));
  const Value below =
      statement.binary(Op::And, statement.invert(lanes), statement.binary(Op::Sub, lanes, 1));
  const Value leader = statement.compute({.op = Op::PopCount, .type = U32}, 32, {below});
  const auto [lane, isLeader] = Statement::pair(statement.operand(0));
  statement.write(lane, leader);
  statement.write(isLeader, statement.compare(ir::Comparison::Eq, leader,
                                              statement.special(ir::SpecialRegister::Lane)));
}

void sleep(Statement& statement) {
  statement.append({.op = Op::Sleep, .type = U32}, {},
                   {statement.read(0, statement.takeType({U32}))});
}

/// A grid starts only after those that it depends on have ended, so nothing is left to wait for.
void controlGridDependency(Statement& statement) {
  if (!statement.takeAny({"launch_dependents", "wait"})) statement.fail("the action is missing");
}

constexpr Handler handlers[] = {
    {"bar", blockBarrier},          {"bar", warpBarrier, 10, "warp"},
    {"barrier", blockBarrier},      {"barrier", clusterBarrier, 90, "cluster"},
    {"membar", memoryBarrier},      {"membar", proxyFence, 60, "proxy"},
    {"fence", fence, 70},           {"fence", proxyFence, 70, "proxy"},
    {"shfl", shuffle, 30},          {"vote", vote, 12},
    {"match", match, 70},           {"redux", reduce, 80},
    {"activemask", readActiveMask}, {"elect", elect, 90},
    {"nanosleep", sleep, 70},       {"griddepcontrol", controlGridDependency, 90},
};

} // namespace

std::span<const Handler> synchronisationHandlers() { return handlers; }

} // namespace heddle::ptx
