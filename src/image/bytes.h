#pragma once

#include "support/error.h"

#include <cstdint>
#include <cstring>
#include <string_view>

// Bounds-checked reads of binary formats. `what` names the part in the error.
namespace heddle::image {

inline std::string_view slice(std::string_view bytes, uint64_t offset, uint64_t size,
                              std::string_view what) {
  if (offset > bytes.size() || size > bytes.size() - offset)
    fail("truncated or damaged: {} needs {} bytes at offset {} of {}", what, size, offset,
         bytes.size());
  return bytes.substr(offset, size);
}

template <class T>
T readAt(std::string_view bytes, uint64_t offset, std::string_view what) {
  T value;
  std::memcpy(&value, slice(bytes, offset, sizeof value, what).data(), sizeof value);
  return value;
}

template <class T>
std::string_view bytesOf(const T& value) {
  static_assert(std::has_unique_object_representations_v<T>, "padding would be stored");
  return {reinterpret_cast<const char*>(&value), sizeof value};
}

inline std::string_view upToNul(std::string_view text) { return text.substr(0, text.find('\0')); }

} // namespace heddle::image
