#include "conformance/bounds.h"

#include <algorithm>
#include <cmath>
#include <numbers>
#include <sstream>

namespace heddle::conformance {
namespace {

using Real = long double;

/// The true result, and how far from it the manual lets an instruction be.
struct Expected {
  Real value = 0;
  Real absolute = 0, relative = 0, ulps = 0;
  bool mayBeInexact = false; ///< Even for a whole number.
};

Expected ofAngle(Real value, Real angle) {
  const Real halfTurns = std::abs(angle) / std::numbers::pi;
  if (halfTurns > 100 && !std::isnan(value)) return {.absolute = 1, .mayBeInexact = true};
  return {value, std::exp2(halfTurns <= 2 ? -20.5L : -14.7L), 0, 0, angle != 0};
}

class Checker {
public:
  Checker(const Form& form, FloatFormat format)
      : opcode_(form.text.substr(0, form.text.find('.'))), format_(format),
        flushes_(form.has(".ftz")), isFull_(form.has(".full")),
        leastNormal_(std::exp2(1.0L - format.bias())) {}

  Real operand(uint64_t contents) const {
    // These read only the upper word.
    if (flushes_ && format_.bits() == 64) contents = contents >> 32 << 32;
    const Real value = format_.decode(contents);
    return flushes_ && std::abs(value) < leastNormal_ ? std::copysign(0.0L, value) : value;
  }

  bool accepts(Real a, Real b, Real result, bool wantsExact) const {
    const Expected expected = expect(a, b);
    const Real value = expected.value, size = std::abs(value);
    if (std::isnan(value) || std::isnan(result)) return std::isnan(value) && std::isnan(result);
    const bool hasSign = std::signbit(result) == std::signbit(value);
    if (std::isinf(value) || (value == 0 && !expected.mayBeInexact))
      return result == value && hasSign;

    const int digits = static_cast<int>(format_.mantissaBits);
    const Real ulp = std::ldexp(1.0L, std::ilogb(std::max(size, leastNormal_)) - digits);
    const Real slack = std::max({expected.absolute, expected.relative * size, expected.ulps * ulp,
                                 size < leastNormal_ ? ulp : 0});
    if (std::isinf(result)) return hasSign && std::ilogb(size + slack) > format_.bias();
    if (flushes_ && std::abs(result) < leastNormal_)
      return result == 0 && size - slack < leastNormal_;

    const bool isSimple =
        size == std::ldexp(1.0L, std::ilogb(size)) || (size == std::floor(size) && size <= 256);
    if (wantsExact && isSimple && size >= leastNormal_ && !expected.mayBeInexact)
      return result == value;
    return std::abs(result - value) <= slack;
  }

private:
  Expected expect(Real a, Real b) const {
    const unsigned bits = format_.bits();
    const bool isBf16 = format_.mantissaBits == 7;
    // The manual gives no bound for doubles: these are the hardware's.
    if (bits == 64 && flushes_)
      return {.value = opcode_ == "rcp" ? 1 / a : 1 / std::sqrt(a), .relative = 0x1p-19};
    if (opcode_ == "rcp") return {.value = 1 / a, .ulps = 1};
    if (opcode_ == "sqrt") return {.value = std::sqrt(a), .relative = 0x1p-23};
    if (opcode_ == "rsqrt")
      return {.value = 1 / std::sqrt(a), .relative = bits == 32 ? std::exp2(-22.9) : 0, .ulps = 1};
    if (opcode_ == "sin") return ofAngle(std::sin(a), a);
    if (opcode_ == "cos") return ofAngle(std::cos(a), a);
    if (opcode_ == "lg2") return {.value = std::log2(a), .absolute = 0x1p-22, .relative = 0x1p-22};
    if (opcode_ == "ex2" && bits == 32) return {.value = std::exp2(a), .ulps = 2.5};
    if (opcode_ == "ex2") return {.value = std::exp2(a), .relative = std::exp2(isBf16 ? -7 : -9.9)};
    if (opcode_ == "tanh" && bits == 32) return {.value = std::tanh(a), .relative = 0x1p-11};
    if (opcode_ == "tanh")
      return {.value = std::tanh(a), .absolute = std::exp2(isBf16 ? -8 : -10.987)};
    if (!isFull_ && std::abs(b) > 0x1p126) return {.value = a * std::copysign(0.0L, b)};
    return {.value = a / b, .ulps = 2.5, .mayBeInexact = a != 0 && std::isfinite(b)};
  }

  std::string opcode_;
  FloatFormat format_;
  bool flushes_, isFull_;
  Real leastNormal_;
};

} // namespace

std::string firstOutOfBounds(const Batch& batch, const Form& form, bool wantsExact) {
  const Operand& output = form.operands.front();
  const FloatFormat format = FloatFormat::of(output).value();
  const Checker checker(form, format);
  const Column results = batch.column(form, output);
  const Column first = batch.column(form, form.operands[1]);
  const Column last = batch.column(form, form.operands.back());
  for (size_t index = 0; index < caseCount; ++index) {
    for (unsigned shift = 0; shift < output.bits(); shift += format.bits()) {
      const Real a = checker.operand(first[index] >> shift);
      const Real b = checker.operand(last[index] >> shift);
      const Real result = format.decode(results[index] >> shift);
      if (checker.accepts(a, b, result, wantsExact)) continue;
      std::ostringstream text;
      text << std::hexfloat << "gives " << static_cast<double>(result) << " for "
           << static_cast<double>(a);
      if (form.operands.size() > 2) text << " and " << static_cast<double>(b);
      return text.str();
    }
  }
  return {};
}

} // namespace heddle::conformance
