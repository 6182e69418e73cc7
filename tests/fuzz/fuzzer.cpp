// libFuzzer's entry point. FUZZ_TARGET names the parser; fuzz.py runs this.
#include "fuzz/targets.h"
#include "support/environment.h"
#include "support/error.h"

#include <cstdint>

extern "C" int LLVMFuzzerTestOneInput(const char* data, size_t size) {
  static const std::string target = heddle::environmentVariable("FUZZ_TARGET").value();
  try {
    heddle::fuzz::feed(target, {data, size});
  } catch (const heddle::Error&) {
    // Refusing is right for most inputs.
  }
  return 0;
}
