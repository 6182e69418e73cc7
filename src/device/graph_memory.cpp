#include "device/graph_memory.h"

#include <utility>

namespace heddle::device {
namespace {

struct Registry {
  std::mutex mutex;
  std::map<uint64_t, std::weak_ptr<GraphMemory>> byAddress;
  std::map<unsigned, GraphMemory::Usage> usage;
};

Registry& registry() {
  static auto& all = *new Registry;
  return all;
}

} // namespace

std::shared_ptr<GraphMemory> GraphMemory::make(unsigned device, uint64_t bytes) {
  auto memory = std::make_shared<GraphMemory>(device, bytes);
  const std::lock_guard lock(registry().mutex);
  registry().byAddress[memory->address()] = memory;
  Usage& usage = registry().usage[device];
  usage.current += bytes;
  usage.high = std::max(usage.high, usage.current);
  return memory;
}

std::shared_ptr<GraphMemory> GraphMemory::find(uint64_t address) {
  const std::lock_guard lock(registry().mutex);
  const auto found = registry().byAddress.find(address);
  return found == registry().byAddress.end() ? nullptr : found->second.lock();
}

GraphMemory::Usage GraphMemory::usage(unsigned device) {
  const std::lock_guard lock(registry().mutex);
  return registry().usage[device];
}

void GraphMemory::resetHighUsage(unsigned device) {
  const std::lock_guard lock(registry().mutex);
  registry().usage[device].high = 0;
}

GraphMemory::GraphMemory(unsigned device, uint64_t bytes)
    : device_(device), bytes_(bytes), buffer_(device, bytes) {}

GraphMemory::~GraphMemory() {
  const std::lock_guard lock(registry().mutex);
  registry().byAddress.erase(address());
  registry().usage[device_].current -= bytes_;
}

bool GraphMemory::isLive() const {
  const std::lock_guard lock(registry().mutex);
  return self_ != nullptr;
}

bool GraphMemory::setLive(bool live) {
  const auto self = shared_from_this();
  const std::lock_guard lock(registry().mutex);
  return (std::exchange(self_, live ? self : nullptr) != nullptr) != live;
}

} // namespace heddle::device
