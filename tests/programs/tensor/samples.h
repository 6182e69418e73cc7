// Repeatable inputs, and digests of outputs. Given any argument, a program prints whole outputs.
#pragma once

#include <cstdint>
#include <cstdio>
#include <cstring>
#include <vector>

inline bool verbose = false;

inline uint32_t randomWord() {
  static uint64_t state = 1;
  state = state * 6364136223846793005ULL + 1442695040888963407ULL;
  return static_cast<uint32_t>(state >> 32);
}

inline int randomInteger(int low, int high) {
  return low + static_cast<int>(randomWord() % (high - low + 1));
}

inline float randomFloat(float low, float high) {
  return low + (high - low) * static_cast<float>(randomWord() >> 8) / (1 << 24);
}

/// Zeroed managed memory that lasts as long as the program.
template <class T>
T* managed(size_t count) {
  T* data = nullptr;
  cudaMallocManaged(&data, count * sizeof(T));
  std::memset(static_cast<void*>(data), 0, count * sizeof(T));
  return data;
}

/// Waits for the device, and prints its status and a digest of the words at `data`.
inline void report(const char* name, const void* data, size_t bytes) {
  const cudaError_t status = cudaDeviceSynchronize();
  const auto* words = static_cast<const uint32_t*>(data);
  uint64_t digest = 0;
  for (size_t i = 0; i < bytes / 4; i++) {
    digest = (digest + words[i] + 1) * 0x9e3779b97f4a7c15ULL;
    digest ^= digest >> 29;
  }
  printf("%s: status %d, %016llx", name, status, static_cast<unsigned long long>(digest));
  for (size_t i = 0; verbose && i < bytes / 4; i++) printf(" %x", words[i]);
  printf("\n");
}
