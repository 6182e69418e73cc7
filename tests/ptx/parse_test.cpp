// What instructions compute is checked against hardware, by tests/programs/ptx/forms.cu.

#include "ptx/parse.h"

#include "ir/link.h"
#include "ir/passes/passes.h"
#include "ir/printer.h"
#include "ir/verifier.h"
#include "support/error.h"

#include <gmock/gmock.h>

#include <random>

namespace heddle::ptx {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::Not;

/// A module in which `declarations` start on line 2.
std::string moduleOf(std::string_view declarations, std::string_view target = "sm_90") {
  return fmt::format(".version 8.3 .target {} .address_size 64\n{}", target, declarations);
}

/// A module with one kernel, in which `code` starts on line 4.
std::string kernelOf(std::string_view code, std::string_view target = "sm_90") {
  return moduleOf(fmt::format(".shared .b32 tile[8]; .entry k(.param .u64 in) {{\n"
                              ".reg .pred p; .reg .b16 h; .reg .b32 r<4>; .reg .b64 d<4>;\n{}\n}}",
                              code),
                  target);
}

template <class Action>
std::string errorOf(Action action) {
  try {
    action();
  } catch (const Error& error) {
    return error.what();
  }
  return {};
}

std::string errorIn(const std::string& text) {
  return errorOf([&] { ir::verify(parse(text, "k.ptx")); });
}

std::string irOf(const std::string& text) {
  const ir::Module module = parse(text, "k.ptx");
  ir::verify(module);
  return ir::print(module);
}

std::string repeat(std::string_view text, size_t times) {
  std::string result;
  while (times-- > 0) result += text;
  return result;
}

constexpr const char* sample = R"(// A comment with a { brace
.version 8.3
.target sm_80, debug
.address_size 64
.extern .shared .align 16 .b8 pool[];
.visible .global .attribute(.managed) .s16 rows[][3] = {{1, -2}, {3}};
.weak .func (.param .b32 out) helper(.param .align 4 .b8 pair[6]);
.const .u64 table[2] = {helper, generic(rows) + 2};
.visible .entry sum(.param .u8 flag, .param .u64 .ptr .global .align 16 data) .maxntid 64, 2 .maxnreg 32
{
  .reg .pred p; .reg .b32 r<2>; .reg .b64 d;
  .shared .f32 partial[4]; /* } */
  ld.param.u64 d, [data];
again:
  .pragma "nounroll; }";
  ld
    .global.v2.u32 {r0, r1}, [d+8];
  setp.lt.s32 p, r0, r1;
  @p st.shared.u32 [partial+4], r0;
  @!p bra again;
}
.section .debug_str { name: .b8 125 // }
}
.file 1 "dir/a b.cu", 0, 0
)";

TEST(Parse, GivesDeclarationsAndCode) {
  EXPECT_EQ(irOf(sample), R"(compute_80, 64-bit addresses
#0 external shared data pool[0] align 16
#1 visible global managed data rows[12] align 2 = 0100feff00000300
#2 internal const data table[16] align 8 = 00000000000000000000000000000000
  8 at 0 = (function #0 + 0) >> 0
  8 at 8 = (variable #1 + 2) >> 0
#3 internal shared data partial[16] align 4

#0 external function helper(32, 32) -> (32)

#1 visible kernel sum(1 at 0, 8 at 8) maxntid 64x2x1 maxnreg 32
b0:
  %1:64 = ld.param.u64 8
  jump to b1
b1: from b0, b1
  %4:32, %5:32 = ld.global.u32 %1 offset 8
  %8:1 = cmp.lt.s32 %4, %5
  %10:32 = address.shared.u32 #3
  @%8 st.shared.u32 %10, %4 offset 4
  %12:1 = xor.pred %8, 1
  branch %12 to b1, b2
b2: from b1
  exit
)");
}

TEST(Parse, ReadsFilesAsEditorsSaveThem) {
  const auto withLineEnds = [](std::string_view end) {
    std::string text;
    for (const char c : std::string_view(sample)) text += c == '\n' ? end : std::string_view(&c, 1);
    return text;
  };
  for (const std::string& text :
       {withLineEnds("\r\n"), withLineEnds("\r"), withLineEnds(" \t\n\n"),
        "\xef\xbb\xbf" + std::string(sample), sample + std::string(3, '\0'),
        "# 1 \"k.ptx\"\n" + std::string(sample)})
    EXPECT_EQ(irOf(text), irOf(sample));
}

TEST(Parse, ReadsTheOldDialect) {
  const std::string text = R"(.version 1.1 .target compute_10, map_f64_to_f32
    .tex .u32 image;
    .extern .const[2] .b32 bank[];
    .const .u32 one = {1};
    .entry old {
      .reg .u16 $rh; .reg .u32 $r<2>;
      .param .u32 pointer; .param .u16 count;
      ld.param.u32 $r0, [pointer];
      mov.u16 $rh, %tid.x;
      ld.const[2].u32 $r1, [bank+4];
      st.global.u32 [$r0+0], $r1;
      exit;
    $LDWend:
    }
    @@DWARF .byte 0x01, "}")";
  EXPECT_THAT(irOf(text), testing::AllOf(HasSubstr("compute_10, 32-bit addresses"),
                                         HasSubstr("global texture image[8]"),
                                         HasSubstr("kernel old(4 at 0, 2 at 4)")));
}

TEST(Parse, LowersAFunctionOnlyOnDemand) {
  const std::string text = moduleOf(".entry good() { ret; }\n.entry bad() { frobnicate; }");
  const ir::Module module = parse(text, "k.ptx");
  EXPECT_EQ(ir::print(module.body(0)), "b0:\n  exit\n");
  EXPECT_THROW(module.body(1), Error);
  std::vector<std::string> warnings;
  EXPECT_THROW(parse(text, "k.ptx", &warnings), Error);
}

TEST(Parse, KeepsSourceLinesAndCallSites) {
  const ir::Module module = parse(kernelOf(R"(.loc 1 27 3
      .loc 2 10 5, function_name f, inlined_at 1 27 3
      .loc 2 15 3, function_name .debug_str+16, inlined_at 2 10 5
      trap;)") + R"(.file 1 "main.cu" .file 2 "caf\303\251.h")",
                                  "k.ptx");
  const ir::Function function = module.body(0);
  ir::Location location = function.blocks[0].instructions[0].location;
  EXPECT_EQ(module.files[location.ptxFile], "k.ptx");
  EXPECT_EQ(location.ptxLine, 7U);
  std::vector<std::string> chain;
  for (;; location = function.inlineSites[location.inlinedAt - 1]) {
    chain.push_back(fmt::format("{}:{}", module.files[location.sourceFile], location.sourceLine));
    if (location.inlinedAt == 0) break;
  }
  EXPECT_THAT(chain, ElementsAre("café.h:15", "café.h:10", "main.cu:27"));
}

TEST(Parse, WritesAllDestinationsAtOnce) {
  EXPECT_THAT(irOf(kernelOf("mov.v2.b32 {r0, r1}, {r1, r0};")),
              HasSubstr("%3:32 = mov.u32 %2\n  %4:32 = mov.u32 %1\n"
                        "  %1:32 = mov.u32 %3\n  %2:32 = mov.u32 %4\n"));
}

TEST(Parse, NamesTheLineAndCauseOfAnError) {
  const std::pair<std::string, const char*> cases[] = {
      {"", "k.ptx:1: expected the .version that starts all PTX, but found the end of the file"},
      {"\x7f"
       "ELF",
       "k.ptx:1: unexpected character '\\x7f'"},
      {"\xff\xfe.", "k.ptx: the file is in UTF-16"},
      {".version 10.0", "k.ptx:1: PTX version 10.0 is not supported"},
      {".version 8.0\n.target gfx90",
       "k.ptx:2: expected a target such as sm_75, but found 'gfx90'"},
      {moduleOf("#include <a.h>"), "k.ptx:2: 'include' needs the C preprocessor"},
      {moduleOf("/* open"), "k.ptx:2: this comment is never closed"},
      {moduleOf(".entry k() {\nret;"), "k.ptx:3: expected '}', but found the end of the file"},
      {moduleOf(".global .u32 x;\n.global .u32 x;"), "k.ptx:3: 'x' is defined twice"},
      {moduleOf(".func f(.reg .b32 x);\n.func f() {}"), "k.ptx:3: 'f' does not match"},
      {moduleOf(".global .u32 x[2] = {1, 2, 3};"), "k.ptx:2: too many values for 'x'"},
      {moduleOf(".global .u64 x = y;"), "k.ptx:2: 'y' is not declared"},
      {moduleOf(".global .align 3 .u32 x;"), "k.ptx:2: alignment 3 is not a power of two"},
      {moduleOf(".entry k() .reqntid 0x0 {}"), "an extent of at least 1, but found '0x0'"},
      {moduleOf(".func f(.param .b32 x) { .reg .b32 r; ld.param.b32 r, [x+4]; }"),
       "k.ptx:2: 'ld.param.b32': 4 bytes at offset 4 lie outside a parameter of 4 bytes"},
      {moduleOf(".func f(.reg .b32 x) { call f, (x, x); }"), "has 1 parameters and 0 results"},
      {kernelOf("frob.u32 r0;"), "k.ptx:4: 'frob.u32': unknown or unsupported instruction"},
      {kernelOf("ld.global.fast.u32 r0, [d0];"),
       "k.ptx:4: 'ld.global.fast.u32': the modifier .fast"},
      {kernelOf("mov.u32 r0, r1, r2;"), "k.ptx:4: 'mov.u32': expected 2 operands, but found 3"},
      {kernelOf("mov.u32 r0;"), "k.ptx:4: 'mov.u32': expected at least 2 operands"},
      {kernelOf("mov.u32 r4, 0;"), "k.ptx:4: 'mov.u32': 'r4' is not a declared register"},
      {kernelOf("mov.u32 r0, r01;"), "k.ptx:4: 'mov.u32': 'r01' is not declared"},
      {kernelOf("mov.u32 r0, d0;"), "expected a register of 32 bits, but 'd0' is a .b64"},
      {kernelOf("mov.u32 r0, r1.h0;"), "'r1' cannot have the selector .h0 here"},
      {kernelOf("mov.u32 r0, 1.5;"), "a floating-point constant cannot stand for a .u32"},
      {kernelOf("mov.u32 r0, 1 / 0;"), "k.ptx:4: a constant is divided by zero"},
      {kernelOf("mov.u64 d0, 18446744073709551616;"), "is not a valid number"},
      {kernelOf("mov.u32 r0, 1\nret;"), "k.ptx:5: expected ';', but found 'ret'"},
      {kernelOf("@r0 ret;"), "k.ptx:4: expected a predicate register, but found 'r0'"},
      {kernelOf("{ inner: } bra inner;"), "k.ptx:4: there is no label 'inner'"},
      {kernelOf("twice:\ntwice:"), "k.ptx:5: the label 'twice' is defined twice"},
      {kernelOf(".reg .b32 h;"), "k.ptx:4: 'h' is declared twice"},
      {kernelOf("ld.global.u32 r0, [tile];"), "'tile' is not a variable in this state space"},
      {kernelOf("st.param.u64 [in], d0;"), "a kernel's parameters are read-only"},
      {kernelOf("ld.global.v4.u32 {r0, r1}, [d0];"),
       "expected a vector of 4, but found a vector of 2"},
      {kernelOf("bar.sync 16;"), "a block has barriers 0 to 15"},
      {kernelOf("vote.any.pred p, p;"), "needs .sync and a member mask"},
      {kernelOf("call missing;"), "the function 'missing' is not declared"},
      {kernelOf(".extern .func f(.reg .pred q); .param .b8 x[]; call f, (x);"),
       "an address cannot stand for a .pred"},
      {kernelOf(".extern .func (.reg .pred q) f(); .param .b8 x[]; call (x), f, ();"),
       "expected a register, but found 'x'"},
      {kernelOf("t: .branchtargets L<0>; brx.idx r0, t;"), "k.ptx:4: 't' lists no labels"},
      {kernelOf(".loc 1 9 1\nfrob;") + ".file 1 \"app.cu\"", "instruction (from app.cu:9)"},
      // Arithmetic.
      {kernelOf("mul.u32 r0, r1, r2;"), "expected .lo, .hi or .wide"},
      {kernelOf("mul.wide.u64 d0, d1, d2;"), ".wide needs a type of 16 or 32 bits"},
      {kernelOf("div.f32 r0, r1, r2;"), "the rounding is missing"},
      {kernelOf("cvt.s32.f32 r0, r1;"), "the rounding is missing"},
      {kernelOf("cvt.rm.tf32.f32 r0, r1;"), "this conversion cannot round that way"},
      {kernelOf("cvt.rn.e4m3x2.f32 h, r1, r2;"), "the modifier .satfinite is missing"},
      {kernelOf("cvt.rn.f16x2.s32 r0, r1, r2;"), "there is no conversion between these types"},
      {kernelOf("setp.lt.b32 p, r1, r2;"), "untyped bits compare only with .eq and .ne"},
      {kernelOf("lop3.b32 r0, r1, r2, r3, 256;"), "the truth table must be from 0 to 255"},
      {kernelOf("vadd.u32.u32.u32 r0, r1.h2, r2;"), "the selector .h2 is not allowed here"},
      {kernelOf("vadd4.u32.u32.u32 r0, r1.b10, r2, r3;"), "the selector .b10 must name 4 parts"},
      {kernelOf("vadd4.u32.u32.u32 r0.b33210, r1, r2, r3;"), "the selector .b33210 is not allowed"},
      // The limits.
      {kernelOf(repeat("{", 100'000)), "braces nest more than 256 deep"},
      {kernelOf("mov.u32 r0, " + repeat("(-", 100'000) + ";"), "nests more than 256 deep"},
      {kernelOf("ld.u32 r0, " + repeat("[", 100'000) + ";"), "operands nest too deeply"},
      {kernelOf(".reg .b32 x<4194305>;"), "is past the limit of 4194304"},
      {kernelOf(".reg .b32 x<4000000>, y<4000000>;"), "more than 4194304 registers"},
      {kernelOf(".local .b8 x[524289];"), "more than 524288 bytes of local memory"},
      {moduleOf(".global .b64 x[1 << 32][1 << 32];"), "'x' is larger than the limit"},
      {moduleOf(".global .b8 " + repeat("x", 1025) + "<65536>;"), "more than 1024 characters"},
      {moduleOf(".global .b8 x[2][1 << 31] = {{1}, {2}};"), "the initialisers take more than"},
      {moduleOf(".entry k(.param .b8 x[32765]) {}"), "the parameters take more than 32764 bytes"},
  };
  for (const auto& [text, message] : cases) EXPECT_THAT(errorIn(text), HasSubstr(message));
}

TEST(Parse, TurnsDamagedTextIntoAnErrorOrValidCode) {
  const std::string original = sample;
  std::mt19937 random(1);
  for (int round = 0; round < 3000; ++round) {
    std::string text = original;
    const size_t from = random() % text.size(), to = random() % text.size();
    text.replace(to, random() % 12, original, from, random() % 12);
    ASSERT_THAT(errorIn(text), testing::AnyOf(IsEmpty(), testing::StartsWith("k.ptx:"))) << text;
  }
}

TEST(FeatureLadder, NamesTheLowestTargetThatWouldDo) {
  const struct {
    const char *code, *below, *lowest;
  } rungs[] = {
      {"atom.global.add.u32 r0, [d0], 1;", "sm_10", "sm_11"},
      {"atom.shared.add.u32 r0, [tile], 1;", "sm_10", "sm_12"},
      {"atom.global.cas.b64 d0, [d0], d1, d2;", "sm_11", "sm_12"},
      {"vote.all.pred p, p;", "sm_11", "sm_12"},
      {"vote.ballot.b32 r0, p;", "sm_13", "sm_20"},
      {"red.global.add.f32 [d0], r0;", "sm_13", "sm_20"},
      {"ld.u32 r0, [d0];", "sm_13", "sm_20"},
      {"bar.red.popc.u32 r0, 0, p;", "sm_13", "sm_20"},
      {"membar.sys;", "sm_13", "sm_20"},
      {"mov.u64 d0, %clock64;", "sm_13", "sm_20"},
      {"popc.b32 r0, r1;", "sm_13", "sm_20"},
      {"fma.rn.f32 r0, r1, r2, r3;", "sm_13", "sm_20"},
      {"add.rm.f32 r0, r1, r2;", "sm_13", "sm_20"},
      {"div.rn.f32 r0, r1, r2;", "sm_13", "sm_20"},
      {"shf.l.wrap.b32 r0, r1, r2, r3;", "sm_30", "sm_32"},
      {"add.f16 h, h, h;", "sm_52", "sm_53"},
      {"dp4a.u32.u32 r0, r1, r2, r3;", "sm_60", "sm_61"},
      {"cvt.rn.bf16.f32 h, r1;", "sm_75", "sm_80"},
      {"cvt.rn.satfinite.e4m3x2.f32 h, r1, r2;", "sm_86", "sm_89"},
      {"max.relu.s16x2 r0, r1, r2;", "sm_89", "sm_90"},
      {".extern .func free(.reg .b64 x); call free, (d0);", "sm_13", "sm_20"},
      {"shfl.up.b32 r0, r0, 1, 0;", "sm_20", "sm_30"},
      {"ld.global.nc.u32 r0, [d0];", "sm_30", "sm_32"},
      {"atom.global.max.u64 d0, [d0], d1;", "sm_30", "sm_32"},
      {".global .attribute(.managed) .u32 x;", "sm_20", "sm_30"},
      {".extern .func cudaLaunchDevice(); call cudaLaunchDevice;", "sm_30", "sm_35"},
      {"atom.global.add.f64 d0, [d0], d1;", "sm_52", "sm_60"},
      {"match.any.sync.b32 r0, r0, -1;", "sm_61", "sm_70"},
      {"redux.sync.add.u32 r0, r0, -1;", "sm_75", "sm_80"},
      {"red.global.add.v2.f32 [d0], {r0, r1};", "sm_89", "sm_90"},
      {"setmaxnreg.inc.sync.aligned.u32 64;", "sm_90", "sm_90a"},
  };
  for (const auto& [code, below, lowest] : rungs) {
    EXPECT_EQ(errorIn(kernelOf(code, lowest)), "");
    EXPECT_THAT(
        errorIn(kernelOf(code, below)),
        testing::AllOf(testing::StartsWith("k.ptx:4: "),
                       testing::EndsWith(fmt::format("{}), but the target is {}", lowest, below))));
  }
}

TEST(FeatureLadder, DemotesDoublesWithAWarning) {
  const char* code = "add.f64 d0, d1, 0.1;";
  std::vector<std::string> warnings;
  EXPECT_THAT(ir::print(parse(kernelOf(code, "sm_13"), "k.ptx", &warnings)), HasSubstr("fadd.f64"));
  EXPECT_THAT(warnings, IsEmpty());
  EXPECT_THAT(ir::print(parse(kernelOf(code, "sm_12"), "k.ptx", &warnings)),
              testing::ContainsRegex("fadd.ftz.f32 %[0-9]+, 0x3dcccccd"));
  EXPECT_THAT(warnings, ElementsAre(HasSubstr("k.ptx:4: warning: Double is not supported")));
}

TEST(Retarget, LowersWhatNvccAddsUnasked) {
  const std::string original = kernelOf(R"(
      cvta.to.global.u64 d0, d0;
      ld.global.nc.f32 r0, [d0];
      fma.rn.f32 r0, r0, r0, r1;
      shf.l.wrap.b32 r0, r0, r0, 3;
      mov.u64 d1, %clock64;
      vote.sync.any.pred p, p, -1;
      cvt.rn.f64.s64 d2, d1;
      mul.f64 d3, d2, 0d3BF921FB54442D19;
      cvt.rn.f32.f64 r0, d3;)",
                                        "sm_75");
  std::vector<std::string> warnings;
  EXPECT_THAT(irOf(retarget(original, "k.ptx", 12, warnings)),
              testing::AllOf(HasSubstr("compute_12"), HasSubstr("fmul.rz.ftz.f32"),
                             Not(HasSubstr("fma")), Not(HasSubstr(".nc"))));
  EXPECT_THAT(warnings, IsEmpty());
}

TEST(Retarget, RefusesWhatTheProgrammerAskedFor) {
  const std::pair<std::string, const char*> cases[] = {
      {kernelOf("atom.global.add.u32 r0, [d0], 1;"),
       "k.ptx:4: 'atom.global.add.u32': needs compute capability 1.1"},
      {kernelOf("shfl.sync.up.b32 r0, r0, 1, 0, -1;"), "compute_30"},
      {kernelOf("// begin inline asm\nshf.l.wrap.b32 r0, r0, r0, 3;\n// end inline asm"),
       "compute_32"},
      {moduleOf(".func g(); .func f() { call g; } .func g() { call f; }"),
       "the recursion of 'g' needs"},
      {moduleOf(".entry k(.param .b8 x[260]) {}"), "passing 260 bytes to 'k' needs"},
  };
  for (const auto& [text, message] : cases) {
    std::vector<std::string> warnings;
    EXPECT_THAT(errorOf([&] { retarget(text, "k.ptx", 10, warnings); }), HasSubstr(message));
  }
}

// The linker and the verifier are tested here because PTX is the shortest way to write their input.

ir::Module linkTexts(std::string_view a, std::string_view b) {
  return ir::link({parse(moduleOf(a), "a.ptx"), parse(moduleOf(b), "b.ptx")});
}

TEST(Link, ResolvesNamesAcrossModules) {
  const ir::Module module = linkTexts(
      R"(.global .u32 own = 1; .extern .global .u32 theirs; .common .global .b8 pool[4];
         .extern .func vprintf(); .weak .func f() { trap; }
         .visible .entry k() { .reg .b32 r; ld.global.u32 r, [theirs]; call f; call vprintf; })",
      R"(.common .global .b8 pool[8]; .visible .global .u32 own = 2, theirs = 3;
         .global .u64 pointer = theirs; .visible .func f() { exit; })");
  ir::verify(module);
  EXPECT_EQ(ir::print(module), R"(compute_90, 64-bit addresses
#0 visible global data theirs[4] align 4 = 03000000
#1 common global data pool[8] align 1
#2 visible global data own[4] align 4 = 02000000
#3 internal global data own[4] align 4 = 01000000
#4 internal global data pointer[8] align 8 = 0000000000000000
  8 at 0 = (variable #0 + 0) >> 0

#0 external function vprintf() -> ()

#1 visible function f() -> ()
b0:
  exit

#2 visible kernel k()
b0:
  %2:64 = address.global.u64 #0
  %1:32 = ld.global.u32 %2
  call #1
  call #0
  exit
)");
  EXPECT_EQ(module.files[module.body(1).blocks[0].terminator().location.ptxFile], "b.ptx");
}

TEST(Link, NamesTheSymbolThatItCannotResolve) {
  const std::array<const char*, 3> cases[] = {
      {".visible .func f() {}", ".visible .func f() {}",
       "'f' is defined twice, in a.ptx and in b.ptx"},
      {".extern .func f(.reg .b32 x);", ".visible .func f() {}", "'f' has different parameters"},
      {".extern .global .u32 x;", ".visible .global .u64 x;", "'x' has different sizes"},
      {".extern .const .u32 x;", ".visible .global .u32 x;", "'x' is of different kinds"},
      {".global .u32 x;", ".extern .global .u32 x;",
       "'x' is used in b.ptx, but nothing defines it"},
  };
  for (const auto& [a, b, message] : cases)
    EXPECT_THAT(errorOf([&] { linkTexts(a, b); }), HasSubstr(message));
}

TEST(Verifier, NamesTheRuleThatIsBroken) {
  using ir::Function;
  Function valid =
      parse(kernelOf("L: add.u32 r0, r0, 1; setp.lt.u32 p, r0, 9; @p bra L;"), "k.ptx").body(0);
  ir::buildSsa(valid);
  ir::verify(valid, ir::Form::Ssa);
  EXPECT_THAT(errorOf([&] { ir::verify(valid, ir::Form::Register); }), HasSubstr("has no phis"));

  // The loop holds a phi, the add, the comparison and the branch.
  using Code = std::vector<ir::Instruction>;
  const std::pair<void (*)(Function&, Code&), const char*> cases[] = {
      {[](Function&, Code& loop) { loop.pop_back(); }, "a terminator must end the block"},
      {[](Function&, Code& loop) { loop[0].sources.pop_back(); },
       "one source for each predecessor"},
      {[](Function&, Code& loop) { std::swap(loop[0], loop[1]); }, "phis must come first"},
      {[](Function&, Code& loop) { std::swap(loop[1], loop[2]); }, "does not dominate this use"},
      {[](Function&, Code& loop) { loop[1].results = loop[0].results; }, "defined twice"},
      {[](Function&, Code& loop) { loop[1].type = ir::Type::U64; }, "wrong in number or width"},
      {[](Function&, Code& loop) { loop[1].sources[1] = {9999}; }, "a source is not a value"},
      {[](Function&, Code& loop) { loop[1].guard = loop[2].result(); }, "cannot have a guard"},
      {[](Function& f, Code& loop) { loop[1].sources[1] = f.newValue(32); }, "never defined"},
      {[](Function& f, Code&) { f.blocks[2].predecessors.clear(); }, "recorded once at each end"},
  };
  for (const auto& [damage, message] : cases) {
    Function function = valid;
    damage(function, function.blocks[1].instructions);
    EXPECT_THAT(errorOf([&] { ir::verify(function, ir::Form::Ssa); }), HasSubstr(message));
  }
}

} // namespace
} // namespace heddle::ptx
