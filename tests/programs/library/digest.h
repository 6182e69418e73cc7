// Inputs and printing for the sweeps of the toolkit's header libraries.
#pragma once
#include <cstdio>

// A fixed sequence that looks random.
__host__ __device__ inline unsigned scramble(unsigned i) {
  i = (i ^ 61) * 0x9e3779b1u;
  return (i ^ i >> 15) * 0x85ebca6bu >> 7;
}

// Prints the length and a digest of managed or device memory.
template <class T>
void digest(const char* label, const T* values, size_t count) {
  unsigned char* bytes = new unsigned char[count * sizeof(T)];
  const cudaError_t status = cudaMemcpy(bytes, values, count * sizeof(T), cudaMemcpyDefault);
  unsigned sum = 0;
  for (size_t i = 0; i < count * sizeof(T); i++) sum = sum * 31 + bytes[i];
  printf("%s: %d, %zu, %08x\n", label, status, count, sum);
  delete[] bytes;
}

template <class T>
T* managed(size_t count) {
  T* values = nullptr;
  cudaMallocManaged(&values, count * sizeof(T));
  cudaMemset(values, 0, count * sizeof(T));
  return values;
}
