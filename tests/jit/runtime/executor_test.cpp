#include "jit/harness.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <algorithm>
#include <bit>

namespace heddle::jit {
namespace {

using testing::Each;
using testing::HasSubstr;
using Words = std::vector<uint32_t>;

/// A kernel with `%t` its thread, `%b` its block, `%m` its first parameter, `%own` the word of that
/// for this thread, and `%n` its second parameter. `body` starts on line 10.
std::string kernel(const std::string& body, const std::string& functions = "") {
  return functions + R"(.entry test(.param .u64 memory, .param .u64 number) {
    .reg .u32 %t, %b, %r<8>; .reg .u64 %m, %n, %own, %a; .reg .pred %p, %q;
    .shared .align 8 .b8 tile[1024]; .local .align 8 .b8 frame[32];
    ld.param.u64 %m, [memory]; ld.param.u64 %n, [number];
    mov.u32 %t, %tid.x; mov.u32 %b, %ctaid.x;
    mov.u32 %r0, %ntid.x; mad.lo.u32 %r0, %b, %r0, %t; mad.wide.u32 %own, %r0, 4, %m;
    )" + body +
         "\n    ret;\n}";
}

struct Outcome {
  Words memory;
  std::optional<Fault> fault;
  bool isWarpForm;
};

Outcome run(const std::string& ptx, uint32_t blocks, uint32_t threads, uint64_t number = 0) {
  Words memory(size_t{blocks} * threads);
  TestLaunch launch(ptx, {blocks}, {threads});
  const auto fault = launch.buffer(memory).value(number).run();
  return {memory, fault, launch.isWarpForm()};
}

template <class Formula>
Words tabulate(uint32_t count, Formula formula) {
  Words words;
  for (uint32_t index = 0; index < count; ++index) words.push_back(formula(index));
  return words;
}

TEST(Faults, NameTheFirstThreadItsAccessAndItsLine) {
  struct Case {
    const char* body;
    uint64_t number;
    Fault::Kind kind;
    uint32_t block, thread;
    const char* what;
  };
  using enum Fault::Kind;
  for (const Case& test : std::vector<Case>{
           {"st.global.u32 [%own+12], 1;", 0, IllegalAddress, 1, 125,
            "illegal write of 4 bytes at global"},
           {"ld.global.u32 %r1, [%own+-4]; st.u32 [%own], %r1;", 0, IllegalAddress, 0, 0,
            "illegal read of 4"},
           {"ld.u32 %r1, [%n]; st.u32 [%own], %r1;", 16, IllegalAddress, 0, 0,
            "global address 0x10"},
           {"atom.global.add.u32 %r1, [%own+4], 1;", 0, IllegalAddress, 1, 127,
            "illegal atomic update"},
           {"mul.lo.u32 %r1, %t, %t; mad.wide.u32 %a, %r1, 4, %m; st.u32 [%a], 1;", 0,
            IllegalAddress, 0, 16, "illegal write"},
           {"st.global.u64 [%own], 1;", 0, MisalignedAddress, 0, 1, "misaligned write of 8 bytes"},
           {"add.u64 %a, %own, %n; st.global.u16 [%a], 1;", 1, MisalignedAddress, 0, 0,
            "misaligned write"},
           {"mul.lo.u32 %r1, %t, 12; st.shared.u32 [%r1], 1; st.shared.u32 [tile], 1;", 0,
            IllegalAddress, 0, 86, "shared address 0x408"},
           {"mov.u64 %a, frame; mad.wide.u32 %a, %t, 4, %a; st.local.u32 [%a], 1;", 0,
            IllegalAddress, 0, 8, "local address 0x20"},
           {"cvta.local.u64 %a, frame; atom.add.u32 %r1, [%a], 1;", 0, InvalidAddressSpace, 0, 0,
            "atomic update"},
           {"setp.eq.u32 %p, %r0, 200; @%p trap;", 0, Trap, 1, 72, "trap"},
       }) {
    SCOPED_TRACE(test.body);
    const Fault fault = run(kernel(test.body), 2, 128, test.number).fault.value_or(Fault{});
    EXPECT_EQ(fault.kind, test.kind);
    EXPECT_EQ(fault.block.x, test.block);
    EXPECT_EQ(fault.thread.x, test.thread);
    EXPECT_THAT(fault.what, HasSubstr(test.what));
    EXPECT_THAT(fault.where, HasSubstr("test.ptx:10"));
  }
}

TEST(Addresses, MayWrapInIdleLanes) {
  const Outcome outcome = run(kernel(R"(
    sub.u32 %r1, %t, 3; setp.lt.u32 %p, %r1, 64; mad.wide.u32 %a, %r1, 4, %m; @%p st.u32 [%a], %t;)"),
                              1, 64);
  EXPECT_FALSE(outcome.fault);
  EXPECT_EQ(outcome.memory, tabulate(64, [](uint32_t i) { return i < 61 ? i + 3 : 0; }));
}

TEST(Addresses, ThatWrapInActiveLanesAreNotContiguous) {
  const Outcome outcome = run(kernel(R"(
    cvt.u32.u64 %r1, %n; add.u32 %r1, %r1, %t; mad.wide.s32 %a, %r1, 4, %m;
    mad.lo.u64 %a, %n, -4, %a; st.u32 [%a], 1;)"),
                              1, 64, 0x7ffffff0);
  EXPECT_EQ(outcome.fault.value_or(Fault{}).thread.x, 16);
}

TEST(Forms, BarriersThatTheBlockAgreesOnKeepTheBlockForm) {
  const Outcome outcome = run(kernel(R"(
    setp.ge.u32 %p, %t, 100; @%p ret;
    mov.u32 %r1, 0;
    again: add.u32 %r1, %r1, 1; add.u32 %r2, %r1, %t; setp.lt.u32 %q, %r2, 7;
    bar.red.popc.u32 %r3, 0, %q; setp.gt.u32 %p, %r3, 2; @%p bra again;
    st.u32 [%own], %r1;)"),
                              1, 128);
  EXPECT_FALSE(outcome.isWarpForm);
  EXPECT_EQ(outcome.memory, tabulate(128, [](uint32_t i) { return i < 100 ? 5 : 0; }));
}

TEST(Forms, ThreadsThatSeeAFlagChangeMayLeaveBeforeABarrier) {
  const Outcome outcome = run(kernel(R"(
    ld.global.u32 %r1, [%m]; setp.ne.u32 %p, %r1, 0; @%p ret;
    st.global.u32 [%own], 1; bar.sync 0;
    ld.global.u32 %r2, [%own]; add.u32 %r2, %r2, 1; st.global.u32 [%own], %r2;)"),
                              1, 256);
  EXPECT_THAT(outcome.memory, Each(testing::AnyOf(0, 2)));
}

TEST(Progress, LanesOfOneWarpShareALock) {
  const Outcome outcome = run(kernel(R"(
    lock: atom.acquire.gpu.global.cas.b32 %r1, [%m], 0, 1; setp.ne.u32 %p, %r1, 0; @%p bra lock;
    ld.global.u32 %r2, [%m+4]; add.u32 %r2, %r2, 1; st.global.u32 [%m+4], %r2;
    st.release.gpu.global.u32 [%m], 0;)"),
                              3, 70);
  EXPECT_EQ(outcome.memory[1], 210);
}

TEST(Progress, ABlockMayWaitForALaterOne) {
  const Outcome outcome = run(kernel(R"(
    mov.u32 %r1, 0; setp.eq.u32 %p, %b, 3; @%p bra publish;
    wait: ld.volatile.global.u32 %r1, [%own+128]; setp.eq.u32 %p, %r1, 0; @%p bra wait;
    publish: add.u32 %r1, %r1, 1; st.volatile.global.u32 [%own], %r1;)"),
                              4, 32);
  EXPECT_EQ(outcome.memory, tabulate(128, [](uint32_t i) { return 4 - i / 32; }));
}

TEST(Progress, NamedBarriersJoinSomeWarps) {
  const Outcome outcome = run(kernel(R"(
    and.b32 %r1, %t, 31; mov.u32 %r2, tile; mad.lo.u32 %r1, %r1, 4, %r2;
    setp.lt.u32 %p, %t, 32; @%p bra consume;
    setp.lt.u32 %p, %t, 64; @%p ret;
    st.shared.u32 [%r1], %t; bar.arrive 1, 64; ret;
    consume: bar.sync 1, 64; ld.shared.u32 %r2, [%r1]; st.u32 [%own], %r2;)"),
                              1, 96);
  EXPECT_EQ(outcome.memory, tabulate(96, [](uint32_t i) { return i < 32 ? i + 64 : 0; }));
}

TEST(Progress, BarriersThatCannotOpenAreADeadlock) {
  const Outcome outcome = run(kernel("shr.u32 %r1, %t, 5; bar.sync %r1, 64;"), 1, 64);
  EXPECT_EQ(outcome.fault.value_or(Fault{}).kind, Fault::Kind::Deadlock);
}

TEST(Collectives, MeetAcrossTheSidesOfABranch) {
  for (const std::string members : {"mov.u32 %r5, -1;", "activemask.b32 %r5;"}) {
    const Outcome outcome = run(kernel(members + R"(
    and.b32 %r1, %t, 1; setp.eq.u32 %p, %r1, 0; @%p bra even;
    add.u32 %r2, %t, 100; shfl.sync.bfly.b32 %r3, %r2, 1, 31, %r5; bra done;
    even: add.u32 %r4, %t, 200; shfl.sync.bfly.b32 %r3, %r4, 1, 31, %r5;
    done: st.u32 [%own], %r3;)"),
                                1, 64);
    EXPECT_EQ(outcome.memory,
              tabulate(64, [](uint32_t i) { return (i ^ 1) + (i % 2 == 0 ? 100 : 200); }));
  }
}

TEST(Collectives, WaitForLanesThatAreStillSpinning) {
  const Outcome outcome = run(kernel(R"(
    turn: ld.volatile.shared.u32 %r1, [tile]; setp.ne.u32 %p, %t, 0; setp.ne.and.u32 %p, %r1, %t, %p; @%p bra turn;
    add.u32 %r1, %t, 1; st.volatile.shared.u32 [tile], %r1;
    vote.sync.ballot.b32 %r2, 1, -1; st.u32 [%own], %r2;)"),
                              1, 32);
  EXPECT_THAT(outcome.memory, Each(~0U));
}

TEST(ControlFlow, ACycleMayHaveTwoEntries) {
  const Outcome outcome = run(kernel(R"(
    mov.u32 %r1, %t; mov.u32 %r2, 0; and.b32 %r3, %t, 1; setp.eq.u32 %p, %r3, 1; @%p bra second;
    first: add.u32 %r2, %r2, 100;
    second: add.u32 %r2, %r2, 1; shr.u32 %r1, %r1, 1; setp.ne.u32 %p, %r1, 0; @%p bra first;
    st.u32 [%own], %r2;)"),
                              1, 64);
  EXPECT_EQ(outcome.memory,
            tabulate(64, [](uint32_t i) { return 101 * std::bit_width(i | 1) - 100 * (i % 2); }));
}

// Sums 1 to n, with n kept in the frame across the call.
constexpr const char* triangle = R"(.func (.reg .u32 sum) triangle(.reg .u32 n) {
    .local .u32 kept; .reg .u32 less; .reg .pred zero;
    mov.u32 sum, 0; setp.eq.u32 zero, n, 0; @zero ret;
    st.volatile.local.u32 [kept], n; sub.u32 less, n, 1; call (sum), triangle, (less);
    ld.volatile.local.u32 less, [kept]; add.u32 sum, sum, less; add.u32 sum, sum, n; ret; })";

TEST(Calls, RecurseToEachLanesOwnDepth) {
  const Outcome outcome =
      run(kernel("call (%r1), triangle, (%t); st.u32 [%own], %r1;", triangle), 1, 50);
  EXPECT_EQ(outcome.memory, tabulate(50, [](uint32_t i) { return i * (i + 1); }));
}

TEST(Calls, ThatCanWaitForNothingLetLanesMeetAfterTheirLoop) {
  const Outcome outcome = run(kernel(R"(mov.u32 %r2, 0;
    again: add.u32 %r2, %r2, 1; call (%r1), triangle, (%r2); setp.le.u32 %p, %r1, %t; @%p bra again;
    activemask.b32 %r3; st.u32 [%own], %r3;)",
                                     triangle),
                              1, 32);
  EXPECT_EQ(outcome.memory, Words(32, ~0U));
}

TEST(Calls, OverflowTheStack) {
  const Outcome outcome =
      run(kernel("shl.b32 %r1, %t, 20; call (%r1), triangle, (%r1);", triangle), 1, 2);
  const Fault fault = outcome.fault.value_or(Fault{});
  EXPECT_EQ(fault.kind, Fault::Kind::StackOverflow);
  EXPECT_EQ(fault.thread.x, 1);
}

TEST(Atomics, OnOneAddressGiveEachLaneItsOwnTicket) {
  Outcome outcome = run(kernel(R"(
    setp.eq.u32 %p, %t, 0; @%p st.shared.u32 [tile], 0; bar.sync 0;
    atom.shared.inc.u32 %r1, [tile], 1000; st.u32 [%own], %r1;)"),
                        1, 200);
  std::ranges::sort(outcome.memory);
  EXPECT_EQ(outcome.memory, tabulate(200, std::identity()));
}

TEST(Floats, ComputedNansAreTheGpusAndLoadedOnesKeepTheirBits) {
  const Outcome outcome = run(kernel(R"(
    cvt.u32.u64 %r1, %n; mov.b32 %r2, 0x7f800000; add.u32 %r2, %r2, %b; and.b32 %r3, %t, 1;
    setp.eq.u32 %p, %r3, 0; @%p sub.f32 %r1, %r2, %r2; st.u32 [%own], %r1;)"),
                              1, 4, 0xffc01234);
  EXPECT_EQ(outcome.memory, (Words{0x7fffffff, 0xffc01234, 0x7fffffff, 0xffc01234}));
}

TEST(Floats, TheHostsFlushingIsTheSameAndEndsWithTheKernel) {
  // Around the smallest normal number, halved or nearly so.
  const std::string flushing = R"(
    mad.lo.u32 %r1, %t, 0x40000, 0x600000; cvt.u32.u64 %r2, %n; mul.ftz.f32 %r3, %r1, %r2;
    fma.rn.ftz.f32 %r3, %r1, %r2, %r3; st.u32 [%own], %r3;)";
  const std::string keepsDenormals = "setp.gt.f32 %p, %r2, 0f7f000000; @%p trap;";
  for (const uint32_t factor : {0x3f000000U, 0x3f7fffffU, 0xbf000001U})
    EXPECT_EQ(run(kernel(flushing), 1, 64, factor).memory,
              run(kernel(flushing + keepsDenormals), 1, 64, factor).memory);
  const volatile float tiny = 1e-40F;
  EXPECT_NE(std::bit_cast<uint32_t>(tiny * 2), 0);
}

} // namespace
} // namespace heddle::jit
