#include "conformance/values.h"

#include "support/bits.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <random>
#include <tuple>

namespace heddle::conformance {
namespace {

/// The standard fixes the engine's output, but not that of its distributions.
class Random {
public:
  explicit Random(uint64_t seed) : engine_(seed) {}

  uint64_t bits(unsigned count) { return engine_() & lowMask(count); }
  int between(int low, int high) { return low + static_cast<int>(engine_() % (high - low + 1)); }

  /// Often ends in a run of equal bits, which makes ties, carries and exact results.
  uint64_t pattern(unsigned count) {
    const uint64_t any = bits(count);
    const uint64_t run = lowMask(between(0, static_cast<int>(count)));
    const std::array choices{any,       any, any & ~run,           any & ~run, (any & ~run) | 1,
                             any | run, run, lowMask(count) & ~run};
    return choices.at(bits(3));
  }

private:
  std::mt19937_64 engine_;
};

Column integerEdges(unsigned bits) {
  const uint64_t top = uint64_t{1} << (bits - 1);
  Column edges{0,  1,  2,   3,   7,   8,   15,     16,     31,     32,       33,
               63, 64, 127, 128, 255, 256, 0x7fff, 0x8000, 0xffff, 0x800000, 0xffffff};
  edges.insert(edges.end(), {top - 1, top, top + 1, lowMask(32), lowMask(32) + 1});
  for (const uint64_t magnitude : {1, 2, 3, 32, 128, 129, 0x8000}) edges.push_back(-magnitude);
  return edges;
}

uint64_t randomInteger(unsigned bits, Random& random) {
  const int length = random.bits(1) != 0 ? static_cast<int>(bits) : random.between(1, bits);
  const uint64_t magnitude = random.pattern(length);
  return random.bits(2) == 0 ? -magnitude : magnitude;
}

Column floatEdges(FloatFormat format) {
  const uint64_t binade = uint64_t{1} << format.mantissaBits;
  const uint64_t one = format.bias() * binade;
  const uint64_t infinity = lowMask(format.exponentBits) * binade;
  Column edges{0, 1, binade - 1, binade, binade + 1};
  edges.insert(edges.end(), {one - binade, one - 2, one - 1, one, one + 1, one + binade / 2});
  edges.insert(edges.end(), {one + binade, one + binade + binade / 4, infinity - binade});
  edges.insert(edges.end(), {infinity - 1, infinity, infinity + 1, infinity + binade - 1});
  for (size_t i = 0, count = edges.size(); i < count; ++i)
    edges.push_back(edges[i] | uint64_t{1} << (format.bits() - 1));
  return edges;
}

uint64_t randomFloat(FloatFormat format, Random& random) {
  const int bias = format.bias();
  const int digits = static_cast<int>(format.mantissaBits);
  // Ordinary values, and those at the limits of this format, of products, of narrower formats and
  // of integers.
  const std::array<std::pair<int, int>, 12> ranges{{{-3, 3},
                                                    {-3, 3},
                                                    {-8, 8},
                                                    {-bias, bias},
                                                    {-bias, 2 - bias},
                                                    {bias - 2, bias},
                                                    {-(bias + digits) / 2, 1 - bias / 2},
                                                    {-26, 17},
                                                    {6, 33},
                                                    {50, 65},
                                                    {-151, -124},
                                                    {125, 129}}};
  auto [low, high] = ranges.at(random.between(0, ranges.size() - 1));
  if (high < -bias || low > bias) std::tie(low, high) = ranges.front();
  const uint64_t exponent = bias + random.between(std::max(low, -bias), std::min(high, bias));
  const uint64_t sign = random.bits(1);
  return (sign << format.exponentBits | exponent) << digits | random.pattern(digits);
}

} // namespace

std::optional<FloatFormat> FloatFormat::of(const Operand& operand) {
  static constexpr std::array<std::pair<std::string_view, FloatFormat>, 5> formats{
      {{"f16", {5, 10}}, {"bf16", {8, 7}}, {"f32", {8, 23}}, {"tf32", {8, 23}}, {"f64", {11, 52}}}};
  for (const auto& [name, format] : formats)
    if (operand.type.starts_with(name)) return format;
  return {};
}

double FloatFormat::decode(uint64_t contents) const {
  const uint64_t mantissa = contents & lowMask(mantissaBits);
  const uint64_t exponent = contents >> mantissaBits & lowMask(exponentBits);
  const double sign = (contents >> (bits() - 1) & 1) != 0 ? -1 : 1;
  if (exponent == lowMask(exponentBits)) return mantissa != 0 ? NAN : sign * INFINITY;
  const uint64_t leading = exponent != 0 ? uint64_t{1} << mantissaBits : 0;
  return sign * std::ldexp(leading | mantissa, std::max(static_cast<int>(exponent), 1) - bias() -
                                                   static_cast<int>(mantissaBits));
}

Column makeInput(const Operand& operand) {
  const auto format = FloatFormat::of(operand);
  const unsigned pairs = operand.type.ends_with("x2") ? 2 : 1;
  const unsigned bits = operand.bits() / pairs;
  const Column edges = format ? floatEdges(*format) : integerEdges(bits);
  Random random(operand.name * 256 + operand.bits());

  const auto element = [&](size_t index, bool isSystematic) {
    if (operand.type == "pred") return random.bits(1);
    if (index < edges.size() * edges.size()) {
      if (isSystematic && operand.name == 'a') return edges[index % edges.size()];
      if (isSystematic && operand.name == 'b') return edges[index / edges.size()];
      return edges[random.bits(32) % edges.size()];
    }
    return format ? randomFloat(*format, random) : randomInteger(bits, random);
  };
  Column column(caseCount);
  for (size_t index = 0; index < caseCount; ++index)
    for (unsigned half = 0; half < pairs; ++half)
      column[index] |= (element(index, half == 0) & lowMask(bits)) << (half * bits);
  return column;
}

Column withoutPayloads(const Operand& operand, Column column) {
  const auto format = FloatFormat::of(operand);
  if (!format) return column;
  const uint64_t infinity = lowMask(format->exponentBits) << format->mantissaBits;
  for (unsigned shift = 0; shift < operand.bits(); shift += format->bits())
    for (uint64_t& contents : column)
      if ((contents >> shift & lowMask(format->bits() - 1)) > infinity)
        contents |= lowMask(format->bits()) << shift;
  return column;
}

} // namespace heddle::conformance
