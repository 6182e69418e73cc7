#include "ir/analysis/liveness.h"
#include "ir/analysis/loops.h"
#include "ir/edit.h"
#include "ir/fold.h"
#include "ir/passes/passes.h"
#include "ir/printer.h"
#include "ir/verifier.h"
#include "ptx/parse.h"

#include <fmt/core.h>
#include <gmock/gmock.h>

#include <random>
#include <set>

namespace heddle::ir {
namespace {

using testing::ContainsRegex;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::Not;

Module parse(const std::string& text) {
  return ptx::parse(".version 8.0\n.target sm_90\n.address_size 64\n" + text, "test.ptx");
}

/// A kernel that loads %a to %d and sets %p, runs `body`, and stores %x and %y.
Kernel kernelOf(const std::string& body, const std::string& declarations = "") {
  const Module module = parse(declarations + R"(
.entry k(.param .u64 out) {
  .reg .b32 %a, %b, %c, %d, %m, %n, %x, %y; .reg .b64 %o, %A, %B; .reg .pred %p, %q;
  .shared .align 4 .b8 tile[64]; .local .align 4 .b8 frame[16];
  ld.param.u64 %o, [out]; ld.global.v4.b32 {%a, %b, %c, %d}, [%o]; setp.eq.u32 %p, %d, 3;
  )" + body + "\n  st.global.v2.b32 [%o], {%x, %y}; ret; }");
  return extractKernel(module, module.functions.size() - 1, 0);
}

Kernel prepared(const std::string& body, const std::string& declarations = "") {
  Kernel kernel = kernelOf(body, declarations);
  verify(kernel);
  prepare(kernel);
  verify(kernel);
  return kernel;
}

std::vector<Instruction> instructionsOf(const Function& function, Op op) {
  std::vector<Instruction> found;
  for (const Block& block : function.blocks)
    for (const Instruction& instruction : block.instructions)
      if (instruction.op == op) found.push_back(instruction);
  return found;
}

/// Blocks with up to two random successors, so that many cycles have several entries.
Function randomGraph(unsigned seed) {
  std::mt19937 random(seed);
  Function function;
  function.blocks.resize(2 + random() % 12);
  std::vector<Value> registers{function.newValue(1), function.newValue(1), function.newValue(1)};
  const auto any = [&] { return registers[random() % registers.size()]; };
  for (BlockId block = 0; block < function.blocks.size(); ++block) {
    for (unsigned edges = (random() % 8 + 3) / 4; edges-- > 0;) {
      const BlockId to = 1 + random() % (function.blocks.size() - 1);
      if (function.blocks[block].successors != std::vector{to}) function.addEdge(block, to);
    }
    const size_t edges = function.blocks[block].successors.size();
    function.blocks[block].instructions = {
        {{.op = Op::Xor, .type = Type::Pred},
         {any()},
         {any(), any()},
         random() % 2 ? any() : Value{}},
        {{.op = Op::Vote}, {any()}, {function.constant(32, 1), any()}},
        {{.op = std::array{Op::Exit, Op::Jump, Op::Branch}[edges]},
         {},
         std::vector(edges / 2, any())}};
  }
  sortBlocks(function);
  return function;
}

bool reachesWithout(const Function& function, BlockId target, BlockId avoided) {
  std::vector<bool> marked(function.blocks.size());
  marked[avoided] = true;
  Graph graph;
  for (const Block& block : function.blocks) graph.push_back(block.successors);
  std::vector<uint32_t> reached;
  appendPostOrder(graph, 0, marked, reached);
  return std::ranges::count(reached, target) != 0;
}

TEST(Dominators, AgreeWithTheirDefinition) {
  for (unsigned seed = 0; seed < 300; ++seed) {
    const Function function = randomGraph(seed);
    const auto tree = DominatorTree::dominators(function);
    for (BlockId a = 0; a < function.blocks.size(); ++a)
      for (BlockId b = 0; b < function.blocks.size(); ++b)
        ASSERT_EQ(tree.dominates(a, b), !reachesWithout(function, b, a)) << "seed " << seed;
  }
}

TEST(Dominators, PostDominateInsideAnEndlessLoop) {
  const Kernel kernel = prepared("L: @%p bra M; bar.sync 1; M: bar.sync 0; bra L;");
  const auto tree = DominatorTree::postDominators(kernel.entry());
  EXPECT_EQ(tree.parent(1), 3);
  EXPECT_EQ(tree.parent(3), noBlock);
}

void expectNormalAndClosed(const Function& function) {
  const LoopForest forest(function, DominatorTree::dominators(function));
  const Liveness liveness(function);
  for (const Loop& loop : forest.loops()) {
    EXPECT_EQ(loop.latches.size(), 1);
    EXPECT_EQ(function.blocks[loop.header].predecessors.size(), 2);
    std::set<Value> defined;
    for (const BlockId block : loop.blocks)
      for (const Instruction& instruction : function.blocks[block].instructions)
        defined.insert(instruction.results.begin(), instruction.results.end());
    for (const BlockId block : loop.blocks) {
      for (const BlockId exit : function.blocks[block].successors) {
        if (forest.contains(loop, exit)) continue;
        for (const BlockId from : function.blocks[exit].predecessors)
          EXPECT_TRUE(forest.contains(loop, from));
        for (const Value live : liveness.in[exit]) EXPECT_FALSE(defined.contains(live));
      }
    }
  }
}

TEST(Passes, KeepAnyGraphInSsaForm) {
  for (unsigned seed = 0; seed < 500; ++seed) {
    SCOPED_TRACE(seed);
    Function function = randomGraph(seed);
    for (const auto pass : {buildSsa, simplify, normaliseLoops, closeLoops}) {
      pass(function);
      ASSERT_NO_THROW(verify(function, Form::Ssa));
    }
    expectNormalAndClosed(function);
  }
}

TEST(Passes, TakeAChainOfBlocksTooLongForRecursion) {
  std::string body;
  for (int i = 0; i < 10'000; ++i)
    body += fmt::format("setp.eq.u32 %q, %x, {0}; @%q bra L{0}; add.u32 %x, %x, 1; L{0}:\n", i + 1);
  const Kernel kernel = prepared(body);
  ASSERT_EQ(kernel.entry().blocks.size(), 1);
  EXPECT_EQ(kernel.entry().constantOf(instructionsOf(kernel.entry(), Op::Store)[0].sources[1]),
            10'000);
}

TEST(Passes, GiveAJoinFewPredecessorsAndKeepItsLoop) {
  std::string body = "TOP:";
  for (int i = 0; i < 600; ++i)
    body += fmt::format("add.u32 %x, %x, %a; setp.eq.u32 %q, %x, {}; @%q bra {};\n", i,
                        i % 2 ? "TOP" : "END");
  const Kernel kernel = prepared(body + "END:");
  const Function& function = kernel.entry();
  for (const Block& block : function.blocks) ASSERT_LE(block.predecessors.size(), 256);
  const LoopForest forest(function, DominatorTree::dominators(function));
  EXPECT_EQ(forest.loops().size(), 1);
  EXPECT_THAT(forest.irreducibleEntries(), testing::IsEmpty());
}

TEST(Fold, IsExactAtTheEdges) {
  const auto fold = [](Op op, Type type, uint64_t a, uint64_t b) {
    return foldInteger({.op = op, .type = type}, std::array{a, b});
  };
  EXPECT_EQ(fold(Op::Shl, Type::U32, 1, 32), 0);
  EXPECT_EQ(fold(Op::Shr, Type::S16, 0x8000, 99), 0xffff);
  EXPECT_EQ(fold(Op::MulHigh, Type::U64, ~0ULL, ~0ULL), ~1ULL);
  EXPECT_EQ(fold(Op::MulHigh, Type::S64, ~0ULL, 2), ~0ULL);
  EXPECT_EQ(fold(Op::Rem, Type::S32, 0xfffffff9, 2), 0xffffffff);
  EXPECT_EQ(fold(Op::Div, Type::U32, 1, 0), std::nullopt);
  EXPECT_EQ(fold(Op::FAdd, Type::F32, 0, 0), std::nullopt);
}

TEST(Simplify, AppliesIdentities) {
  for (const char* body : {
           "add.u32 %m, %a, 5; sub.u32 %x, %m, 5;",
           "mul.lo.u32 %m, %a, 1; shl.b32 %x, %m, 0;",
           "mov.b64 %A, {%a, %b}; mov.b64 {%x, %m}, %A;",
           "cvt.s64.s32 %A, %a; cvt.u32.u64 %x, %A;",
           "mov.u32 %x, %a; @%p bra L; mov.u32 %x, %a; L:",
           "setp.eq.u32 %q, 1, 2; @%q st.global.u32 [%o], %b; selp.b32 %x, %b, %a, %q;",
           "cvta.shared.u64 %A, %B; cvta.to.shared.u64 %A, %A; cvt.u32.u64 %x, %A;",
       }) {
    const Kernel kernel = prepared(std::string("cvt.u64.u32 %B, %a;") + body);
    const std::vector<Instruction>& code = kernel.entry().blocks[0].instructions;
    ASSERT_EQ(code.size(), 4) << print(kernel);
    EXPECT_EQ(code[2].sources[1], code[1].results[0]) << body;
  }
}

TEST(Simplify, MovesAnAddendIntoTheOffsetOnlyWhereItCannotWrap) {
  EXPECT_THAT(print(prepared("add.u32 %m, %a, -3; shl.b32 %m, %m, 2; ld.shared.u32 %x, [%m];")),
              ContainsRegex("ld.shared.* offset -12"));
  EXPECT_THAT(
      print(prepared("add.u32 %m, %a, 3; mad.wide.u32 %A, %m, 4, %o; ld.global.u32 %x, [%A];")),
      Not(HasSubstr("offset")));
  for (const char* body : {"ld.global.u32 %x, [%o+0x7fffffffffffffff];",
                           "add.u64 %A, %o, 0x7fffffffffffffff; ld.global.u32 %x, [%A];"})
    EXPECT_THAT(print(prepared(body)), testing::AllOf(ContainsRegex("add.u64 .*0x7fffffffffffffff"),
                                                      Not(HasSubstr("offset"))));
}

TEST(InferSpaces, FollowsAnAddressAroundALoopIn32Bits) {
  const Kernel kernel = prepared(R"(cvta.shared.u64 %A, tile; mul.wide.u32 %B, %a, 4;
      L: add.u64 %A, %A, %B; ld.u32 %x, [%A]; setp.ne.u32 %q, %x, 0; @%q bra L;)");
  EXPECT_EQ(instructionsOf(kernel.entry(), Op::Load).back().space, Space::Shared);
  EXPECT_THAT(instructionsOf(kernel.entry(), Op::ToGeneric), testing::IsEmpty());
  EXPECT_THAT(instructionsOf(kernel.entry(), Op::Resize), testing::IsEmpty());
}

TEST(InferSpaces, NamesASpaceOnlyWhenItIsCertain) {
  const std::pair<const char*, Space> cases[] = {
      {"mad.wide.u32 %A, %a, 4, %o;", Space::Global},
      {"cvta.local.u64 %A, frame; add.u64 %A, %A, 7; and.b64 %A, %A, -4;", Space::Local},
      {"cvta.shared.u64 %A, tile; selp.b64 %A, %A, %o, %p;", Space::Generic},
      {"ld.global.u64 %A, [%o];", Space::Generic},
      {"cvt.u64.u32 %A, %a; cvt.u64.u32 %B, %b; shl.b64 %B, %B, 32; or.b64 %A, %A, %B;",
       Space::Generic},
  };
  for (const auto& [address, space] : cases) {
    const Kernel kernel = prepared(std::string(address) + "ld.u32 %x, [%A];");
    EXPECT_EQ(instructionsOf(kernel.entry(), Op::Load).back().space, space) << address;
  }
}

/// The answers are those of ptxas 13 for sm_90: the second factor of each fused product, in order.
TEST(FuseMultiplyAdd, ChoosesAsPtxasDoes) {
  const std::string m = "mul.f32 %m, %a, %b;", both = m + "mul.f32 %n, %c, %d;";
  const std::string later = "@%p bra L; bar.sync 0; add.f32 %x, %m, %c; L:";
  const std::pair<std::string, const char*> cases[] = {
      {m + "sub.f32 %x, %c, %m;", "b"},
      {m + "neg.f32 %n, %m; add.f32 %x, %n, %c; add.f32 %y, %m, %d;", "bb"},
      {m + "bar.sync 0; add.sat.f32 %x, %m, %c;", "b"},
      {m + "add.f32 %x, %m, %c; mul.f32 %y, %a, %b;", "b"},
      {m + "add.f32 %x, %m, %c; mov.f32 %y, %m;", ""},
      {m + "add.f32 %x, %m, %c; add.rn.f32 %y, %m, %d;", ""},
      {m + "add.f32 %x, %m, %m;", ""},
      {m + "add.ftz.f32 %x, %m, %c;", ""},
      {m + "rcp.rn.f32 %c, %c; add.f32 %x, %m, %c;", ""},
      {m + "@%p st.global.f32 [%o], %d; add.f32 %x, %m, %c;", ""},
      {m + later, ""},
      {"mul.f32 %m, %a, 1.5;" + later, "?"},
      {"mul.sat.f32 %m, %a, %b; add.f32 %x, %m, %c;", ""},
      {"mul.f16x2 %m, %a, %b; add.f16x2 %x, %m, %c;", "b"},
      {both + "add.f32 %x, %m, %n;", "b"},
      {both + "sub.f32 %x, %n, %m;", "d"},
      {both + "add.f32 %x, %m, %n; add.f32 %y, %m, %c;", "d"},
      {both + "add.f32 %x, %m, %n; sub.f32 %y, %n, %m;", "bb"},
      {both + "add.f32 %y, %c, %m; add.f32 %x, %n, %m; sub.f32 %y, %n, %y;", "bdd"},
  };
  for (const auto& [body, expected] : cases) {
    Kernel kernel = prepared(body);
    prepare(kernel); // A second run must find nothing more.
    const std::vector<Value> inputs = instructionsOf(kernel.entry(), Op::Load)[1].results;
    std::string factors;
    for (const Instruction& fma : instructionsOf(kernel.entry(), Op::Fma))
      factors += "abcd?"[std::ranges::find(inputs, fma.sources[1]) - inputs.begin()];
    EXPECT_EQ(factors, expected) << body;
  }
}

TEST(InlineCalls, SharesFramesAndLeavesRecursion) {
  const Kernel kernel =
      prepared("call (%x), leaf, (%a); @%p call (%y), leaf, (%b); call again;", R"(
.func (.reg .b32 %r) leaf(.reg .b32 %v) {
  .local .align 8 .b8 own[24]; st.local.b32 [own], %v; ld.local.b32 %r, [own]; ret; }
.func again() { call again; ret; })");
  ASSERT_EQ(kernel.functions.size(), 2);
  EXPECT_EQ(kernel.functions[1].declaration.name, "again");
  EXPECT_EQ(kernel.entry().frameBytes, 16 + 24);
  const Location inside = instructionsOf(kernel.entry(), Op::Store)[0].location;
  EXPECT_EQ(inside.ptxLine, 6);
  EXPECT_EQ(kernel.entry().inlineSites.at(inside.inlinedAt - 1).ptxLine, 12);
}

TEST(ExtractKernel, LaysOutOnlyTheSharedVariablesItUses) {
  const Module module = parse(R"(.shared .b8 unused[999]; .shared .b8 byte; .shared .u64 pair;
.extern .shared .align 4 .b8 rest[];
.entry k() { st.shared.u8 [byte], 0; st.shared.u64 [pair], 0; st.shared.u8 [rest], 0; })");
  Kernel kernel = extractKernel(module, 0, 1024);
  EXPECT_NE(fingerprint(kernel), fingerprint(extractKernel(module, 0, 0)));
  EXPECT_EQ(fingerprint(kernel), fingerprint(extractKernel(module, 0, 1024)));
  prepare(kernel);
  std::vector<int64_t> addresses;
  for (const Instruction& store : instructionsOf(kernel.entry(), Op::Store))
    addresses.push_back(store.offset);
  EXPECT_THAT(addresses, ElementsAre(1024, 1032, 1040));
  EXPECT_EQ(kernel.staticSharedBytes, 16);
}

} // namespace
} // namespace heddle::ir
