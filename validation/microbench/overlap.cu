// PATTERN:ELEMENTS gives the milliseconds that it takes to copy so many floats to the device, work
// on them and copy them back: in one piece (serial), or in four streams that are issued stream by
// stream (by_stream) or stage by stage (by_stage). After Harris.
#include "experiment.h"

constexpr int threads = 256, streamCount = 4;
constexpr size_t originalElements = 4 << 20;

// The angles span those of the original, as a large one takes far longer.
__global__ void work(float* data, int first, int spacing) {
  const int at = first + blockIdx.x * blockDim.x + threadIdx.x;
  const float angle = float(at * spacing), sine = sinf(angle), cosine = cosf(angle);
  data[at] += sqrtf(sine * sine + cosine * cosine);
}

int main(int count, char** names) {
  cudaStream_t streams[streamCount];
  for (cudaStream_t& stream : streams) check(cudaStreamCreate(&stream));
  return measureAll(count, names, [&](const Measurement& asked) {
    const size_t elements = asked.numbers.at(0);
    const int pieces = asked.word == "serial" ? 1 : streamCount, stages = 3;
    const size_t each = elements / pieces, bytes = each * sizeof(float);
    float *host = nullptr, *device = zeros<float>(elements);
    check(cudaMallocHost(&host, elements * sizeof(float)));
    std::fill_n(host, elements, 0.0F);
    const auto issue = [&](int piece, int stage) {
      const size_t first = piece * each;
      if (stage == 0)
        check(cudaMemcpyAsync(device + first, host + first, bytes, cudaMemcpyHostToDevice,
                              streams[piece]));
      if (stage == 1)
        work<<<each / threads, threads, 0, streams[piece]>>>(device, first,
                                                             originalElements / elements);
      if (stage == 2)
        check(cudaMemcpyAsync(host + first, device + first, bytes, cudaMemcpyDeviceToHost,
                              streams[piece]));
    };
    const double time = milliseconds([&] {
      for (int step = 0; step < pieces * stages; ++step)
        asked.word == "by_stage" ? issue(step % pieces, step / pieces)
                                 : issue(step / stages, step % stages);
    });
    require(std::abs(host[elements - 1] - 1) < 1e-3, "the result is wrong");
    return time;
  });
}
