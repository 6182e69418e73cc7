#include "jit/harness.h"
#include "jit/random_kernel.h"
#include "support/environment.h"

#include <gtest/gtest.h>

#include <algorithm>

namespace heddle::jit {
namespace {

/// HEDDLE_SEEDS="FIRST COUNT" runs other seeds, or more.
void checkSeeds(uint64_t first, uint64_t count) {
  std::istringstream(environmentVariable("HEDDLE_SEEDS").value_or("")) >> first >> count;
  std::vector<uint32_t> input(RandomKernel::inputWords);
  std::ranges::generate(input, std::mt19937(1));
  for (uint64_t seed = first; seed < first + count; ++seed) {
    const RandomKernel kernel(seed);
    SCOPED_TRACE("seed " + std::to_string(seed) + "\n" + kernel.ptx);
    const std::vector<uint32_t> expected = kernel.expectedOutput(input);
    std::vector<uint32_t> output(expected.size());
    const auto fault = TestLaunch(kernel.ptx, kernel.grid, kernel.block)
                           .buffer(input)
                           .buffer(output)
                           .value(kernel.number)
                           .run();
    ASSERT_EQ(fault.value_or(Fault{}).what, "");
    ASSERT_EQ(output, expected);
  }
}

TEST(RandomKernels, MatchTheirModels) { checkSeeds(0, 60); }

TEST(RandomKernels, MatchTheirModelsWithAvx2) {
  setenv("HEDDLE_HOST_CPU", "x86-64-v3", 1);
  checkSeeds(1000, 20);
  unsetenv("HEDDLE_HOST_CPU");
}

TEST(RandomKernels, MatchTheirModelsOneThreadAtATime) {
  setenv("HEDDLE_TACTIC", "scalar", 1);
  checkSeeds(2000, 20);
  setenv("HEDDLE_TACTIC", "branchless", 1);
  checkSeeds(3000, 20);
  unsetenv("HEDDLE_TACTIC");
}

} // namespace
} // namespace heddle::jit
