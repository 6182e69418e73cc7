// Advice about managed memory, which has nowhere to migrate to.
#include "cuda/entry.h"

#include <algorithm>

namespace heddle::cuda::api {
namespace {

using device::MemoryKind;

/// The advice given for ranges of managed memory, kept to be read back.
class Advice {
public:
  /// An attribute, and for "accessed by" the device that it is about.
  struct Key {
    cudaMemRangeAttribute attribute;
    int device = 0;
    auto operator<=>(const Key&) const = default;
  };

  void set(Key key, const void* pointer, size_t bytes, int value) {
    const auto [first, end] = placesOf(pointer, bytes);
    const std::lock_guard lock(mutex_);
    Steps& steps = steps_[key];
    const std::optional<int> after = valueAt(steps, end);
    steps.erase(steps.lower_bound(first), steps.lower_bound(end));
    steps[first] = value;
    steps[end] = after;
  }

  /// The value that all of a range has.
  int get(Key key, const void* pointer, size_t bytes, int otherwise) {
    const auto [first, end] = placesOf(pointer, bytes);
    const std::lock_guard lock(mutex_);
    const Steps& steps = steps_[key];
    const std::optional<int> value = valueAt(steps, first);
    const bool isEven = std::all_of(steps.upper_bound(first), steps.lower_bound(end),
                                    [&](const auto& step) { return step.second == value; });
    return isEven ? value.value_or(otherwise) : otherwise;
  }

private:
  /// An allocation's id and an address, which another allocation may have later.
  using Place = std::pair<uint64_t, uint64_t>;
  /// Each value holds up to the next.
  using Steps = std::map<Place, std::optional<int>>;

  static std::optional<int> valueAt(const Steps& steps, Place place) {
    const auto next = steps.upper_bound(place);
    return next == steps.begin() ? std::nullopt : std::prev(next)->second;
  }

  static std::pair<Place, Place> placesOf(const void* pointer, size_t bytes) {
    const uint64_t address = addressOf(pointer);
    const auto allocation = system().memory().find(address);
    require(bytes && allocation && allocation->kind == MemoryKind::Managed &&
            allocation->holds(address, bytes));
    return {{allocation->id, address}, {allocation->id, address + bytes}};
  }

  std::mutex mutex_;
  std::map<Key, Steps> steps_;
};

Advice& advice() {
  static auto& all = *new Advice;
  return all;
}

int deviceId(cudaMemLocation location) {
  require(location.type != cudaMemLocationTypeInvalid);
  if (location.type != cudaMemLocationTypeDevice) return cudaCpuDeviceId;
  return static_cast<int>(system().device(location.id).ordinal());
}

cudaMemLocation locationOf(int id) {
  if (id == cudaInvalidDeviceId) return {cudaMemLocationTypeInvalid, id};
  return {id == cudaCpuDeviceId ? cudaMemLocationTypeHost : cudaMemLocationTypeDevice, id};
}

} // namespace

void cudaMemPrefetchAsync(const void* pointer, size_t bytes, cudaMemLocation location,
                          unsigned flags, cudaStream_t stream) {
  streamOf(stream);
  require(flags == 0);
  advice().set({cudaMemRangeAttributeLastPrefetchLocation}, pointer, bytes, deviceId(location));
}

void cudaMemPrefetchAsync12(const void* pointer, size_t bytes, int device, cudaStream_t stream) {
  api::cudaMemPrefetchAsync(pointer, bytes, locationOf(device), 0, stream);
}

void cudaMemAdvise(const void* pointer, size_t bytes, cudaMemoryAdvise what,
                   cudaMemLocation location) {
  currentContext();
  require(what >= cudaMemAdviseSetReadMostly && what <= cudaMemAdviseUnsetAccessedBy);
  // Each attribute has one piece of advice that sets it, and then one that unsets it.
  const auto attribute = static_cast<cudaMemRangeAttribute>((what + 1) / 2);
  const bool sets = what % 2;
  if (attribute == cudaMemRangeAttributeReadMostly)
    return advice().set({attribute}, pointer, bytes, sets);
  if (attribute == cudaMemRangeAttributeAccessedBy) {
    require(location.type != cudaMemLocationTypeDevice ||
            static_cast<unsigned>(location.id) < system().deviceCount());
    return advice().set({attribute, deviceId(location)}, pointer, bytes, sets);
  }
  advice().set({attribute}, pointer, bytes, sets ? deviceId(location) : cudaInvalidDeviceId);
}

void cudaMemAdvise12(const void* pointer, size_t bytes, cudaMemoryAdvise what, int device) {
  api::cudaMemAdvise(pointer, bytes, what, locationOf(device));
}

void cudaMemRangeGetAttribute(void* data, size_t dataBytes, cudaMemRangeAttribute attribute,
                              const void* pointer, size_t bytes) {
  currentContext();
  require(data && dataBytes && dataBytes % sizeof(int) == 0);
  require(dataBytes == sizeof(int) || attribute == cudaMemRangeAttributeAccessedBy);
  const std::span values(static_cast<int*>(data), dataBytes / sizeof(int));
  const auto device = [&](cudaMemRangeAttribute which) {
    return advice().get({which}, pointer, bytes, cudaInvalidDeviceId);
  };
  const int preferred = device(cudaMemRangeAttributePreferredLocation);
  const int prefetched = device(cudaMemRangeAttributeLastPrefetchLocation);
  std::fill(values.begin(), values.end(), cudaInvalidDeviceId);
  switch (attribute) {
  case cudaMemRangeAttributeReadMostly: values[0] = device(attribute) == 1; break;
  case cudaMemRangeAttributeAccessedBy: {
    auto next = values.begin();
    for (int id = cudaCpuDeviceId; id < static_cast<int>(system().deviceCount()); id++)
      if (next != values.end() && advice().get({attribute, id}, pointer, bytes, 0)) *next++ = id;
    break;
  }
  case cudaMemRangeAttributePreferredLocation:
  case cudaMemRangeAttributePreferredLocationId: values[0] = preferred; break;
  case cudaMemRangeAttributePreferredLocationType: values[0] = locationOf(preferred).type; break;
  case cudaMemRangeAttributeLastPrefetchLocation:
  case cudaMemRangeAttributeLastPrefetchLocationId: values[0] = prefetched; break;
  case cudaMemRangeAttributeLastPrefetchLocationType:
    values[0] = locationOf(prefetched).type;
    break;
  default: refuse(cudaErrorInvalidValue);
  }
}

void cudaMemRangeGetAttributes(void** data, size_t* dataBytes, cudaMemRangeAttribute* attributes,
                               size_t count, const void* pointer, size_t bytes) {
  currentContext();
  require(data && dataBytes && attributes && count);
  for (size_t i = 0; i < count; i++)
    api::cudaMemRangeGetAttribute(data[i], dataBytes[i], attributes[i], pointer, bytes);
}

void cudaStreamAttachMemAsync(cudaStream_t stream, void* pointer, size_t bytes, unsigned flags) {
  const bool isLegacy = streamOf(stream)->kind() == device::Stream::Kind::Legacy;
  require(flags == cudaMemAttachGlobal || flags == cudaMemAttachHost ||
          (flags == cudaMemAttachSingle && !isLegacy));
  const auto allocation = system().memory().find(addressOf(pointer));
  require(allocation && allocation->kind == MemoryKind::Managed &&
          allocation->address == addressOf(pointer) && (bytes == 0 || bytes == allocation->bytes));
}

} // namespace heddle::cuda::api
