#pragma once

#include <cstdint>
#include <ranges>
#include <string>
#include <string_view>
#include <tuple>

// Structs as bytes that only the same build reads again: field by field, with seven bits of a
// number in each byte.

/// Lists the fields of a struct, in its namespace. It stops compiling when the struct gains a
/// field.
#define HEDDLE_FIELDS(Type, ...)                                                                   \
  template <class Self>                                                                            \
    requires std::same_as<std::remove_const_t<Self>, Type>                                         \
  auto fieldsOf(Self& self) {                                                                      \
    auto& [__VA_ARGS__] = self;                                                                    \
    return std::tie(__VA_ARGS__);                                                                  \
  }

namespace heddle {

/// Takes `value` apart, down to the numbers and bytes that `coder` reads or writes. A struct
/// without padding needs no list of its fields.
template <class Coder, class Value>
void codeFields(Coder& coder, Value& value) {
  if constexpr (std::is_scalar_v<Value>) {
    coder.number(value);
  } else if constexpr (std::same_as<const Value, const std::string>) {
    coder.length(value);
    coder.raw(value.data(), value.size());
  } else if constexpr (std::ranges::range<Value>) {
    coder.length(value);
    for (auto& element : value) codeFields(coder, element);
  } else if constexpr (requires { value.has_value(); }) {
    coder.presence(value);
    if (value) codeFields(coder, *value);
  } else if constexpr (requires { fieldsOf(value); }) {
    std::apply([&](auto&... fields) { (codeFields(coder, fields), ...); }, fieldsOf(value));
  } else {
    static_assert(std::has_unique_object_representations_v<Value>, "it needs HEDDLE_FIELDS");
    coder.raw(&value, sizeof value);
  }
}

struct Packer {
  std::string bytes;

  void number(auto value) {
    auto rest = static_cast<uint64_t>(value);
    for (; rest >= 0x80; rest >>= 7) bytes += static_cast<char>(rest | 0x80);
    bytes += static_cast<char>(rest);
  }
  void length(const auto& range) { number(range.size()); }
  void presence(const auto& optional) { number(optional.has_value()); }
  void raw(const void* start, size_t size) { bytes.append(static_cast<const char*>(start), size); }
};

template <class... Values>
std::string pack(const Values&... values) {
  Packer packer;
  (codeFields(packer, values), ...);
  return std::move(packer.bytes);
}

struct Unpacker {
  std::string_view rest;
  bool isCutShort = false; ///< The bytes ended in the middle of a value.

  template <class Value>
  Value read() {
    Value value{};
    codeFields(*this, value);
    return value;
  }

  template <class Scalar>
  void number(Scalar& value) {
    uint64_t sum = 0;
    for (unsigned shift = 0; !(isCutShort |= rest.empty() || shift >= 64); shift += 7) {
      const auto byte = static_cast<uint8_t>(rest.front());
      rest.remove_prefix(1);
      sum |= uint64_t{byte & 0x7fU} << shift;
      if (byte < 0x80) break;
    }
    value = static_cast<Scalar>(sum);
  }
  void length(auto& range) {
    size_t size = 0;
    number(size);
    isCutShort |= size > rest.size();
    if constexpr (requires { range.resize(size); }) range.resize(isCutShort ? 0 : size);
  }
  void presence(auto& optional) {
    if (read<bool>()) optional.emplace();
  }
  void raw(void* start, size_t size) {
    isCutShort |= size > rest.size();
    rest.remove_prefix(rest.copy(static_cast<char*>(start), size));
  }
};

} // namespace heddle
