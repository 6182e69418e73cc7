// nvcc: -lcuda -Wno-deprecated-declarations
// Texture and surface references, which only the driver API can still bind.
#include "show.h"
#include <cuda.h>

const char* const code = R"(
.version 7.0
.target sm_75
.address_size 64
.global .texref line;
.global .texref plane;
.global .surfref canvas;
.global .u32 plain;
.visible .entry fetch(.param .u64 out) {
  .reg .pred %p<3>;
  .reg .b32 %r<8>;
  .reg .b64 %d<3>;
  ld.param.u64 %d0, [out];
  tex.1d.v4.u32.s32 {%r0, %r1, %r2, %r3}, [line, {5}];
  tex.2d.v4.f32.f32 {%r1, %r2, %r3, %r4}, [plane, {1.25, 0.5}];
  mov.u64 %d1, plane;
  txq.width.b32 %r2, [%d1];
  suld.b.2d.b32.trap {%r3}, [canvas, {8, 1}];
  st.v4.u32 [%d0], {%r0, %r1, %r2, %r3};
  mov.u64 %d2, canvas;
  istypep.texref %p0, %d1;
  istypep.texref %p1, %d2;
  istypep.surfref %p2, %d2;
  selp.u32 %r3, 1, 0, %p0;
  @%p1 add.u32 %r3, %r3, 2;
  @%p2 add.u32 %r3, %r3, 4;
  st.u32 [%d0+16], %r3;
})";

int main() {
  constexpr int side = 8, words = 8;
  unsigned* results = zeros<unsigned>(3 * words);
  unsigned* numbers = zeros<unsigned>(1024);
  std::vector<unsigned> counting(1024);
  std::vector<float> texels(side * side);
  for (unsigned i = 0; i < counting.size(); i++) counting[i] = i * 0x01010101;
  for (unsigned i = 0; i < texels.size(); i++) texels[i] = i;
  DO(cudaMemcpy(numbers, counting.data(), 4096, cudaMemcpyDefault));
  const auto address = reinterpret_cast<CUdeviceptr>(numbers);
  CUarray array;
  const CUDA_ARRAY3D_DESCRIPTOR shape{
      side, side, 0, CU_AD_FORMAT_FLOAT, 1, CUDA_ARRAY3D_SURFACE_LDST};
  DO(cuArray3DCreate(&array, &shape));
  DO(cudaMemcpy2DToArray(reinterpret_cast<cudaArray_t>(array), 0, 0, texels.data(), side * 4,
                         side * 4, side, cudaMemcpyDefault));

  CUmodule module;
  CUfunction kernel;
  CUtexref line, plane, other;
  CUsurfref canvas;
  DO(cuModuleLoadData(&module, code));
  DO(cuModuleGetFunction(&kernel, module, "fetch"));
  DO(cuModuleGetTexRef(&line, module, "line"));
  DO(cuModuleGetTexRef(&plane, module, "plane"));
  DO(cuModuleGetSurfRef(&canvas, module, "canvas"));
  SHOW((cuModuleGetTexRef(&other, module, "line"), other == line));
  SHOW(cuModuleGetTexRef(&other, module, "plain"));
  SHOW(cuModuleGetTexRef(&other, module, "canvas"));

  CUaddress_mode mode;
  CUarray bound;
  CUarray_format format;
  CUdeviceptr start;
  int channels;
  unsigned flags;
  size_t offset;
  SHOW((cuTexRefGetAddressMode(&mode, line, 0), mode));
  SHOW((cuTexRefGetFormat(&format, &channels, line), format * 10 + channels));
  SHOW((cuTexRefGetFlags(&flags, line), flags));
  SHOW(cuTexRefGetArray(&bound, line));
  SHOW(cuTexRefGetAddress(&start, line));
  SHOW(cuSurfRefGetArray(&bound, canvas));
  SHOW(cuTexRefSetAddressMode(line, 3, CU_TR_ADDRESS_MODE_WRAP));
  SHOW(cuTexRefSetFormat(line, CU_AD_FORMAT_FLOAT, 3));
  SHOW(cuTexRefSetFilterMode(nullptr, CU_TR_FILTER_MODE_POINT));
  SHOW(cuTexRefSetArray(plane, nullptr, CU_TRSA_OVERRIDE_FORMAT));

  // Each launch keeps the settings that it was made with.
  auto launchNext = [&, next = results]() mutable {
    void* arguments[]{&next};
    DO(cuLaunchKernel(kernel, 1, 1, 1, 1, 1, 1, 0, nullptr, arguments, nullptr));
    next += words;
  };
  DO(cuTexRefSetFormat(line, CU_AD_FORMAT_UNSIGNED_INT32, 1));
  DO(cuTexRefSetFlags(line, CU_TRSF_READ_AS_INTEGER));
  DO(cuTexRefSetAddress(&offset, line, address, 400));
  DO(cuTexRefSetArray(plane, array, CU_TRSA_OVERRIDE_FORMAT));
  DO(cuSurfRefSetArray(canvas, array, 0));
  launchNext();
  DO(cuTexRefSetAddress(&offset, line, address + 520, 400));
  DO(cuTexRefSetFormat(line, CU_AD_FORMAT_UNSIGNED_INT8, 2));
  DO(cuTexRefSetFilterMode(plane, CU_TR_FILTER_MODE_LINEAR));
  DO(cuTexRefSetFlags(plane, CU_TRSF_NORMALIZED_COORDINATES));
  DO(cuTexRefSetAddressMode(plane, 0, CU_TR_ADDRESS_MODE_WRAP));
  DO(cuTexRefSetAddressMode(plane, 1, CU_TR_ADDRESS_MODE_BORDER));
  launchNext();
  SHOW(offset);
  SHOW((cuTexRefGetAddress(&start, line), start - address));
  SHOW((cuTexRefGetArray(&bound, plane), bound == array));
  const CUDA_ARRAY_DESCRIPTOR rows{20, 4, CU_AD_FORMAT_UNSIGNED_INT8, 4};
  SHOW(cuTexRefSetAddress2D(plane, &rows, address + 4, 128));
  DO(cuTexRefSetAddress2D(plane, &rows, address, 128));
  DO(cuTexRefSetFilterMode(plane, CU_TR_FILTER_MODE_POINT));
  DO(cuTexRefSetAddressMode(plane, 0, CU_TR_ADDRESS_MODE_MIRROR));
  DO(cuTexRefSetFlags(line, 0));
  launchNext();
  for (int i = 0; i < 3 * words; i++)
    printf("%x%c", fetch(results + i), i % words == words - 1 ? '\n' : ' ');
  DO(cuModuleUnload(module));
}
