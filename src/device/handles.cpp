#include "device/handles.h"

#include "device/system.h"

#include <unordered_map>

namespace heddle::device {
namespace {

struct Entry {
  std::shared_ptr<void> object;
  const std::type_info* type;
  Owners owners;
};
using Table = std::unordered_map<const void*, Entry>;

constinit SpinMutex mutex;

/// An object that leaves it is destroyed after the lock is released, since that may take others.
Table& table() {
  static auto& entries = *new Table;
  return entries;
}

template <class T>
void retireAll(T Owners::* kind, T owner) {
  std::vector<Table::node_type> removed;
  const std::lock_guard lock(mutex);
  for (auto next = table().begin(); next != table().end();)
    if (const auto entry = next++; entry->second.owners.*kind == owner)
      removed.push_back(table().extract(entry));
}

} // namespace

bool detail::addHandle(const void* handle, std::shared_ptr<void> object, const std::type_info& type,
                       Owners owners) {
  if (System::isForked()) return false;
  const std::lock_guard lock(mutex);
  return table().try_emplace(handle, Entry{std::move(object), &type, owners}).second;
}

std::shared_ptr<void> detail::findHandle(const void* handle, const std::type_info& type) {
  require(!System::isForked(), cudaErrorInitializationError);
  const std::lock_guard lock(mutex);
  const auto found = table().find(handle);
  return found != table().end() && *found->second.type == type ? found->second.object : nullptr;
}

void retire(const void* handle) {
  Table::node_type removed;
  const std::lock_guard lock(mutex);
  removed = table().extract(handle);
}

void retireAllOf(const Context& owner) { retireAll(&Owners::context, &owner); }

void retireAllOf(const Library& owner) { retireAll(&Owners::code, &owner); }

} // namespace heddle::device
