#include "jit/runtime/tables.h"

namespace heddle::jit {

namespace {

template <class Self, class Visit>
void forEachArray(Self& compiled, Visit visit) {
  visit(compiled.tables.sites);
  visit(compiled.tables.rangeHints);
  visit(compiled.tables.slots);
  visit(compiled.tables.exits);
  visit(compiled.tables.savedSlots);
  visit(compiled.tables.callees);
  visit(compiled.tables.names);
  for (auto& object : compiled.objects) visit(object);
}

} // namespace

std::string serialise(const Compiled& compiled) {
  std::string bytes;
  auto write = [&]<class T>(const T* items, size_t count) {
    static_assert(std::is_trivially_copyable_v<T>);
    bytes.append(reinterpret_cast<const char*>(items), count * sizeof(T));
  };
  write(&compiled.tables.layout, 1);
  const size_t objects = compiled.objects.size();
  write(&objects, 1);
  forEachArray(compiled, [&](const auto& array) {
    const size_t count = array.size();
    write(&count, 1);
    write(array.data(), count);
  });
  return bytes;
}

Compiled deserialise(std::string_view bytes) {
  Compiled compiled;
  auto read = [&]<class T>(T* items, size_t count) {
    bytes.remove_prefix(bytes.copy(reinterpret_cast<char*>(items), count * sizeof(T)));
  };
  read(&compiled.tables.layout, 1);
  size_t objects = 0;
  read(&objects, 1);
  compiled.objects.resize(objects);
  forEachArray(compiled, [&](auto& array) {
    size_t count = 0;
    read(&count, 1);
    array.resize(count);
    read(array.data(), count);
  });
  return compiled;
}

} // namespace heddle::jit
