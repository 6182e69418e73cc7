// Mbarriers, bulk copies and clusters.
#include "planting.cuh"

namespace cg = cooperative_groups;
using Barrier = cuda::barrier<cuda::thread_scope_block>;
#pragma nv_diag_suppress static_var_with_dynamic_init

__global__ void writeAfterArrival(int* p) {
  __shared__ int s[n];
  __shared__ Barrier barrier;
  if (T == 0) init(&barrier, n);
  s[T] = 0;
  __syncthreads();
  auto token = barrier.arrive();
  s[T] = T + 1; // write_after_arrival: other
  barrier.wait(std::move(token));
  p[T] = s[n - 1 - T]; // write_after_arrival: race
}
__global__ void barrierUnready() {
  __shared__ Barrier barrier;
  if (T == 0) init(&barrier, n); // mbarrier_unready: other
  barrier.arrive_and_wait();     // mbarrier_unready: race
}
__global__ void arrivalDeadlock() {
  __shared__ Barrier barrier;
  if (T == 0) init(&barrier, n + 1);
  __syncthreads();
  barrier.arrive_and_wait(); // mbarrier_deadlock: deadlock
}
__global__ void wrongStage(int* p, int* q) {
  __shared__ alignas(16) int s[2][n / 2];
  __shared__ Barrier full[2];
  if (T < 2) init(&full[T], n);
  __syncthreads();
  const cuda::aligned_size_t<16> bytes(sizeof s[0]);
  if (T == 0) cuda::memcpy_async(s[0], p, bytes, full[0]);
  if (T == 0) cuda::memcpy_async(s[1], p, bytes, full[1]); // bulk_wrong_stage: other
  full[0].arrive_and_wait();
  q[T] = s[1][T / 2]; // bulk_wrong_stage: unawaited-copy
  full[1].arrive_and_wait();
}
__global__ void bulkPastEnd(int* p, int* q) {
  __shared__ alignas(16) int s[n];
  __shared__ Barrier full;
  if (T == 0) init(&full, n);
  __syncthreads();
  const cuda::aligned_size_t<16> bytes(sizeof s);
  if (T == 0) cuda::memcpy_async(s, p + 4, bytes, full); // bulk_past_end: out-of-bounds
  full.arrive_and_wait();
  q[T] = s[T];
}
__global__ void __cluster_dims__(2) missingClusterSync(int* p) {
  __shared__ int s[n];
  const cg::cluster_group cluster = cg::this_cluster();
  const int* theirs = cluster.map_shared_rank(s, blockIdx.x ^ 1);
  s[T] = 0;
  cluster.sync();
  s[T] = T + 1; // missing_cluster_sync: other
  __syncthreads();
  p[blockIdx.x * n + T] = theirs[T]; // missing_cluster_sync: race
  cluster.sync();
}
__global__ void __cluster_dims__(2) ownerExits(int* p) {
  __shared__ int s[n];
  const cg::cluster_group cluster = cg::this_cluster();
  const int* theirs = cluster.map_shared_rank(s, blockIdx.x ^ 1);
  s[T] = T;
  cluster.sync();
  p[blockIdx.x * n + T] = theirs[T]; // owner_exits: use-after-free
}
__global__ void __cluster_dims__(2) remotePastEnd(int shift) {
  __shared__ int s[n];
  const cg::cluster_group cluster = cg::this_cluster();
  int* theirs = cluster.map_shared_rank(s, blockIdx.x ^ 1);
  cluster.sync();
  theirs[T + shift] = T; // remote_past_end: out-of-bounds
  cluster.sync();
}

// clang-format off
const Planted hopperBugs{
  {"write_after_arrival", [] { writeAfterArrival<<<1, n>>>(zeros()); }},
  {"mbarrier_unready", [] { barrierUnready<<<1, n>>>(); }},
  {"mbarrier_deadlock", [] { arrivalDeadlock<<<1, n>>>(); }},
  {"bulk_wrong_stage", [] { wrongStage<<<1, n>>>(zeros(), zeros()); }},
  {"bulk_past_end", [] { bulkPastEnd<<<1, n>>>(zeros(), zeros()); }},
  {"missing_cluster_sync", [] { missingClusterSync<<<2, n>>>(zeros(8 * n)); }},
  {"owner_exits", [] { ownerExits<<<2, n>>>(zeros(8 * n)); }},
  {"remote_past_end", [] { remotePastEnd<<<2, n>>>(1); }},
};
// clang-format on
