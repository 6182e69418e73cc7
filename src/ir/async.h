#pragma once

#include "ir/detail.h"

namespace heddle::ir {

/// Each thread counts its groups of plain copies, bulk copies and warpgroup products apart.
enum class AsyncGroup : uint8_t { Copies, Bulk, Products };

/// The `detail` of a bulk or tensor copy.
struct BulkForm {
  bool reduces = false; ///< It combines its data with what the destination holds.
  AtomicOp reduction = AtomicOp::Add;
  bool multicasts = false; ///< Its data and its signal go to the same places in several blocks.
  bool isIm2col = false;   ///< One to shared memory then has an offset for all axes but two.
};

/// The first bit of each field of an mbarrier's 64-bit word, which is also an arrival's state.
/// The byte count is signed, and borrows from the field above it while it is negative.
namespace mbarrier {
inline constexpr unsigned countBits = 20;
inline constexpr unsigned pending = 0, bytes = 20, expected = 41, phase = 63;
} // namespace mbarrier

} // namespace heddle::ir
