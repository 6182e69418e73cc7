// nvcc:
// The order of streams and events, kernels that wait, host threads and other processes.
#include "show.h"
#include <cooperative_groups.h>
#include <sys/wait.h>
#include <thread>
#include <unistd.h>

__global__ void await(volatile int* flag) {
  while (!*flag) {
  }
}
__global__ void append(int* digits, int digit) { *digits = *digits * 10 + digit; }
__global__ void add(int* out) { atomicAdd(out, 1); }
__global__ void say(int number) { printf("kernel %d\n", number); }

// Each block waits for the one before it.
__global__ void relay(volatile int* baton) {
  if (threadIdx.x) return;
  while (*baton != blockIdx.x) {
  }
  *baton = blockIdx.x + 1;
}

__global__ void rotate(int* values, int rounds) {
  auto grid = cooperative_groups::this_grid();
  int self = grid.thread_rank();
  for (int round = 0; round < rounds; round++) {
    int next = values[(self + 97) % grid.size()];
    grid.sync();
    values[self] = next * 3 + self;
    grid.sync();
  }
}

__global__ void useHeap(int* out) {
  int* block = (int*)malloc(100 * sizeof(int));
  for (int i = 0; i < 100; i++) block[i] = threadIdx.x;
  __syncthreads();
  atomicAdd(out, block[threadIdx.x] + (size_t)block % 16);
  free(block);
  free(nullptr);
  if (threadIdx.x == 0 && !malloc(1 << 30)) atomicAdd(out, 1000000);
}

volatile int* gate;
cudaStream_t blocking, other, nonBlocking;

void hold(cudaStream_t stream) {
  *gate = 0;
  await<<<1, 1, 0, stream>>>(gate);
}
void release() {
  *gate = 1;
  DO(cudaDeviceSynchronize());
}

void order() {
  int* digits = zeros<int>(1);
  hold(blocking);
  SHOW(cudaStreamQuery(blocking));
  SHOW(cudaGetLastError());
  SHOW(cudaStreamQuery(nullptr));
  SHOW(cudaStreamQuery(other));
  append<<<1, 1, 0, blocking>>>(digits, 3);
  append<<<1, 1, 0, other>>>(digits, 1);
  SHOW(cudaStreamSynchronize(other));
  append<<<1, 1>>>(digits, 4);
  append<<<1, 1, 0, cudaStreamPerThread>>>(digits, 5);
  SHOW(cudaStreamQuery(cudaStreamPerThread));
  SHOW(cudaStreamQuery(other));
  append<<<1, 1, 0, nonBlocking>>>(digits, 2);
  SHOW(cudaStreamSynchronize(nonBlocking));
  release();
  SHOW(fetch(digits));

  // Pageable memory may change as soon as the call returns.
  int value = 8;
  hold(blocking);
  DO(cudaMemcpyAsync(digits, &value, 4, cudaMemcpyHostToDevice, blocking));
  value = 9;
  release();
  SHOW(fetch(digits));

  // One stream's kernel ends the wait of another's.
  hold(blocking);
  append<<<1, 1, 0, nonBlocking>>>((int*)gate, 1);
  SHOW(cudaStreamSynchronize(blocking));

  cudaStream_t brief;
  DO(cudaStreamCreateWithFlags(&brief, cudaStreamNonBlocking));
  hold(brief);
  append<<<1, 1, 0, brief>>>(digits, 7);
  SHOW(cudaStreamDestroy(brief));
  release();
  SHOW(fetch(digits));
}

void events() {
  cudaEvent_t start, stop, untimed;
  float time = -1;
  int* digits = zeros<int>(1);
  DO(cudaEventCreate(&start));
  DO(cudaEventCreateWithFlags(&stop, cudaEventBlockingSync));
  SHOW(cudaEventCreateWithFlags(&untimed, 0x40));
  SHOW(cudaEventCreateWithFlags(&untimed, cudaEventInterprocess));
  SHOW(cudaEventCreateWithFlags(&untimed, cudaEventDisableTiming));
  SHOW(cudaEventQuery(start));
  SHOW(cudaEventSynchronize(start));
  SHOW(cudaEventElapsedTime(&time, start, stop));
  SHOW(cudaStreamWaitEvent(other, start));
  SHOW(cudaStreamWaitEvent(other, start, 8));
  SHOW(cudaEventRecord(nullptr));
  SHOW(cudaEventQuery(nullptr));
  SHOW(cudaEventDestroy(nullptr));
  DO(cudaEventRecord(start, blocking));
  DO(cudaEventSynchronize(start));
  hold(blocking);
  append<<<1, 1, 0, blocking>>>(digits, 1);
  DO(cudaEventRecord(stop, blocking));
  DO(cudaStreamWaitEvent(nonBlocking, stop));
  append<<<1, 1, 0, nonBlocking>>>(digits, 2);
  SHOW(cudaEventQuery(stop));
  cudaGetLastError();
  SHOW(cudaEventElapsedTime(&time, start, stop));
  SHOW(cudaGetLastError());
  usleep(3000);
  release();
  SHOW(fetch(digits));
  SHOW((cudaEventElapsedTime(&time, start, stop), time >= 2.5f));
  SHOW((cudaEventElapsedTime(&time, stop, start), time < 0));
  DO(cudaEventRecord(untimed));
  DO(cudaEventSynchronize(untimed));
  SHOW(cudaEventElapsedTime(&time, start, untimed));
  SHOW(cudaEventElapsedTime(nullptr, start, stop));
}

void properties() {
  cudaStream_t stream;
  int least, greatest, priority;
  unsigned flags;
  SHOW((cudaDeviceGetStreamPriorityRange(&least, &greatest), least * 100 + greatest));
  SHOW(cudaStreamCreateWithFlags(&stream, 2));
  SHOW(cudaStreamCreateWithPriority(&stream, cudaStreamNonBlocking, -100));
  SHOW((cudaStreamGetPriority(stream, &priority), priority));
  SHOW((cudaStreamGetFlags(stream, &flags), flags));
  SHOW((cudaStreamGetFlags(nullptr, &flags), flags));
  cudaStreamAttrValue value = {};
  SHOW((cudaStreamGetAttribute(stream, cudaStreamAttributePriority, &value), value.priority));
  SHOW(cudaStreamGetAttribute(stream, cudaLaunchAttributeCooperative, &value));
  SHOW(cudaStreamDestroy(nullptr));
  SHOW(cudaStreamDestroy(cudaStreamLegacy));
  SHOW(cudaStreamDestroy(cudaStreamPerThread));
}

void callbacks() {
  say<<<1, 1, 0, blocking>>>(1);
  DO(cudaLaunchHostFunc(
      blocking,
      [](void*) {
        void* memory;
        SHOW(cudaMalloc(&memory, 4));
        SHOW(cudaStreamQuery(other));
      },
      nullptr));
  DO(cudaStreamAddCallback(
      blocking,
      [](cudaStream_t stream, cudaError_t status, void* text) {
        printf("%s %d %d\n", (char*)text, stream == blocking, status);
      },
      (void*)"callback", 0));
  DO(cudaStreamSynchronize(blocking));
  say<<<1, 1, 0, blocking>>>(2);
  DO(cudaStreamSynchronize(blocking));
  puts("host");
  SHOW(cudaLaunchHostFunc(blocking, nullptr, nullptr));
  SHOW(cudaStreamAddCallback(blocking, [](cudaStream_t, cudaError_t, void*) {}, nullptr, 1));

  // A host function that blocks holds up only its own stream.
  *gate = 0;
  DO(cudaLaunchHostFunc(
      blocking,
      [](void*) {
        while (!*gate) usleep(100);
      },
      nullptr));
  append<<<1, 1, 0, nonBlocking>>>((int*)gate, 1);
  SHOW(cudaStreamSynchronize(blocking));
}

void blocksThatWait() {
  int *values = zeros<int>(200 * 64), rounds = 5;
  relay<<<5000, 32>>>(values);
  SHOW(fetch(values));
  void* arguments[] = {&values, &rounds};
  for (int repeat = 0; repeat < 2; repeat++)
    SHOW(cudaLaunchCooperativeKernel((void*)rotate, 200, 64, arguments));
  SHOW(checksum(values, 200 * 64 * sizeof(int)));
  int* sum = zeros<int>(1);
  useHeap<<<8, 64>>>(sum);
  SHOW(fetch(sum));
  SHOW(cudaDeviceSetLimit(cudaLimitMallocHeapSize, 16 << 20));
}

void threads() {
  int* total = zeros<int>(1);
  std::vector<std::thread> threads;
  for (int t = 0; t < 6; t++)
    threads.emplace_back([=] {
      cudaStream_t stream = t % 3 ? cudaStreamPerThread : nullptr;
      for (int i = 0; i < 3000; i++) {
        add<<<1 + i % 4, 32, 0, stream>>>(total);
        if (i % (1 + t * t * 50) == 0) DO(cudaStreamSynchronize(stream));
      }
      DO(cudaGetLastError());
    });
  for (auto& thread : threads) thread.join();
  DO(cudaDeviceSynchronize());
  SHOW(fetch(total));
}

void inChild() {
  fflush(stdout);
  if (pid_t child = fork()) {
    int status;
    waitpid(child, &status, 0);
    SHOW(status);
    return;
  }
  int* memory;
  SHOW(cudaMalloc(&memory, 4));
  say<<<1, 1>>>(0);
  SHOW(cudaDeviceSynchronize());
  _exit(0);
}

struct Handles {
  cudaIpcMemHandle_t memory;
  cudaIpcEventHandle_t event;
};

// Returns the pipe on which the child expects the handles.
int startImporter() {
  int ends[2];
  DO(pipe(ends));
  if (fork()) return ends[1];
  Handles handles;
  int* digits;
  cudaEvent_t event;
  DO(read(ends[0], &handles, sizeof handles) != sizeof handles);
  SHOW(cudaIpcOpenMemHandle((void**)&digits, handles.memory, cudaIpcMemLazyEnablePeerAccess));
  SHOW(cudaIpcOpenEventHandle(&event, handles.event));
  DO(cudaStreamWaitEvent(nullptr, event));
  append<<<1, 1>>>(digits, 3);
  DO(cudaDeviceSynchronize());
  SHOW(cudaIpcCloseMemHandle(digits));
  _exit(0);
}

void exportTo(int pipe) {
  Handles handles;
  int *digits = zeros<int>(1), *again;
  cudaEvent_t event;
  append<<<1, 1>>>(digits, 1);
  DO(cudaEventCreateWithFlags(&event, cudaEventInterprocess | cudaEventDisableTiming));
  SHOW(cudaIpcGetMemHandle(&handles.memory, &handles));
  SHOW(cudaIpcGetMemHandle(&handles.memory, digits));
  SHOW(cudaIpcOpenMemHandle((void**)&again, handles.memory, cudaIpcMemLazyEnablePeerAccess));
  SHOW(cudaIpcGetEventHandle(&handles.event, event));
  DO(cudaLaunchHostFunc(blocking, [](void*) { usleep(50000); }, nullptr));
  append<<<1, 1, 0, blocking>>>(digits, 2);
  DO(cudaEventRecord(event, blocking));
  DO(write(pipe, &handles, sizeof handles) != sizeof handles);
  wait(nullptr);
  SHOW(fetch(digits));
}

int main() {
  inChild();
  int importer = startImporter();
  DO(cudaMallocHost((void**)&gate, sizeof *gate));
  DO(cudaStreamCreate(&blocking));
  DO(cudaStreamCreate(&other));
  DO(cudaStreamCreateWithFlags(&nonBlocking, cudaStreamNonBlocking));
  // Loading a kernel may wait for those that are running.
  cudaFuncAttributes attributes;
  DO(cudaFuncGetAttributes(&attributes, append));
  order();
  events();
  properties();
  callbacks();
  blocksThatWait();
  cudaGetLastError();
  threads();
  exportTo(importer);
  inChild();
}
