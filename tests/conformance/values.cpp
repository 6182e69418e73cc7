#include "conformance/values.h"

#include "support/bits.h"

#include <algorithm>
#include <array>
#include <bit>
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

template <size_t Count>
uint64_t oneOf(const std::array<uint32_t, Count>& choices, Random& random) {
  return choices.at(random.between(0, Count - 1));
}

/// Whole numbers from -3 to 3, whose products add up exactly in any order.
uint64_t smallFloats(const std::string& type, Random& random) {
  const FloatFormat format = type.starts_with("e4m3")   ? FloatFormat{4, 3}
                             : type.starts_with("e5m2") ? FloatFormat{5, 2}
                                                        : FloatFormat::of({'a', type}).value();
  const uint32_t binade = 1 << format.mantissaBits, one = format.bias() * binade;
  uint64_t word = 0;
  for (unsigned shift = 0; shift < 32; shift += format.bits()) {
    const uint64_t size =
        oneOf(std::array{0U, one, one + binade, one + binade + binade / 2}, random);
    if (size != 0) word |= (random.bits(1) << (format.bits() - 1) | size) << shift;
  }
  return type == "tf32" && word != 0 ? word | random.bits(13) : word; // Those bits are ignored.
}

/// A value of a type that says what it is for, or nothing if the type is PTX's.
std::optional<uint64_t> purposeful(const std::string& type, Random& random) {
  const auto bitsOf = [](float value) { return std::bit_cast<uint32_t>(value); };
  if (type[0] == 'm') return smallFloats(type.substr(1), random);
  // A coordinate that is on no texel's edge.
  if (type == "place") return bitsOf(static_cast<float>(2 * random.between(-128, 191) + 1) / 256);
  if (type == "index") return random.between(-2, 17) & lowMask(32);
  if (type == "slope") return oneOf(std::array{bitsOf(0x1p-12), bitsOf(0.125), bitsOf(64)}, random);
  if (type == "steep") return oneOf(std::array{bitsOf(0x1p-16), bitsOf(0x1p12)}, random);
  if (type != "pairs" && type != "singles") return std::nullopt;
  // Sparse metadata, which picks two of four elements or one of two.
  uint64_t word = 0;
  for (unsigned shift = 0; shift < 32; shift += 4)
    word |= (type == "pairs" ? oneOf<6>({4, 8, 9, 12, 13, 14}, random) : oneOf<2>({4, 14}, random))
            << shift;
  return word;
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

Column makeInput(const Operand& operand, unsigned element, unsigned cases) {
  const auto format = FloatFormat::of(operand);
  const unsigned pairs = operand.type.ends_with("x2") && operand.type[0] != 'm' ? 2 : 1;
  const unsigned bits = operand.bits() / pairs;
  const Column edges = format ? floatEdges(*format) : integerEdges(bits);
  Random random((element * 256 + operand.name) * 256 + operand.bits());

  const auto valueAt = [&](size_t index, bool isSystematic) {
    if (const auto value = purposeful(operand.type, random)) return *value;
    if (operand.type == "pred") return random.bits(1);
    if (index < edges.size() * edges.size() && !operand.isTable()) {
      if (isSystematic && operand.name == 'a') return edges[index % edges.size()];
      if (isSystematic && operand.name == 'b') return edges[index / edges.size()];
      return edges[random.bits(32) % edges.size()];
    }
    if (operand.isTable() && !format) return random.bits(bits);
    return format ? randomFloat(*format, random) : randomInteger(bits, random);
  };
  Column column(cases);
  for (size_t index = 0; index < cases; ++index)
    for (unsigned half = 0; half < pairs; ++half)
      column[index] |=
          (valueAt(index * (caseCount / cases), half == 0 && element == 0) & lowMask(bits))
          << (half * bits);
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
