#pragma once

#include "ir/instruction.h"
#include "support/packing.h"

// The fields of the IR's plain structs, for hashing and storing them.
namespace heddle::ir {

HEDDLE_FIELDS(Operation, op, type, sourceType, mode, rounding, integral, flush, saturate, relu,
              space, order, scope, cache, index, offset, detail)
HEDDLE_FIELDS(Location, ptxFile, ptxLine, sourceFile, sourceLine, inlinedAt)

template <class Struct, class Visit>
void forEachField(Struct& self, Visit&& visit) {
  std::apply([&](auto&... field) { (visit(field), ...); }, fieldsOf(self));
}

} // namespace heddle::ir
