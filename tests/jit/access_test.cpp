// The special cases of the code generator for accesses and bounds tests, each against plain C++.
#include "jit/harness.h"

#include <fmt/core.h>
#include <gtest/gtest.h>

#include <algorithm>
#include <cstring>
#include <numeric>
#include <random>

namespace heddle::jit {
namespace {

TEST(Tables, GiveEachLaneItsEntryUpToTheEndOfMemory) {
  constexpr uint32_t threads = 128;
  for (const char* host : {"x86-64-v3", "x86-64-v4"}) {
    setenv("HEDDLE_HOST_CPU", host, 1);
    for (const auto& [bytes, entries] : {std::pair{1U, 256U}, {2, 8}, {4, 256}, {8, 2}, {8, 32}}) {
      const TestLaunch launch(
          testKernel(fmt::format(
              R"(mul.lo.u32 %r3, %i, %i; add.u32 %r3, %r3, %i; shr.u32 %r3, %r3, 1; and.b32 %r3, %r3, {0};
          mad.wide.u32 %p, %r3, {1}, %a; ld.global.u{2} %p, [%p+{1}];
          mad.wide.u32 %q, %i, 8, %b; st.global.u64 [%q], %p;)",
              entries - 1, bytes, 8 * bytes)),
          {4}, {threads});
      // With room after the table, with none, and with its last entry missing.
      for (const int spare : {2048, 0, -1}) {
        SCOPED_TRACE(fmt::format("{}: {} entries of {}, {} spare", host, entries, bytes, spare));
        std::vector<uint8_t> table((entries + 1) * bytes + spare);
        std::ranges::generate(table, std::mt19937(1));
        std::vector<uint64_t> out(size_t{4} * threads), expected(out.size());
        ASSERT_EQ(TestLaunch(launch).buffer(table).buffer(out).run().has_value(), spare < 0);
        if (spare < 0) continue;
        for (size_t i = 0; i < out.size(); ++i)
          std::memcpy(&expected[i], &table[(i * (i + 1) / 2 % entries + 1) * bytes], bytes);
        EXPECT_EQ(out, expected);
      }
    }
  }
  unsetenv("HEDDLE_HOST_CPU");
}

TEST(Atomics, ReachTheirWordsByIndicesWithTheTopBitSet) {
  constexpr uint32_t threads = 64;
  // Each base is as far from the buffer as its indices lead.
  for (const auto& [type, first] : {std::pair<char, int64_t>{'s', -1000}, {'u', 0x9000'0000}}) {
    std::vector<uint32_t> counts(threads), expected(threads);
    const std::string body =
        fmt::format(R"(mul.lo.u32 %r3, %i, %i; rem.u32 %r3, %r3, 61; add.u32 %r3, %r3, {};
          mad.wide.{}32 %p, %r3, 4, %b; red.global.add.u32 [%p], %i;)",
                    first, type);
    ASSERT_FALSE(TestLaunch(testKernel(body), {1}, {threads})
                     .buffer(counts)
                     .value(reinterpret_cast<uint64_t>(counts.data()) - 4 * first)
                     .run());
    for (uint32_t i = 0; i < threads; ++i) expected[i * i % 61] += i;
    EXPECT_EQ(counts, expected) << type;
  }
}

TEST(BoundsTests, HoldForTheRightLanesAlsoWhereTheirNumbersWrap) {
  std::string body = R"(mov.u32 %r1, %tid.y; mad.lo.u32 %i, %r1, 16, %r2; mov.u32 %r7, 0;
    mov.b64 {%r3, %r4}, %b; add.u32 %r1, %r1, %r3; add.u32 %r2, %r2, %r3;)";
  for (const char* test :
       {"lt.s32 %c, %r2, %r4", "le.u32 %c, %r2, %r4", "gt.s32 %c, %r1, %r4", "ge.u32 %c, %r1, %r4",
        "lt.u32 %c, %r4, %r2", "le.s32 %c, %r4, %r2", "gt.u32 %c, %r4, %r1", "ge.s32 %c, %r4, %r1"})
    body += fmt::format("setp.{}; selp.u32 %r5, 1, 0, %c; mad.lo.u32 %r7, %r7, 2, %r5;", test);
  const TestLaunch launch(testKernel(body + "mad.wide.u32 %p, %i, 4, %a; st.global.u32 [%p], %r7;"),
                          {1}, {16, 8});
  for (const uint32_t start : {0U, 100U, -2U, 0x7ffffffdU, 0x80000000U}) {
    for (const uint32_t bound : {start - 1, start, start + 3, start + 15, start + 16, 0U, ~0U}) {
      std::vector<uint32_t> out(128), expected;
      ASSERT_FALSE(TestLaunch(launch).buffer(out).value(uint64_t{bound} << 32 | start).run());
      for (uint32_t i = 0; i < out.size(); ++i) {
        const uint32_t x = start + i % 16, y = start + i / 16;
        const auto sx = int32_t(x), sy = int32_t(y), limit = int32_t(bound);
        uint32_t bits = 0;
        for (const bool holds : {sx<limit, x <= bound, sy> limit, y >= bound,
                                 bound<x, limit <= sx, bound> y, limit >= sy})
          bits = 2 * bits + holds;
        expected.push_back(bits);
      }
      ASSERT_EQ(out, expected) << start << " " << bound;
    }
  }
}

TEST(LoadsAmongStores, SeeWhatTheirThreadStoredAtEveryOverlap) {
  constexpr size_t threads = 64, words = 16, fields = 4;
  std::string body = "mad.wide.u32 %p, %i, 64, %a; mad.wide.u32 %q, %i, 64, %b;";
  for (size_t field = 0; field < fields; ++field)
    body += fmt::format(R"(ld.global.u32 %r3, [%p+{0}]; ld.global.u32 %r4, [%p];
      mad.lo.u32 %r3, %r4, 1000, %r3; st.global.u32 [%q+{0}], %r3;)",
                        4 * field);
  const TestLaunch launch(testKernel(body), {1}, {threads});
  for (size_t to = 0; to <= 10; ++to) {
    constexpr size_t from = 5;
    std::vector<uint32_t> data(threads * words + words);
    std::iota(data.begin(), data.end(), 1);
    std::vector<uint32_t> expected = data;
    for (size_t base = 0; base < threads * words; base += words)
      for (size_t field = 0; field < fields; ++field)
        expected[base + to + field] = expected[base + from] * 1000 + expected[base + from + field];
    const auto address = [&](size_t word) { return reinterpret_cast<uint64_t>(&data[word]); };
    ASSERT_FALSE(TestLaunch(launch).value(address(from)).value(address(to)).buffer(data).run());
    EXPECT_EQ(data, expected) << to;
  }
}

} // namespace
} // namespace heddle::jit
