#pragma once

#include "ir/instruction.h"

#include <cstring>
#include <type_traits>

namespace heddle::ir {

/// A description that fits `Operation::detail`. It has no padding, so equal ones pack equally.
template <class T>
concept Detail = sizeof(T) <= sizeof(uint64_t) && std::has_unique_object_representations_v<T>;

template <Detail T>
uint64_t asDetail(const T& description) {
  uint64_t packed = 0;
  std::memcpy(&packed, &description, sizeof description);
  return packed;
}

template <Detail T>
T detailAs(const Operation& operation) {
  T description;
  std::memcpy(static_cast<void*>(&description), &operation.detail, sizeof description);
  return description;
}

} // namespace heddle::ir
