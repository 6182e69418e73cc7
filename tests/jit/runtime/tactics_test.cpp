#include "jit/harness.h"
#include "jit/runtime/tuner.h"

#include <fmt/core.h>
#include <gtest/gtest.h>

#include <algorithm>
#include <numeric>
#include <thread>

namespace heddle::jit {
namespace {

class EachTactic : public testing::TestWithParam<std::string_view> {
  void SetUp() override { setenv("HEDDLE_TACTIC", std::string(GetParam()).c_str(), 1); }
  void TearDown() override { unsetenv("HEDDLE_TACTIC"); }
};
INSTANTIATE_TEST_SUITE_P(, EachTactic, testing::ValuesIn(tacticNames));

TEST_P(EachTactic, MovesScatteredRecordsForSomeLanes) {
  constexpr uint32_t threads = 5 * 64;
  std::vector<uint32_t> in(size_t{4} * threads), out(in.size()), expected(in.size());
  std::iota(in.begin(), in.end(), 0x01020304);
  // Each block has more idle lanes than the last.
  TestLaunch launch(testKernel(R"(
    mad.lo.u32 %r3, %r0, 4, 1; rem.u32 %r3, %i, %r3; setp.ne.u32 %c, %r3, 0; @%c ret;
    rem.u32 %r3, %i, 5; mad.lo.u32 %r3, %r3, 64, %r2;
    mad.wide.u32 %p, %r3, 16, %a; mad.wide.u32 %q, %r3, 16, %b;
    ld.global.v4.u32 {%r4, %r5, %r6, %r7}, [%p]; ld.global.v4.u8 {%h0, %h1, %h2, %h3}, [%p];
    st.global.v4.u32 [%q], {%r7, %r6, %r5, %r4}; st.global.v2.u8 [%q+2], {%h3, %h0};)"),
                    {5}, {64});
  ASSERT_TRUE(launch.offers(Tactic::Scalar));
  ASSERT_FALSE(launch.buffer(in).buffer(out).run());
  for (uint32_t i = 0; i < threads; ++i) {
    if (i % (i / 64 * 4 + 1) != 0) continue;
    const size_t at = size_t{4} * (i % 5 * 64 + i % 64);
    std::reverse_copy(&in[at], &in[at] + 4, &expected[at]);
    expected[at] = (expected[at] & 0xffff) | in[at] >> 24 << 16 | in[at] << 24;
  }
  EXPECT_EQ(out, expected);
}

TEST_P(EachTactic, FaultsAtTheFirstBadThread) {
  const auto faultOf = [](std::string_view offset) {
    std::vector<uint32_t> data(1000);
    return TestLaunch(testKernel(fmt::format(
                          "{} cvt.u64.u32 %p, %r3; add.u64 %p, %p, %a; ld.global.u32 %r4, [%p];"
                          "st.global.u32 [%a], %r4;",
                          offset)),
                      {2}, {64})
        .buffer(data)
        .value(0)
        .run()
        .value_or(Fault{});
  };
  const Fault past = faultOf("mul.lo.u32 %r3, %i, %i; shl.b32 %r3, %r3, 2;");
  EXPECT_EQ(past.kind, Fault::Kind::IllegalAddress);
  EXPECT_EQ(past.thread.x, 32U);
  const Fault misaligned = faultOf("popc.b32 %r3, %i; div.u32 %r3, %r3, 3;");
  EXPECT_EQ(misaligned.kind, Fault::Kind::MisalignedAddress);
  EXPECT_EQ(misaligned.thread.x, 7U);
}

/// Sums `a[8 + j]` for `j` below `a[i]`, as nvcc leaves the rest of an unrolled loop. Marks odd
/// ones.
constexpr std::string_view remainderLoop = R"(
  mad.wide.u32 %p, %i, 4, %a; ld.global.u32 %r3, [%p]; mad.wide.u32 %q, %r3, 4, %a;
  and.b32 %r3, %r3, 3; mov.u32 %r4, 0; mov.u32 %r7, 100; mad.wide.u32 %p, %i, 8, %b;
  setp.eq.u32 %c, %r3, 0; @%c bra done;
again:
  ld.global.u32 %r5, [%q+32]; add.u32 %r4, %r4, %r5; add.u64 %q, %q, 4; add.u32 %r7, %r7, 100;
  and.b32 %r6, %r5, 1; setp.eq.u32 %c, %r6, 0; @%c bra even; st.global.u32 [%p+4], %r5;
even:
  add.s32 %r3, %r3, -1; setp.ne.s32 %c, %r3, 0; @%c bra again;
done:
  add.u32 %r4, %r4, %r7; st.global.u32 [%p], %r4;)";

TEST_P(EachTactic, RunsOnlyTheRoundsAndSidesThatAThreadTakes) {
  // The third thread's last round ends the buffer, and the next two start past it.
  std::vector<uint32_t> in{0, 1, 7, 400, 1 << 30, 2, 3, 6, 10, 11, 12, 14, 15, 16, 17, 18, 20, 22};
  std::vector<uint32_t> out(16);
  TestLaunch launch(testKernel(remainderLoop), {1}, {8});
  ASSERT_TRUE(launch.offers(Tactic::Branchless));
  ASSERT_FALSE(launch.buffer(in).buffer(out).run());
  EXPECT_EQ(out, (std::vector<uint32_t>{100, 0, 211, 11, 460, 0, 100, 0, 100, 0, 326, 0, 445, 15,
                                        335, 17}));
  in[5] = 9;
  EXPECT_FALSE(launch.run());
  in[5] = 10;
  const Fault fault = launch.run().value_or(Fault{});
  EXPECT_EQ(fault.kind, Fault::Kind::IllegalAddress);
  EXPECT_EQ(fault.thread.x, 5U);
}

TEST_P(EachTactic, IndexesBothWaysFromAPointerToTheLastByte) {
  std::vector<int32_t> data(200);
  std::iota(data.begin(), data.end(), 0);
  const auto read = [&](int32_t index, uint64_t skew = 0) {
    std::vector<int32_t> cell{index};
    TestLaunch launch(
        testKernel(R"(ld.global.u32 %r3, [%b]; popc.b32 %r4, %i; add.u32 %r3, %r3, %r4;
      mad.wide.s32 %p, %r3, 4, %a; ld.global.u32 %r4, [%p+8]; st.global.u32 [%b], %r4;)"),
        {1}, {1});
    launch.value(reinterpret_cast<uint64_t>(&data[50]) + skew).buffer(cell).buffer(data);
    return launch.run() ? -1 : cell[0];
  };
  for (const int32_t index : {-52, -1, 0, 100, 147}) EXPECT_EQ(read(index), 52 + index);
  for (const int32_t index : {INT32_MIN, -53, 148, INT32_MAX}) EXPECT_EQ(read(index), -1);
  EXPECT_EQ(read(0, 2), -1);
}

TEST_P(EachTactic, StoresAtEveryAlignment) {
  TestLaunch launch(testKernel(R"(setp.ge.u32 %c, %i, 300; @%c ret; mad.wide.u32 %p, %i, 4, %a;
    shl.b64 %b, %b, 2; add.u64 %p, %p, %b; st.global.u32 [%p], %i;)"),
                    {3}, {128});
  ASSERT_TRUE(launch.offers(Tactic::Streaming));
  for (uint32_t shift = 0; shift < 16; ++shift) {
    std::vector<uint32_t> out(400), expected(out.size());
    ASSERT_FALSE(TestLaunch(launch).buffer(out).value(shift).run());
    std::iota(&expected[shift], &expected[shift + 300], 0);
    EXPECT_EQ(out, expected);
  }
}

TEST_P(EachTactic, LosesNoUpdateToAnotherHostThread) {
  std::vector<uint32_t> counts(4);
  std::vector<float> sums(4);
  const std::string ptx = testKernel(R"(popc.b32 %r3, %i; and.b32 %r3, %r3, 3;
    mad.wide.u32 %p, %r3, 4, %a; atom.global.add.u32 %r4, [%p], 1;
    mad.wide.u32 %p, %r3, 4, %b; red.global.add.f32 [%p], 0f3f800000;)");
  TestLaunch own(ptx, {1024}, {128});
  setenv("HEDDLE_TACTIC", "plain", 1);
  TestLaunch other(ptx, {1024}, {128});
  ASSERT_TRUE(own.offers(Tactic::Exclusive));
  {
    const std::jthread rival([&] { other.buffer(counts).buffer(sums).run(); });
    own.buffer(counts).buffer(sums).run();
  }
  EXPECT_EQ(std::reduce(counts.begin(), counts.end()), 2U << 17);
  EXPECT_TRUE(std::ranges::equal(counts, sums));
}

TEST_P(EachTactic, KeepsCoordinatesWhenLanesRunAlongY) {
  constexpr Dim3 grid{3, 5, 2}, block{6, 10, 2};
  constexpr uint32_t rows = grid.x * block.x, columns = grid.y * block.y;
  TestLaunch launch(testKernel(R"(
    mov.u32 %r0, %ctaid.y; mov.u32 %r1, %ntid.y; mov.u32 %r2, %tid.y; mad.lo.u32 %r3, %r0, %r1, %r2;
    mov.u32 %r4, %nctaid.y; mul.lo.u32 %r4, %r4, %r1; mad.lo.u32 %r5, %i, %r4, %r3;
    mov.u32 %r0, %ctaid.z; mov.u32 %r2, %tid.z; mad.lo.u32 %r6, %r0, 2, %r2;
    mad.lo.u32 %r5, %r6, 900, %r5; mad.wide.u32 %p, %r5, 4, %a;
    mad.lo.u32 %r7, %i, 1000, %r3; st.global.u32 [%p], %r7;)"),
                    grid, block);
  ASSERT_TRUE(launch.isTransposed());
  std::vector<uint32_t> out(size_t{4} * rows * columns);
  ASSERT_FALSE(TestLaunch(launch).buffer(out).value(0).run());
  for (uint32_t i = 0; i < out.size(); ++i)
    ASSERT_EQ(out[i], i / columns % rows * 1000 + i % columns) << i;

  out.pop_back();
  const Fault fault = launch.buffer(out).value(0).run().value_or(Fault{});
  EXPECT_EQ(fault.block, (Dim3{2, 4, 1}));
  EXPECT_EQ(fault.thread, (Dim3{5, 9, 1}));
}

TEST(Tactics, DoNotStreamWhatAFencePublishes) {
  const std::string ptx =
      testKernel("mad.wide.u32 %p, %i, 4, %a; st.global.u32 [%p], %i; membar.gl;");
  EXPECT_FALSE(TestLaunch(ptx, {1}, {128}).offers(Tactic::Streaming));
}

/// The time of `blocks` blocks, when a block costs `costs[tactic]`.
double tunedTime(Tuner& tuner, uint64_t blocks, std::array<double, 3> costs) {
  Tactics offered;
  offered.add(Tactic::Streaming);
  offered.add(Tactic::Scalar);
  double time = 0;
  for (uint64_t left = blocks; left != 0;) {
    const Tuner::Slice slice = tuner.next(offered, left, blocks);
    const double cost = costs.at(static_cast<size_t>(slice.tactic)) * double(slice.blocks);
    tuner.report(slice, cost);
    time += cost;
    left -= slice.blocks;
  }
  return time;
}

TEST(Tuner, ComesCloseToTheQuickestTacticAndFollowsAChange) {
  Tuner tuner;
  constexpr uint64_t blocks = 1'000'000;
  EXPECT_LT(tunedTime(tuner, blocks, {1000, 1200, 8000}), 1.04 * 1000 * blocks);
  EXPECT_LT(tunedTime(tuner, blocks, {1000, 600, 8000}), 1.04 * 600 * blocks);
  EXPECT_LT(tunedTime(tuner, blocks, {1000, 1200, 500}), 1.15 * 500 * blocks);
}

TEST(Tuner, GivesAWorkerTimeToWarmItsCachesAlone) {
  Tuner tuner;
  Tactics offered;
  offered.add(Tactic::Exclusive);
  constexpr uint64_t blocks = 10'000, coldBlocks = 20;
  uint64_t alone = 0;
  for (uint64_t left = blocks; left != 0;) {
    const Tuner::Slice slice = tuner.next(offered, left, blocks);
    const bool isAlone = slice.tactic == Tactic::Exclusive;
    const uint64_t cold = isAlone ? std::min(slice.blocks, coldBlocks) : slice.blocks;
    tuner.report(slice, double(4000 * cold + 1000 * (slice.blocks - cold)));
    alone += isAlone ? slice.blocks : 0;
    left -= slice.blocks;
  }
  EXPECT_GT(alone, blocks * 95 / 100);
}

TEST(Tuner, RisksNothingOnAFewLongBlocksAndStreamsNoShortLaunch) {
  Tuner few, brief;
  EXPECT_EQ(tunedTime(few, 4, {1e8, 1e9, 1e9}), 4e8);
  for (int launch = 0; launch < 100; ++launch)
    EXPECT_GE(tunedTime(brief, 500, {1000, 1, 1000}), 1000 * 500);
}

} // namespace
} // namespace heddle::jit
