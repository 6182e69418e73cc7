// Attention scores for a batch of heads, by bfloat16 fragments read straight from global memory.
#include "../programs/program.h"

#include <cuda_bf16.h>
#include <mma.h>

using namespace nvcuda::wmma;
constexpr int heads = 24, tokens = 256, depth = 128;

__global__ void scores(float* out, const nv_bfloat16* queries, const nv_bfloat16* keys) {
  const int row = blockIdx.y * tokens + blockIdx.x * 16;
  fragment<matrix_a, 16, 16, 16, nv_bfloat16, row_major> query[depth / 16];
  for (int k = 0; k < depth / 16; ++k)
    load_matrix_sync(query[k], queries + row * depth + 16 * k, depth);
  for (int column = threadIdx.x / 32 * 16; column < tokens; column += blockDim.x / 2) {
    fragment<matrix_b, 16, 16, 16, nv_bfloat16, col_major> key;
    fragment<accumulator, 16, 16, 16, float> sum;
    fill_fragment(sum, 0);
    for (int k = 0; k < depth / 16; ++k) {
      load_matrix_sync(key, keys + (blockIdx.y * tokens + column) * depth + 16 * k, depth);
      mma_sync(sum, query[k], key, sum);
    }
    for (float& score : sum.x) score = __expf(0.09f * score);
    store_matrix_sync(out + row * tokens + column, sum, tokens, mem_row_major);
  }
}

int main() {
  float* out = device_zeros<float>(heads * tokens * tokens);
  scores<<<dim3(tokens / 16, heads), 128>>>(out,
                                            device_reals<nv_bfloat16>(1, heads * tokens * depth),
                                            device_reals<nv_bfloat16>(2, heads * tokens * depth));
  print_sum("scores", download(out, heads * tokens * tokens));
}
