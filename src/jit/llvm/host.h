#pragma once

#include <string>

namespace heddle::jit {

/// What the code generator may use.
struct HostFeatures {
  std::string cpu;      ///< The LLVM CPU to tune for.
  std::string features; ///< In LLVM's form: "+avx2,-avx512f".
  unsigned vectorBits = 128;
  bool avx2 = false, fma = false, f16c = false;
  bool avx512 = false; ///< All of F, BW, CD, DQ and VL.
};

/// This machine's features, which `HEDDLE_HOST_CPU` narrows to those of an LLVM CPU such as
/// x86-64-v3. Throws `Error` if it names none.
HostFeatures detectHost();

} // namespace heddle::jit
