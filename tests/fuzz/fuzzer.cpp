// libFuzzer's entry points. FUZZ_TARGET names the parser; fuzz.py runs this.
#include "fuzz/targets.h"
#include "fuzz/text_mutator.h"
#include "support/environment.h"
#include "support/error.h"

namespace {

const std::string& target() {
  static const std::string name = heddle::environmentVariable("FUZZ_TARGET").value();
  return name;
}

} // namespace

extern "C" int LLVMFuzzerTestOneInput(const char* data, size_t size) {
  try {
    heddle::fuzz::feed(target(), {data, size});
  } catch (const heddle::Error&) {
    // Refusing is right for most inputs.
  }
  return 0;
}

extern "C" size_t LLVMFuzzerMutate(char* data, size_t size, size_t room);

extern "C" size_t LLVMFuzzerCustomMutator(char* data, size_t size, size_t room, unsigned seed) {
  static heddle::fuzz::TextMutator mutator;
  const bool isText = target() == "ptx" || target() == "disassembly";
  if (!isText || seed % 4 == 0) return LLVMFuzzerMutate(data, size, room);
  return mutator.mutate({data, size}, seed).copy(data, room);
}
