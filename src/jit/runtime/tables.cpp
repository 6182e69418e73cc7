#include "jit/runtime/tables.h"

#include "ir/fields.h"

namespace heddle::jit {

HEDDLE_FIELDS(Geometry, block, padded, lanes, maxGridX, cluster, isExplicitCluster, isTransposed)
HEDDLE_FIELDS(AddressRecipe, bits, indexBits, hasBase, isSigned, scale, isLinear, dynamic, strides)
HEDDLE_FIELDS(Site, operation, location, sources, results, address, isUniform, range)
HEDDLE_FIELDS(RangeHint, range, parameterOffset, extent, alignment, isForWriting)
HEDDLE_FIELDS(Slot, kind, bits, offset)
HEDDLE_FIELDS(Exit, kind, region, callee, operandCount, constants, firstSaved, savedCount, location)
HEDDLE_FIELDS(Callee, region, frameBytes, frameAlignment, symbol)
HEDDLE_FIELDS(Layout, geometry, isWarpForm, mayWait, hasCalls, ranksAddresses, flushesDenormals,
              updatesGlobalMemory, tactics, addressBits, regions, ranges, groupSlotBytes,
              dynamicSharedStart, staticSharedBytes, parameterBytes)
HEDDLE_FIELDS(Tables, layout, sites, rangeHints, slots, exits, savedSlots, callees, names)
HEDDLE_FIELDS(Compiled, tables, objects)

std::string serialise(const Compiled& compiled) { return pack(compiled); }

Compiled deserialise(std::string_view bytes) { return Unpacker{bytes}.read<Compiled>(); }

} // namespace heddle::jit
