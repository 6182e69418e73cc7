// nvcc: -lineinfo
// A kernel's fault is a sticky CUDA error, and the host lives on. Each happens in its own process.
#include <sys/wait.h>
#include <unistd.h>

#include <cassert>
#include <cstdio>

__global__ void store(int* place) {
  if (blockIdx.x == 1 && threadIdx.x == 37) *place = 1;
}

__global__ void gather(int* out, const int* in, size_t stride) {
  out[threadIdx.x] = in[threadIdx.x == 5 ? stride : threadIdx.x];
}

__global__ void overrunShared(int* out, int index) {
  __shared__ int values[64];
  values[threadIdx.x] = index;
  __syncthreads();
  *out = values[index];
}

__global__ void giveUp() {
  if (threadIdx.x == 2) __trap();
}

__global__ void insist(int limit) { assert(threadIdx.x < limit); }

__device__ __noinline__ int descend(int depth) {
  return depth ? descend(depth - 1) % 1000 + depth : 0;
}
__global__ void recurse(int* out, int depth) { *out = descend(depth); }

template <class Launch>
void attempt(const char* label, Launch launch) {
  fflush(stdout);
  if (fork() == 0) {
    int* memory = nullptr;
    cudaMalloc(&memory, 1024);
    launch(memory);
    printf("%s: %s", label, cudaGetErrorName(cudaDeviceSynchronize()));
    printf(", then %s\n", cudaGetErrorName(cudaMalloc(&memory, 4)));
    exit(0);
  }
  int status = 0;
  wait(&status);
  if (status != 0) printf("%s: the host died\n", label);
}

int main() {
  attempt("in bounds", [](int* memory) { store<<<2, 64>>>(memory); });
  attempt("null", [](int*) { store<<<2, 64>>>(nullptr); });
  attempt("host memory", [](int*) { store<<<2, 64>>>(new int); });
  attempt("misaligned", [](int* memory) { store<<<2, 64>>>((int*)((char*)memory + 2)); });
  attempt("one wild lane", [](int* memory) { gather<<<1, 32>>>(memory, memory, 1ull << 40); });
  attempt("shared", [](int* memory) { overrunShared<<<1, 64>>>(memory, 1 << 20); });
  attempt("trap", [](int*) { giveUp<<<1, 32>>>(); });
  attempt("assert", [](int*) { insist<<<1, 32>>>(31); });
  attempt("shallow recursion", [](int* memory) { recurse<<<1, 1>>>(memory, 10); });
  attempt("deep recursion", [](int* memory) { recurse<<<1, 1>>>(memory, 1 << 24); });
}
