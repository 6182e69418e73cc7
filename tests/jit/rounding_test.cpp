// Cases that random operands, and so the conformance suite, all but never reach.
#include "jit/harness.h"

#include <gtest/gtest.h>

namespace heddle::jit {
namespace {

TEST(HalfFma, RoundsOnceWhereASingleWouldLandOnATie) {
  struct Case {
    uint16_t a, b, c, result;
  };
  // 3 * 683 is 2049, halfway between two halves, and 3 * 685 is 2055. The addend 2^-24 decides.
  constexpr uint16_t three = 0x4200, low = 0x6156, high = 0x615a, minus = 0x8000, infinity = 0x7c00;
  const std::vector<Case> cases{{three, low, 0, 0x6800},
                                {three, low, 1, 0x6801},
                                {three, low, minus | 1, 0x6800},
                                {three, high, 0, 0x6804},
                                {three, high, minus | 1, 0x6803},
                                {minus | three, low, minus | 1, minus | 0x6801},
                                {minus | three, high, 1, minus | 0x6803},
                                // Here the product, 1 + 2^-18, decides.
                                {0x3c42, 0x3b84, 0x6800, 0x6801},
                                {three, infinity, 1, infinity},
                                {three, minus | infinity, 1, minus | infinity},
                                {three, minus, minus, minus}};
  for (const char* host : {"x86-64", "x86-64-v3", "x86-64-v4"}) {
    setenv("HEDDLE_HOST_CPU", host, 1);
    std::vector<Case> done = cases;
    for (Case& one : done) one.result = 0x1234;
    TestLaunch launch(testKernel(R"(
      mad.wide.u32 %p, %i, 8, %a; ld.global.v4.b16 {%h0, %h1, %h2, %h3}, [%p];
      fma.rn.f16 %h3, %h0, %h1, %h2; st.global.b16 [%p+6], %h3;)"),
                      {1}, {static_cast<uint32_t>(cases.size())});
    ASSERT_FALSE(launch.buffer(done).value(0).run());
    for (size_t i = 0; i < cases.size(); ++i)
      EXPECT_EQ(done[i].result, cases[i].result) << host << ", case " << i;
  }
  unsetenv("HEDDLE_HOST_CPU");
}

} // namespace
} // namespace heddle::jit
