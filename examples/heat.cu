// Heat spreads from three hot spots across a plate. This is ordinary CUDA: a tiled stencil in
// shared memory, a reduction by warp shuffles and atomics, and events to time them.
//
//     heddle run examples/heat.cu
#include <cmath>
#include <cstdio>
#include <cstdlib>
#include <utility>

constexpr int width = 512, height = 256, tile = 16, steps = 1500;

void check(cudaError_t status) {
  if (status == cudaSuccess) return;
  fprintf(stderr, "heat: %s\n", cudaGetErrorString(status));
  exit(1);
}

// The edges are insulated: beyond them lies the nearest cell again.
__device__ float cell(const float* plate, int x, int y) {
  return plate[min(max(y, 0), height - 1) * width + min(max(x, 0), width - 1)];
}

__global__ void diffuse(float* next, const float* plate) {
  __shared__ float patch[tile + 2][tile + 2];
  const int x = blockIdx.x * tile + threadIdx.x, y = blockIdx.y * tile + threadIdx.y;
  const int column = threadIdx.x + 1, row = threadIdx.y + 1;
  patch[row][column] = plate[y * width + x];
  if (column == 1) patch[row][0] = cell(plate, x - 1, y);
  if (column == tile) patch[row][tile + 1] = cell(plate, x + 1, y);
  if (row == 1) patch[0][column] = cell(plate, x, y - 1);
  if (row == tile) patch[tile + 1][column] = cell(plate, x, y + 1);
  __syncthreads();
  const float around = patch[row - 1][column] + patch[row + 1][column] + patch[row][column - 1] +
                       patch[row][column + 1];
  next[y * width + x] = patch[row][column] + 0.24f * (around - 4 * patch[row][column]);
}

__global__ void addUp(double* total, const float* plate) {
  double sum = plate[blockIdx.x * blockDim.x + threadIdx.x];
  for (int offset = warpSize / 2; offset > 0; offset /= 2)
    sum += __shfl_down_sync(~0u, sum, offset);
  if (threadIdx.x % warpSize == 0) atomicAdd(total, sum);
}

void heatSpot(float* plate, int centreX, int centreY, int radius) {
  for (int y = centreY - radius; y <= centreY + radius; ++y)
    for (int x = centreX - radius; x <= centreX + radius; ++x)
      if (hypot(x - centreX, y - centreY) <= radius) plate[y * width + x] = 1;
}

double totalHeat(const float* plate) {
  double* total = nullptr;
  check(cudaMallocManaged(&total, sizeof *total));
  *total = 0;
  addUp<<<width * height / 256, 256>>>(total, plate);
  check(cudaDeviceSynchronize());
  const double result = *total;
  check(cudaFree(total));
  return result;
}

void draw(const float* plate) {
  for (int y = 8; y < height; y += 16) {
    for (int x = 4; x < width; x += 8) putchar(" .:-=+*#%@"[int(9.99f * plate[y * width + x])]);
    putchar('\n');
  }
}

int main() {
  cudaDeviceProp device;
  check(cudaGetDeviceProperties(&device, 0));
  printf("%s, %d SMs\n", device.name, device.multiProcessorCount);

  float *plate = nullptr, *next = nullptr;
  const size_t bytes = width * height * sizeof *plate;
  check(cudaMallocManaged(&plate, bytes));
  check(cudaMallocManaged(&next, bytes));
  check(cudaMemset(plate, 0, bytes));
  check(cudaDeviceSynchronize());
  heatSpot(plate, 120, 120, 70);
  heatSpot(plate, 290, 80, 40);
  heatSpot(plate, 400, 170, 55);
  const double before = totalHeat(plate);

  cudaEvent_t start, stop;
  check(cudaEventCreate(&start));
  check(cudaEventCreate(&stop));
  check(cudaEventRecord(start));
  for (int step = 0; step < steps; ++step) {
    diffuse<<<dim3(width / tile, height / tile), dim3(tile, tile)>>>(next, plate);
    std::swap(plate, next);
  }
  check(cudaGetLastError());
  check(cudaEventRecord(stop));
  const double after = totalHeat(plate);
  float milliseconds = 0;
  check(cudaEventElapsedTime(&milliseconds, start, stop));

  draw(plate);
  printf("%d steps of %d threads in %.0f ms\n", steps, width * height, milliseconds);
  const bool conserved = fabs(after - before) < 1e-4 * before;
  printf("total heat %.0f before and %.0f after: %s\n", before, after,
         conserved ? "conserved" : "WRONG");
  return !conserved;
}
