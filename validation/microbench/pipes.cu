// An operation of each class in a chip file, in forms that ptxas leaves as one instruction. Needs
// compute capability 7.5.
#include "chains.h"

OPERATION(IntAdd, unsigned, "{ .reg .u32 t; add.u32 t, %0, %1; add.u32 %0, t, 77777; }", "r")
OPERATION(IntMultiply, unsigned, "mad.lo.u32 %0, %0, %1, %1;", "r")
OPERATION(Shift, unsigned, "shf.l.wrap.b32 %0, %0, %1, %1;", "r")
OPERATION(BitCount, unsigned, "popc.b32 %0, %1;", "r")
OPERATION(Fp16, unsigned, "fma.rn.f16x2 %0, %0, %1, %1;", "r")
OPERATION(Fp32, float, "fma.rn.f32 %0, %0, %1, %1;", "f")
OPERATION(Fp64, double, "fma.rn.f64 %0, %0, %1, %1;", "d")
OPERATION(Transcendental, float, "ex2.approx.ftz.f32 %0, %1;", "f")
OPERATION(Convert, unsigned, "cvt.rzi.s32.f32 %0, %1;", "r")
OPERATION(Convert64, long long, "cvt.rzi.s64.f64 %0, %1;", "l")
OPERATION(Shuffle, unsigned, "shfl.sync.bfly.b32 %0, %1, 1, 31, -1;", "r")
OPERATION(Barrier, unsigned, "bar.sync 0;", "r")
OPERATION(Fence, unsigned, "fence.acq_rel.gpu;", "r")

#if __CUDA_ARCH__ >= 800
#define PRODUCT "m16n8k16.row.col.f16.f16.f16.f16 {c0, c1}, {a0, a1, a2, a3}, {a0, a1}, {c0, c1};"
#else
#define PRODUCT "m16n8k8.row.col.f16.f16.f16.f16 {c0, c1}, {a0, a1}, {a0}, {c0, c1};"
#endif
/// The largest product of halves: 64 multiply-adds a thread, or 32 on Turing.
struct Matrix {
  using Type = unsigned long long;
  static __device__ void apply(Type& a, Type b) {
    asm volatile("{ .reg .b32 c<2>, a<4>; mov.b64 {c0, c1}, %0;"
                 "mov.b64 {a0, a1}, %1; mov.b64 {a2, a3}, %2;"
                 "mma.sync.aligned." PRODUCT "mov.b64 %0, {c0, c1}; }"
                 : "+l"(a)
                 : "l"(b), "l"(Type(threadIdx.x) << 20));
  }
};

template <class Op>
void add(Kernels& kernels, const char* name) {
  kernels[{name, 1}] = clocksEach<Op, 1>;
  kernels[{name, 4}] = clocksEach<Op, 4>;
}

int main(int count, char** names) {
  Kernels kernels{{{"barrier", 1}, clocksEach<Barrier, 1>},
                  {{"fence", 1}, clocksEach<Fence, 1, 16>}};
  add<IntAdd>(kernels, "int_add");
  add<IntMultiply>(kernels, "int_multiply");
  add<Shift>(kernels, "shift");
  add<BitCount>(kernels, "bit_count");
  add<Fp16>(kernels, "fp16");
  add<Fp32>(kernels, "fp32");
  add<Fp64>(kernels, "fp64");
  add<Transcendental>(kernels, "transcendental");
  add<Convert>(kernels, "convert");
  add<Convert64>(kernels, "convert64");
  add<Shuffle>(kernels, "shuffle");
  add<Matrix>(kernels, "matrix");
  return measureChains(count, names, kernels);
}
