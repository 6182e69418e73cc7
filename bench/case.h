#pragma once

#include <cuda_runtime.h>

#include <cstdint>
#include <cstring>
#include <vector>

// What a benchmark launches, in a form that both CUDA and OpenCL can take.
namespace heddle::bench {

/// A value passed to a kernel, or a buffer and what it starts with.
struct Argument {
  enum class Kind : uint8_t { Value, Input, IntegerOutput, FloatOutput, DoubleOutput };

  Kind kind;
  std::vector<char> bytes;
  /// The share of an output's 32-bit words that may differ, where rounding decides a branch.
  double chaoticShare = 0;
};

struct Launch {
  const void* kernel; ///< Its OpenCL twin has the case's name.
  dim3 grid, block;
  std::vector<Argument> arguments;
};

struct Case {
  const char* name;
  Launch (*make)();
};

/// Each set is kernels/NAME.cu, with the twins in kernels/NAME.cl.
std::vector<Case> textbookCases();
std::vector<Case> variedCases();
std::vector<Case> appliedCases();

template <class... Parameters>
Launch launch(void (*kernel)(Parameters...), dim3 grid, dim3 block,
              std::vector<Argument> arguments) {
  return {reinterpret_cast<const void*>(kernel), grid, block, std::move(arguments)};
}

/// A buffer whose element i is `element(i)`.
template <class Function>
Argument input(size_t count, Function element) {
  constexpr size_t size = sizeof(element(0));
  Argument buffer{Argument::Kind::Input, std::vector<char>(count * size)};
  for (uint32_t i = 0; i < count; ++i) {
    const auto value = element(i);
    std::memcpy(&buffer.bytes[i * size], &value, size);
  }
  return buffer;
}

template <class T>
Argument value(T number) {
  return {Argument::Kind::Value, input(1, [=](uint32_t) { return number; }).bytes};
}

/// A buffer of zeros, which is compared after the first launch.
template <class T>
Argument output(size_t count, double chaoticShare = 0) {
  using enum Argument::Kind;
  const auto kind = std::is_same_v<T, float>    ? FloatOutput
                    : std::is_same_v<T, double> ? DoubleOutput
                                                : IntegerOutput;
  return {kind, std::vector<char>(count * sizeof(T)), chaoticShare};
}

inline uint32_t randomBits(uint32_t seed, uint32_t i) {
  uint64_t x = (uint64_t{seed} << 32 | i) * 0x9e3779b97f4a7c15;
  x = (x ^ x >> 31) * 0xbf58476d1ce4e5b9;
  return x >> 32;
}

template <class T = float>
Argument randomReals(uint32_t seed, size_t count, double low = -1, double high = 1) {
  return input(count,
               [=](uint32_t i) { return T(low + (high - low) * randomBits(seed, i) * 0x1p-32); });
}

template <class T = int>
Argument randomIntegers(uint32_t seed, size_t count, uint32_t limit) {
  return input(count, [=](uint32_t i) { return T(randomBits(seed, i) % limit); });
}

constexpr unsigned blocksFor(unsigned threads, unsigned block) {
  return (threads + block - 1) / block;
}

} // namespace heddle::bench
