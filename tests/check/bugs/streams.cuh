// Races between streams, graph nodes and the host, and the host's own accesses.
#include "planting.cuh"

__global__ void produce(int* p) {
  p[T] = T + 1; // missing_event: other
}
__global__ void consume(int* p, int* q) {
  q[T] = p[T] + 3; // missing_event: stream-race
}
__global__ void beforeDownload(int* p) {
  p[T] = T + 4; // early_download: stream-race
}
__global__ void afterUpload(int* p) {
  p[T] *= 2; // late_upload: stream-race
}


__global__ void peek(int* p, int* q) { q[T] = p[T]; }
__global__ void peekLate(int* p, int* q) {
  q[T] = p[T] + 6; // upload_for_one_stream: stream-race
}
__global__ void takeTicket(int* p, int* q, int* tickets) {
  q[atomicAdd(tickets, 1)] = p[T]; // missing_event_with_atomic: stream-race
}
__global__ void beforeTicket(int* p) {
  p[T] = T + 7; // missing_event_with_atomic: other
}
__global__ void firstNode(int* p) {
  p[T] = T + 8; // missing_edge: other
}
__global__ void secondNode(int* p) {
  p[T] += 9; // missing_edge: stream-race
}
__global__ void beforeFree(int* p) {
  p[T] = T + 10; // free_in_other_stream: stream-race
}
__global__ void countManaged(int* p) {
  atomicAdd(p, 1); // managed_without_wait: other
}
__global__ void readManaged(int* p, int* q) {
  q[T] = p[T] + 11; // managed_rewritten: other
}
__global__ void awaitHost(volatile int* flag) {
  while (*flag == 0) continue;
}
__global__ void besideWaiter(int* p) {
  p[T] = T + 12; // host_beside_kernel: other
}
__global__ void beforeCallback(int* p) {
  p[T] = T + 13; // callback_in_other_stream: other
}
void readInCallback(void* p) {
  host[0] = *static_cast<int*>(p); // callback_in_other_stream: host-race
}

// clang-format off
const Planted streamsBugs{
  {"missing_event", [] {
    int *p = zeros(), *q = zeros();
    produce<<<1, n, 0, stream()>>>(p);
    consume<<<1, n, 0, stream()>>>(p, q);
  }},
  {"early_download", [] {
    int *p = zeros(), *to = pinned();
    beforeDownload<<<1, n, 0, stream()>>>(p);
    cudaMemcpyAsync(to, p, 4 * n, cudaMemcpyDeviceToHost, stream()); // early_download: other
  }},
  {"late_upload", [] {
    int *p = zeros(), *from = pinned();
    cudaMemcpyAsync(p, from, 4 * n, cudaMemcpyHostToDevice, stream()); // late_upload: other
    afterUpload<<<1, n, 0, stream()>>>(p);
  }},
  {"upload_for_one_stream", [] {
    int *p = zeros(), *q = zeros(), *r = zeros(), *from = pinned();
    const cudaStream_t first = stream();
    cudaMemcpyAsync(p, from, 4 * n, cudaMemcpyDefault, first); // upload_for_one_stream: other
    peek<<<1, n, 0, first>>>(p, q);
    peekLate<<<1, n, 0, stream()>>>(p, r);
  }},
  {"missing_event_with_atomic", [] {
    int *p = zeros(), *q = zeros(), *tickets = zeros();
    beforeTicket<<<1, n, 0, stream()>>>(p);
    takeTicket<<<1, n, 0, stream()>>>(p, q, tickets);
  }},
  {"copy_against_copy", [] {
    int *p = zeros(), *from = pinned(), *to = pinned();
    cudaMemcpyAsync(p, from, 4 * n, cudaMemcpyDefault, stream()); // copy_against_copy: stream-race
    cudaMemcpyAsync(to, p, 4 * n, cudaMemcpyDefault, stream()); // copy_against_copy: other
  }},
  {"missing_edge", [] {
    int* p = zeros();
    void* arguments[] = {&p};
    cudaGraph_t graph;
    cudaGraphNode_t node;
    cudaGraphExec_t executable;
    cudaGraphCreate(&graph, 0);
    for (const auto kernel : {firstNode, secondNode}) {
      const cudaKernelNodeParams launch{reinterpret_cast<void*>(kernel), 1, n, 0, arguments};
      cudaGraphAddKernelNode(&node, graph, nullptr, 0, &launch);
    }
    cudaGraphInstantiate(&executable, graph);
    cudaGraphLaunch(executable, stream());
  }},
  {"free_in_other_stream", [] {
    int* p;
    const cudaStream_t user = stream();
    cudaMallocAsync(&p, 4 * n, user);
    beforeFree<<<1, n, 0, user>>>(p);
    cudaFreeAsync(p, stream()); // free_in_other_stream: other
  }},
  {"managed_without_wait", [] {
    int* p = managed();
    *p = 0;
    countManaged<<<1, n>>>(p);
    host[0] = *p; // managed_without_wait: host-race
  }},
  {"managed_rewritten", [] {
    int* p = managed();
    readManaged<<<1, n>>>(p, zeros());
    p[3] = 1; // managed_rewritten: host-race
  }},
  {"download_without_wait", [] {
    int *p = zeros(), *to = pinned();
    cudaMemcpyAsync(to, p, 4 * n, cudaMemcpyDefault, stream()); // download_without_wait: other
    host[0] = to[5]; // download_without_wait: host-race
  }},
  {"upload_buffer_reused", [] {
    int *p = zeros(), *from = pinned();
    cudaMemcpyAsync(p, from, 4 * n, cudaMemcpyDefault, stream()); // upload_buffer_reused: other
    std::memcpy(from, host, 4 * n + host[0]); // upload_buffer_reused: host-race
  }},
  {"host_reads_device", [] {
    int* p = zeros();
    peek<<<1, n>>>(p, zeros());
    host[0] = p[1]; // host_reads_device: host-access
  }},
  {"host_writes_device", [] {
    fresh()[1] = 1; // host_writes_device: host-access
  }},
  {"host_after_free", [] {
    int* p = managed();
    cudaFree(p);
    host[0] = p[1]; // host_after_free: use-after-free
  }},
  {"host_beside_kernel", [] {
    int *p = managed(), *flag = pinned();
    *flag = 0;
    const cudaStream_t first = stream(), second = stream();
    besideWaiter<<<1, n, 0, first>>>(p);
    awaitHost<<<1, 1, 0, second>>>(flag);
    host[0] = p[1]; // host_beside_kernel: host-race
    __atomic_store_n(flag, 1, __ATOMIC_RELEASE);
  }},
  {"callback_in_other_stream", [] {
    int* p = managed();
    beforeCallback<<<1, n, 0, stream()>>>(p);
    cudaLaunchHostFunc(stream(), readInCallback, p);
  }},
};
// clang-format on
