// Machine code gives what its PTX gives, for every family, with registers to spare and without.
#include "assembler/assembler.h"
#include "jit/harness.h"
#include "jit/random_kernel.h"
#include "support/environment.h"

#include <fmt/core.h>
#include <gtest/gtest.h>

#include <algorithm>
#include <array>
#include <numeric>

namespace heddle::assembler {
namespace {

/// Many live values of every width, and the ops that need legalising, in loops, branches and calls.
/// It reads and writes `wordsPerThread` words for each thread.
class ArithmeticKernel {
public:
  static constexpr unsigned wordsPerThread = 64;

  explicit ArithmeticKernel(uint64_t seed) : random_(seed), count_(3 + pick(14)) {
    std::string loads, stores;
    for (unsigned i = 0; i < count_; ++i) {
      loads += fmt::format("ld.global.u32 %r{0}, [%a+{1}]; ld.global.u64 %l{0}, [%a+{2}];\n"
                           "setp.lt.s32 %p{0}, %r{0}, 9; cvt.u16.u64 %h{0}, %l{0};\n",
                           i, 16 * i, 16 * i + 8);
      stores += fmt::format("cvt.u32.u16 %t, %h{0}; @%p{0} not.b32 %t, %t; st.global.v2.u32 "
                            "[%a+{1}], {{%r{0}, %t}};\n"
                            "st.global.u64 [%a+{2}], %l{0};\n",
                            i, 16 * i, 16 * i + 8);
    }
    ptx = fmt::format(R"(.func (.reg .b64 %x) mix(.reg .b32 %n, .reg .b64 %y, .reg .b64 %z) {{
  .reg .pred %p; .reg .b32 %m; mov.b64 %x, %y; and.b32 %m, %n, 3; setp.eq.u32 %p, %m, 0; @%p ret;
  sub.u32 %m, %m, 1; call (%x), mix, (%m, %z, %y); mad.lo.u64 %x, %x, 3, %z; ret; }}
.entry random(.param .u64 data) {{
  .reg .b32 %r<{0}>, %i<4>, %n<4>, %t; .reg .b64 %l<{0}>, %a; .reg .b16 %h<{0}>; .reg .pred %p<{0}>, %q;
  ld.param.u64 %a, [data]; mov.u32 %t, %tid.x; mad.wide.u32 %a, %t, {1}, %a;
{2}{3}{4}}})",
                      count_, 4 * wordsPerThread, loads, statements(0), stores);
  }

  std::string ptx;

private:
  unsigned pick(size_t count) { return random_() % count; }

  /// R, L, H and P stand for registers, r, l and h also for constants, and S for a sign.
  std::string fill(std::string_view pattern) {
    static constexpr std::array<int64_t, 14> constants{
        0, 1, 2, 3, 7, 10, 16, 31, 33, 641, -1, -8, 0x7fffffff, 0x123456789};
    const char sign = "su"[pick(2)];
    std::string text;
    for (size_t i = 0; i < pattern.size(); ++i) {
      const char letter = pattern[i] == '$' ? pattern[++i] : '\0';
      if (letter == '\0')
        text += pattern[i];
      else if (letter == 'S')
        text += sign;
      else if (letter == 'k')
        text += std::to_string(pick(pick(2) == 0 ? 17 : 70));
      else if (letter >= 'a' && pick(3) == 0)
        text += std::to_string(constants[pick(constants.size())]);
      else
        text += fmt::format("%{}{}", static_cast<char>(letter | ' '), pick(count_));
    }
    return text + "\n";
  }

  std::string statement() {
    static constexpr std::array patterns{
        "add.u32 $R, $R, $r;",
        "sub.u32 $R, $r, $R;",
        "mad.lo.u32 $R, $R, $r, $r;",
        "mad.hi.$S32 $R, $R, $r, $R;",
        "mad24.lo.$S32 $R, $R, $r, $R;",
        "div.$S32 %t, $R, $r; xor.b32 $R, $R, %t;",
        "rem.$S32 %t, $R, $r; add.u32 $R, $R, %t;",
        "shl.b32 %t, $R, $k; add.u32 $R, %t, $R;",
        "and.b32 %t, $R, $r; not.b32 %t, %t; xor.b32 $R, %t, $R;",
        "shf.l.wrap.b32 $R, $R, $R, $r;",
        "shf.r.clamp.b32 $R, $R, $R, $k;",
        "bfe.$S32 $R, $R, $k, $k;",
        "bfi.b32 $R, $R, $R, $k, $k;",
        "max.$S32 $R, $R, $r;",
        "selp.b32 $R, $r, $r, $P;",
        "add.cc.u32 $R, $R, $r; addc.u32 $R, $R, $r;",
        "add.u64 $L, $L, $l;",
        "sub.u64 $L, $l, $L;",
        "mad.lo.u64 $L, $L, $l, $L;",
        "mad.hi.$S64 $L, $L, $l, $L;",
        "mad.wide.$S32 $L, $R, $r, $L;",
        "div.$S64 $L, $L, $l;",
        "rem.$S64 $L, $L, $l;",
        "shl.b64 $L, $L, $k;",
        "shr.$S64 $L, $L, $k;",
        "and.b32 %t, $R, 127; shl.b64 $L, $L, %t;",
        "and.b32 %t, $R, 127; shr.$S64 $L, $L, %t;",
        "min.$S64 $L, $L, $l;",
        "xor.b64 $L, $L, $l;",
        "selp.b64 $L, $l, $L, $P;",
        "bfe.$S64 $L, $L, $k, $k;",
        "cvt.$S64.$S32 $L, $R;",
        "cvt.u32.u64 $R, $L;",
        "mov.b64 {$R, %t}, $L; mov.b64 $L, {%t, $R};",
        "mov.b64 $L, {$H, $H, $H, $H};",
        "cvt.$S32.$S16 $R, $H;",
        "cvt.u16.u32 $H, $R;",
        "mad.lo.u16 $H, $H, $H, $H;",
        "div.$S16 $H, $H, $H;",
        "setp.lt.$S32 $P, $R, $r;",
        "setp.ge.$S64 $P, $L, $l;",
        "setp.ne.and.u64 $P, $L, $l, !$P;",
        "xor.pred $P, $P, $P;",
        "mov.pred %q, %p0; mov.pred %p0, %p1; mov.pred %p1, %q;",
        "mov.b32 %t, %r0; mov.b32 %r0, %r1; mov.b32 %r1, %r2; mov.b32 %r2, %t;",
        "cvt.rn.f32.$S32 %t, $R; neg.f32 %t, %t; div.rn.f32 $R, %t, 3.0;",
        "@$P add.u32 $R, $R, $r;",
        "@!$P ld.global.u32 $R, [%a+4];",
        "ld.global.$S8 $R, [%a+5];",
        "@$P st.global.u32 [%a+4], $R;"};
    return fill(patterns[pick(patterns.size())]);
  }

  std::string loop(unsigned depth) {
    const unsigned label = labels_++;
    const std::string bound = pick(2) == 0 ? fmt::format("mov.u32 %n{}, {};", depth, pick(40))
                                           : fill(fmt::format("and.b32 %n{}, $R, 15;", depth));
    const std::string body = pick(2) == 0 ? statement() : statements(depth + 1);
    return fmt::format("{0} mov.u32 %i{1}, 0;\nL{2}:\n{3}add.u32 %i{1}, %i{1}, {4};\n"
                       "setp.lt.s32 %q, %i{1}, %n{1}; @%q bra L{2};\n",
                       bound, depth, label, body, 1 + pick(3));
  }

  std::string branch(unsigned depth) {
    const unsigned label = labels_++;
    const std::string test = fill(fmt::format("@$P bra E{};", label)),
                      first = statements(depth + 1);
    return fmt::format("{0}{1}bra J{2};\nE{2}:\n{3}J{2}:\n", test, first, label,
                       pick(2) == 0 ? statement() : "");
  }

  std::string statements(unsigned depth) {
    std::string text;
    for (unsigned left = depth == 0 ? 20 : 1 + pick(4); left-- > 0;) {
      const unsigned kind = depth < 2 ? pick(80) : 80;
      text += kind < 8     ? loop(depth)
              : kind < 16  ? branch(depth)
              : kind == 16 ? fill("call ($L), mix, ($R, $L, $L);")
                           : statement();
    }
    return text;
  }

  std::mt19937_64 random_;
  const unsigned count_;
  unsigned labels_ = 0;
};

/// Cycles through the families, and through limits that spill much, little and nothing.
ir::Module throughCubin(const ir::Module& module, uint64_t seed) {
  constexpr std::array versions{13U, 21U, 35U, 52U, 90U};
  constexpr std::array limits{12U, 24U, 0U};
  const Options options{{versions[seed % versions.size()]}, limits[seed % limits.size()]};
  return lift(readCubin(writeCubin(assemble(module, options)), "test.cubin"));
}

/// HEDDLE_SEEDS="FIRST COUNT" runs other seeds, or more.
std::vector<uint64_t> seeds(uint64_t count) {
  uint64_t first = 0;
  std::istringstream(environmentVariable("HEDDLE_SEEDS").value_or("")) >> first >> count;
  std::vector<uint64_t> all(count);
  std::iota(all.begin(), all.end(), first);
  return all;
}

TEST(RandomMachineCode, ComputesWhatItsPtxDoes) {
  constexpr Dim3 block{16};
  for (const uint64_t seed : seeds(15)) {
    const ArithmeticKernel kernel(seed);
    SCOPED_TRACE(fmt::format("seed {}\n{}", seed, kernel.ptx));
    std::vector<uint32_t> expected(size_t{block.x} * ArithmeticKernel::wordsPerThread);
    std::ranges::generate(expected, [random = std::mt19937(seed)]() mutable {
      return static_cast<int32_t>(random()) >> (random() % 2 * random() % 32);
    });
    std::vector<uint32_t> actual = expected;
    const ir::Module module = jit::parseTestModule(kernel.ptx);
    ASSERT_FALSE(jit::TestLaunch(module, {}, block).buffer(expected).run());
    ASSERT_FALSE(jit::TestLaunch(throughCubin(module, seed), {}, block).buffer(actual).run());
    ASSERT_EQ(actual, expected);
  }
}

TEST(RandomMachineCode, KeepsBarriersAndMemoryInOrder) {
  std::vector<uint32_t> input(jit::RandomKernel::inputWords);
  std::ranges::generate(input, std::mt19937(1));
  for (const uint64_t seed : seeds(30)) {
    const jit::RandomKernel kernel(seed);
    SCOPED_TRACE(fmt::format("seed {}\n{}", seed, kernel.ptx));
    const std::vector<uint32_t> expected = kernel.expectedOutput(input);
    // One allocation, since 32-bit code reaches only one window of 4 GB.
    std::vector<uint32_t> memory = input;
    memory.resize(input.size() + expected.size());
    const std::span in(memory.data(), input.size());
    const std::span out = std::span(memory).subspan(input.size());
    const bool shuffles = kernel.ptx.find("shfl") != std::string::npos;
    const ir::Module module =
        throughCubin(jit::parseTestModule(kernel.ptx), shuffles ? 2 + seed % 3 : seed);
    ASSERT_FALSE(jit::TestLaunch(module, kernel.grid, kernel.block)
                     .buffer(in)
                     .buffer(out)
                     .value(kernel.number)
                     .run());
    ASSERT_EQ(std::vector(out.begin(), out.end()), expected);
  }
}

} // namespace
} // namespace heddle::assembler
