#include "jit/runtime/call_stacks.h"

#include <fmt/core.h>

#include <algorithm>
#include <ranges>

namespace heddle::jit {

namespace {

template <class T>
T& entry(std::byte* slot, unsigned lane) {
  return reinterpret_cast<T*>(slot)[lane];
}

std::span<const uint32_t> savedBy(const Tables& tables, const Exit& call) {
  return std::span(tables.savedSlots).subspan(call.firstSaved, call.savedCount);
}

const Callee& calleeOf(const BlockState& state, const Exit& call, const WarpSlots& slots,
                       unsigned lane) {
  const std::vector<Callee>& callees = state.program().tables().callees;
  if (call.kind == Exit::Call) return callees[call.callee];
  const uint64_t handle = slots.get(transfer_slot::operands + call.operandCount - 1, lane);
  const auto found = std::ranges::find_if(callees, [&](const Callee& callee) {
    return callee.symbol && state.symbols[*callee.symbol] == handle;
  });
  if (found == callees.end())
    throw Fault{Fault::Kind::InvalidCall,
                fmt::format("call through {:#x}, which is not a device function", handle)};
  return *found;
}

} // namespace

uint64_t WarpSlots::get(uint32_t slot, unsigned lane) const {
  std::byte* place = memory_ + slots_[slot].offset;
  switch (slots_[slot].bits) {
  case 1: return entry<uint32_t>(place, 0) >> lane & 1;
  case 8: return entry<uint8_t>(place, lane);
  case 16: return entry<uint16_t>(place, lane);
  case 32: return entry<uint32_t>(place, lane);
  default: return entry<uint64_t>(place, lane);
  }
}

void WarpSlots::set(uint32_t slot, unsigned lane, uint64_t value) const {
  std::byte* place = memory_ + slots_[slot].offset;
  switch (slots_[slot].bits) {
  case 1: entry<uint32_t>(place, 0) ^= (get(slot, lane) ^ value) << lane; break;
  case 8: entry<uint8_t>(place, lane) = value; break;
  case 16: entry<uint16_t>(place, lane) = value; break;
  case 32: entry<uint32_t>(place, lane) = value; break;
  default: entry<uint64_t>(place, lane) = value; break;
  }
}

void WarpSlots::copyWords(uint32_t to, uint32_t from, uint32_t lanes) const {
  std::byte *target = memory_ + slots_[to].offset, *source = memory_ + slots_[from].offset;
  if (lanes == ~0U) {
    std::copy_n(source, warpSize * sizeof(uint64_t), target);
    return;
  }
  forEachBit(lanes,
             [&](unsigned lane) { entry<uint64_t>(target, lane) = entry<uint64_t>(source, lane); });
}

void CallStacks::reset(size_t threads) {
  stacks_.resize(threads);
  for (Stack& stack : stacks_) {
    stack.frames.clear();
    stack.saved.clear();
  }
}

uint32_t CallStacks::enter(const BlockState& state, uint32_t warp, unsigned lane,
                           const Exit& call) {
  const Tables& tables = state.program().tables();
  const WarpSlots slots(state, warp);
  const Callee& callee = calleeOf(state, call, slots, lane);
  Stack& stack = stacks_[warp * warpSize + lane];

  // The hardware keeps at least the return address of each call on the stack.
  constexpr unsigned linkBytes = 8;
  const uint32_t top =
      stack.frames.empty() ? tables.callees[0].frameBytes : stack.frames.back().end;
  const uint64_t frame = roundUp(top + linkBytes, callee.frameAlignment);
  if (frame + callee.frameBytes > state.localBytesPerThread())
    throw Fault{Fault::Kind::StackOverflow,
                fmt::format("stack overflow {} calls deep (cudaLimitStackSize is {} bytes)",
                            stack.frames.size() + 1, state.launch().stackBytes)};
  for (const uint32_t slot : savedBy(tables, call)) stack.saved.push_back(slots.get(slot, lane));
  stack.frames.push_back({&call, static_cast<uint32_t>(frame + callee.frameBytes)});
  slots.set(transfer_slot::frame, lane, frame);
  return callee.region;
}

uint32_t CallStacks::leave(const BlockState& state, uint32_t warp, unsigned lane) {
  const WarpSlots slots(state, warp);
  Stack& stack = stacks_[warp * warpSize + lane];
  const Exit& call = *stack.frames.back().call;
  stack.frames.pop_back();
  for (const uint32_t slot : savedBy(state.program().tables(), call) | std::views::reverse) {
    slots.set(slot, lane, stack.saved.back());
    stack.saved.pop_back();
  }
  return call.region;
}

} // namespace heddle::jit
