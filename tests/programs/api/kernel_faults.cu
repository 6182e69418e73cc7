// nvcc: -lineinfo
// Each fault gives its error, which sticks, and the host lives on. Each runs in a child process.
#include "show.h"
#include <cassert>
#include <cstdlib>
#include <sys/wait.h>
#include <unistd.h>

__global__ void store(int* address) {
  if (blockIdx.x == 2 && threadIdx.x == 5) *address = 1;
}
__global__ void load(const int* address, int* out) { *out = *address; }
__global__ void shared(int index, int* out) {
  __shared__ int tile[32];
  tile[threadIdx.x] = index;
  __syncthreads();
  *out = tile[index];
}
__global__ void trap() {
  printf("before the trap\n");
  __trap();
}
__global__ void check(int limit) { assert(threadIdx.x < limit); }
__device__ __noinline__ int recurse(int depth) {
  volatile int frame[16];
  frame[depth % 16] = depth;
  return depth ? recurse(depth - 1) + frame[depth % 16] : 0;
}
__global__ void deep(int depth, int* out) { *out = recurse(depth); }

int* out;

void aftermath() {
  int value;
  void* memory;
  cudaStream_t stream;
  cudaDeviceProp properties;
  SHOW(cudaPeekAtLastError());
  SHOW(cudaGetLastError());
  SHOW(cudaGetLastError());
  SHOW(cudaMalloc(&memory, 4));
  SHOW(cudaMemcpy(&value, out, 4, cudaMemcpyDeviceToHost));
  SHOW(cudaStreamCreate(&stream));
  SHOW(cudaStreamQuery(nullptr));
  SHOW((load<<<1, 1>>>(out, out), cudaGetLastError()));
  SHOW(cudaFree(out));
  SHOW(cudaGetDevice(&value));
  SHOW(cudaSetDevice(0));
  SHOW(cudaGetDeviceProperties(&properties, 0));
  SHOW(cudaDeviceSynchronize());
  SHOW(cudaDeviceReset());
  SHOW(cudaGetLastError());
}

template <class Launch>
void attempt(const char* name, Launch launch, bool showAftermath = false) {
  fflush(stdout);
  if (pid_t child = fork()) {
    int status;
    waitpid(child, &status, 0);
    if (status) printf("%s: the host died\n", name);
    return;
  }
  out = zeros<int>(1);
  launch();
  int launched = cudaGetLastError();
  int finished = cudaDeviceSynchronize();
  printf("%s: launch %d, synchronize %d\n", name, launched, finished);
  if (showAftermath) aftermath();
  exit(0);
}

int main() {
  attempt("null", [] { store<<<4, 32>>>(nullptr); }, true);
  attempt("malloc", [] { load<<<1, 1>>>((int*)malloc(4), out); });
  attempt("just past a small allocation", [] { load<<<1, 1>>>(out + 200, out); });
  attempt("far past", [] { store<<<4, 32>>>(out + (1LL << 36)); });
  attempt("freed", [] {
    int* large = zeros<int>(16 << 20);
    store<<<4, 32>>>(large);
    DO(cudaFree(large));
    store<<<4, 32>>>(large + (8 << 20));
  });
  attempt("misaligned", [] { store<<<4, 32>>>((int*)((char*)out + 2)); });
  attempt("shared", [] { shared<<<1, 32>>>(1 << 20, out); });
  attempt("trap", [] { trap<<<1, 1>>>(); });
  attempt("assert holds", [] { check<<<1, 8>>>(8); });
  attempt("assert", [] { check<<<1, 8>>>(7); });
  attempt("stack overflow", [] { deep<<<1, 1>>>(100000, out); });
  attempt("larger stack", [] {
    DO(cudaDeviceSetLimit(cudaLimitStackSize, 32 << 10));
    deep<<<1, 1>>>(100, out);
    SHOW(fetch(out));
  });
  attempt("callbacks", [] {
    cudaStream_t stream;
    DO(cudaStreamCreate(&stream));
    // Loading a kernel may wait for the host function.
    store<<<4, 32>>>(out);
    static volatile bool queued;
    DO(cudaLaunchHostFunc(
        stream,
        [](void*) {
          while (!queued) usleep(100);
        },
        nullptr));
    store<<<4, 32, 0, stream>>>(nullptr);
    DO(cudaLaunchHostFunc(stream, [](void*) { puts("host function"); }, nullptr));
    DO(cudaStreamAddCallback(
        stream, [](cudaStream_t, cudaError_t status, void*) { printf("callback %d\n", status); },
        nullptr, 0));
    queued = true;
    usleep(200000);
  });
}
