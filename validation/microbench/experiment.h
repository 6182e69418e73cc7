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

inline cudaDeviceProp deviceProperties() {
  cudaDeviceProp properties;
  check(cudaGetDeviceProperties(&properties, 0));
  return properties;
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

inline cudaEvent_t now() {
  cudaEvent_t event;
  check(cudaEventCreate(&event));
  check(cudaEventRecord(event));
  return event;
}

inline double millisecondsBetween(cudaEvent_t start, cudaEvent_t stop) {
  check(cudaEventSynchronize(stop));
  check(cudaGetLastError());
  float time = 0;
  check(cudaEventElapsedTime(&time, start, stop));
  return time;
}

template <class Work>
double milliseconds(Work work) {
  const cudaEvent_t start = now();
  work();
  return millisecondsBetween(start, now());
}

/// What `work(2)` takes beyond `work(1)`, which leaves out fixed costs. Both are queued behind a
/// run that warms up, so the device does not wait for the host.
template <class Work>
double extraNanoseconds(Work work) {
  std::vector<cudaEvent_t> ends;
  for (const int times : {1, 1, 2}) {
    work(times);
    ends.push_back(now());
  }
  return 1e6 * (millisecondsBetween(ends[1], ends[2]) - millisecondsBetween(ends[0], ends[1]));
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
