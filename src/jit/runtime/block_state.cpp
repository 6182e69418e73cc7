#include "jit/runtime/block_state.h"

#include <algorithm>
#include <cstring>
#include <utility>

namespace heddle::jit {

using enum ir::SpecialRegister;

namespace {

/// Like the driver, gives a call tree what it is sure to need, and recursion the stack limit on
/// top.
uint64_t stackBytes(const Tables& tables, const Launch& launch) {
  uint64_t bytes = 0;
  for (const Callee& callee : tables.callees)
    bytes += roundUp(callee.frameBytes, 16) + (bytes == 0 ? 0 : callee.frameAlignment);
  if (!tables.layout.hasCalls) return bytes;
  return roundUp(bytes + 16 * tables.callees.size() + launch.stackBytes, 16);
}

} // namespace

void BlockState::bind(const Program& program, const Launch& launch) {
  program_ = &program;
  launch_ = &launch;
  const Layout& layout = program.layout();
  constexpr unsigned sharedAllocationUnit = 128, cacheLine = 64;
  sharedBytes =
      roundUp(layout.dynamicSharedStart + launch.dynamicSharedBytes, sharedAllocationUnit);
  const size_t parameterBytes = layout.parameterBytes;
  localBytes = stackBytes(program.tables(), launch) * geometry().lanes;

  // One after another, so that each part is slack for its neighbours.
  const std::array<std::pair<std::byte**, size_t>, 4> parts{
      {{&parameters, parameterBytes},
       {&shared, sharedBytes},
       {&slots, size_t{layout.groupSlotBytes} * geometry().groups()},
       {&local, size_t{localBytes} * (layout.sharesLocalMemory() ? 1 : geometry().groups())}}};
  size_t needed = size_t{2} * slackBytes + size_t{2} * cacheLine;
  for (const auto& [pointer, bytes] : parts) needed += roundUp(bytes, cacheLine);
  if (needed > capacity_) {
    memory_ = std::make_unique_for_overwrite<std::byte[]>(needed);
    capacity_ = needed;
  }
  std::byte* next =
      memory_.get() + slackBytes + -reinterpret_cast<uintptr_t>(memory_.get()) % cacheLine;
  for (const auto& [pointer, bytes] : parts)
    *pointer = std::exchange(next, next + roundUp(bytes, cacheLine));
  std::ranges::copy(launch.parameters.first(std::min(parameterBytes, launch.parameters.size())),
                    parameters);

  rangeStorage_.assign(layout.ranges, {});
  ranges = rangeStorage_.data();
  std::ranges::fill(rooms, 0);
  for (const RangeHint& hint : program.tables().rangeHints) follow(hint);
  symbols = launch.symbols.data();
  std::ranges::copy(launch.environment, environment);
  const Dim3 grid = geometry().oriented(launch.grid);
  for (unsigned axis = 0; axis < 3; ++axis) special[asMode(GridSizeX) + axis] = grid[axis];
  special[asMode(WarpsPerSm)] = launch.warpsPerSm;
  special[asMode(SmCount)] = launch.smCount;
  special[asMode(GridId)] = launch.gridId;
  special[asMode(DynamicSharedSize)] = launch.dynamicSharedBytes;
  special[asMode(TotalSharedSize)] =
      roundUp(layout.staticSharedBytes + launch.dynamicSharedBytes, sharedAllocationUnit);
}

void BlockState::join(ClusterState& state) {
  cluster = &state;
  rank = state.blocks++;
  state.shared.at(rank) = shared;
  // Some may lead to the blocks of an earlier cluster.
  for (CheckedRange& range : rangeStorage_)
    if (range.delta != 0) range = {};
}

/// Spares a short launch the slow first access through each pointer.
void BlockState::follow(const RangeHint& hint) {
  uint64_t pointer = 0;
  std::memcpy(&pointer, parameters + hint.parameterOffset, sizeof pointer);
  const auto reached = launch_->host->reach(pointer, hint.isForWriting);
  if (!reached) return;
  CheckedRange range{int64_t(pointer), int64_t(reached->end)};
  range.countFor(RangeHint::marginBytes, hint.alignment);
  if (range.first == pointer && hint.range < mostRooms) rooms[hint.range] = range.count;
  range.begin = int64_t(reached->begin);
  range.countFor(hint.extent, hint.alignment);
  ranges[hint.range] = range;
}

void BlockState::moveTo(uint64_t block) {
  const Dim3 position = geometry().oriented(launch_->grid).position(block);
  for (unsigned axis = 0; axis < 3; ++axis) special[asMode(BlockX) + axis] = position[axis];
}

Dim3 BlockState::block() const {
  return geometry().oriented({uint32_t(special[asMode(BlockX)]), uint32_t(special[asMode(BlockY)]),
                              uint32_t(special[asMode(BlockZ)])});
}

Dim3 BlockState::threadAt(uint32_t group, unsigned lane) const {
  return geometry().oriented(geometry().padded.position(group * geometry().lanes + lane));
}

void BlockState::record(Fault newFault, uint32_t group, unsigned lane,
                        const ir::Location& location) {
  fault = std::move(newFault);
  fault.block = block();
  fault.thread = threadAt(group, lane);
  fault.where = program_->describe(location);
  if (listener) listener->faulted(location);
}

} // namespace heddle::jit
