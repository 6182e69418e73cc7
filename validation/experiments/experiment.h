// What the experiments share. Each takes the names of measurements as arguments, and prints one
// line "NAME VALUE" for each. They are ordinary CUDA programs, which a real card can run too.
#pragma once

#include <cstdio>
#include <cstdlib>
#include <sstream>
#include <string>
#include <vector>

inline void require(bool holds, const std::string& what) {
  if (holds) return;
  std::fprintf(stderr, "%s\n", what.c_str());
  std::exit(1);
}

inline void check(cudaError_t status) {
  require(status == cudaSuccess, cudaGetErrorString(status));
}

template <class T>
T* zeros(size_t count) {
  T* memory = nullptr;
  check(cudaMalloc(&memory, count * sizeof(T)));
  check(cudaMemset(memory, 0, count * sizeof(T)));
  return memory;
}

template <class T>
T* upload(const std::vector<T>& values) {
  T* memory = zeros<T>(values.size());
  check(cudaMemcpy(memory, values.data(), values.size() * sizeof(T), cudaMemcpyHostToDevice));
  return memory;
}

template <class T>
std::vector<T> download(const T* memory, size_t count) {
  std::vector<T> values(count);
  check(cudaMemcpy(values.data(), memory, count * sizeof(T), cudaMemcpyDeviceToHost));
  return values;
}

template <class Work>
double milliseconds(Work work) {
  cudaEvent_t start, stop;
  check(cudaEventCreate(&start));
  check(cudaEventCreate(&stop));
  check(cudaEventRecord(start));
  work();
  check(cudaEventRecord(stop));
  check(cudaEventSynchronize(stop));
  check(cudaGetLastError());
  float time = 0;
  check(cudaEventElapsedTime(&time, start, stop));
  return time;
}

/// A name such as "fadd:1:512" is a word and some numbers.
struct Measurement {
  std::string word;
  std::vector<size_t> numbers;
};

template <class Measure>
int measureAll(int count, char** names, Measure measure) {
  for (int at = 1; at < count; ++at) {
    Measurement measurement;
    std::istringstream name(names[at]);
    std::getline(name, measurement.word, ':');
    for (std::string number; std::getline(name, number, ':');)
      measurement.numbers.push_back(std::stoull(number));
    std::printf("%s %.4f\n", names[at], measure(measurement));
  }
  return 0;
}
