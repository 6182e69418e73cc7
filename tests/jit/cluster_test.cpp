#include "jit/harness.h"

#include <gmock/gmock.h>

namespace heddle::jit {
namespace {

using testing::HasSubstr;

/// Two clusters of two blocks run `code`. The parameter is in d0, and `p` holds in the second rank.
TestLaunch launchOf(const std::string& code) {
  return {".shared .align 8 .b8 tile[64]; .entry k(.param .u64 a) .reqnctapercluster 2 {"
          ".reg .pred p, q; .reg .b32 r<4>; .reg .b64 d<2>; ld.param.u64 d0, [a];"
          "mov.u32 r0, %cluster_ctarank; setp.eq.u32 p, r0, 1;" +
              code + "}",
          {4, 1, 1},
          {40, 1, 1}};
}

std::string faultOf(const std::string& code) {
  const std::optional<Fault> fault = launchOf(code).value(0).run();
  return fault ? fault->what : "none";
}

TEST(Clusters, ABlockWaitsForAFlagThatALaterOneSets) {
  std::vector<uint32_t> seen(4);
  TestLaunch launch = launchOf(R"(
    st.shared.u32 [tile], 0; barrier.cluster.arrive; barrier.cluster.wait;
    mov.u32 r1, %ctaid.x; mapa.shared::cluster.u32 r2, tile, 0;
    @p st.relaxed.cluster.shared::cluster.u32 [r2], r1;
    @p exit;
    SPIN: ld.volatile.shared.u32 r3, [tile]; setp.eq.u32 q, r3, 0; @q bra SPIN;
    mad.wide.u32 d1, r1, 4, d0; st.global.u32 [d1], r3;)");
  EXPECT_FALSE(launch.buffer(seen).run());
  EXPECT_THAT(seen, testing::ElementsAre(1, 0, 3, 0));
}

TEST(Clusters, ABarrierThatCannotOpenIsADeadlock) {
  const std::string stuck = "mov.u32 r1, %tid.x; setp.lt.and.u32 q, r1, 32, p; @q bar.sync 1;";
  EXPECT_THAT(faultOf(stuck + "barrier.cluster.arrive; barrier.cluster.wait;"),
              HasSubstr("deadlock"));
  EXPECT_EQ(faultOf("@p exit; barrier.cluster.arrive; barrier.cluster.wait;"), "none");
}

TEST(Clusters, AccessesOutsideTheClusterFault) {
  const auto store = [](const std::string& rank, const std::string& offset) {
    return faultOf("mapa.shared::cluster.u32 r1, tile, " + rank + "; st.shared::cluster.u32 [r1+" +
                   offset + "], 0;");
  };
  EXPECT_EQ(store("1", "60"), "none");
  EXPECT_THAT(store("1", "4096"),
              HasSubstr("illegal write of 4 bytes at cluster address 0x1001000"));
  EXPECT_THAT(store("2", "0"), HasSubstr("at cluster address 0x2000000"));
}

} // namespace
} // namespace heddle::jit
