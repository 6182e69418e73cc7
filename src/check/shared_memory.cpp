#include "check/shared_memory.h"

#include "check/reporter.h"
#include "ir/async.h"
#include "jit/runtime/context.h"

#include <fmt/core.h>

#include <algorithm>
#include <cstring>

namespace heddle::check {

SharedLayout::SharedLayout(const ProbedKernel& kernel, uint32_t dynamicBytes)
    : bytes_(kernel.code.dynamicSharedStart + dynamicBytes), variables_(kernel.sharedVariables),
      states_(ceilDiv(bytes_, wordBytes)) {
  if (dynamicBytes != 0 || variables_.empty())
    variables_.push_back({"", kernel.code.dynamicSharedStart, dynamicBytes});
  for (const SharedVariable& variable : variables_)
    mark(states_.data(), Shadow::inside, variable.address, variable.address + variable.bytes);
  for (const uint8_t state : {Shadow::inside, Shadow::written})
    mark(states_.data(), state, 0, kernel.reservedSharedBytes);
}

bool SharedLayout::isInside(uint64_t offset) const {
  return offset < bytes_ &&
         (states_[offset / wordBytes] >> (Shadow::insideShift + offset % wordBytes) & 1) != 0;
}

std::string SharedLayout::describe(uint64_t offset) const {
  if (offset >= jit::windowBytes / 2) return "an address far outside shared memory";
  const SharedVariable& nearest =
      *std::ranges::min_element(variables_, {}, [&](const SharedVariable& variable) {
        return offset < variable.address
                   ? variable.address - offset
                   : offset - std::min<uint64_t>(offset, variable.address + variable.bytes);
      });
  // NVIDIA's machine code has one section for all its variables.
  const std::string whole = nearest.name.empty()            ? "the dynamic shared memory"
                            : nearest.name.starts_with('.') ? "the static shared memory"
                                                            : "the shared variable " + nearest.name;
  return describeOffset(static_cast<int64_t>(offset - nearest.address), nearest.bytes,
                        fmt::format("{} of {}", whole, byteCount(nearest.bytes)));
}

void SharedMemory::start(const SharedLayout& layout, std::span<const std::byte> bytes) {
  std::ranges::copy(layout.states(), shadow.states);
  contents = bytes;
  barriers.clear();
  visits = {};
  isGone = false;
}

// A probe comes before each change of the word, so none of its phases goes unseen.
SplitBarrier* SharedMemory::barrierAt(uint64_t offset) {
  uint64_t word = 0;
  if (offset + sizeof word > contents.size()) return nullptr;
  std::memcpy(&word, &contents[offset], sizeof word);
  SplitBarrier& barrier = barriers[offset];
  const bool phase = (word >> ir::mbarrier::phase & 1) != 0;
  if (std::exchange(barrier.phase, phase) != phase) barrier.opened = barrier.arrived;
  return &barrier;
}

std::optional<uint32_t> Cluster::rankOf(uint64_t block) const {
  const auto found = std::ranges::find(members, block, &Member::block);
  if (found == members.end()) return std::nullopt;
  return found - members.begin();
}

} // namespace heddle::check
