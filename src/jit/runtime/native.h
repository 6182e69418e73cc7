#pragma once

#include "jit/launch.h"

namespace heddle::jit {

/// One execution, by up to 64 threads, of an op that is written in C++ instead of emitted.
struct NativeCall {
  static constexpr unsigned maxLanes = 64;
  using Lanes = uint64_t[maxLanes]; ///< Zero-extended.

  const ir::Operation& operation;
  const Launch& launch;
  uint64_t mask;
  std::span<const Lanes> sources;
  std::span<Lanes> results;
  /// Set this before work on a lane that may throw `Fault`, so that the right thread is named.
  unsigned& lane;
};

/// Any op of the texture family.
void runTextureOp(const NativeCall& call);

} // namespace heddle::jit
