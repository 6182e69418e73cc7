// Bad uses of the matrix, texture and async ops. What they compute is checked against hardware, by
// tests/programs/tensor.

#include "ir/tensor_map.h"
#include "jit/harness.h"
#include "jit/texture.h"
#include "support/error.h"

#include <gmock/gmock.h>

namespace heddle::jit {
namespace {

using testing::HasSubstr;

/// One warp runs `code`, with the parameters in d0 and d1.
TestLaunch launchOf(const std::string& code) {
  return {".shared .align 128 .b8 tile[256]; .entry k(.param .u64 a, .param .u64 b) {"
          ".reg .pred p; .reg .b32 r<8>; .reg .b64 d<2>;"
          "ld.param.u64 d0, [a]; ld.param.u64 d1, [b]; mov.u32 r0, %laneid;" +
              code + "}",
          {1, 1, 1},
          {32, 1, 1}};
}

std::string faultOf(TestLaunch& launch) {
  const std::optional<Fault> fault = launch.run();
  return fault ? fmt::format("thread {}: {}", fault->thread.x, fault->what) : "none";
}

TEST(Tensor, RefusesFormsThatDoNotExist) {
  const std::pair<const char*, const char*> cases[] = {
      {"mma.sync.aligned.m16n8k4.row.col.f32.f16.f16.f32 r0,r0,r0,r0;", "m16n8k4 has no .f16 form"},
      {"mma.sync.aligned.m16n8k8.row.col.s32.f16.f16.s32 r0,r0,r0,r0;", "do not go together"},
      {"mma.sync.aligned.m16n8k8.col.col.f32.f16.f16.f32 r0,r0,r0,r0;", "a row-major A"},
      {"wmma.load.a.sync.aligned.m16n16k16.f16 r0,[d0];", "layout"},
      {"wmma.load.a.sync.aligned.row.m8n8k4.local.f64 d0,[d0];", "global or shared"},
      {"mma.sp.sync.aligned.m16n8k16.row.col.f16.f16.f16.f16 {r0,r1},{r0,r1},{r0,r1},{r0,r1},r0,4;",
       "selector is out of range"},
      {"wgmma.fence.sync.aligned;", "90a"},
      {"ldmatrix.sync.aligned.m8n8.x1.global.b16 r0,[d0];", "only on shared memory"},
      {"cp.async.cg.shared.global [tile],[d0],8;", "cannot copy 8 bytes"},
      {"cp.async.bulk.global.global.bulk_group [d0],[d1],16;", "state spaces"},
      {"cp.reduce.async.bulk.global.shared::cta.bulk_group.inc.u64 [d0],[tile],16;", "not allowed"},
      {"mbarrier.arrive.shared::cluster.b64 d1,[tile];", "gives no state"},
      {"tex.3d.v4.u32.f32 {r0,r1,r2,r3},[d0,{r0,r1}];", "a vector of 3"},
      {"tex.level.2dms.v4.u32.s32 {r0,r1,r2,r3},[d0,{r0,r1,r2,r3}],r0;", "no levels"},
  };
  for (const auto& one : cases)
    EXPECT_THAT([&] { launchOf(one.first); }, testing::ThrowsMessage<Error>(HasSubstr(one.second)))
        << one.first;
}

TEST(Tensor, BadTexturesFault) {
  std::vector<uint32_t> texels(20);
  // The texture is wider than its memory, as when that has been freed.
  const Texture texture{
      .format = {.channelBytes = 4},
      .levels = {{.address = reinterpret_cast<uint64_t>(texels.data()), .width = 32}}};
  const uint64_t handle = addTexture(texture);
  for (const char* code : {"tex.1d.v4.u32.s32 {r1,r2,r3,r4},[d1,{r0}]; st.shared.u32 [tile],r1;",
                           "shl.b32 r1,r0,2; sust.b.1d.b32.zero [d1,{r1}],r0;"}) {
    EXPECT_THAT(faultOf(launchOf(code).buffer(texels).value(handle)),
                HasSubstr("thread 20: illegal access to a texel"));
    EXPECT_THAT(faultOf(launchOf(code).buffer(texels).value(~handle)),
                HasSubstr("no texture or surface object"));
  }
  EXPECT_THAT(faultOf(launchOf("sust.b.1d.b32.zero [d1,{r0}],r0;").buffer(texels).value(handle)),
              HasSubstr("thread 1: misaligned"));
  removeTexture(handle);
  EXPECT_EQ(findTexture(handle), nullptr);
}

TEST(Tensor, BadBulkCopiesFault) {
  std::vector<uint64_t> data(64);
  const auto faultOfSize = [&](uint64_t bytes) {
    return faultOf(
        launchOf("cvt.u32.u64 r1,d1; cp.async.bulk.global.shared::cta.bulk_group [d0],[tile],r1;")
            .buffer(data)
            .value(bytes));
  };
  EXPECT_EQ(faultOfSize(256), "none");
  EXPECT_THAT(faultOfSize(272), HasSubstr("illegal read of 272 bytes at shared"));
  EXPECT_THAT(faultOfSize(8), HasSubstr("no multiple of 16"));

  using ir::TensorMap;
  const auto faultOfMap = [&](const TensorMap& map) {
    std::vector<TensorMap> maps{map};
    return faultOf(
        launchOf("cp.async.bulk.tensor.1d.global.shared::cta.bulk_group [d1,{0}],[tile];")
            .buffer(data)
            .buffer(maps));
  };
  TensorMap map;
  map.set(TensorMap::element, ir::asMode(TensorMap::Element::U64));
  map.set(TensorMap::addressLow, 4096);
  map.set(TensorMap::size(0), 64);
  map.set(TensorMap::box(0), 4);
  EXPECT_THAT(faultOfMap(map), HasSubstr("illegal write of 16 bytes at global address 0x1000"));
  map.set(TensorMap::addressLow, reinterpret_cast<uint64_t>(data.data()));
  map.set(TensorMap::addressHigh, reinterpret_cast<uint64_t>(data.data()) >> 32);
  EXPECT_EQ(faultOfMap(map), "none");
  map.set(TensorMap::rank, 8);
  EXPECT_THAT(faultOfMap(map), HasSubstr("tensor map is invalid"));
}

} // namespace
} // namespace heddle::jit
