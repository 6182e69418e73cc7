// A step of k-means: centres in constant memory, sums through shared and then global atomics.
#include "program.h"

constexpr int points = 1 << 17, dimensions = 8, clusters = 24;

__constant__ float centres[clusters][dimensions];

__global__ void assign(int* sums, const float* coordinates) {
  __shared__ int own[clusters * dimensions];
  if (threadIdx.x < clusters * dimensions) own[threadIdx.x] = 0;
  __syncthreads();
  float point[dimensions], least = 1e30f;
  for (int d = 0; d < dimensions; ++d) point[d] = coordinates[d * points + threadIndex()];
  int nearest = 0;
  for (int cluster = 0; cluster < clusters; ++cluster) {
    float distance = 0;
    for (int d = 0; d < dimensions; ++d) {
      const float gap = point[d] - centres[cluster][d];
      distance = fmaf(gap, gap, distance);
    }
    if (distance < least) least = distance, nearest = cluster;
  }
  for (int d = 0; d < dimensions; ++d)
    atomicAdd(&own[nearest * dimensions + d], int(point[d] * 1024));
  __syncthreads();
  if (threadIdx.x < clusters * dimensions) atomicAdd(sums + threadIdx.x, own[threadIdx.x]);
}

int main() {
  CHECK(cudaMemcpyToSymbol(centres, device_signed(1, clusters * dimensions), sizeof centres, 0,
                           cudaMemcpyDeviceToDevice));
  int* sums = device_zeros<int>(clusters * dimensions);
  assign<<<points / 256, 256>>>(sums, device_signed(2, points * dimensions));
  print_digest("sums", download(sums, clusters * dimensions));
}
