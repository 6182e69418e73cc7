#include "image/device_library.h"

#include "ir/link.h"
#include "ptx/parse.h"

#include <algorithm>

namespace heddle::image {
namespace {

constexpr std::string_view heading = ".version 6.0\n.target sm_35\n.address_size 64\n";

// The handle of a grid is the address of the workspace that a cooperative launch gives it. The
// arrivals of all its blocks add up to the top bit of the word at offset 4.
constexpr std::string_view gridBarrier = R"(
.weak .func (.param .b64 handle) cudaCGGetIntrinsicHandle(.param .b32 scope) {
  .reg .b32 high, low;
  .reg .b64 address;
  mov.u32 high, %envreg1;
  mov.u32 low, %envreg2;
  mov.b64 address, {low, high};
  st.param.b64 [handle], address;
  ret;
}
.weak .func (.param .b32 status) cudaCGSynchronize(.param .b64 handle, .param .b32 flags) {
  .reg .pred p;
  .reg .b32 x, y, z, step, before;
  .reg .b64 address;
  ld.param.b64 address, [handle];
  setp.eq.u64 p, address, 0;
  @p trap;
  bar.sync 0;
  mov.u32 x, %tid.x; mov.u32 y, %tid.y; mov.u32 z, %tid.z;
  or.b32 x, x, y; or.b32 x, x, z;
  setp.ne.u32 p, x, 0;
  @p bra passed;
  mov.u32 x, %nctaid.x; mov.u32 y, %nctaid.y; mov.u32 z, %nctaid.z;
  mul.lo.u32 x, x, y; mul.lo.u32 x, x, z;
  sub.u32 step, 0x80000001, x;
  mov.u32 x, %ctaid.x; mov.u32 y, %ctaid.y; mov.u32 z, %ctaid.z;
  or.b32 x, x, y; or.b32 x, x, z;
  setp.eq.u32 p, x, 0;
  selp.u32 step, step, 1, p;
  membar.gl;
  atom.global.add.u32 before, [address+4], step;
wait:
  ld.volatile.global.u32 x, [address+4];
  xor.b32 x, x, before;
  setp.ge.s32 p, x, 0;
  @p bra wait;
  membar.gl;
passed:
  bar.sync 0;
  st.param.b32 [status], 0;
  ret;
})";

// The host starts the grid's children, and gives an address that is nonzero once they are done.
constexpr std::string_view waitForChildren = R"(
.extern .func (.param .b64 flag) __heddleStartChildren();
.weak .func (.param .b32 status) cudaDeviceSynchronize() {
  .reg .pred p;
  .reg .b32 done;
  .reg .b64 address;
  .param .b64 flag;
  membar.gl;
  call (flag), __heddleStartChildren, ();
  ld.param.b64 address, [flag];
wait:
  ld.volatile.global.u32 done, [address];
  setp.eq.u32 p, done, 0;
  @p bra wait;
  membar.gl;
  st.param.b32 [status], 0;
  ret;
})";

/// Each part, with the function that brings it in.
constexpr std::pair<std::string_view, std::string_view> parts[] = {
    {"cudaCGGetIntrinsicHandle", gridBarrier}, {"cudaDeviceSynchronize", waitForChildren}};

bool leavesUndefined(const ir::Module& module, std::string_view name) {
  return std::ranges::any_of(module.functions, [&](const ir::Declaration& function) {
    return function.linkage == ir::Linkage::External && function.name == name;
  });
}

} // namespace

ir::Module linkWithDeviceLibrary(std::vector<ir::Module> modules) {
  for (const auto& [name, text] : parts) {
    const auto needsIt = [wanted = name](const ir::Module& module) {
      return leavesUndefined(module, wanted);
    };
    if (std::ranges::any_of(modules, needsIt))
      modules.push_back(ptx::parse(std::string(heading).append(text), "libcudadevrt"));
  }
  return modules.size() == 1 ? std::move(modules.front()) : ir::link(std::move(modules));
}

} // namespace heddle::image
