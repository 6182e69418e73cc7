// The video instructions, which work on chosen bytes and halves of their operands.
//
// From sm_70 ptxas expands them into other instructions, and departs from the manual in a few
// corners. Programs see what it does, so on those targets we do the same.

#include "ptx/lower/arithmetic.h"
#include "ptx/lower/handlers.h"
#include "support/bits.h"

#include <algorithm>

namespace heddle::ptx {
namespace {

using ir::Op;
using ir::Value;

enum class Video : uint8_t { Add, Subtract, Average, Difference, Min, Max, Left, Right, Set };

/// Some bits of a register.
struct Field {
  unsigned first = 0, bits = 32;
};

/// The modifiers that the scalar and the SIMD instructions share.
struct Form {
  Form(Statement& statement, Video video)
      : video(video), isSigned(video != Video::Set && takeWordSign(statement)),
        isSignedA(takeWordSign(statement)), isSignedB(takeWordSign(statement)),
        saturates(video != Video::Set && statement.take("sat")),
        comparison(video == Video::Set ? takeOrderedComparison(statement) : std::nullopt),
        isExpanded(statement.target() >= 70) {}

  bool isShift() const { return video == Video::Left || video == Video::Right; }

  Video video;
  bool isSigned, isSignedA, isSignedB, saturates;
  std::optional<ir::Comparison> comparison;
  bool isExpanded;
};

Value readWord(Statement& statement, size_t index) {
  return statement.read(Statement::bare(statement.operand(index)), ir::Type::B32);
}

void writeWord(Statement& statement, Value word) {
  statement.write(Statement::bare(statement.operand(0)), word);
}

/// The digits of a selector such as b3210, lowest first. Each is below `limit`.
std::vector<unsigned> digitsOf(const Statement& statement, std::string_view selector, char letter,
                               unsigned limit) {
  std::vector<unsigned> digits;
  for (const char digit : selector.substr(1)) digits.push_back(digit - '0');
  std::ranges::reverse(digits);
  if (selector.front() != letter || digits.empty() || digits.size() > 4 ||
      std::ranges::max(digits) >= limit)
    statement.fail("the selector .{} is not allowed here", selector);
  return digits;
}

Field selectedField(Statement& statement, size_t index) {
  const std::string_view selector = statement.operand(index).selector;
  if (selector.empty()) return {};
  const unsigned bits = selector.front() == 'b' ? 8 : 16;
  const std::vector<unsigned> digits =
      digitsOf(statement, selector, bits == 8 ? 'b' : 'h', 32 / bits);
  if (digits.size() != 1) statement.fail("the selector .{} must name one part", selector);
  return {digits.front() * bits, bits};
}

/// A scalar instruction's source, extended to a word.
Value readPart(Statement& statement, size_t index, bool isSigned) {
  const Field field = selectedField(statement, index);
  return fieldOf(statement, readWord(statement, index), field.first, field.bits, isSigned);
}

Value merge(Statement& statement, Value base, Value part, Field field) {
  return statement.compute(
      {.op = Op::BitInsert, .type = ir::Type::U32}, 32,
      {part, base, statement.constant(32, field.first), statement.constant(32, field.bits)});
}

Value shiftCount(Statement& statement, Value b) {
  return limitCount(statement, statement.resize(b, 32), takeClamps(statement));
}

/// The sources are signed, and wide enough that nothing overflows.
Value apply(Statement& statement, const Form& form, Value a, Value b) {
  const unsigned bits = statement.function.bits(a);
  switch (form.video) {
  case Video::Add: return statement.binary(Op::Add, a, b);
  case Video::Subtract: return statement.binary(Op::Sub, a, b);
  case Video::Average: { // Ties go away from zero.
    const Value sum = statement.binary(Op::Add, a, b);
    const Value nudge = statement.binary(Op::Shr, statement.invert(sum), bits - 1);
    return statement.binary(Op::Shr, statement.binary(Op::Add, sum, nudge), 1, true);
  }
  case Video::Difference: return absoluteDifference(statement, a, b, true);
  case Video::Min: return statement.binary(Op::Min, a, b, true);
  case Video::Max: return statement.binary(Op::Max, a, b, true);
  case Video::Left: return statement.binary(Op::Shl, a, shiftCount(statement, b));
  case Video::Right: return statement.binary(Op::Shr, a, shiftCount(statement, b), true);
  default:
    if (!form.comparison) statement.fail("the comparison is missing");
    return statement.select(statement.compare(*form.comparison, a, b, true),
                            statement.constant(bits, 1), statement.constant(bits, 0));
  }
}

Value saturate(Statement& statement, const Form& form, Value result, unsigned bits) {
  if (form.isShift()) // The intermediate result has 34 bits.
    return clampTo(statement, fieldOf(statement, result, 0, 34, true), form.isExpanded ? 32 : bits,
                   form.isSigned);
  // Expanded, a negative result counts as large for a part, and an unsigned word has no upper
  // limit.
  if (form.isExpanded && bits < 32)
    return statement.binary(Op::Min, result, lowMask(form.isSigned ? bits - 1 : bits));
  if (form.isExpanded && !form.isSigned) return statement.binary(Op::Max, result, 0, true);
  return clampTo(statement, result, bits, form.isSigned);
}

/// The second op, of the result and the last operand.
Value combine(Statement& statement, const Form& form, Op op, Value result) {
  const bool isSigned =
      form.isExpanded && form.video == Video::Set ? form.isSignedA : form.isSigned;
  const Value c = statement.resize(statement.read(3, ir::Type::B32), 64, isSigned);
  // Expanded, a sum, a difference or a saturated shift is first cut to a signed word.
  const bool isSum = form.video == Video::Add || form.video == Video::Subtract;
  if (form.isExpanded && (isSum || (form.isShift() && form.saturates)))
    result = fieldOf(statement, result, 0, 32, true);
  return statement.binary(op, result, c, isSigned || !form.isExpanded);
}

template <Video video>
void scalar(Statement& statement) {
  const Form form(statement, video);
  const Field destination = selectedField(statement, 0);
  const Value a = statement.resize(readPart(statement, 1, form.isSignedA), 64, form.isSignedA);
  const Value b = statement.resize(readPart(statement, 2, form.isSignedB), 64, form.isSignedB);
  Value result = apply(statement, form, a, b);
  if (form.saturates) result = saturate(statement, form, result, destination.bits);

  if (destination.bits < 32) {
    // Expanded, .h1 takes the upper half of the result.
    const unsigned dropped = form.isExpanded && destination.bits == 16 ? destination.first : 0;
    const Value part = statement.resize(statement.binary(Op::Shr, result, dropped), 32);
    result = merge(statement, statement.read(3, ir::Type::B32), part, destination);
  } else if (const auto op =
                 statement.take<Op>({{"add", Op::Add}, {"min", Op::Min}, {"max", Op::Max}})) {
    result = combine(statement, form, *op, result);
  }
  writeWord(statement, statement.resize(result, 32));
}

void multiplyAdd(Statement& statement) {
  const Form form(statement, Video::Add);
  const bool negatesProduct = statement.operand(1).negated != statement.operand(2).negated;
  const bool negatesAddend = statement.operand(3).negated;
  const bool isSigned = form.isSignedA || form.isSignedB || negatesProduct || negatesAddend;
  // Expanded, every word counts as signed.
  const auto read = [&](size_t index, bool hasSign) {
    return statement.resize(readPart(statement, index, hasSign), 64, hasSign || form.isExpanded);
  };
  const Value a = read(1, form.isSignedA);
  const Value product = statement.binary(Op::Mul, a, read(2, form.isSignedB));
  const Value c = read(3, isSigned);

  Value result = negatesProduct ? statement.binary(Op::Sub, c, product)
                                : statement.binary(negatesAddend ? Op::Sub : Op::Add, product, c);
  if (statement.take("po")) result = statement.binary(Op::Add, result, 1);
  if (const auto scale = statement.take<unsigned>({{"shr7", 7}, {"shr15", 15}}))
    result = statement.binary(Op::Shr, result, *scale, isSigned);
  if (form.saturates)
    result = isSigned || form.isExpanded ? clampTo(statement, result, 32, isSigned)
                                         : statement.binary(Op::Min, result, lowMask(32));
  statement.write(0, statement.resize(result, 32));
}

/// An instruction on two halves or four bytes at once.
template <Video video>
void simd(Statement& statement) {
  const Form form(statement, video);
  const unsigned count = statement.opcode().back() - '0';
  const unsigned bits = 32 / count;
  // Without a selector, an operand is its own parts in order. Those of b follow those of a.
  const auto partsOf = [&](size_t index) {
    const std::string_view selector = statement.operand(index).selector;
    std::vector<unsigned> parts(count);
    for (unsigned i = 0; i < count; ++i) parts[i] = index == 2 ? count + i : i;
    if (selector.empty()) return parts;
    parts = digitsOf(statement, selector, count == 4 ? 'b' : 'h', index == 0 ? count : 2 * count);
    if (index != 0 && parts.size() != count)
      statement.fail("the selector .{} must name {} parts", selector, count);
    return parts;
  };
  const Value words[] = {readWord(statement, 1), readWord(statement, 2)};
  const auto part = [&](unsigned number, bool isSigned) {
    return fieldOf(statement, words[number / count], number % count * bits, bits, isSigned);
  };

  const bool accumulates = !form.saturates && statement.take("add");
  const std::vector<unsigned> partsOfA = partsOf(1), partsOfB = partsOf(2);
  Value result = statement.read(3, ir::Type::B32);
  for (const unsigned i : partsOf(0)) {
    const Value a = part(partsOfA[i], form.isSignedA);
    Value each = apply(statement, form, a, part(partsOfB[i], form.isSignedB));
    if (form.saturates) each = clampTo(statement, each, bits, form.isSigned);
    result = accumulates ? statement.binary(Op::Add, result, each)
                         : merge(statement, result, each, {i * bits, bits});
  }
  writeWord(statement, result);
}

using enum Video;

constexpr Handler handlers[] = {
    {"vadd", scalar<Add>, 20},
    {"vsub", scalar<Subtract>, 20},
    {"vabsdiff", scalar<Difference>, 20},
    {"vmin", scalar<Min>, 20},
    {"vmax", scalar<Max>, 20},
    {"vshl", scalar<Left>, 20},
    {"vshr", scalar<Right>, 20},
    {"vset", scalar<Set>, 20},
    {"vmad", multiplyAdd, 20},
    {"vadd2", simd<Add>, 30},
    {"vadd4", simd<Add>, 30},
    {"vsub2", simd<Subtract>, 30},
    {"vsub4", simd<Subtract>, 30},
    {"vavrg2", simd<Average>, 30},
    {"vavrg4", simd<Average>, 30},
    {"vabsdiff2", simd<Difference>, 30},
    {"vabsdiff4", simd<Difference>, 30},
    {"vmin2", simd<Min>, 30},
    {"vmin4", simd<Min>, 30},
    {"vmax2", simd<Max>, 30},
    {"vmax4", simd<Max>, 30},
    {"vset2", simd<Set>, 30},
    {"vset4", simd<Set>, 30},
};

} // namespace

std::span<const Handler> videoHandlers() { return handlers; }

} // namespace heddle::ptx
