// What no recording can show: Heddle's own messages, settings and boards. argv[1] picks a scene.
// It is built for per-thread default streams.
#include "../programs/api/show.h"
#include <cstring>

__global__ void store(int* address, int value) { *address = value; }
__global__ void call(void (*function)()) { function(); }
__global__ void await(volatile int* flag) {
  while (!*flag) {
  }
}

__global__ void formats(const char* missing, size_t size) {
  int used = printf("[%*d] [%-*d] [%.*f] [%5s] [%s]\n", 5, 1, 4, 2, 2, 3.14159, "ab", missing);
  printf("%d [%zu] [%llx] [%hu] [%p] [%G] [%n] [% d]\n", used, size, ~0ULL, 70000, (void*)0xabc,
         1e-9, 7);
}

struct Late {
  ~Late() {
    if (!word) return;
    store<<<1, 1>>>(word, 9);
    printf("at exit %d\n", fetch(word));
  }
  int* word = nullptr;
};

void faults() {
  store<<<1000, 64>>>(nullptr, 1);
  printf("%d", cudaGetLastError());
  printf(" %d", cudaDeviceSynchronize());
  DO(cudaDeviceReset());
  int* word = zeros<int>(1);
  store<<<1, 1>>>(word, 5);
  printf(" %d", fetch(word));
  call<<<1, 1>>>(nullptr);
  printf(" %d\n", cudaDeviceSynchronize());
}

void handles() {
  cudaStream_t stream;
  cudaEvent_t event;
  DO(cudaStreamCreate(&stream));
  DO(cudaEventCreate(&event));
  printf("%d", cudaStreamQuery((cudaStream_t)event));
  DO(cudaStreamDestroy(stream));
  printf(" %d", cudaStreamQuery(stream));
  DO(cudaDeviceReset());
  printf(" %d", cudaEventQuery(event));
  for (int i = 0; i < 2; i++) printf(" %d", cudaGraphicsUnregisterResource(nullptr));
  puts("");
}

void perThread() {
  int *flag, *word = zeros<int>(1);
  cudaStream_t other;
  DO(cudaMallocHost(&flag, 4));
  DO(cudaStreamCreate(&other));
  *flag = 0;
  await<<<1, 1, 0, other>>>(flag);
  // The legacy stream would wait for the other.
  store<<<1, 1>>>(word, 3);
  printf("%d\n", fetch(word));
  *flag = 1;
  static Late late;
  late.word = word;
}

void devices() {
  int count = -1, code = cudaGetDeviceCount(&count);
  printf("%d %d", code, count);
  if (count == 2) {
    int* first = zeros<int>(1);
    DO(cudaSetDevice(1));
    DO(cudaDeviceEnablePeerAccess(0, 0));
    store<<<1, 1>>>(first, 7);
    printf(" %d", fetch(first));
    DO(cudaDeviceDisablePeerAccess(0));
    store<<<1, 1>>>(first, 8);
    printf(" %d", cudaDeviceSynchronize());
    DO(cudaSetDevice(0));
    printf(" %d", fetch(first));
  }
  puts("");
}

void pools() {
  cudaMemPool_t pool;
  int* word;
  DO(cudaDeviceGetDefaultMemPool(&pool, 0));
  DO(cudaMallocAsync(&word, 4, nullptr));
  DO(cudaSetDevice(1));
  for (cudaMemAccessFlags flags : {cudaMemAccessFlagsProtReadWrite, cudaMemAccessFlagsProtNone}) {
    const cudaMemAccessDesc access = {{cudaMemLocationTypeDevice, 1}, flags};
    DO(cudaMemPoolSetAccess(pool, &access, 1));
    store<<<1, 1>>>(word, 7);
    printf("%d\n", cudaDeviceSynchronize());
  }
}

void advice() {
  constexpr size_t page = 1 << 21;
  char* data;
  if (cudaMallocManaged(&data, 3 * page) != cudaSuccess) return;
  const auto show = [&](size_t first, size_t pages) {
    int isReadMostly;
    DO(cudaMemRangeGetAttribute(&isReadMostly, 4, cudaMemRangeAttributeReadMostly,
                                data + first * page, pages * page));
    printf("%d", isReadMostly);
  };
  DO(cudaMemAdvise(data, 3 * page, cudaMemAdviseSetReadMostly, {cudaMemLocationTypeDevice}));
  for (cudaMemoryAdvise middle : {cudaMemAdviseUnsetReadMostly, cudaMemAdviseSetReadMostly}) {
    DO(cudaMemAdvise(data + page, page, middle, {cudaMemLocationTypeDevice}));
    for (size_t first : {0, 1, 2}) show(first, 1);
    show(0, 3);
    puts("");
  }
}

int main(int, char** argv) {
  if (!strcmp(argv[1], "advice")) advice();
  if (!strcmp(argv[1], "faults")) faults();
  if (!strcmp(argv[1], "handles")) handles();
  if (!strcmp(argv[1], "per-thread")) perThread();
  if (!strcmp(argv[1], "devices")) devices();
  if (!strcmp(argv[1], "pools")) pools();
  if (!strcmp(argv[1], "printf")) {
    formats<<<1, 1>>>(nullptr, 1ULL << 40);
    DO(cudaDeviceSynchronize());
  }
}
