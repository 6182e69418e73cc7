#pragma once

#include "ir/instruction.h"

#include <tuple>

// The fields of the IR's plain structs, for hashing and storing them. The bindings stop compiling
// when a struct gains a field.
namespace heddle::ir {

template <class Self>
  requires std::same_as<std::remove_const_t<Self>, Operation>
auto fieldsOf(Self& operation) {
  auto& [op, type, sourceType, mode, rounding, integral, flush, saturate, relu, space, order, scope,
         cache, index, offset, detail] = operation;
  return std::tie(op, type, sourceType, mode, rounding, integral, flush, saturate, relu, space,
                  order, scope, cache, index, offset, detail);
}

template <class Self>
  requires std::same_as<std::remove_const_t<Self>, Location>
auto fieldsOf(Self& location) {
  auto& [ptxFile, ptxLine, sourceFile, sourceLine, inlinedAt] = location;
  return std::tie(ptxFile, ptxLine, sourceFile, sourceLine, inlinedAt);
}

template <class Struct, class Visit>
void forEachField(Struct& self, Visit&& visit) {
  std::apply([&](auto&... field) { (visit(field), ...); }, fieldsOf(self));
}

} // namespace heddle::ir
