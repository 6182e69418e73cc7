#pragma once

#include "jit/ops/ops.h"

// Fitting vectors of any length to the host's instructions.
namespace heddle::jit {

/// Applies `emit` to the sources `lanes` lanes at a time, padding those that are shorter.
Val inPieces(unsigned lanes, const Vals& sources, const std::function<Val(const Vals&)>& emit);

/// The intrinsic llvm.x86.avx512.NAME.ps.512, or .pd.512 for doubles, on floats of any length.
/// A name with "mask." takes all lanes. `control` follows the sources and `rounding` comes last.
struct Avx512 {
  /// Roundings. All but the last also silence exceptions.
  static constexpr int nearest = 8, down = 9, up = 10, zero = 11, current = 4;

  std::string_view name;
  std::optional<int> control = {}, rounding = {};

  Val operator()(const Vals& sources) const;
};

/// A lane of one of several vectors.
struct Source {
  unsigned vector = 0, lane = 0;

  auto operator<=>(const Source&) const = default;
};

/// A vector of lanes from `vectors`, which have one type. LLVM splits wide shuffles badly, so this
/// should make no more than one of the host's.
Val pickLanes(const Vals& vectors, std::span<const Source> sources);

/// Lane `i` is lane `indices[i]` of `table`, which fills a power of two of the host's registers.
/// Both hold words, or with AVX-512 both may hold 64 bits. The host has AVX2.
Val lookUp(Val table, Val indices);

/// Each lane as `parts` lanes of equal width, lowest first.
Val splitLanes(Val a, unsigned parts);
/// The reverse.
Val joinLanes(Val a, unsigned parts);

} // namespace heddle::jit
