// nvcc: -lcuda
// Hand-written PTX for the syntax and the instruction forms that nvcc seldom writes.
// The expected output is that of an H200, which has the H100's chip.
#include <cuda.h>

#include <cstdio>
#include <string>

// Each body runs in 64 threads. It has the thread's number in t, `odd` set in every other thread,
// and 256 zeroed bytes at `scratch`. It leaves its results in a, b, c and d.
struct Form {
  const char *name, *declarations, *body;
};

const Form forms[] = {
    {"integer expressions", "", R"(
      mov.u32 a, (1 << 4 | 3) * -2 + 0x10 / 3 - 017 + 0b101 + WARP_SZ;
      mov.u32 b, (-1 < 0) + 2 * (-1 < 0U) + 4 * !0 + 8 * (3 == 3 && 2 != 2 || 1);
      mov.u32 c, (-8 >> 1) ^ ((.u64)-8 >> 60);
      mov.u32 d, 0 ? 1 : 7 % 4 + (~0 & 256);)"},
    {"float constants", "", R"(
      .reg .f64 x;
      mov.f32 a, 1.5e-1 * 2.0;
      mov.f32 b, -.25;
      mov.f64 x, 1.0 / 3.0;
      mov.b64 {c, d}, x;)"},
    {"scopes", "", R"(
      .reg .b32 r<3>;
      mov.u32 r1, 1;
      { .reg .b32 r1; mov.u32 r1, 2; mov.u32 a, r1; }
      { .reg .b32 r<2>; mov.u32 r1, 3; mov.u32 r2, r1; }
      add.u32 b, r1, r2;
      { bra over; mov.u32 c, 1; over: add.u32 c, c, 2; }
      { @odd bra over; add.u32 c, c, 4; over: add.u32 c, c, 8; }
      { @!odd bra outer; } mov.u32 d, 5;
      outer:)"},
    {"vector registers", "", R"(
      .reg .v4 .u32 v; .reg .v2 .u32 w;
      mov.v4.u32 v, {t, 1, 2, 3};
      add.u32 v.z, v.x, v.a;
      mov.v2.u32 w, {v.b, v.g};
      mov.v2.u32 {a, b}, w;
      mov.v4.u32 v, %ntid;
      mov.v2.u32 {c, d}, {v.x, v.y};)"},
    {"packing", "", R"(
      .reg .b16 h<4>; .reg .b8 q<4>; .reg .b64 x, y; .reg .b128 wide;
      mad.lo.u32 a, t, 0x01010101, 0x10203040;
      mov.b32 {q0, q1, q2, q3}, a;
      mov.b32 a, {q3, q2, q1, q0};
      mov.b32 {h0, h1}, a;
      mov.b64 x, {h1, h0, h0, h1};
      mov.b64 y, {t, 7};
      mov.b128 wide, {x, y};
      mov.b128 {y, x}, wide;
      mov.b64 {b, _}, y;
      mov.b64 {c, d}, x;)"},
    {"guards", "", R"(
      .reg .pred p, q; .reg .b16 h;
      mov.u32 a, 5; mov.u32 b, 6; mov.u32 c, 7;
      st.global.u8 [scratch], 0xf0;
      @odd ld.global.s8 a, [scratch];
      @!odd mad.lo.u32 b, b, b, t;
      mov.pred p, odd;
      mov.pred q, 0;
      @p setp.gt.u32 p|q, t, 40;
      @q mov.u32 c, 9;
      selp.u32 d, 1, 2, p;)"},
    {"narrow accesses", ".shared .align 8 .b8 bytes[512];", R"(
      .reg .b32 at; .reg .b16 h<2>; .reg .b64 x;
      mov.u32 at, bytes;
      mad.lo.u32 at, t, 8, at;
      add.u32 a, t, 0x7fe0;
      st.shared.v2.u16 [at], {a, t};
      st.shared.v4.u8 [at+4], {a, t, 0xff, 1};
      ld.shared.s16 a, [at];
      ld.shared.v2.s8 {h0, h1}, [at+4];
      mov.b32 b, {h0, h1};
      add.u32 at, at, 8;
      ld.volatile.shared.s32 x, [at+-8];
      mov.b64 {c, d}, x;)"},
    {"initialisers", R"(
      .global .u16 grid[][3] = {{1, 2, 4}, {5, 6, 7}, {0}};
      .const .f32 weights[4] = {0.5, 0f40400000};
      .global .u64 pointers[] = {generic(grid) + 6, generic(weights)};
      .global .align 8 .u8 packed[8] = {0xff(grid + 2), 0xff00(grid + 2), 0xff0000(grid + 2),
          0xff000000(grid + 2), 0xff00000000(grid + 2), 0xff0000000000(grid + 2),
          0xff000000000000(grid + 2), 0xff00000000000000(grid + 2)};)", R"(
      .reg .u64 p;
      ld.global.u16 a, grid[6];
      ld.global.u64 p, [pointers];
      ld.u16 b, [p+2];
      ld.global.u64 p, pointers[1];
      ld.f32 c, [p+4];
      ld.global.u64 p, [packed];
      ld.global.u16 d, [p];)"},
    {"state spaces", ".shared .u32 word; .const .u32 fixed = 11;", R"(
      .local .u32 own; .reg .u64 p<4>; .reg .pred in;
      cvta.shared.u64 p0, word;
      cvta.local.u64 p1, own;
      cvta.const.u64 p2, fixed;
      selp.u64 p3, p0, p1, odd;
      st.u32 [p0], 3; st.u32 [p1], t;
      ld.u32 a, [p3];
      isspacep.shared in, p3; @in add.u32 b, b, 1;
      isspacep.local in, p3; @in add.u32 b, b, 2;
      isspacep.global in, p3; @in add.u32 b, b, 4;
      isspacep.global in, scratch; @in add.u32 b, b, 8;
      cvta.to.local.u64 p1, p1;
      ld.local.u32 c, [p1];
      ld.u32 d, [p2];)"},
    {"aggregate parameters", R"(
      .func (.param .align 8 .b8 result[16]) mix(.param .align 8 .b8 s[11], .reg .u32 n) {
        .reg .b32 r; .reg .b64 x;
        ld.param.b64 x, [s];
        st.param.b64 [result+8], x;
        ld.param.s8 r, [s+10];
        st.param.b32 [result], r;
        ld.param.u16 r, [s+8];
        st.param.b16 [result+6], r;
        st.param.v2.b8 [result+4], {n, 1};
      })", R"(
      .param .align 8 .b8 in[11]; .param .align 8 .b8 out[16];
      st.param.v2.b32 [in], {t, 9};
      st.param.b16 [in+8], 0x1234;
      st.param.b8 [in+10], 0x80;
      call (out), mix, (in, t);
      ld.param.v2.b32 {a, b}, [out];
      ld.param.v2.b32 {c, d}, [out+8];)"},
    {"address of a parameter", R"(
      .func (.reg .u32 r) pick(.param .align 4 .b8 s[8], .reg .u32 i) {
        .reg .u64 p; .reg .u32 x;
        ld.param.u32 x, [s];
        mov.u64 p, s;
        mad.wide.u32 p, i, 4, p;
        ld.local.u32 r, [p];
        add.u32 r, r, x;
      })", R"(
      .param .align 4 .b8 in[8];
      st.param.b32 [in], 100; st.param.b32 [in+4], t;
      and.b32 b, t, 1;
      call (a), pick, (in, b);
      @odd call (c), pick, (in, 0);)"},
    {"indirect calls", R"(
      .func (.reg .u32 r) twice(.reg .u32 x) { add.u32 r, x, x; }
      .func (.reg .u32 r) early(.reg .u32 x) {
        .reg .pred p; mov.u32 r, 1; setp.lt.u32 p, x, 8; @p ret; mov.u32 r, 2;
      }
      .func (.reg .u32 r) other(.reg .u32 x);
      .alias other, twice;
      .global .u64 table[2] = {twice, early};)", R"(
      .reg .u64 f, g;
      shape: .callprototype (.reg .u32 _) _ (.reg .u32 _);
      both: .calltargets twice, early;
      mov.u64 f, twice;
      @odd mov.u64 f, early;
      call (a), f, (t), shape;
      call (b), f, (9), both;
      ld.global.u64 g, [table+8];
      call (c), g, (t), table;
      call (d), other, (t);)"},
    {"indexed branch", "", R"(
      list: .branchtargets first, L0, L1, L2, first;
      rem.u32 b, t, 5;
      brx.idx b, list;
      first: add.u32 a, a, 1;
      L0: add.u32 a, a, 2;
      L1: add.u32 a, a, 4; bra done;
      L2: add.u32 a, a, 8;
      done:)"},
    {"lane masks", "", R"(
      mov.u32 a, %lanemask_eq; mov.u32 b, %lanemask_lt; mov.u32 c, %lanemask_le;
      mov.u32 d, %lanemask_gt; xor.b32 a, a, d; mov.u32 d, %lanemask_ge;)"},
    {"cluster of one", ".shared .u32 word;", R"(
      .reg .pred p; .reg .u32 at;
      mov.u32 a, %cluster_nctarank; mov.u32 b, %cluster_ctaid.x; mov.u32 c, %nclusterid.x;
      mov.pred p, %is_explicit_cluster;
      @p add.u32 b, b, 16;
      setp.eq.u32 p, t, 63;
      @p st.shared.u32 [word], 4;
      barrier.cluster.arrive; barrier.cluster.wait;
      mov.u32 at, word;
      mapa.shared::cluster.u32 at, at, 0;
      ld.shared::cluster.u32 d, [at];)"},
    {"reserved shared memory", "", R"(
      mov.u32 a, %reserved_smem_offset_begin; mov.u32 b, %reserved_smem_offset_end;
      mov.u32 c, %reserved_smem_offset_cap;
      mov.u32 d, %reserved_smem_offset_0; shl.b32 d, d, 16;
      mov.u32 t, %reserved_smem_offset_1; or.b32 d, d, t;)"},
    {"barriers", "", R"(
      .reg .pred p;
      bar.red.popc.u32 a, 0, odd;
      setp.lt.u32 p, t, 63;
      barrier.red.and.pred p, 1, 64, p; selp.u32 b, 1, 2, p;
      bar.red.or.pred p, 2, !odd; selp.u32 c, 1, 2, p;
      setp.lt.u32 p, t, 32;
      @p st.global.u32 [scratch], 6;
      @p bar.arrive 3, 64;
      @!p bar.sync 3, 64;
      @!p ld.volatile.global.u32 d, [scratch];)"},
    {"warp collectives", "", R"(
      .reg .pred p;
      shfl.sync.up.b32 a|p, t, 3, 0, -1; @p add.u32 a, a, 256;
      vote.sync.ballot.b32 b, !odd, -1;
      shr.u32 c, t, 3;
      match.any.sync.b32 c, c, -1;
      redux.sync.add.u32 d, t, -1;
      elect.sync _|p, -1; @p add.u32 d, d, 0x1000;)"},
    {"atomics", "", R"(
      .reg .b64 x, y; .reg .b128 old, expected, wanted;
      red.release.gpu.global.add.u32 [scratch], t;
      atom.global.inc.u32 _, [scratch+4], 9;
      mov.b64 x, 0; mov.b64 y, 77;
      mov.b128 expected, {x, x}; mov.b128 wanted, {x, y};
      atom.global.cas.b128 old, [scratch+16], expected, wanted;
      fence.acq_rel.gpu; bar.sync 0;
      ld.relaxed.gpu.global.v2.u32 {a, b}, [scratch];
      ld.acquire.gpu.global.u32 c, [scratch+12];
      ld.global.cv.u32 d, [scratch+24];)"},
    {"cache hints", "", R"(
      .reg .b64 policy;
      createpolicy.fractional.L2::evict_last.b64 policy, 0.5;
      prefetch.global.L2 [scratch];
      st.global.L2::cache_hint.u32 [scratch], 3, policy;
      st.global.cs.u32 [scratch+4], 4;
      applypriority.global.L2::evict_normal [scratch], 128;
      ld.global.L1::evict_last.L2::cache_hint.L2::128B.u32 a, [scratch], policy;
      ld.global.lu.u32 b, [scratch+4];
      ld.global.nc.u32 c, [scratch+8];
      ldu.global.u32 d, [scratch+12];)"},
    {"alloca", "", R"(
      .reg .u64 saved, p, q, size; .reg .pred same;
      mov.u64 size, 24;
      stacksave.u64 saved;
      alloca.u64 p, size, 16;
      alloca.u64 q, size;
      st.local.u32 [p+20], t; st.local.u32 [q+20], 5;
      ld.local.u32 a, [p+20]; ld.local.u32 b, [q+20];
      cvt.u32.u64 c, p; and.b32 c, c, 15;
      stackrestore.u64 saved;
      alloca.u64 q, size, 16;
      setp.eq.u64 same, p, q; selp.u32 d, 1, 0, same;)"},
};

std::string moduleOf(const Form& form) {
  return std::string(".version 8.3\n.target sm_90\n.address_size 64\n") + form.declarations + R"(
    .entry test(.param .u64 memory) {
      .reg .b32 t, a, b, c, d; .reg .b64 scratch, results; .reg .pred odd;
      ld.param.u64 scratch, [memory];
      mov.u32 t, %tid.x;
      mad.wide.u32 results, t, 16, scratch;
      and.b32 a, t, 1;
      setp.ne.u32 odd, a, 0;
      mov.v4.b32 {a, b, c, d}, {0, 0, 0, 0};
      {)" + form.body + R"(
      }
      st.global.v4.b32 [results+256], {a, b, c, d};
    })";
}

int main() {
  constexpr unsigned threads = 64, scratchBytes = 256;
  unsigned results[threads][4];
  CUcontext context;
  CUdeviceptr memory;
  if (cuInit(0) || cuDevicePrimaryCtxRetain(&context, 0) || cuCtxSetCurrent(context) ||
      cuMemAlloc(&memory, scratchBytes + sizeof results))
    return 1;

  for (const Form& form : forms) {
    CUmodule module;
    CUfunction kernel;
    void* arguments[] = {&memory};
    std::printf("%s\n", form.name);
    if (cuModuleLoadData(&module, moduleOf(form).c_str()) ||
        cuModuleGetFunction(&kernel, module, "test") || cuMemsetD8(memory, 0, scratchBytes) ||
        cuLaunchKernel(kernel, 1, 1, 1, threads, 1, 1, 0, nullptr, arguments, nullptr) ||
        cuMemcpyDtoH(results, memory + scratchBytes, sizeof results)) {
      std::printf("  failed\n");
      continue;
    }
    for (const unsigned t : {0, 3, 31, 44, 57})
      std::printf("  %2u: %08x %08x %08x %08x\n", t, results[t][0], results[t][1], results[t][2],
                  results[t][3]);
  }
}
