#pragma once

#include "jit/codegen/footprint.h"
#include "jit/codegen/values.h"

namespace heddle::jit {

/// Turns the address of one load, store or atomic into host pointers, with the test that makes
/// using them safe. Where a test fails, the runtime goes lane by lane, and only it reports faults.
class Addressing {
public:
  Addressing(const Group& group, Values& values, const ir::Instruction& access, Val mask);

  /// For lanes that follow strides. If `isSafe`, all pieces can be read whatever the mask.
  struct Regular {
    Val pointer; ///< Of lane 0.
    std::array<Val, maxLaneBits> strides;
    Val isSafe;
    bool isGuess = false;
  };
  Regular regular(const Footprint& footprint);

  /// Lane `i` is at `base + index[i] * scale`. `isSafe` covers the active lanes.
  struct Scattered {
    Val base, index;
    unsigned scale = 1;
    Val isSafe;
    Val harmless;          ///< If `isSafe` and there is no window: an index that can be read.
    bool isSigned = false; ///< How the index extends. It matters only if not `isSafe`.
  };
  /// `overrun` more bytes are read past each access.
  Scattered scattered(unsigned overrun);
  /// The same in the one form in which the runtime gives an atomic's addresses back: offsets in a
  /// window's memory, and otherwise 64-bit host addresses.
  Scattered plainScattered(unsigned overrun = 0);

  /// For lanes that all lie in the first `bytes` from `pointer`. If `isSafe`, those can be read.
  struct Table {
    Val pointer, offsets, isSafe;
    unsigned bytes = 0; ///< A power of two, and a whole vector or more.
  };
  /// Nothing unless the lanes provably differ by less than `mostBytes`.
  std::optional<Table> table(unsigned mostBytes);

  /// Whether the host's address is the same whatever range the runtime finds.
  bool hasFixedOrigin() const;
  Val rowPointer(const Regular& regular, unsigned row) const;
  /// Hands the addresses to `service::access`, as one if `isUniform`.
  void callRuntime(bool isUniform);
  /// Calls the runtime unless `isSafe`, only for its verdict. For a window that is always a fault.
  void insist(Val isSafe, bool isUniform);
  Access hostAccess() const;

  const Elements elements;

private:
  /// The addresses that may be used, as 64-bit scalars, and the host pointer of address 0.
  struct Bounds {
    Val begin, end, origin;
  };
  Bounds bounds();
  uint32_t rangeIndex();
  Val rangeMember(size_t offset);
  Val isInCountedRange(Val address);
  Val isInRoomOfParameter();
  void pass(size_t offset, Val scalar) const;
  /// Leaves in the context what the runtime needs to work out each lane's address.
  AddressRecipe passAddress();
  bool isProvenInside(unsigned overrun) const;
  bool isProvenAligned(uint64_t ones) const;
  Val allActive(Val holds) const { return ~anyLane(~holds & mask_); }

  const Group& group_;
  Builder& builder_;
  Values& values_;
  const ir::Instruction& access_;
  const ir::Value address_;
  const Val mask_;
  /// The address as `isInRoomOfParameter` saw it. If the runtime is told the same, the address
  /// itself is needed only by the access, and folds into it.
  struct {
    Val origin, steps;
    unsigned scale = 1;
  } inRoom_;
};

} // namespace heddle::jit
