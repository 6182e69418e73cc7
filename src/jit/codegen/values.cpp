#include "jit/codegen/values.h"

#include "support/bits.h"

namespace heddle::jit {

using ir::Instruction;
using ir::Op;
using ir::Value;

namespace {

/// Lanes that count up by one `length` times and start again, each number `repeats` times over.
struct Run {
  unsigned repeats = 1, length = 1;
};

std::optional<Run> runOf(const Shape& shape, unsigned lanes) {
  if (shape.kind != Shape::Linear || shape.dynamic != 0) return std::nullopt;
  Run run;
  for (unsigned bit = 0; 1U << bit < lanes; ++bit) {
    if (shape.strides[bit] == 0 && run.length == 1)
      run.repeats *= 2;
    else if (shape.strides[bit] == run.length && run.repeats * run.length == 1U << bit)
      run.length *= 2;
    else if (shape.strides[bit] != 0)
      return std::nullopt;
  }
  return run;
}

} // namespace

Values::Values(const Group& group, const ir::Function& function, const Divergence& divergence)
    : group_(group), builder_(group.builder), function_(function), divergence_(divergence),
      definitions_(function), entries_(function.valueCount()) {}

Values::Scope::~Scope() {
  for (; values_.onDemand_.size() > mark_; values_.onDemand_.pop_back())
    values_.entries_[values_.onDemand_.back().id].vector = {};
}

Val Values::scalar(Value value) const {
  const std::optional<uint64_t> contents = function_.constantOf(value);
  return contents ? builder_.integer(function_.bits(value), static_cast<int64_t>(*contents))
                  : entries_[value.id].form.base;
}

Val Values::pattern(const Shape& shape, unsigned bits) const {
  std::vector<int64_t> offsets(group_.lanes);
  for (unsigned lane = 0; lane < group_.lanes; ++lane) offsets[lane] = shape.knownOffset(lane);
  return builder_.integers(bits, offsets);
}

Val Values::vector(Value value) {
  if (const Val known = entries_[value.id].vector) return known;
  const Shape& shape = this->shape(value);
  Val result;
  if (shape.isExact() && shape.dynamic == 0) {
    result = splat(scalar(value), group_.lanes);
    if (shape.kind == Shape::Linear) result = result + pattern(shape, result.bits());
  } else {
    result = computeVectors(*definition(value)).front();
  }
  onDemand_.push_back(value);
  return entries_[value.id].vector = result;
}

LinearForm Values::linear(Value value) const {
  LinearForm form = entries_[value.id].form;
  form.base = scalar(value);
  if (!form.holds) form.holds = builder_.integer(1, 1);
  for (unsigned bit = 0; bit < maxLaneBits; ++bit)
    if (!shape(value).isDynamic(bit)) form.strides[bit] = form.base.like(shape(value).strides[bit]);
  return form;
}

LinearForm Values::guess(const Shape& shape, Val vector, Val mask) const {
  LinearForm form{.base = extract(vector, 0U), .isGuess = true};
  Val expected = pattern(shape, vector.bits()) + form.base;
  for (unsigned bit = 0; bit < maxLaneBits; ++bit) {
    if (!shape.isDynamic(bit)) continue;
    form.strides[bit] = extract(vector, 1U << bit) - form.base;
    Shape selector;
    selector.strides[bit] = -1;
    expected = expected + (pattern(selector, vector.bits()) & form.strides[bit]);
  }
  form.holds = ~anyLane(notEqual(vector, expected) & mask);
  return form;
}

void Values::define(Value value, Val contents, Val mask) {
  Entry& entry = entries_[value.id];
  if (isUniform(value)) {
    entry.form.base = firstActive(contents, mask);
    return;
  }
  entry.vector = splat(contents, group_.lanes);
  if (shape(value).kind == Shape::Guessed) entry.form = guess(shape(value), entry.vector, mask);
}

Val Values::choose(const Instruction& instruction, Val condition, Val a, Val b) const {
  const auto isFloat = [](Val bits) {
    return withoutFloatCast(bits).type().kind == HostType::Float;
  };
  const bool isScalar = b.lanes() == 1 && b.bits() >= 32;
  const Instruction* test = definition(instruction.sources[0]);
  const bool comparesFloats = test && test->op == Op::FCompare;
  // A scalar float takes several cycles to reach an integer register.
  if (isScalar && comparesFloats && isFloat(b))
    return asInteger(select(condition, asFloat(a), asFloat(b)));
  // Without AVX-512 floats have no conditional move, and LLVM would branch if it saw a choice.
  if (isScalar && !comparesFloats && group_.lanes == 1 && !builder_.host().avx512 &&
      (isFloat(a) || isFloat(b))) {
    const Val mask = asInteger(fenced(asFloat(resize(condition, b.bits(), true))));
    return (a & mask) | (b & ~mask);
  }
  return select(condition, a, b);
}

Vals Values::compute(const Instruction& instruction, const Vals& sources) const {
  auto symbol = [&] {
    const Val symbols = group_.field(offsetof(Context, symbols), HostType::pointer());
    const Val entry = builder_.load(HostType::integer(64),
                                    builder_.offset(symbols, sizeof(uint64_t) * instruction.index),
                                    {.alignment = 8, .aliasClass = AliasClass::Invariant});
    return resize(entry, function_.bits(instruction.result()));
  };
  switch (instruction.op) {
  case Op::Move: return sources;
  case Op::Select: return {choose(instruction, sources[0], sources[1], sources[2])};
  case Op::Special: return {group_.special(instruction)};
  case Op::ThreadIndex: return {group_.index * group_.lanes};
  case Op::VariableAddress:
  case Op::FunctionAddress: return {symbol()};
  default: return emitArithmetic(instruction, sources);
  }
}

Vals Values::computeVectors(const Instruction& instruction) {
  Vals sources;
  for (const Value source : instruction.sources)
    sources.push_back(instruction.op == Op::Select && sources.empty() ? narrowest(source)
                                                                      : vector(source));
  return compute(instruction, sources);
}

/// A bounds test such as `i < n` holds for the first so many of a run of numbers, which scalar code
/// can count. Nothing for any other comparison.
Val Values::compareRun(const Instruction& compare) {
  using enum ir::Comparison;
  const auto comparison = compare.modeAs<ir::Comparison>();
  const unsigned side = isUniform(compare.sources[0]) ? 1 : 0;
  const Value numbers = compare.sources[side], bound = compare.sources[1 - side];
  const std::optional<Run> run = runOf(shape(numbers), group_.lanes);
  if (!run || !isUniform(bound) || comparison == Eq || comparison == Ne ||
      function_.bits(numbers) != 32 || !builder_.host().avx512 || group_.plan.isLarge())
    return {};

  const bool isSigned = ir::isSigned(compare.type);
  const bool wantsFirst = (comparison == Lt || comparison == Le) == (side == 0);
  const bool firstIncludeBound = (comparison == Le || comparison == Ge) == wantsFirst;
  const Val first = resize(scalar(numbers), 64, isSigned);
  const Val below = resize(scalar(bound), 64, isSigned) + int64_t{firstIncludeBound} - first;
  const Val count = minimum(maximum(below, below.like(0), true), below.like(run->length), true);
  const Val period = builder_.intrinsic("llvm.x86.bmi.bzhi.64", {},
                                        std::array{count.like(-1), count * run->repeats});
  const Val leading =
      period * static_cast<int64_t>(lowMask(group_.lanes) / lowMask(run->length * run->repeats));
  const Variable bits(resize(wantsFirst ? leading : ~leading, group_.lanes));
  const Val wraps = less(first.like(lowMask(isSigned ? 31 : 32)), first + (run->length - 1), true);
  builder_.ifThen(
      wraps,
      [&] {
        const Scope scope(*this);
        bits.set(maskBits(computeVectors(compare).front()));
      },
      Likelihood::Unlikely);
  return group_.maskFrom(bits.get());
}

/// Widening a base and its strides apart is right if no lane leaves the narrow type's range.
Val Values::extensionHolds(const Instruction& instruction) const {
  const Shape& source = shape(instruction.sources[0]);
  const unsigned from = bitsOf(instruction.sourceType);
  if (bitsOf(instruction.type) <= from || source.isFlat()) return builder_.integer(1, 1);
  const bool isSigned = ir::isSigned(instruction.sourceType);
  const LinearForm form = linear(instruction.sources[0]);
  const Val zero = builder_.integer(64, 0);
  Val below = zero, span = zero;
  for (const Val narrow : form.strides) {
    const Val stride = resize(narrow, 64, true);
    below = below + minimum(stride, zero, true);
    span = span + maximum(stride, -stride, true);
  }
  const Val lowest =
      resize(form.base, 64, isSigned) + below + (isSigned ? int64_t{1} << (from - 1) : 0);
  const Val room = maximum(zero.like(int64_t{1} << from) - span, zero, true);
  return less(lowest, room);
}

LinearForm Values::derive(const Instruction& instruction) const {
  const Shape& result = shape(instruction.result());
  std::vector<LinearForm> sources;
  Vals bases;
  LinearForm form{.holds = builder_.integer(1, 1)};
  for (const Value source : instruction.sources) {
    sources.push_back(linear(source));
    bases.push_back(sources.back().base);
    form.holds = form.holds & sources.back().holds;
    form.isGuess |= sources.back().isGuess;
  }
  const Op op = instruction.op;
  // Bits that cannot collide in an active lane might in a guessed base, so add them.
  const bool adds =
      op == Op::Add || ((op == Op::Or || op == Op::Xor) && result.kind == Shape::Guarded);
  form.base = adds ? bases[0] + bases[1] : compute(instruction, bases).front();
  if (op == Op::Resize && result.kind == Shape::Guarded)
    form.holds = form.holds & extensionHolds(instruction);

  for (unsigned bit = 0; bit < maxLaneBits; ++bit) {
    if (!result.isDynamic(bit)) continue;
    const Val a = sources.front().strides[bit], b = sources.back().strides[bit];
    switch (op) {
    case Op::Move:
    case Op::Resize: form.strides[bit] = resize(a, form.base.bits(), true); break;
    case Op::Sub: form.strides[bit] = a - b; break;
    case Op::Mul: form.strides[bit] = a * bases[1] + b * bases[0]; break;
    case Op::Shl: form.strides[bit] = compute(instruction, {a, bases[1]}).front(); break;
    default: form.strides[bit] = a + b; break;
    }
  }
  return form;
}

void Values::emitPure(const Instruction& instruction, Val mask) {
  const Shape::Kind kind = shape(instruction.result()).kind;
  if (kind == Shape::Linear || kind == Shape::Guarded) {
    entries_[instruction.result().id].form = derive(instruction);
    return;
  }
  Vals results;
  if (kind == Shape::Uniform) {
    for (const Value source : instruction.sources) results.push_back(scalar(source));
    results = compute(instruction, results);
  } else if (const Val lanes = instruction.op == Op::Compare ? compareRun(instruction) : Val{}) {
    results = {lanes};
  } else {
    results = computeVectors(instruction);
  }
  for (size_t index = 0; index < results.size(); ++index)
    define(instruction.results[index], results[index], mask);
}

} // namespace heddle::jit
