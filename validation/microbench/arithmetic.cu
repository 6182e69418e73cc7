// The operations of the published experiments, which every architecture has.
#include "chains.h"

OPERATION(Add, unsigned, "add.u32 %0, %0, %1;", "r")
OPERATION(Xor, unsigned, "xor.b32 %0, %0, %1;", "r")
OPERATION(Least, unsigned, "min.u32 %0, %0, %1;", "r")
OPERATION(Shift, unsigned, "shl.b32 %0, %0, %1;", "r")
OPERATION(Mul, unsigned, "mul.lo.u32 %0, %0, %1;", "r")
OPERATION(Mad, unsigned, "mad.lo.u32 %0, %0, %1, %1;", "r")
OPERATION(Divide, unsigned, "div.u32 %0, %0, %1;", "r")
OPERATION(SignedDivide, unsigned, "div.s32 %0, %0, %1;", "r")
OPERATION(Remainder, unsigned, "rem.u32 %0, %0, %1;", "r")
OPERATION(SignedRemainder, unsigned, "rem.s32 %0, %0, %1;", "r")
OPERATION(Convert, unsigned, "cvt.rzi.s32.f32 %0, %1;", "r")
OPERATION(FloatAdd, float, "add.rn.f32 %0, %0, %1;", "f")
OPERATION(FloatMul, float, "mul.rn.f32 %0, %0, %1;", "f")
OPERATION(FloatDivide, float, "div.full.f32 %0, %0, %1;", "f")
OPERATION(Rsqrt, float, "rsqrt.approx.ftz.f32 %0, %1;", "f")
OPERATION(Exp2, float, "ex2.approx.ftz.f32 %0, %1;", "f")
OPERATION(Log2, float, "lg2.approx.ftz.f32 %0, %1;", "f")
OPERATION(DoubleAdd, double, "add.rn.f64 %0, %0, %1;", "d")
OPERATION(DoubleMul, double, "mul.rn.f64 %0, %0, %1;", "d")
OPERATION(DoubleFma, double, "fma.rn.f64 %0, %0, %1, %1;", "d")
OPERATION(DoubleDivide, double, "div.rn.f64 %0, %0, %1;", "d")

#define EXPRESSION(Name, expression)                                                               \
  struct Name {                                                                                    \
    using Type = float;                                                                            \
    static __device__ void apply(float& a, float b) { a = expression; }                            \
  };
EXPRESSION(FloatMad, a* b + b)
EXPRESSION(PopCount, __int_as_float(__popc(__float_as_int(b))))
EXPRESSION(Exp, __expf(b))
EXPRESSION(Log, __logf(b))
EXPRESSION(Pow, __powf(a, b))
EXPRESSION(Barrier, (__syncthreads(), a))

int main(int count, char** names) {
  constexpr int few = 16; // Of those that take many instructions, so that the loop stays in cache.
  const Kernels kernels{
      {{"fmad", 1}, clocksEach<FloatMad, 1>},
      {{"fmad", 2}, clocksEach<FloatMad, 2>},
      {{"fmad", 3}, clocksEach<FloatMad, 3>},
      {{"fmad", 4}, clocksEach<FloatMad, 4>},
      {{"add", 1}, clocksEach<Add, 1>},
      {{"add", 4}, clocksEach<Add, 4>},
      {{"xor", 4}, clocksEach<Xor, 4>},
      {{"shift", 4}, clocksEach<Shift, 4>},
      {{"mul", 4}, clocksEach<Mul, 4>},
      {{"convert", 4}, clocksEach<Convert, 4>},
      {{"rsqrt", 4}, clocksEach<Rsqrt, 4>},
      {{"dfma", 4}, clocksEach<DoubleFma, 4>},
      {{"min", 1}, clocksEach<Least, 1>},
      {{"min", 4}, clocksEach<Least, 4>},
      {{"xor", 1}, clocksEach<Xor, 1>},
      {{"popc", 1}, clocksEach<PopCount, 1, 4 * few>},
      {{"convert", 1}, clocksEach<Convert, 1>},
      {{"log2", 1}, clocksEach<Log2, 1>},
      {{"dadd", 1}, clocksEach<DoubleAdd, 1>},
      {{"dmul", 1}, clocksEach<DoubleMul, 1>},
      {{"shift", 1}, clocksEach<Shift, 1>},
      {{"fadd", 1}, clocksEach<FloatAdd, 1>},
      {{"fmul", 1}, clocksEach<FloatMul, 1>},
      {{"dfma", 1}, clocksEach<DoubleFma, 1>},
      {{"rsqrt", 1}, clocksEach<Rsqrt, 1>},
      {{"barrier", 1}, clocksEach<Barrier, 1, 4 * few>},
      {{"mul", 1}, clocksEach<Mul, 1, 4 * few>},
      {{"mad", 1}, clocksEach<Mad, 1, 4 * few>},
      {{"exp2", 1}, clocksEach<Exp2, 1, 4 * few>},
      {{"exp", 1}, clocksEach<Exp, 1, 4 * few>},
      {{"log", 1}, clocksEach<Log, 1, 4 * few>},
      {{"pow", 1}, clocksEach<Pow, 1, 4 * few>},
      {{"fdiv", 1}, clocksEach<FloatDivide, 1, 2 * few>},
      {{"ddiv", 1}, clocksEach<DoubleDivide, 1, few / 2>},
      {{"udiv", 1}, clocksEach<Divide, 1, few / 2>},
      {{"sdiv", 1}, clocksEach<SignedDivide, 1, few / 2>},
      {{"urem", 1}, clocksEach<Remainder, 1, few / 2>},
      {{"srem", 1}, clocksEach<SignedRemainder, 1, few / 2>},
      {{"popc", 4}, clocksEach<PopCount, 4>},
  };
  return measureChains(count, names, kernels);
}
