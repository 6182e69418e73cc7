#include "assembler/assembler.h"
#include "assembler/listing.h"
#include "ir/passes/passes.h"
#include "jit/harness.h"
#include "support/error.h"

#include <gmock/gmock.h>

namespace heddle::assembler {
namespace {

using arch::OpClass;
using testing::ContainsRegex;
using testing::HasSubstr;
using testing::Not;
using testing::ThrowsMessage;

/// A kernel that loads %a to %d from its thread's place %o, runs `body`, and stores %a there.
ir::Module moduleOf(const std::string& body, const std::string& bounds = "") {
  return jit::parseTestModule(".entry k(.param .u64 out, .param .u32 n) " + bounds + R"( {
  .reg .b32 %a, %b, %c, %d, %i, %n, %v<64>; .reg .b64 %o; .reg .pred %p;
  ld.param.u64 %o, [out]; ld.param.u32 %n, [n]; mov.u32 %i, %tid.x; mad.wide.u32 %o, %i, 256, %o;
  ld.global.v4.b32 {%a, %b, %c, %d}, [%o];
  )" + body + "\n  st.global.b32 [%o], %a; }");
}

Code codeOf(const std::string& body, unsigned version, uint32_t maxRegisters = 0,
            const std::string& bounds = "") {
  return assembleFunction(moduleOf(body, bounds), 0, {{version}, maxRegisters});
}

std::string textOf(const std::string& body, unsigned version) {
  std::string text;
  for (const Instruction& instruction : codeOf(body, version).instructions)
    text += toString(instruction) + "\n";
  return text;
}

/// The mnemonics between the kernel's own load and store.
std::string mnemonicsOf(const std::string& body, unsigned version) {
  std::string text;
  for (const Instruction& instruction : codeOf(body, version).instructions) {
    if (instruction.mnemonic == "STG") break;
    if (instruction.mnemonic == "LDG.128")
      text.clear();
    else
      text += (text.empty() ? "" : " ") + instruction.mnemonic;
  }
  return text;
}

/// Keeps `count` loaded values live across a barrier.
std::string holding(unsigned count) {
  std::string loads, sums;
  for (unsigned i = 0; i < count; ++i) {
    loads += fmt::format("ld.global.b32 %v{}, [%o+{}];", i, 4 * i);
    sums += fmt::format("st.global.b32 [%o+{}], %v{};", 4 * (count - i), i);
  }
  return loads + "bar.sync 0;" + sums;
}

TEST(Selection, UsesWhatEachFamilyHas) {
  const std::tuple<const char*, unsigned, const char*> cases[] = {
      {"mad.lo.u32 %a, %a, %b, %c;", 20, "IMAD"},
      {"mul.lo.u32 %a, %a, %b;", 13, "IMUL24 IMAD24 SHL IMAD24"},
      {"mul.lo.u32 %a, %a, %b;", 52, "XMUL XMAD XMAD.PSL"},
      {"mad24.lo.s32 %a, %a, %b, %c;", 13, "IMAD24"},
      {"mad24.lo.u32 %a, %a, %b, %c;", 13, "IMAD24"},
      {"mul.rz.f32 %a, %a, %b; add.f32 %a, %a, %c;", 13, "FMAD"},
      {"add.u32 %a, %a, %b; add.u32 %a, %a, %c;", 35, "IADD IADD"},
      {"add.u32 %a, %a, %b; add.u32 %a, %a, %c;", 52, "IADD3"},
      {"and.b32 %a, %a, %b; not.b32 %a, %a; or.b32 %a, %a, %c;", 70, "LOP3"},
      {"shf.l.wrap.b32 %a, %a, %b, 7;", 35, "SHF.L"},
      {"div.u32 %a, %a, 10;", 90, "IMUL.HI.U32 SHR.U32"},
      {"neg.f32 %b, %b; abs.f32 %c, %c; fma.rn.f32 %a, %a, %b, %c;", 90, "FFMA"},
  };
  for (const auto& [body, version, expected] : cases)
    EXPECT_EQ(mnemonicsOf(body, version), expected) << body << " for sm_" << version;
  EXPECT_THAT(mnemonicsOf("shf.l.wrap.b32 %a, %a, %b, 7;", 30), Not(HasSubstr("SHF")));
  EXPECT_THAT(mnemonicsOf("div.u32 %a, %a, %b;", 90), HasSubstr("MUFU.RCP"));
  EXPECT_THAT(mnemonicsOf("div.u32 %a, %a, %b;", 13), ContainsRegex("CAL .*MUFU.RCP.* RET"));
}

TEST(Selection, FoldsParametersAndOffsetsThatFit) {
  const std::string body = "ld.global.b32 %a, [%o+64]; add.u32 %a, %a, %n;";
  EXPECT_THAT(textOf(body, 20), ContainsRegex(R"(LDG R[0-9]+, \[R[0-9]+:R[0-9]+\+0x40\])"));
  EXPECT_THAT(textOf(body, 20), ContainsRegex(R"(IADD R[0-9]+, .*c\[0x0\]\[0x8\])"));
  EXPECT_THAT(textOf(body, 10), ContainsRegex(R"(LDG R[0-9]+, \[R[0-9]+\])"));
}

TEST(Selection, RefusesWhatTheChipLacks) {
  EXPECT_THAT([] { codeOf("shfl.sync.up.b32 %a, %a, 1, 0, -1;", 20); },
              ThrowsMessage<Error>("test.ptx:8: sm_20 has no instruction for SHFL.UP"));
}

TEST(Optimisation, PredicatesShortBranchesOnly) {
  const std::string test = "setp.eq.u32 %p, %d, 0; @%p bra L; st.global.b32 [%o+4], %b;";
  const std::string predicated = textOf(test + "add.u32 %a, %a, %c; L:", 35);
  EXPECT_THAT(predicated, Not(HasSubstr("BRA")));
  EXPECT_THAT(predicated, testing::AllOf(HasSubstr("@!P0 STG"), HasSubstr("@!P0 IADD")));
  EXPECT_THAT(textOf(test + "div.u32 %a, %a, %c; L:", 35),
              ContainsRegex("SSY.*\n@P0 BRA(.|\n)*SYNC"));
}

TEST(Optimisation, AggregatesAtomicsOnOneAddressFromVolta) {
  const std::string common = "{ .reg .b64 %at; ld.param.u64 %at, [out]; ";
  const std::string ticket = common + "atom.global.add.u32 %a, [%at], 1; }";
  EXPECT_THAT(textOf(ticket, 70), ContainsRegex("@P[0-9] ATOMG(.|\n)*SHFL"));
  EXPECT_THAT(textOf(ticket, 61), Not(HasSubstr("SHFL")));
  EXPECT_THAT(textOf("atom.global.add.u32 %a, [%o], 1;", 70), Not(HasSubstr("SHFL")));
  EXPECT_THAT(textOf(common + "red.global.max.u32 [%at], %b; }", 80), HasSubstr("REDUX"));
}

TEST(Optimisation, UnrollsLoopsUnlessToldNotTo) {
  const auto count = [](const std::string& pragma, const std::string& bound, const char* mnemonic) {
    const Code code = codeOf("mov.u32 %i, 0; L: " + pragma +
                                 "fma.rn.f32 %a, %a, %b, %c; add.u32 %i, %i, 1; "
                                 "setp.lt.s32 %p, %i, " +
                                 bound + "; @%p bra L;",
                             90);
    return std::ranges::count(code.instructions, mnemonic, &Instruction::mnemonic);
  };
  EXPECT_EQ(count("", "9", "FFMA"), 9);
  EXPECT_EQ(count("", "9", "BRA"), 0);
  EXPECT_EQ(count("", "1000", "FFMA"), 4);
  EXPECT_EQ(count("", "%n", "FFMA"), 4 + 1);
  EXPECT_EQ(count(".pragma \"nounroll\";", "9", "FFMA"), 1);
}

TEST(Scheduling, StartsLoadsTogetherAndWaitsForEach) {
  const Code code = codeOf("ld.global.b32 %b, [%o+64]; mul.rn.f32 %a, %a, %b;"
                           "ld.global.b32 %b, [%o+96]; mul.rn.f32 %a, %a, %b;",
                           90);
  const auto first = std::ranges::find(code.instructions, OpClass::Fp32, &Instruction::opClass);
  EXPECT_EQ(
      std::ranges::count(code.instructions.begin(), first, OpClass::Global, &Instruction::opClass),
      3);
  EXPECT_EQ(first[0].control.stall, arch::referenceChip({90}).timing(OpClass::Fp32).latency);
  EXPECT_EQ(first[1].control.waitMask, 1 << first[-1].control.writeScoreboard);
}

TEST(Allocation, SpillsOnlyPastALimit) {
  const Usage free = codeOf(holding(60), 90).usage, squeezed = codeOf(holding(60), 90, 24).usage;
  EXPECT_EQ(free.spillStoreBytes, 0);
  EXPECT_GT(free.registers, 60);
  EXPECT_EQ(squeezed.registers, 24);
  EXPECT_EQ(squeezed.spillLoadBytes, squeezed.spillStoreBytes);
  EXPECT_THAT(squeezed.stackBytes, testing::AllOf(testing::Ge(4 * (60 - 24)), testing::Le(4 * 44)));
  EXPECT_EQ(codeOf(holding(64), 20).usage.registers, 63);
  EXPECT_EQ(codeOf(holding(60), 90, 24, ".maxntid 1024 .minnctapersm 2").usage.registers, 32);
  EXPECT_EQ(codeOf(holding(60), 90, 24, ".maxnreg 40").usage.registers, 40);
}

TEST(Lifting, FusesRegisterPairsAgain) {
  for (const unsigned version : {20, 35, 90}) {
    const ir::Module module =
        moduleOf("L: ld.global.b32 %a, [%o]; add.u64 %o, %o, 4; setp.ne.u32 %p, %a, 0; @%p bra L;");
    ir::Kernel kernel = extractKernel(assembleOnDemand(module, {{version}}), 0, 0);
    prepare(kernel);
    for (const ir::Block& block : kernel.entry().blocks)
      for (const ir::Instruction& instruction : block.instructions)
        EXPECT_TRUE(instruction.op != ir::Op::Pack && instruction.op != ir::Op::AddCarry)
            << version;
  }
}

TEST(Cubin, IsTheSameOfflineAndAtLoadTime) {
  const ir::Module module = moduleOf(holding(40) + "div.u32 %a, %a, %n;");
  const Options options{{35}, 24};
  const std::string bytes = writeCubin(assemble(module, options));
  Cubin read = readCubin(bytes, "k.cubin");
  EXPECT_EQ(cubinBytes(bytes), bytes.size());
  EXPECT_EQ(writeCubin(read), bytes);
  EXPECT_EQ(fingerprint(extractKernel(lift(read), 0, 0)),
            fingerprint(extractKernel(assembleOnDemand(module, options), 0, 0)));
  read.code[0] = assembleFunction(module, 0, options);
  EXPECT_EQ(writeCubin(read), bytes);
}

TEST(Cubin, RefusesWhatIsNotWhole) {
  const Cubin cubin = assemble(moduleOf(""), {{90}});
  const std::string bytes = writeCubin(cubin);
  const auto expectRefusal = [](const std::string& bad, const char* message) {
    EXPECT_THAT([&] { readCubin(bad, "k.cubin"); }, ThrowsMessage<Error>(HasSubstr(message)));
  };
  const auto changed = [&](size_t position) {
    return std::string(bytes).replace(position, 1, 1, '\x77');
  };
  expectRefusal("\177ELF" + bytes, "k.cubin is not one of Heddle's cubins");
  for (size_t size = 8; size < bytes.size(); size += 7)
    expectRefusal(bytes.substr(0, size), "k.cubin is truncated");
  expectRefusal(changed(8), "k.cubin has version 119 of the cubin format");
  expectRefusal(changed(cubinHeaderBytes), "k.cubin is damaged: its checksum is wrong");

  const std::pair<void (*)(Instruction&), const char*> edits[] = {
      {[](Instruction& at) { at.results[0].index = 200; }, "a register is out of range"},
      {[](Instruction& at) { at.target = 99; }, "a branch target is out of range"},
      {[](Instruction& at) { at.results.clear(); }, "a result is out of range"},
      {[](Instruction& at) { at.location.sourceFile = 9; }, "a source location is out of range"},
  };
  for (const auto& [edit, message] : edits) {
    Cubin bad = cubin;
    edit(bad.code[0].instructions[0]);
    expectRefusal(writeCubin(bad), message);
  }
  Cubin endless = cubin;
  endless.code[0].instructions.pop_back();
  EXPECT_THAT([&] { lift(endless).body(0); },
              ThrowsMessage<Error>(HasSubstr("runs past its last instruction")));
}

} // namespace
} // namespace heddle::assembler
