// nvcc: -lcuda
// Streams that meet at words of memory, in and out of a graph. None of it is a finding.
#include <cuda.h>

__global__ void produce(int* data) { data[threadIdx.x] = threadIdx.x; }
__global__ void consume(int* data, const unsigned* flag) { data[threadIdx.x] += *flag; }
__global__ void poll(int* data, const volatile unsigned* flag) {
  while (*flag != 2) continue;
  __threadfence();
  data[threadIdx.x] *= 3;
}

int main() {
  int* data;
  unsigned *flag, *fresh;
  cudaMalloc(&data, 128);
  cudaMalloc(&flag, 4);
  cudaMalloc(&fresh, 4);
  cudaMemset(flag, 0, 4);
  cudaStream_t a, b;
  cudaStreamCreate(&a);
  cudaStreamCreate(&b);
  const auto address = [](unsigned* word) { return reinterpret_cast<CUdeviceptr>(word); };

  cuStreamWaitValue32(b, address(flag), 1, CU_STREAM_WAIT_VALUE_EQ);
  consume<<<1, 32, 0, b>>>(data, fresh);
  produce<<<1, 32, 0, a>>>(data);
  cuStreamWriteValue32(a, address(fresh), 7, 0);
  cuStreamWriteValue32(a, address(flag), 1, 0);
  cudaDeviceSynchronize();

  poll<<<1, 32, 0, b>>>(data, flag);
  produce<<<1, 32, 0, a>>>(data);
  cuStreamWriteValue32(a, address(flag), 2, 0);
  cudaDeviceSynchronize();

  unsigned* pinned;
  cudaMallocHost(&pinned, 8192);
  pinned[0] = 0;
  produce<<<1, 32, 0, a>>>(reinterpret_cast<int*>(pinned + 1024));
  cuStreamWriteValue32(a, address(pinned), 1, 0);
  while (*static_cast<volatile unsigned*>(pinned) == 0) continue;
  if (pinned[1024 + 5] != 5) return 1;

  // Two fills with one value may come in either order.
  cudaGraph_t graph;
  cudaGraphCreate(&graph, 0);
  const cudaMemsetParams zeros{data, 0, 0, 4, 32, 1};
  cudaGraphNode_t node;
  for (int twice = 0; twice < 2; ++twice) cudaGraphAddMemsetNode(&node, graph, nullptr, 0, &zeros);
  cudaGraphExec_t executable;
  cudaGraphInstantiate(&executable, graph);
  cudaGraphLaunch(executable, a);
  return cudaDeviceSynchronize();
}
