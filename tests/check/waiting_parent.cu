// nvcc: -rdc=true -DCUDA_FORCE_CDP1_IF_SUPPORTED -w
// Correct code. Children that their parent waits for follow all that it follows.
__global__ void increment(int* p) { p[threadIdx.x]++; }

__global__ void parent(int* p) {
  for (int round = 0; round < 2; round++) {
    cudaStream_t stream;
    cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking);
    increment<<<1, 32, 0, stream>>>(p);
    cudaDeviceSynchronize();
    cudaStreamDestroy(stream);
  }
}

int main() {
  int *p, first = 0;
  cudaMalloc(&p, 32 * sizeof *p);
  cudaMemset(p, 0, 32 * sizeof *p);
  increment<<<1, 32>>>(p);
  parent<<<1, 1>>>(p);
  cudaMemcpy(&first, p, sizeof first, cudaMemcpyDeviceToHost);
  return first != 3;
}
