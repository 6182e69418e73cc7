// cp.async, bulk copies and mbarriers, directly and through the libraries built on them.
#include "samples.h"

#include <cooperative_groups.h>
#include <cooperative_groups/memcpy_async.h>
#include <cuda/barrier>
#include <cuda/pipeline>

#pragma nv_diag_suppress static_var_with_dynamic_init

namespace cg = cooperative_groups;
using Barrier = cuda::barrier<cuda::thread_scope_block>;

constexpr int threads = 96, rounds = 7, blocks = 3, words = blocks * rounds * threads;

__device__ unsigned sharedAddress(const void* data) { return __cvta_generic_to_shared(data); }
__device__ int tileStart(int round) { return (blockIdx.x * rounds + round) * threads; }
/// Shows whether the whole tile had arrived.
__device__ unsigned mix(const unsigned* tile, int i) { return tile[i] * 3 + tile[threads - 1 - i]; }

__global__ void partialCopies(unsigned* out, const unsigned* in) {
  __shared__ uint4 tile[threads];
  const unsigned i = threadIdx.x, to = sharedAddress(&tile[i]);
  asm volatile("cp.async.cg.shared.global.L2::128B [%0], [%1], 16, %2;"
               "cp.async.wait_all;" ::"r"(to),
               "l"(i % 17 == 0 ? nullptr : in + 4 * i), "r"(i % 17)
               : "memory");
  if (i % 3 == 0)
    asm volatile("{ .reg .pred skip; setp.eq.u32 skip, %2, 0;"
                 "cp.async.ca.shared.global [%0+8], [%1+8], 8, skip;"
                 "cp.async.ca.shared.global [%0], [%1], 4, 3; }"
                 "cp.async.commit_group; cp.async.wait_group 0;" ::"r"(to),
                 "l"(in), "r"(i % 2)
                 : "memory");
  reinterpret_cast<uint4*>(out)[blockIdx.x * threads + i] = tile[i];
}

__global__ void groupCopies(unsigned* out, const unsigned* in) {
  __shared__ unsigned tile[threads];
  const cg::thread_block block = cg::this_thread_block();
  for (int round = 0; round < rounds; round++) {
    cg::memcpy_async(block, tile, in + tileStart(round), sizeof tile);
    cg::wait(block);
    out[tileStart(round) + threadIdx.x] = mix(tile, threadIdx.x);
    block.sync();
  }
}

/// Aligned copies with a barrier are bulk copies.
__global__ void barrierCopies(unsigned* out, const unsigned* in) {
  __shared__ alignas(16) unsigned tile[threads];
  __shared__ Barrier barrier;
  const cg::thread_block block = cg::this_thread_block();
  if (threadIdx.x == 0) init(&barrier, threads);
  block.sync();
  for (int round = 0; round < rounds; round++) {
    const unsigned* from = in + tileStart(round);
    if (round % 2 == 0)
      cuda::memcpy_async(block, tile, from, cuda::aligned_size_t<16>(sizeof tile), barrier);
    else
      cuda::memcpy_async(tile + threadIdx.x, from + threadIdx.x, sizeof(unsigned), barrier);
    barrier.arrive_and_wait();
    out[tileStart(round) + threadIdx.x] = mix(tile, threadIdx.x);
    barrier.arrive_and_wait();
  }
}

/// The first 20 threads produce, and the others consume.
__global__ void pipelinedCopies(unsigned* out, const unsigned* in) {
  constexpr int stages = 2, producers = 20;
  __shared__ unsigned tiles[stages][threads];
  __shared__ cuda::pipeline_shared_state<cuda::thread_scope_block, stages> state;
  auto pipeline = cuda::make_pipeline(cg::this_thread_block(), &state, producers);
  for (int round = 0; round < rounds; round++) {
    unsigned* tile = tiles[round % stages];
    if (threadIdx.x < producers) {
      pipeline.producer_acquire();
      for (int i = threadIdx.x; i < threads; i += producers)
        cuda::memcpy_async(tile + i, in + tileStart(round) + i, sizeof(unsigned), pipeline);
      pipeline.producer_commit();
    } else {
      pipeline.consumer_wait();
      out[tileStart(round) + threadIdx.x] = mix(tile, threadIdx.x);
      pipeline.consumer_release();
    }
  }
}

/// Threads leave in turn, while the others go on summing what they wrote.
__global__ void dropOuts(unsigned* out, const unsigned* in) {
  __shared__ unsigned tile[threads];
  __shared__ Barrier barrier;
  if (threadIdx.x == 0) init(&barrier, threads);
  __syncthreads();
  for (int round = 0; round < rounds; round++) {
    tile[threadIdx.x] = in[tileStart(round) + threadIdx.x];
    if (threadIdx.x % 11 == round) return barrier.arrive_and_drop();
    barrier.arrive_and_wait();
    out[tileStart(round) + threadIdx.x] = mix(tile, threadIdx.x);
    barrier.arrive_and_wait();
  }
}

/// One thread takes a barrier through two phases, and writes what it saw with a bulk copy.
__global__ void barrierStates(unsigned* out, const unsigned*) {
  __shared__ uint64_t barrier;
  __shared__ alignas(16) unsigned seen[8];
  if (threadIdx.x != 0) return;
  int step = 0;
#define STEP(text)                                                                                 \
  asm volatile("{ .reg .b64 state; .reg .pred p; mov.pred p, 0; mov.b32 %0, 0;" text               \
               "; @p mov.b32 %0, 1; }"                                                             \
               : "=r"(seen[step++])                                                                \
               : "l"(&barrier)                                                                     \
               : "memory")
  STEP("mbarrier.init.b64 [%1], 5; mbarrier.test_wait.parity.b64 p, [%1], 1");
  STEP("mbarrier.arrive.noComplete.b64 state, [%1], 2; mbarrier.pending_count.b64 %0, state");
  STEP("mbarrier.arrive.expect_tx.b64 state, [%1], 48; mbarrier.test_wait.b64 p, [%1], state");
  STEP("mbarrier.arrive_drop.b64 _, [%1], 2; mbarrier.test_wait.parity.b64 p, [%1], 0");
  STEP("mbarrier.complete_tx.b64 [%1], 48; mbarrier.try_wait.parity.b64 p, [%1], 0");
  STEP("mbarrier.arrive.noComplete.b64 state, [%1], 1; mbarrier.pending_count.b64 %0, state");
  STEP("cp.async.mbarrier.arrive.noinc.b64 [%1]; mbarrier.arrive.b64 state, [%1];"
       "again: mbarrier.try_wait.b64 p, [%1], state, 100; @!p bra again");
  STEP("mbarrier.test_wait.parity.b64 p, [%1], 0; mbarrier.inval.b64 [%1]");
  asm volatile(
      "fence.proxy.async; cp.async.bulk.global.shared::cta.bulk_group [%0], [%1], 32;"
      "cp.async.bulk.commit_group; cp.async.bulk.wait_group 0;" ::"l"(out + 8 * blockIdx.x),
      "r"(sharedAddress(seen))
      : "memory");
}

int main(int argc, char**) {
  verbose = argc > 1;
  unsigned* in = managed<unsigned>(words);
  for (int i = 0; i < words; i++) in[i] = randomWord();
  const std::pair<const char*, void (*)(unsigned*, const unsigned*)> kernels[] = {
      {"partial copies", partialCopies}, {"group copies", groupCopies},
      {"barrier copies", barrierCopies}, {"pipelined copies", pipelinedCopies},
      {"drop-outs", dropOuts},           {"barrier states", barrierStates}};
  for (const auto& [name, kernel] : kernels) {
    unsigned* out = managed<unsigned>(words);
    kernel<<<blocks, threads>>>(out, in);
    report(name, out, words * sizeof *out);
  }
}
