// nvcc: -gencode arch=compute_90a,code=compute_90a -lcuda
// Tensor copies in each swizzle, and wgmma on each layout of shared memory.
#include "elements.h"

#include <cuda.h>

constexpr int sharedBytes = 16384;

/// Swizzles repeat every 1024 bytes.
__device__ unsigned loadShared(const uint4* contents, uint4*& shared) {
  __shared__ alignas(1024) uint4 memory[sharedBytes / 16];
  for (int i = threadIdx.x; i < sharedBytes / 16; i += blockDim.x) memory[i] = contents[i];
  asm volatile("fence.proxy.async;" ::: "memory");
  __syncthreads();
  shared = memory;
  return __cvta_generic_to_shared(memory);
}

/// Loads the box at `from`, shows all of shared memory, and stores the box at `to`.
__global__ void copyBox(const __grid_constant__ CUtensorMap map, int3 from, int3 to, int bytes,
                        uint4* seen) {
  __shared__ uint64_t barrier;
  uint4* shared;
  const unsigned box = loadShared(seen, shared) + 256;
  if (threadIdx.x == 0)
    asm volatile("{ .reg .pred done; mbarrier.init.shared.b64 [%1], 1; fence.proxy.async;"
                 "cp.async.bulk.prefetch.tensor.3d.L2.global [%2, {%4, %5, %6}];"
                 "cp.async.bulk.tensor.3d.shared::cluster.global.mbarrier::complete_tx::bytes"
                 " [%0], [%2, {%4, %5, %6}], [%1];"
                 "mbarrier.arrive.expect_tx.shared.b64 _, [%1], %3;"
                 "again: mbarrier.try_wait.parity.shared.b64 done, [%1], 0; @!done bra again;"
                 "cp.async.bulk.tensor.3d.global.shared::cta.tile.bulk_group"
                 " [%2, {%7, %8, %9}], [%0];"
                 "cp.async.bulk.commit_group; cp.async.bulk.wait_group 0; }" ::"r"(box),
                 "r"(static_cast<unsigned>(__cvta_generic_to_shared(&barrier))), "l"(&map),
                 "r"(bytes), "r"(from.x), "r"(from.y), "r"(from.z), "r"(to.x), "r"(to.y), "r"(to.z)
                 : "memory");
  __syncthreads();
  for (int i = threadIdx.x; i < sharedBytes / 16; i += blockDim.x) seen[i] = shared[i];
}

void checkCopies() {
  struct Case {
    const char* name;
    CUtensorMapDataType type;
    unsigned elementBytes, width, swizzle, rowStep, fill;
  };
  constexpr Case cases[] = {
      {"plain", CU_TENSOR_MAP_DATA_TYPE_UINT8, 1, 48, 0, 1, 0},
      {"every third row", CU_TENSOR_MAP_DATA_TYPE_INT32, 4, 12, 0, 3, 0},
      {"32-byte swizzle", CU_TENSOR_MAP_DATA_TYPE_FLOAT16, 2, 16, 1, 1, 1},
      {"64-byte swizzle", CU_TENSOR_MAP_DATA_TYPE_FLOAT32, 4, 16, 2, 1, 1},
      {"128-byte swizzle", CU_TENSOR_MAP_DATA_TYPE_FLOAT64, 8, 16, 3, 1, 1},
      {"narrower than its swizzle", CU_TENSOR_MAP_DATA_TYPE_BFLOAT16, 2, 16, 3, 1, 0},
      {"wider than its swizzle", CU_TENSOR_MAP_DATA_TYPE_BFLOAT16, 2, 32, 1, 1, 0},
      {"odd width", CU_TENSOR_MAP_DATA_TYPE_UINT8, 1, 20, 0, 1, 0},
  };
  constexpr size_t tensorBytes = 256 * 12 * 3;
  for (const Case& c : cases) {
    char* tensor = managed<char>(tensorBytes);
    uint4* seen = managed<uint4>(sharedBytes / 16);
    fill(tensor, tensorBytes, u8);
    const cuuint64_t sizes[] = {112 / c.elementBytes, 11, 3}, strides[] = {256, 256 * 12};
    const cuuint32_t box[] = {c.width, 10, 2}, steps[] = {1, c.rowStep, 1};
    CUtensorMap map;
    const CUresult status =
        cuTensorMapEncodeTiled(&map, c.type, 3, tensor, sizes, strides, box, steps,
                               CU_TENSOR_MAP_INTERLEAVE_NONE, CUtensorMapSwizzle(c.swizzle),
                               CU_TENSOR_MAP_L2_PROMOTION_NONE, CUtensorMapFloatOOBfill(c.fill));
    printf("%s: %d\n", c.name, status);
    if (status != CUDA_SUCCESS) continue;
    const int chunk = 16 / c.elementBytes, rows = (10 + c.rowStep - 1) / c.rowStep;
    copyBox<<<1, 64>>>(map, {-chunk, 3, -1}, {5 * chunk, 2, 1}, c.width * c.elementBytes * rows * 2,
                       seen);
    report("  shared", seen, sharedBytes);
    report("  tensor", tensor, tensorBytes);
  }
}

struct Registers {
  uint32_t d[12], a[4];
};

#define D4 "{%0,%1,%2,%3}"
#define D8 "{%0,%1,%2,%3,%4,%5,%6,%7}"
#define D12 "{%0,%1,%2,%3,%4,%5,%6,%7,%8,%9,%10,%11}"
#define IN_REGISTERS ",{%12,%13,%14,%15},%17,keep"
#define IN_SHARED ",%16,%17,keep"
#define FOUR(kind, x, i) kind(x[i]), kind(x[i + 1]), kind(x[i + 2]), kind(x[i + 3])
#define PRODUCT(text)                                                                              \
  asm volatile("{ .reg .pred keep; setp.ne.u32 keep, %18, 1; wgmma.fence.sync.aligned;"            \
               "wgmma.mma_async.sync.aligned." text "; wgmma.commit_group.sync.aligned;"           \
               "wgmma.wait_group.sync.aligned 0; }"                                                \
               : FOUR("+r", r.d, 0), FOUR("+r", r.d, 4), FOUR("+r", r.d, 8), FOUR("+r", r.a, 0)    \
               : "l"(a), "l"(b), "r"(blockIdx.x)                                                   \
               : "memory")

/// Each block uses one of the four swizzles. The second drops C.
template <int form>
__global__ void multiply(Registers* registers, const uint4* contents) {
  uint4* shared;
  const uint64_t start = loadShared(contents, shared) / 16, swizzle = blockIdx.x;
  const uint64_t a = start | 8 << 16 | 64ULL << 32 | swizzle << 62;
  const uint64_t b = start + 512 + 2 * (swizzle == 1) | 128 << 16 | 64ULL << 32 | swizzle << 62;
  Registers& stored = registers[blockIdx.x * blockDim.x + threadIdx.x];
  Registers r = stored;
  if (form == 0) PRODUCT("m64n24k16.f32.f16.f16 " D12 IN_SHARED ",1,1,0,0");
  if (form == 1) PRODUCT("m64n24k16.f32.bf16.bf16 " D12 IN_SHARED ",-1,1,1,1");
  if (form == 2) PRODUCT("m64n48k16.f16.f16.f16 " D12 IN_REGISTERS ",-1,-1,1");
  if (form == 3) PRODUCT("m64n8k8.f32.tf32.tf32 " D4 IN_SHARED ",1,-1");
  if (form == 4) PRODUCT("m64n16k32.f32.e4m3.e4m3 " D8 IN_REGISTERS ",-1,1");
  if (form == 5) PRODUCT("m64n16k32.s32.s8.u8.satfinite " D8 IN_SHARED);
  if (form == 6) PRODUCT("m64n8k256.s32.b1.b1.and.popc " D4 IN_SHARED);
  stored = r;
}

template <int form>
void checkProduct(const char* name, Element factors, Element sums) {
  constexpr int swizzles = 4, threads = 256;
  auto* registers = managed<Registers>(swizzles * threads);
  auto* contents = managed<uint4>(sharedBytes / 16);
  fill(contents, sharedBytes, factors);
  for (int i = 0; i < swizzles * threads; i++) {
    fill(registers[i].a, sizeof registers[i].a, factors);
    fill(registers[i].d, sizeof registers[i].d, sums);
  }
  multiply<form><<<swizzles, threads>>>(registers, contents);
  for (int i = 0; i < swizzles; i++)
    report(name, registers + i * threads, threads * sizeof *registers);
}

int main(int argc, char**) {
  verbose = argc > 1;
  checkProduct<0>("halves", f16, f32);
  checkProduct<1>("transposed and negated", bf16, f32);
  checkProduct<2>("A in registers", f16, f16);
  checkProduct<3>("tf32", tf32, f32);
  checkProduct<4>("fp8", e4m3, f32);
  checkProduct<5>("bytes", s8, s32);
  checkProduct<6>("bits", b1, s32);
  checkCopies();
}
