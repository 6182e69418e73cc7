// Printing for the programs that record how the API answers right and wrong use.
#pragma once
#include <cstdio>
#include <vector>

// Prints a call or expression with its value.
#define SHOW(...) (printf("%s -> %lld\n", #__VA_ARGS__, (long long)(__VA_ARGS__)), fflush(stdout))
// Prints only if the call fails.
#define DO(...)                                                                                    \
  do {                                                                                             \
    if (int failure = (int)(__VA_ARGS__)) printf("%s failed with %d\n", #__VA_ARGS__, failure);    \
  } while (0)

template <class T>
T fetch(const T* address) {
  T value{};
  DO(cudaMemcpy(&value, address, sizeof value, cudaMemcpyDefault));
  return value;
}

template <class T>
T* zeros(size_t count) {
  T* address = nullptr;
  DO(cudaMalloc(&address, count * sizeof(T)));
  DO(cudaMemset(address, 0, count * sizeof(T)));
  DO(cudaDeviceSynchronize());
  return address;
}

// A checksum that depends on the order of the bytes.
inline unsigned checksum(const void* address, size_t bytes) {
  std::vector<unsigned char> copy(bytes);
  DO(cudaMemcpy(copy.data(), address, bytes, cudaMemcpyDefault));
  unsigned sum = 0;
  for (unsigned char byte : copy) sum = sum * 31 + byte;
  return sum;
}
