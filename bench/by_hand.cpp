// The work of the slowest workloads as C++ loops with AVX2. Prints the seconds that the named one
// takes.
#include "support/thread.h"

#include <immintrin.h>

#include <algorithm>
#include <array>
#include <chrono>
#include <cstdio>
#include <cstring>
#include <map>
#include <random>
#include <string_view>
#include <vector>

namespace {

using Half = uint16_t;
using Work = std::function<float()>; ///< Gives part of its result, so that it has to be done.

std::vector<float> randomReals(size_t count, float low = -1, float high = 1) {
  std::mt19937 bits(count);
  std::vector<float> reals(count);
  for (float& real : reals) real = std::uniform_real_distribution(low, high)(bits);
  return reals;
}

std::vector<Half> randomHalves(size_t count) {
  std::vector<Half> halves;
  for (const float real : randomReals(count)) halves.push_back(_cvtss_sh(real, 0));
  return halves;
}

__m256 widen(const Half* eight) {
  return _mm256_cvtph_ps(_mm_loadu_si128(reinterpret_cast<const __m128i*>(eight)));
}

void onAllCores(size_t count, const std::function<void(size_t)>& body) {
  const size_t cores = heddle::availableCpus();
  heddle::runOnThreads("by-hand", cores, [&](size_t core) {
    for (size_t i = count * core / cores; i < count * (core + 1) / cores; ++i) body(i);
  });
}

Work matrixProduct() {
  constexpr size_t m = 1536, n = 1024, k = 1024, tile = 64;
  return
      [a = randomHalves(m * k), b = randomHalves(n * k), c = std::vector<float>(m * n)]() mutable {
        onAllCores(n / tile, [&](size_t strip) {
          std::vector<std::array<float, tile>> columns(k);
          for (size_t j = 0; j < tile; ++j)
            for (size_t p = 0; p < k; ++p) columns[p][j] = _cvtsh_ss(b[(strip * tile + j) * k + p]);
          for (size_t i = 0; i < m; ++i) {
            std::array<float, k> row;
            for (size_t p = 0; p < k; p += 8) _mm256_storeu_ps(&row[p], widen(&a[i * k + p]));
            __m256 sums[tile / 8] = {};
            for (size_t p = 0; p < k; ++p)
              for (size_t j = 0; j < tile / 8; ++j)
                sums[j] = _mm256_fmadd_ps(_mm256_set1_ps(row[p]),
                                          _mm256_loadu_ps(&columns[p][8 * j]), sums[j]);
            for (size_t j = 0; j < tile / 8; ++j)
              _mm256_storeu_ps(&c[i * n + strip * tile + 8 * j], sums[j]);
          }
        });
        return c.back();
      };
}

/// It rounds each sum twice, so it is less exact than the GPU.
Work halfFilter() {
  constexpr size_t samples = 6 << 20, taps = 64, run = 64;
  return [in = randomHalves(samples + 2 * taps), tap = randomReals(taps),
          out = std::vector<Half>(samples)]() mutable {
    onAllCores(samples / run, [&](size_t part) {
      __m128i sums[run / 8] = {};
      for (size_t t = 0; t < taps; ++t) {
        for (size_t r = 0; r < run / 8; ++r) {
          const __m256 sum = _mm256_fmadd_ps(widen(&in[part * run + 8 * r + 2 * t]),
                                             _mm256_set1_ps(tap[t]), _mm256_cvtph_ps(sums[r]));
          sums[r] = _mm256_cvtps_ph(sum, 0);
        }
      }
      std::memcpy(&out[part * run], sums, sizeof sums);
    });
    return _cvtsh_ss(out.back());
  };
}

/// On one core, and so without atomics.
Work deposit() {
  constexpr size_t particles = 1 << 20, side = 512;
  return
      [position = randomReals(2 * particles, 0, side - 2), charge = randomReals(particles),
       density = std::vector<float>(side * side), count = std::vector<int>(side * side)]() mutable {
        for (size_t i = 0; i < particles; ++i) {
          const int x = int(position[2 * i]), y = int(position[2 * i + 1]);
          const float fx = position[2 * i] - float(x), fy = position[2 * i + 1] - float(y);
          const size_t cell = y * side + x;
          density[cell] += charge[i] * (1 - fx) * (1 - fy);
          density[cell + 1] += charge[i] * fx * (1 - fy);
          density[cell + side] += charge[i] * (1 - fx) * fy;
          density[cell + side + 1] += charge[i] * fx * fy;
          ++count[cell];
        }
        return density[side] + float(count[side]);
      };
}

} // namespace

int main(int argc, char** argv) {
  const std::map<std::string_view, Work (*)()> loops{
      {"wmma_gemm", matrixProduct}, {"fir_half2", halfFilter}, {"charge_deposit", deposit}};
  if (argc != 2 || !loops.contains(argv[1])) return 1;
  const Work work = loops.at(argv[1])();
  const auto start = std::chrono::steady_clock::now();
  const float result = work();
  const std::chrono::duration<double> time = std::chrono::steady_clock::now() - start;
  std::printf("%g %g\n", time.count(), result);
}
