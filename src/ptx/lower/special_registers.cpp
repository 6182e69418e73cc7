#include "ptx/lower/special_registers.h"

#include "ir/environment.h"
#include "ptx/lower/body.h"

#include <algorithm>
#include <charconv>

namespace heddle::ptx {
namespace {

using ir::Op;
using ir::SpecialRegister;
using ir::Value;
using enum ir::SpecialRegister;

/// From 8.0 the system keeps the start of each block's shared memory. Cooperative groups use it.
constexpr uint32_t reservedSharedBytes = 1024, reservedSharedBytesInUse = 288;

template <SpecialRegister X>
Value along(Statement& statement, unsigned axis) {
  return statement.special(static_cast<SpecialRegister>(asMode(X) + axis));
}

Value clusterCount(Statement& s, unsigned axis) {
  return s.binary(Op::Div, along<GridSizeX>(s, axis), along<ClusterSizeX>(s, axis));
}

Value placeInCluster(Statement& s, unsigned axis) {
  const Value corner = s.binary(Op::Mul, along<ClusterX>(s, axis), along<ClusterSizeX>(s, axis));
  return s.binary(Op::Sub, along<BlockX>(s, axis), corner);
}

struct VectorRegister {
  std::string_view name;
  Value (*read)(Statement&, unsigned axis);
  unsigned target = 10;
};

constexpr VectorRegister vectorRegisters[] = {
    {"%tid", along<ThreadX>},
    {"%ntid", along<BlockSizeX>},
    {"%ctaid", along<BlockX>},
    {"%nctaid", along<GridSizeX>},
    {"%clusterid", along<ClusterX>, 90},
    {"%nclusterid", clusterCount, 90},
    {"%cluster_ctaid", placeInCluster, 90},
    {"%cluster_nctaid", along<ClusterSizeX>, 90},
};

template <SpecialRegister Which>
Value special(Statement& statement) {
  return statement.special(Which);
}

template <uint64_t Contents, unsigned Bits = 32>
Value fixed(Statement& statement) {
  return statement.constant(Bits, Contents);
}

Value clusterBlocks(Statement& s) {
  return s.binary(Op::Mul, s.binary(Op::Mul, s.special(ClusterSizeX), s.special(ClusterSizeY)),
                  s.special(ClusterSizeZ));
}

/// The mask is `Pattern` shifted to the lane, with the lanes below set if `FillsBelow`.
template <uint32_t Pattern, bool FillsBelow>
Value laneMask(Statement& statement) {
  const Value shifted = statement.binary(
      Op::Shl, statement.constant(32, FillsBelow ? ~Pattern : Pattern), statement.special(Lane));
  return FillsBelow ? statement.invert(shifted) : shifted;
}

template <ir::Timer Which>
Value timer(Statement& statement) {
  return statement.compute({.op = Op::Clock, .type = ir::Type::U64, .mode = asMode(Which)}, 64, {});
}

template <ir::Timer Which, unsigned Shift>
Value timerHalf(Statement& statement) {
  const Value whole = timer<Which>(statement);
  return statement.resize(Shift ? statement.binary(Op::Shr, whole, Shift) : whole, 32);
}

/// nvcc reads this for clock() too.
Value clock64(Statement& statement) {
  needsUnlessRetargeted(statement, 20);
  return timer<ir::Timer::Cycles>(statement);
}

Value isExplicitCluster(Statement& statement) {
  return statement.compare(ir::Comparison::Ne, statement.special(IsExplicitCluster),
                           statement.constant(32, 0));
}

Value aggregateSharedSize(Statement& statement) {
  return statement.binary(Op::Add, statement.special(TotalSharedSize), reservedSharedBytes);
}

Value environmentRegister(Statement& statement, uint32_t number) {
  return statement.compute(
      {.op = Op::Special, .type = ir::Type::U32, .mode = asMode(Environment), .index = number}, 32,
      {});
}

Value currentGraph(Statement& statement) {
  const Value high = environmentRegister(statement, ir::currentGraphRegisters);
  const Value low = environmentRegister(statement, ir::currentGraphRegisters + 1);
  return statement.compute({.op = Op::Pack, .type = ir::Type::U64}, 64, {low, high});
}

struct ScalarRegister {
  std::string_view name;
  Value (*read)(Statement&);
  unsigned target = 10;
};

constexpr ScalarRegister scalarRegisters[] = {
    {"%laneid", special<Lane>},
    {"%warpid", special<Warp>},
    {"%nwarpid", special<WarpsPerSm>, 20},
    {"%smid", special<Sm>},
    {"%nsmid", special<SmCount>, 20},
    {"%gridid", special<GridId>},
    {"%lanemask_eq", laneMask<1, false>, 20},
    {"%lanemask_ge", laneMask<~0U, false>, 20},
    {"%lanemask_gt", laneMask<~1U, false>, 20},
    {"%lanemask_lt", laneMask<0, true>, 20},
    {"%lanemask_le", laneMask<1, true>, 20},
    {"%clock", timerHalf<ir::Timer::Cycles, 0>},
    {"%clock_hi", timerHalf<ir::Timer::Cycles, 32>, 20},
    {"%clock64", clock64},
    {"%globaltimer", timer<ir::Timer::Nanoseconds>, 30},
    {"%globaltimer_lo", timerHalf<ir::Timer::Nanoseconds, 0>, 30},
    {"%globaltimer_hi", timerHalf<ir::Timer::Nanoseconds, 32>, 30},
    {"%dynamic_smem_size", special<DynamicSharedSize>, 20},
    {"%total_smem_size", special<TotalSharedSize>, 20},
    {"%aggr_smem_size", aggregateSharedSize, 90},
    {"%reserved_smem_offset_begin", fixed<0>, 80},
    {"%reserved_smem_offset_end", fixed<reservedSharedBytesInUse>, 80},
    {"%reserved_smem_offset_cap", fixed<reservedSharedBytes>, 80},
    {"%reserved_smem_offset_0", fixed<0>, 80},
    {"%reserved_smem_offset_1", fixed<0>, 80},
    {"%cluster_ctarank", special<ClusterRank>, 90},
    {"%cluster_nctarank", clusterBlocks, 90},
    {"%is_explicit_cluster", isExplicitCluster, 90},
    {"%current_graph_exec", currentGraph, 50},
};

/// The N of a name such as %envregN, if it is below `count`.
std::optional<uint32_t> numberIn(std::string_view name, std::string_view prefix,
                                 std::string_view suffix, uint32_t count) {
  if (!name.starts_with(prefix) || !name.ends_with(suffix)) return std::nullopt;
  const char* end = name.data() + name.size() - suffix.size();
  uint32_t number = count;
  const char* stop = std::from_chars(name.data() + prefix.size(), end, number).ptr;
  return stop == end && number < count ? std::optional(number) : std::nullopt;
}

const VectorRegister* findVector(std::string_view name) {
  const auto* found = std::ranges::find(vectorRegisters, name, &VectorRegister::name);
  return found == std::end(vectorRegisters) ? nullptr : found;
}

Value readElement(Statement& statement, const VectorRegister& vector, std::string_view selector) {
  const size_t axis = std::string_view("xyzwrgba").find(selector);
  if (selector.size() != 1 || axis >= 8)
    statement.fail("{} has no element .{}", vector.name, selector);
  statement.needs(vector.target);
  return axis % 4 == 3 ? statement.constant(32, 0) : vector.read(statement, axis % 4);
}

} // namespace

bool isSpecialVector(std::string_view name) { return findVector(name) != nullptr; }

Value readSpecialRegister(Statement& statement, const Operand& operand) {
  const std::string_view name = operand.name;
  if (const VectorRegister* vector = findVector(name))
    return readElement(statement, *vector, operand.selector);

  Value value;
  if (const auto* scalar = std::ranges::find(scalarRegisters, name, &ScalarRegister::name);
      scalar != std::end(scalarRegisters)) {
    statement.needs(scalar->target);
    value = scalar->read(statement);
  } else if (const auto number = numberIn(name, "%envreg", "", 32)) {
    value = environmentRegister(statement, *number);
  } else if (const auto counter = numberIn(name, "%pm", "", 8)) {
    // Performance counters count only what a profiler has set them to.
    statement.needs(*counter < 4 ? 10 : 20);
    value = statement.constant(32, 0);
  } else if (numberIn(name, "%pm", "_64", 8)) {
    statement.needs(50);
    value = statement.constant(64, 0);
  } else {
    statement.fail("{} is not declared", quoted(name));
  }
  if (!operand.selector.empty()) statement.fail("{} has no element .{}", name, operand.selector);
  return value;
}

} // namespace heddle::ptx
