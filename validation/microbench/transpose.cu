// KERNEL:SIDE gives the GB/s, reads and writes together, at which a kernel copies or transposes a
// square matrix of floats in 32 x 32 tiles; with :1 after it, on its second launch. After Ruetsch
// and Micikevicius.
#include "experiment.h"

#include <map>
#include <numeric>

constexpr int tile = 32, rows = 8;

__global__ void copy(float* out, const float* in, int side) {
  const int at = (blockIdx.y * tile + threadIdx.y) * side + blockIdx.x * tile + threadIdx.x;
  for (int row = 0; row < tile; row += rows) out[at + row * side] = in[at + row * side];
}

__global__ void naive(float* out, const float* in, int side) {
  const int x = blockIdx.x * tile + threadIdx.x, y = blockIdx.y * tile + threadIdx.y;
  for (int row = 0; row < tile; row += rows) out[x * side + y + row] = in[(y + row) * side + x];
}

enum Order { Copy, Transpose, Diagonal };

template <Order order, int padding>
__global__ void tiled(float* out, const float* in, int side) {
  __shared__ float held[tile][tile + padding];
  const int x = threadIdx.x, y = threadIdx.y;
  const int tileX = order == Diagonal ? (blockIdx.x + blockIdx.y) % gridDim.x : blockIdx.x;
  const int tileY = order == Diagonal ? blockIdx.x : blockIdx.y;
  const int from = (tileY * tile + y) * side + tileX * tile + x;
  const int to = order == Copy ? from : (tileX * tile + y) * side + tileY * tile + x;
  for (int row = 0; row < tile; row += rows) held[y + row][x] = in[from + row * side];
  __syncthreads();
  for (int row = 0; row < tile; row += rows)
    out[to + row * side] = order == Copy ? held[y + row][x] : held[x][y + row];
}

int main(int count, char** names) {
  const std::map<std::string, void (*)(float*, const float*, int)> kernels{
      {"copy", copy},
      {"shared_copy", tiled<Copy, 0>},
      {"naive", naive},
      {"tiled", tiled<Transpose, 0>},
      {"padded", tiled<Transpose, 1>},
      {"diagonal", tiled<Diagonal, 1>}};
  return measureAll(count, names, [&](const Measurement& asked) {
    const size_t side = asked.numbers.at(0);
    std::vector<float> matrix(side * side);
    std::iota(matrix.begin(), matrix.end(), 0.0F);
    float *in = upload(matrix), *out = zeros<float>(matrix.size());
    const auto launch = [&] {
      kernels.at(asked.word)<<<dim3(side / tile, side / tile), dim3(tile, rows)>>>(out, in, side);
    };
    // The originals time many launches in a row, so each finds the caches as the last left them.
    if (asked.numbers.size() > 1) launch();
    const double time = milliseconds(launch);
    const bool copies = asked.word.find("copy") != std::string::npos;
    require(download(out, 2)[1] == matrix[copies ? 1 : side], "the result is wrong");
    return 2e-6 * matrix.size() * sizeof(float) / time;
  });
}
