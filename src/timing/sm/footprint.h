#pragma once

#include "jit/runtime/native.h"
#include "timing/grid.h"
#include "timing/memory/packet.h"
#include "timing/sm/banks.h"

namespace heddle::timing {

/// What one execution of an access asks of the memory pipeline, beside its transactions.
struct Footprint {
  record::Kind kind = record::Kind::Other; ///< Where it turned out to go.
  uint8_t collisions = 0;
  Passes passes; ///< Through shared memory or the constant cache.
  uint16_t transactions = 0;
  uint32_t bytesWanted = 0;
};

/// Turns the operands that a warp's accesses report into footprints.
class FootprintFinder {
public:
  /// A warp's local memory depends on its `position` among all the warps that the chip can hold.
  FootprintFinder(const arch::Chip& chip, const Grid& grid, uint32_t position,
                  std::vector<Transaction>& transactions)
      : chip_(chip), grid_(grid), position_(position), transactions_(transactions) {}

  /// Appends its transactions. Those of a constant load hold whole addresses in `line`.
  Footprint find(const Decoded& instruction, const jit::NativeCall& call);

private:
  void addGeneric(const LaneAddresses& addresses);
  void add(ir::Space space, const LaneAddresses& addresses);
  void addShared(const LaneAddresses& addresses);
  void addConstant(const LaneAddresses& addresses);
  void addLocal(const LaneAddresses& addresses);
  void addGlobal(LaneAddresses addresses);
  void addRows(ir::Space space, uint64_t start, uint64_t rows, uint64_t rowBytes, uint64_t pitch);
  void addTexels(const jit::NativeCall& call);

  bool isAtomic() const {
    return access_->use == Access::Use::Atomic || access_->use == Access::Use::Reduce;
  }

  const arch::Chip& chip_;
  const Grid& grid_;
  const uint32_t position_;
  std::vector<Transaction>& transactions_;
  const Access* access_ = nullptr;
  Footprint footprint_;
};

} // namespace heddle::timing
