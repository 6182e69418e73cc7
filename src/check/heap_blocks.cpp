#include "check/heap_blocks.h"

#include "check/run.h"

#include <fmt/core.h>

#include <algorithm>

namespace heddle::check {

Event HeapBlocks::Call::event(std::string action) const {
  return launch->eventOf(std::move(action), *site, block, thread);
}

HeapBlocks::HeapBlocks(Region& region) : region_(region) { region.isAllWritten = false; }

void HeapBlocks::add(uint64_t address, uint64_t bytes, Call call) {
  auto first = blocks_.lower_bound(address);
  if (first != blocks_.begin() &&
      std::prev(first)->first + std::prev(first)->second.bytes > address)
    --first;
  blocks_.erase(first, blocks_.upper_bound(address + bytes));
  blocks_[address] = {bytes, std::move(call)};

  // A free comes before the call that hands the same bytes out again.
  Shadow& shadow = region_.shadow();
  const uint64_t begin = address - region_.base();
  for (Plane* plane : {&shadow.writes, &shadow.reads, &shadow.otherReads})
    plane->clear(begin, begin + bytes);
  mark(shadow.states, Shadow::inside, begin, begin + bytes);
}

bool HeapBlocks::free(uint64_t address, Call call) {
  const auto found = blocks_.find(address);
  if (found == blocks_.end() || found->second.isFreed()) return false;
  found->second.release = std::move(call);
  std::fill_n(region_.shadow().states + (address - region_.base()) / wordBytes,
              ceilDiv(found->second.bytes, wordBytes), 0);
  return true;
}

const std::pair<const uint64_t, HeapBlocks::Block>& HeapBlocks::nearest(uint64_t address) const {
  const auto next = blocks_.upper_bound(address);
  if (next == blocks_.begin()) return *next;
  const auto& before = *std::prev(next);
  const uint64_t beyond = address - std::min(address, before.first + before.second.bytes);
  return next != blocks_.end() && next->first - address < beyond ? *next : before;
}

bool HeapBlocks::isFreed(uint64_t address) const {
  const auto& [start, block] = nearest(address);
  return block.isFreed() && address - start < block.bytes;
}

Finding HeapBlocks::findingAt(uint64_t address, std::string_view lead,
                              std::vector<Event> events) const {
  const auto& [start, block] = nearest(address);
  if (block.isFreed()) events.push_back(block.release.event("freed"));
  events.push_back(block.origin.event(fmt::format("allocated at {:#x}", start)));
  const std::string whole =
      fmt::format("a {}heap block of {}", block.isFreed() ? "freed " : "", byteCount(block.bytes));
  const auto offset = static_cast<int64_t>(address - start);
  return {.message = fmt::format("{} {}", lead, describeOffset(offset, block.bytes, whole)),
          .events = std::move(events)};
}

void HeapBlocks::reportLeaks(Reporter& reporter) const {
  for (const auto& entry : blocks_) {
    const Block& block = entry.second;
    if (block.isFreed()) continue;
    reporter.report(Kind::Leak, block.origin.site, nullptr, [&] {
      return Finding{
          .message = fmt::format("a heap block of {} is never freed", byteCount(block.bytes)),
          .events = {block.origin.event(fmt::format("allocated at {:#x}", entry.first))}};
    });
  }
}

} // namespace heddle::check
