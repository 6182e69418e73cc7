// Chains of 8-bit tensor-core products in registers, with no memory in the loop.
#include "program.h"

#include <mma.h>

using namespace nvcuda::wmma;
constexpr int blocks = 66, warps = 8, chains = 4, results = blocks * warps * chains * 256;

__global__ void accumulate(int* out, const signed char* in, int rounds) {
  fragment<matrix_a, 16, 16, 16, signed char, row_major> a[chains];
  fragment<matrix_b, 16, 16, 16, signed char, col_major> b;
  fragment<accumulator, 16, 16, 16, int> sums[chains];
  load_matrix_sync(b, in + threadIdx.x / 32 * 256, 16);
  for (int i = 0; i < chains; ++i) {
    load_matrix_sync(a[i], in + (warps + i) * 256, 16);
    fill_fragment(sums[i], blockIdx.x);
  }
  for (int round = 0; round < rounds; ++round)
    for (int i = 0; i < chains; ++i) mma_sync(sums[i], a[i], b, sums[i]);
  for (int i = 0; i < chains; ++i)
    store_matrix_sync(out + (threadIndex() / 32 * chains + i) * 256, sums[i], 16, mem_row_major);
}

int main() {
  int* out = device_zeros<int>(results);
  accumulate<<<blocks, 32 * warps>>>(out, device_below<signed char>(1, (warps + chains) * 256),
                                     256);
  print_digest("out", download(out, results));
}
