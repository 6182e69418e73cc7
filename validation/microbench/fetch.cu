// loop:BYTES gives the clocks that one warp takes for each instruction of a loop of so many bytes,
// in steps of 4 KB up to 256 KB. An instruction has 16 bytes.
#include "experiment.h"

constexpr int chains = 4, pieceInstructions = 256, pieces = 64, timedRounds = 4;

__global__ void loop(float* data, unsigned* clocks, int length) {
  float values[chains];
  for (int chain = 0; chain < chains; ++chain) values[chain] = data[threadIdx.x + chain];
  unsigned start = 0;
#pragma unroll 1
  for (int round = 0; round <= timedRounds; ++round) {
    if (round == 1) start = clock();
#pragma unroll
    for (int piece = 1; piece <= pieces; ++piece) {
#pragma unroll
      for (int step = 0; step < pieceInstructions - 2; ++step) // Two more test for the end.
        asm volatile("fma.rn.f32 %0, %0, %0, 0f3f000000;" : "+f"(values[step % chains]));
      if (piece == length) break;
    }
  }
  *clocks = unsigned(clock()) - start;
  for (int chain = 0; chain < chains; ++chain) data[threadIdx.x + chain] = values[chain];
}

int main(int count, char** names) {
  return measureAll(count, names, [](const Measurement& asked) {
    const int length = asked.numbers.at(0) / (16 * pieceInstructions);
    require(length >= 1 && length <= pieces, "a loop has 4 KB to 256 KB");
    unsigned* clocks = zeros<unsigned>(1);
    loop<<<1, 32>>>(zeros<float>(32 + chains), clocks, length);
    return double(download(clocks, 1)[0]) / (timedRounds * length * pieceInstructions);
  });
}
