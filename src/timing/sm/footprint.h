#pragma once

#include "jit/runtime/native.h"
#include "timing/grid.h"
#include "timing/memory/packet.h"
#include "timing/sm/banks.h"

namespace heddle::timing {

/// What one execution of an access asks of the memory pipeline, beside its transactions.
struct Footprint {
  static constexpr uint32_t noBarrier = ~0U;

  record::Kind kind = record::Kind::Other; ///< Where it turned out to go.
  uint8_t collisions = 0;
  Passes passes; ///< Through shared memory or the constant cache.
  uint16_t transactions = 0;
  uint16_t linePasses = 0; ///< That the data of its transactions take through the L1's banks.
  uint16_t ranks = 0;      ///< The blocks of its cluster whose mbarrier it signals; 0 for its own.
  bool isInOtherBlock = false;
  uint32_t bytesWanted = 0;
  uint32_t barrier = noBarrier; ///< The shared address of an mbarrier that it tests or signals.
};

/// Turns the operands that a warp's accesses report into footprints.
class FootprintFinder {
public:
  struct Place {
    uint32_t position; ///< Among all the warps that the chip can hold, which sets its local memory.
    uint32_t rank;     ///< Of its block.
  };

  FootprintFinder(const arch::Chip& chip, const Grid& grid, const Ledger& ledger, Place place,
                  std::vector<Transaction>& transactions)
      : chip_(chip), grid_(grid), ledger_(ledger), place_(place), transactions_(transactions) {}

  /// Appends its transactions. Those of a constant load hold whole addresses in `line`.
  Footprint find(const Decoded& instruction, const jit::NativeCall& call);

private:
  void addCopy(const jit::NativeCall& call);
  void addGeneric(const LaneAddresses& addresses);
  void add(ir::Space space, const LaneAddresses& addresses);
  void addShared(const LaneAddresses& addresses);
  void addConstant(const LaneAddresses& addresses);
  void addLocal(const LaneAddresses& addresses);
  void addGlobal(LaneAddresses addresses);
  void addRows(ir::Space space, uint64_t start, uint64_t rows, uint64_t rowBytes, uint64_t pitch);
  void signal(ir::Space space, uint64_t barrier);
  void addBox(const jit::NativeCall& call, unsigned lane);
  void addBulk(const jit::NativeCall& call, unsigned lane);
  void addSpan(uint64_t address, uint64_t bytes);
  void markRemote(std::span<Transaction> made) const;
  void addTexels(const jit::NativeCall& call);

  bool isAtomic() const {
    return access_->use == Access::Use::Atomic || access_->use == Access::Use::Reduce;
  }

  const arch::Chip& chip_;
  const Grid& grid_;
  const Ledger& ledger_;
  const Place place_;
  std::vector<Transaction>& transactions_;
  const Access* access_ = nullptr;
  Footprint footprint_;
};

} // namespace heddle::timing
