// Cooperative groups, and libcu++'s atomics, barriers, semaphores, pipelines and utilities.
#include "digest.h"
#include <cooperative_groups.h>
#include <cooperative_groups/memcpy_async.h>
#include <cooperative_groups/reduce.h>
#include <cooperative_groups/scan.h>
#include <cuda/atomic>
#include <cuda/barrier>
#include <cuda/latch>
#include <cuda/pipeline>
#include <cuda/semaphore>
#include <cuda/std/bit>
#include <cuda/std/complex>
#include <cuda/std/mdspan>
#include <cuda/std/variant>

namespace cg = cooperative_groups;
constexpr int threads = 128, blocks = 6, count = threads * blocks;
constexpr auto inBlock = cuda::thread_scope_block, inDevice = cuda::thread_scope_device;

#define KERNEL(name) __global__ void name(const int* in, int* out)
#define RANK (blockIdx.x * threads + threadIdx.x)
#pragma nv_diag_suppress static_var_with_dynamic_init

template <class Group>
__device__ int collectives(const Group& group, int value) {
  return cg::reduce(group, value, cg::plus<int>()) ^ cg::reduce(group, value, cg::greater<int>()) ^
         cg::exclusive_scan(group, value) ^ group.shfl(value, group.size() - 1) ^
         group.any(value % 16 == 0) << 20 ^ group.thread_rank() << 24;
}

template <int size>
KERNEL(tiles) {
  out[RANK] = collectives(cg::tiled_partition<size>(cg::this_thread_block()), in[RANK]);
}

KERNEL(partitions) {
  const auto warp = cg::tiled_partition<32>(cg::this_thread_block());
  const int value = in[RANK];
  out[RANK] = collectives(cg::labeled_partition(warp, value % 5), value) +
              collectives(cg::binary_partition(warp, value & 8), value) + warp.match_any(value % 3) +
              warp.ballot(value & 1) + warp.shfl_xor(value, 5) +
              cg::invoke_one_broadcast(warp, [] { return blockIdx.x; });
}

// Which lanes are coalesced is not defined, but what they add up to is.
KERNEL(coalesced) {
  if (in[RANK] % 3 == 0) return;
  cg::reduce_update_async(cg::coalesced_threads(), cuda::atomic_ref<int, inDevice>(*out), in[RANK],
                          cg::plus<int>());
}

KERNEL(grid) {
  const cg::grid_group all = cg::this_grid();
  int value = in[all.thread_rank()];
  for (int step = 1; step < count; step *= 3) {
    out[RANK] = value;
    all.sync();
    value += out[(RANK + step) % count];
    all.barrier_wait(all.barrier_arrive());
  }
  out[RANK] = value;
}

KERNEL(groupCopy) {
  __shared__ alignas(16) int staged[threads];
  const cg::thread_block block = cg::this_thread_block();
  cg::memcpy_async(block, staged, in + blockIdx.x * threads, sizeof staged);
  cg::wait(block);
  out[RANK] = staged[threads - 1 - threadIdx.x];
}

KERNEL(pipeline) {
  __shared__ cuda::pipeline_shared_state<inBlock, 2> state;
  __shared__ alignas(16) int staged[2][threads];
  const cg::thread_block block = cg::this_thread_block();
  auto pipe = cuda::make_pipeline(block, &state);
  int sum = 0;
  for (int step = 0; step <= blocks; step++) {
    if (step < blocks) {
      pipe.producer_acquire();
      cuda::memcpy_async(block, staged[step % 2], in + step * threads, sizeof staged[0], pipe);
      pipe.producer_commit();
    }
    if (step == 0) continue;
    pipe.consumer_wait();
    sum += staged[(step - 1) % 2][(threadIdx.x + step) % threads];
    pipe.consumer_release();
  }
  out[RANK] = sum;
}

KERNEL(barrier) {
  __shared__ cuda::barrier<inBlock> gate;
  __shared__ int values[threads];
  if (threadIdx.x == 0) init(&gate, threads);
  __syncthreads();
  cuda::memcpy_async(values + threadIdx.x, in + RANK, sizeof(int), gate);
  gate.arrive_and_wait();
  // Half of the threads that are left drop out in each round.
  for (int half = threads / 2; half > 0; half /= 2) {
    if (threadIdx.x >= half) return gate.arrive_and_drop();
    values[threadIdx.x] += values[threadIdx.x + half];
    gate.wait(gate.arrive());
  }
  out[blockIdx.x] = values[0];
}

__device__ cuda::binary_semaphore<inDevice> lock(1);
__device__ cuda::latch<inDevice>* everyone;
__device__ cuda::atomic<int, inDevice> turn(0);

KERNEL(waiting) {
  if (RANK == 0) everyone = new cuda::latch<inDevice>(count);
  cg::this_grid().sync();
  lock.acquire();
  out[0] += in[RANK];
  lock.release();
  everyone->arrive_and_wait();
  if (threadIdx.x != 0) return;
  // The last block goes first.
  for (int seen; (seen = turn.load()) != blocks - 1 - blockIdx.x;) turn.wait(seen);
  out[1] = out[1] * 7 + out[0] + blockIdx.x;
  turn++;
  turn.notify_all();
}

KERNEL(atomics) {
  using cuda::atomic_ref;
  const int value = in[RANK];
  atomic_ref<int>(out[0]).fetch_max(value, cuda::memory_order_relaxed);
  atomic_ref<int, inDevice>(out[1]).fetch_xor(value, cuda::memory_order_acq_rel);
  atomic_ref<float>(*(float*)(out + 2)) += value % 64;
  atomic_ref<double>(*(double*)(out + 4)).fetch_min(-value);
  atomic_ref<long long>(*(long long*)(out + 6)) -= (long long)value << 20;
  atomic_ref<short>(((short*)(out + 8))[value % 4]) += value;
  atomic_ref<char>(((char*)(out + 10))[value % 8]) |= 1 << value % 7;
  atomic_ref<unsigned> product(*(unsigned*)(out + 12));
  for (unsigned old = product; !product.compare_exchange_weak(old, (old | 1) * (value | 1));) {
  }
}

KERNEL(utilities) {
  namespace std = cuda::std;
  const unsigned value = std::mdspan(in, blocks, threads)(blockIdx.x, threadIdx.x);
  const std::complex<double> square = std::complex<double>(value, 3) * std::complex<double>(value, 3);
  std::variant<int, float> either = int(value);
  if (value & 1) either = value / 4.f;
  out[RANK] = std::rotl(value, 9) + std::popcount(value) + std::bit_ceil(value) + int(square.imag()) +
              std::visit([](auto held) { return int(held * 2); }, either) +
              int((__int128(value) << 70) / 1000003 % 1000);
}

int main() {
  int *in = managed<int>(count), *out = managed<int>(count);
  cudaDeviceSynchronize();
  for (int i = 0; i < count; i++) in[i] = scramble(i) % 10000;
  void* arguments[] = {&in, &out};
  const auto run = [&](const char* name, void (*kernel)(const int*, int*)) {
    cudaMemset(out, 0, count * sizeof(int));
    cudaLaunchCooperativeKernel((void*)kernel, blocks, threads, arguments);
    digest(name, out, count);
  };
#define RUN(kernel) run(#kernel, kernel)
  RUN(tiles<4>), RUN(tiles<32>), RUN(tiles<64>), RUN(partitions), RUN(coalesced), RUN(grid);
  RUN(groupCopy), RUN(pipeline), RUN(barrier), RUN(waiting), RUN(atomics), RUN(utilities);
}
