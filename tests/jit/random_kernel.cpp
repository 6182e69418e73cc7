#include "jit/random_kernel.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <utility>

namespace heddle::jit {

namespace {

// The registers that every kernel has. The variables follow them.
enum Register : unsigned { ThreadX, ThreadY, InBlock, InGrid, BlockX, Number, FirstVariable };
constexpr unsigned variables = 4, localWords = 8, sharedWords = 1024;

struct BinaryOp {
  const char* name;
  uint32_t (*apply)(uint32_t, uint32_t);
};
enum OpNumber : unsigned { Add, Sub, Mul, And, Or, Xor, Min, Max, Shl, Shr, ShrSigned, Div, Rem };
constexpr std::array<BinaryOp, 13> ops{{
    {"add.u32", [](uint32_t a, uint32_t b) { return a + b; }},
    {"sub.u32", [](uint32_t a, uint32_t b) { return a - b; }},
    {"mul.lo.u32", [](uint32_t a, uint32_t b) { return a * b; }},
    {"and.b32", [](uint32_t a, uint32_t b) { return a & b; }},
    {"or.b32", [](uint32_t a, uint32_t b) { return a | b; }},
    {"xor.b32", [](uint32_t a, uint32_t b) { return a ^ b; }},
    {"min.u32", [](uint32_t a, uint32_t b) { return std::min(a, b); }},
    {"max.s32", [](uint32_t a, uint32_t b) { return uint32_t(std::max(int32_t(a), int32_t(b))); }},
    {"shl.b32", [](uint32_t a, uint32_t b) { return a << b; }},
    {"shr.u32", [](uint32_t a, uint32_t b) { return a >> b; }},
    {"shr.s32", [](uint32_t a, uint32_t b) { return uint32_t(int32_t(a) >> b); }},
    {"div.u32", [](uint32_t a, uint32_t b) { return a / b; }},
    {"rem.u32", [](uint32_t a, uint32_t b) { return a % b; }},
}};
constexpr std::array<uint32_t, 14> constants{1,  2,  3,  4,  7,   15,  16,
                                             31, 32, 33, 64, 256, ~0U, 0x7ffffff0};
constexpr std::array<Dim3, 14> blocks{{{32},
                                       {64},
                                       {96},
                                       {256},
                                       {1},
                                       {50},
                                       {16, 16},
                                       {8, 8},
                                       {32, 4},
                                       {4, 8, 2},
                                       {10, 7},
                                       {48, 3},
                                       {3, 5, 3},
                                       {128, 2}}};

} // namespace

struct RandomKernel::Model {
  struct Thread {
    std::vector<uint32_t> r;
    std::array<uint32_t, localWords> local{};
    uint32_t* output = nullptr;
  };
  const std::vector<uint32_t>& input;
  std::vector<Thread> threads;
  std::vector<uint32_t> shared;
  Lanes broke, continued;

  void run(const std::vector<Step>& steps, Lanes& lanes) {
    for (const Step& step : steps) step(*this, lanes);
  }
  /// Takes the lanes where a register is not zero out of `lanes`.
  Lanes take(Lanes& lanes, Operand test) const {
    Lanes taken(lanes.size());
    for (size_t t = 0; t < lanes.size(); ++t) {
      taken[t] = lanes[t] && threads[t].r[test] != 0;
      lanes[t] = lanes[t] && !taken[t];
    }
    return taken;
  }
  static void merge(Lanes& into, const Lanes& from) {
    for (size_t t = 0; t < from.size(); ++t) into[t] = into[t] || from[t];
  }
  static Step each(const std::function<void(Model&, Thread&)>& work) {
    return [=](Model& model, Lanes& lanes) {
      for (size_t t = 0; t < lanes.size(); ++t)
        if (lanes[t]) work(model, model.threads[t]);
    };
  }
};

RandomKernel::Operand RandomKernel::constant(uint32_t contents, std::vector<Step>& steps) {
  const Operand d = fresh();
  emit(fmt::format("mov.u32 %r{}, {};", d, contents));
  steps.push_back(Model::each([=](Model&, auto& t) { t.r[d] = contents; }));
  return d;
}

RandomKernel::Operand RandomKernel::binary(unsigned op, Operand a, Operand b,
                                           std::vector<Step>& steps) {
  const Operand d = fresh();
  emit(fmt::format("{} %r{}, %r{}, %r{};", ops[op].name, d, a, b));
  steps.push_back(Model::each([=](Model&, auto& t) { t.r[d] = ops[op].apply(t.r[a], t.r[b]); }));
  return d;
}

RandomKernel::Operand RandomKernel::expression(bool isUniform, unsigned depth,
                                               std::vector<Step>& steps) {
  if (depth == 0 || pick(4) == 0) {
    if (isUniform)
      return pick(2) == 0 ? constant(constants[pick(constants.size())], steps)
                          : uniforms_[pick(uniforms_.size())];
    if (!counters_.empty() && pick(4) == 0) return counters_[pick(counters_.size())];
    return pick(3) == 0 ? FirstVariable + pick(variables) : pick(InGrid + 1);
  }
  const unsigned op = pick(3) == 0 ? Add : pick(ops.size());
  const Operand a = expression(isUniform, depth - 1, steps);
  if (op >= Div) return binary(op, a, constant(constants[pick(constants.size())], steps), steps);
  if (op >= Shl) return binary(op, a, constant(pick(8) == 0 ? 31 : pick(7), steps), steps);
  return binary(op, a, expression(isUniform || pick(3) != 0, depth - 1, steps), steps);
}

RandomKernel::Operand RandomKernel::condition(bool isUniform, std::vector<Step>& steps) {
  const Operand a = expression(isUniform, 2, steps),
                b = expression(isUniform || pick(2) == 0, 1, steps), d = fresh();
  const unsigned kind = pick(4);
  emit(fmt::format("setp.{} %p{}, %r{}, %r{};",
                   std::array{"lt.u32", "gt.s32", "ge.u32", "ne.u32"}[kind], d, a, b));
  steps.push_back(Model::each([=](Model&, auto& t) {
    t.r[d] = std::array{t.r[a]<t.r[b], int32_t(t.r[a])> int32_t(t.r[b]), t.r[a] >= t.r[b],
                        t.r[a] != t.r[b]}[kind];
  }));
  return d;
}

RandomKernel::Operand RandomKernel::index(uint32_t limit, std::vector<Step>& steps) {
  const Operand value = expression(pick(6) == 0, 2, steps);
  return binary(pick(2) == 0 ? And : Min, value, constant(limit - 1, steps), steps);
}

void RandomKernel::assign(Operand target, Operand source, std::vector<Step>& steps) {
  emit(fmt::format("mov.u32 %r{}, %r{};", target, source));
  steps.push_back(Model::each([=](Model&, auto& t) { t.r[target] = t.r[source]; }));
}

void RandomKernel::branch(const Where& where, std::vector<Step>& steps) {
  const bool isUniform = pick(3) == 0;
  const Operand test = condition(isUniform, steps);
  const unsigned label = labels_++;
  Where inner = where;
  ++inner.depth;
  inner.isConvergent &= isUniform;
  emit(fmt::format("@!%p{} bra else{};", test, label));
  const std::vector<Step> first = statements(inner);
  emit(fmt::format("bra end{0};\nelse{0}:", label));
  const std::vector<Step> second = pick(2) == 0 ? statements(inner) : std::vector<Step>{};
  emit(fmt::format("end{}:", label));
  steps.emplace_back([=](Model& model, Lanes& lanes) {
    Lanes taken = model.take(lanes, test);
    model.run(first, taken);
    model.run(second, lanes);
    Model::merge(lanes, taken);
  });
}

void RandomKernel::loop(const Where& where, std::vector<Step>& steps) {
  const bool isUniform = pick(2) == 0, startsUniform = isUniform || pick(2) == 0;
  const Operand counter = fresh(), test = fresh();
  const Operand stride = constant(constants[pick(12)], steps);
  assign(counter, startsUniform ? constant(0, steps) : InGrid, steps);
  const Operand rounds = binary(And, expression(isUniform, 2, steps), constant(3, steps), steps);
  const Operand end = binary(Add, counter, binary(Mul, rounds, stride, steps), steps);
  const unsigned label = labels_++;
  const bool mayJump = pick(2) == 0;
  const Where inner{where.depth + 1, where.isConvergent && isUniform && !mayJump,
                    fmt::format("end{}", label), fmt::format("next{}", label), mayJump};

  emit(fmt::format("top{}:", label));
  (isUniform ? uniforms_ : counters_).push_back(counter);
  const std::vector<Step> body = statements(inner);
  (isUniform ? uniforms_ : counters_).pop_back();
  emit(fmt::format("next{}:", label));
  std::vector<Step> latch;
  assign(counter, binary(Add, counter, stride, latch), latch);
  emit(fmt::format("setp.le.u32 %p{0}, %r{1}, %r{2};\n  @%p{0} bra top{3};\nend{3}:", test, counter,
                   end, label));
  latch.push_back(Model::each([=](Model&, auto& t) { t.r[test] = t.r[counter] <= t.r[end]; }));
  steps.emplace_back([=](Model& model, Lanes& lanes) {
    const Lanes none(lanes.size());
    const Lanes outerBroke = std::exchange(model.broke, none), outerContinued = model.continued;
    while (lanes != none) {
      model.continued = none;
      model.run(body, lanes);
      Model::merge(lanes, model.continued);
      model.run(latch, lanes);
      Lanes again = model.take(lanes, test);
      Model::merge(model.broke, lanes);
      lanes = again;
    }
    lanes = std::exchange(model.broke, outerBroke);
    model.continued = outerContinued;
  });
  if (pick(2) == 0) assign(FirstVariable + pick(variables), counter, steps);
}

void RandomKernel::jump(const Where& where, std::vector<Step>& steps) {
  const bool exits = hasExits_ && (!where.mayJump || pick(3) == 0), breaks = pick(2) == 0;
  if (!exits && !where.mayJump) return;
  const Operand test = condition(pick(4) == 0, steps);
  emit(fmt::format("@%p{} bra {};", test,
                   exits    ? "done"
                   : breaks ? where.breakLabel
                            : where.continueLabel));
  steps.emplace_back([=](Model& model, Lanes& lanes) {
    const Lanes taken = model.take(lanes, test);
    if (!exits) Model::merge(breaks ? model.broke : model.continued, taken);
  });
}

void RandomKernel::store(Operand slot, Operand value, std::vector<Step>& steps) {
  emit(fmt::format("mad.wide.u32 %a, %r{}, 4, %out;\n  st.global.u32 [%a], %r{};", slot, value));
  steps.push_back(Model::each([=](Model&, auto& t) { t.output[t.r[slot]] = t.r[value]; }));
}

void RandomKernel::access(std::vector<Step>& steps) {
  const Operand d = FirstVariable + pick(variables),
                e = FirstVariable + (d + 1 - FirstVariable) % variables;
  const unsigned kind = pick(7);
  if (kind == 0) { // Guarded, so that idle lanes point anywhere.
    const Operand i = expression(false, 2, steps), p = fresh();
    emit(fmt::format("setp.lt.u32 %p{0}, %r{1}, {2};\n  mad.wide.{3}32 %a, %r{1}, 4, %in;\n  "
                     "@%p{0} ld.global.u32 %r{4}, [%a];",
                     p, i, inputWords, "su"[pick(2)], d));
    steps.push_back(Model::each(
        [=](Model& m, auto& t) { t.r[d] = t.r[i] < inputWords ? m.input[t.r[i]] : t.r[d]; }));
  } else if (kind == 1) {
    const Operand i = index(inputWords / 2, steps);
    emit(fmt::format("mad.wide.u32 %a, %r{}, 8, %in;\n  ld.global.v2.u32 {{%r{}, %r{}}}, [%a];", i,
                     d, e));
    steps.push_back(Model::each([=](Model& m, auto& t) {
      t.r[d] = m.input[2 * t.r[i]];
      t.r[e] = m.input[2 * t.r[i] + 1];
    }));
  } else if (kind == 2) {
    const Operand i = index(inputWords * 4, steps);
    emit(fmt::format("mad.wide.u32 %a, %r{}, 1, %in;\n  ld.u8 %r{}, [%a];", i, d));
    steps.push_back(Model::each(
        [=](Model& m, auto& t) { t.r[d] = m.input[t.r[i] / 4] >> t.r[i] % 4 * 8 & 255; }));
  } else if (kind <= 4) {
    const Operand i = index(localWords, steps);
    emit(fmt::format("mad.wide.u32 %a, %r{}, 4, %frame;", i));
    emit(fmt::format(fmt::runtime(kind == 3 ? "st.u32 [%a], %r{};" : "ld.u32 %r{}, [%a];"), d));
    steps.push_back(Model::each([=](Model&, auto& t) {
      (kind == 3 ? t.local[t.r[i]] : t.r[d]) = kind == 3 ? t.r[d] : t.local[t.r[i]];
    }));
  } else {
    store(index(outputWordsPerThread - variables, steps), expression(false, 1, steps), steps);
  }
}

void RandomKernel::exchange(std::vector<Step>& steps) {
  const Operand value = expression(false, 1, steps), i = index(sharedWords, steps),
                d = FirstVariable + pick(variables);
  emit(fmt::format("mad.lo.u32 %s, %r{}, 4, %tile;\n  st.shared.u32 [%s], %r{};\n  bar.sync 0;",
                   unsigned{InBlock}, value));
  steps.push_back(Model::each([=](Model& m, auto& t) { m.shared[t.r[InBlock]] = t.r[value]; }));
  emit(fmt::format("mad.lo.u32 %s, %r{}, 4, %tile;\n  ld.shared.u32 %r{}, [%s];\n  bar.sync 0;", i,
                   d));
  steps.push_back(Model::each([=](Model& m, auto& t) { t.r[d] = m.shared[t.r[i]]; }));
}

void RandomKernel::shuffle(std::vector<Step>& steps) {
  const Operand value = expression(false, 1, steps), lane = index(warpSize, steps), got = fresh();
  emit(fmt::format("shfl.sync.idx.b32 %r{}, %r{}, %r{}, 31, -1;", got, value, lane));
  steps.push_back(Model::each([=](Model& m, auto& t) {
    t.r[got] = m.threads[t.r[InBlock] / warpSize * warpSize + t.r[lane]].r[value];
  }));
  assign(FirstVariable + pick(variables), got, steps);
}

std::vector<RandomKernel::Step> RandomKernel::statements(const Where& where) {
  std::vector<Step> steps;
  for (unsigned count = where.depth == 0 ? 5 : 1 + pick(3); count-- > 0;) {
    const unsigned kind = pick(where.depth < 3 ? 11 : 7);
    if (kind < 2)
      access(steps);
    else if (kind == 2)
      jump(where, steps);
    else if (kind == 3 && where.isConvergent && hasShuffles_)
      shuffle(steps);
    else if (kind <= 4 && where.isConvergent)
      exchange(steps);
    else if (kind <= 6)
      assign(FirstVariable + pick(variables), expression(pick(4) == 0, 2, steps), steps);
    else if (kind <= 8)
      branch(where, steps);
    else
      loop(where, steps);
  }
  return steps;
}

RandomKernel::RandomKernel(uint64_t seed)
    : random_(seed), registers_(FirstVariable + variables), uniforms_{BlockX, Number} {
  grid = {1 + pick(3)};
  block = blocks[pick(blocks.size())];
  number = constants[pick(constants.size())];
  hasExits_ = pick(3) == 0;
  hasShuffles_ = !hasExits_ && block.volume() % warpSize == 0 && pick(2) == 0;

  emit(fmt::format(R"(ld.param.u64 %in, [in]; ld.param.u64 %out, [out]; ld.param.u32 %r5, [number];
  mov.u32 %r0, %tid.x; mov.u32 %r1, %tid.y; mov.u32 %r2, %tid.z; mov.u32 %r4, %ctaid.x;
  mad.lo.u32 %r2, %r2, {}, %r1; mad.lo.u32 %r2, %r2, {}, %r0; mad.lo.u32 %r3, %r4, {}, %r2;
  mad.wide.u32 %out, %r3, {}, %out; mov.u32 %tile, tile; cvta.local.u64 %frame, frame;
  st.v4.u32 [%frame], {{0, 0, 0, 0}}; st.v4.u32 [%frame+16], {{0, 0, 0, 0}};
  mov.u32 %s, %r2;
clear:
  mad.lo.u32 %r6, %s, 4, %tile; st.shared.u32 [%r6], 0; add.u32 %s, %s, {};
  setp.lt.u32 %p0, %s, {}; @%p0 bra clear;
  bar.sync 0;)",
                   block.y, block.x, block.volume(), 4 * outputWordsPerThread, block.volume(),
                   sharedWords));
  if (pick(3) == 0)
    emit("spin: ld.volatile.global.u32 %r6, [%out]; setp.ne.u32 %p0, %r6, 0; @%p0 bra spin;");
  for (unsigned variable = 0; variable < variables; ++variable)
    assign(FirstVariable + variable, pick(FirstVariable), steps_);
  for (Step& step : statements({})) steps_.push_back(std::move(step));
  for (unsigned variable = 0; variable < variables; ++variable)
    store(constant(outputWordsPerThread - variables + variable, steps_), FirstVariable + variable,
          steps_);
  ptx = fmt::format(R"(.entry random(.param .u64 in, .param .u64 out, .param .u64 number) {{
  .reg .u32 %r<{0}>, %s, %tile; .reg .pred %p<{0}>; .reg .u64 %a, %in, %out, %frame;
  .shared .align 4 .b8 tile[{1}]; .local .align 16 .b8 frame[{2}];
{3}done:
  ret;
}})",
                    registers_, 4 * sharedWords, 4 * localWords, ptx);
}

std::vector<uint32_t> RandomKernel::expectedOutput(const std::vector<uint32_t>& input) const {
  const auto threads = static_cast<uint32_t>(block.volume());
  std::vector<uint32_t> output(size_t{grid.x} * threads * outputWordsPerThread);
  for (uint32_t blockX = 0; blockX < grid.x; ++blockX) {
    Model model{input, {}, std::vector<uint32_t>(sharedWords), Lanes(threads), Lanes(threads)};
    for (uint32_t t = 0; t < threads; ++t) {
      const uint32_t inGrid = blockX * threads + t;
      model.threads.push_back(
          {{block.position(t).x, block.position(t).y, t, inGrid, blockX, number},
           {},
           &output[size_t{inGrid} * outputWordsPerThread]});
      model.threads.back().r.resize(registers_);
    }
    Lanes lanes(threads, true);
    model.run(steps_, lanes);
  }
  return output;
}

} // namespace heddle::jit
