// nvcc: -lcuda
// The driver API: contexts, modules, libraries, the linker, virtual memory, and its use beside the
// runtime.
#include "show.h"
#include <cstring>
#include <cuda.h>
#include <unistd.h>

#define HEADER ".version 7.0\n.target sm_75\n.address_size 64\n"
const char* const adder = HEADER R"(
.visible .global .u32 bias = 100;
.visible .entry add(.param .u64 out, .param .u32 value) {
  .reg .b32 %r<3>;
  .reg .b64 %p;
  ld.param.u64 %p, [out];
  ld.param.u32 %r0, [value];
  ld.global.u32 %r1, [bias];
  add.u32 %r2, %r0, %r1;
  red.add.u32 [%p], %r2;
  ret;
})";
const char* const caller = HEADER R"(
.extern .func (.param .u32 result) answer();
.visible .entry ask(.param .u64 out) {
  .reg .b32 %r;
  .reg .b64 %p;
  .param .u32 result;
  call (result), answer, ();
  ld.param.u32 %r, [result];
  ld.param.u64 %p, [out];
  st.u32 [%p], %r;
  ret;
})";
const char* const callee = HEADER R"(
.visible .func (.param .u32 result) answer() {
  st.param.u32 [result], 42;
  ret;
})";

__global__ void twice(int* value) { *value *= 2; }

int read(CUdeviceptr address) {
  int value = -1;
  DO(cuMemcpyDtoH(&value, address, 4));
  return value;
}

void contexts() {
  CUdevice device;
  CUcontext first, second, current;
  CUdeviceptr memory;
  unsigned flags;
  int count, active;
  SHOW(cuDeviceGetCount(&count));
  SHOW(cuDriverGetVersion(&count));
  SHOW(cuInit(1));
  SHOW(cuInit(0));
  SHOW(cuDeviceGet(&device, 9));
  DO(cuDeviceGet(&device, 0));
  SHOW(cuMemAlloc(&memory, 4));
  SHOW(cuCtxSynchronize());
  SHOW(cuCtxPopCurrent(&current));
  SHOW((cuCtxGetCurrent(&current), current == nullptr));
  DO(cuCtxCreate(&first, nullptr, 0, device));
  DO(cuCtxCreate(&second, nullptr, CU_CTX_SCHED_YIELD, device));
  SHOW((cuCtxGetFlags(&flags), flags));
  SHOW((cuCtxPopCurrent(&current), current == second));
  SHOW((cuCtxGetCurrent(&current), current == first));
  SHOW(cuCtxDestroy(second));
  SHOW(cuCtxDestroy(first));
  SHOW(cuCtxDestroy(nullptr));
  SHOW((cuCtxGetCurrent(&current), current == nullptr));
  SHOW((cuDevicePrimaryCtxGetState(device, &flags, &active), active));
  SHOW(cuDevicePrimaryCtxRelease(device));
  DO(cudaFree(nullptr));
  SHOW((cuDevicePrimaryCtxGetState(device, &flags, &active), active));
  DO(cuDevicePrimaryCtxRetain(&first, device));
  SHOW((cuCtxGetCurrent(&current), current == first));
  SHOW(cuCtxDestroy(first));
  const char *name, *text;
  for (int code : {0, 1, 2, 3, 201, 218, 400, 500, 700}) {
    DO(cuGetErrorName((CUresult)code, &name));
    DO(cuGetErrorString((CUresult)code, &text));
    printf("%s: %s\n", name, text);
  }
  SHOW(cuGetErrorName((CUresult)12345, &name));
}

void modules(CUdeviceptr out) {
  CUmodule module;
  CUfunction add;
  CUdeviceptr bias;
  size_t size;
  int value = 1;
  SHOW(cuModuleLoad(&module, "/no/such/file"));
  SHOW(cuModuleLoadData(&module, nullptr));
  SHOW(cuModuleLoadData(&module, HEADER "nonsense"));
  SHOW(cuModuleLoadData(&module, HEADER ".entry bad() { nonsense; }"));
  SHOW(cuModuleLoadData(&module, adder));
  SHOW(cuModuleGetFunction(&add, module, "missing"));
  SHOW(cuModuleGetFunction(&add, nullptr, "add"));
  SHOW(cuModuleGetGlobal(&bias, &size, module, "missing"));
  DO(cuModuleGetFunction(&add, module, "add"));
  DO(cuModuleGetGlobal(&bias, &size, module, "bias"));
  SHOW(read(bias) + size);
  SHOW((cuFuncGetAttribute(&value, CU_FUNC_ATTRIBUTE_PTX_VERSION, add), value));
  value = 1;
  void* arguments[] = {&out, &value};
  SHOW(cuLaunchKernel(add, 2, 1, 1, 3, 1, 1, 0, nullptr, arguments, nullptr));
  SHOW(cuLaunchKernel(add, 0, 1, 1, 3, 1, 1, 0, nullptr, arguments, nullptr));
  SHOW(cuLaunchKernel(add, 1, 1, 1, 1, 1, 1, 0, nullptr, nullptr, nullptr));
  SHOW(cuLaunchKernel(nullptr, 1, 1, 1, 1, 1, 1, 0, nullptr, arguments, nullptr));
  struct {
    CUdeviceptr out;
    int value;
  } packed = {out, 900};
  size = 12;
  void* extra[] = {CU_LAUNCH_PARAM_BUFFER_POINTER, &packed, CU_LAUNCH_PARAM_BUFFER_SIZE, &size,
                   CU_LAUNCH_PARAM_END};
  SHOW(cuLaunchKernel(add, 1, 1, 1, 1, 1, 1, 0, nullptr, nullptr, extra));
  SHOW(cuLaunchKernel(add, 1, 1, 1, 1, 1, 1, 0, nullptr, arguments, extra));
  twice<<<1, 1>>>((int*)out);
  SHOW(read(out));
  int grid, block;
  SHOW((cuOccupancyMaxPotentialBlockSize(&grid, &block, add, nullptr, 0, 0), grid * 10000 + block));
  SHOW(cuModuleUnload(module));

  CUlibrary library;
  CUkernel kernel;
  DO(cuLibraryLoadData(&library, adder, nullptr, nullptr, 0, nullptr, nullptr, 0));
  SHOW(cuLibraryGetKernel(&kernel, library, "missing"));
  DO(cuLibraryGetKernel(&kernel, library, "add"));
  DO(cuLibraryGetGlobal(&bias, nullptr, library, "bias"));
  DO(cuMemsetD32(bias, 7, 1));
  SHOW(cuLaunchKernel((CUfunction)kernel, 1, 1, 1, 1, 1, 1, 0, nullptr, arguments, nullptr));
  SHOW(cudaLaunchKernel((const void*)kernel, 1, 1, arguments));
  SHOW(read(out));
  SHOW(cuLibraryUnload(library));

  CUlinkState link;
  void* image;
  DO(cuLinkCreate(0, nullptr, nullptr, &link));
  for (const char* text : {caller, callee})
    DO(cuLinkAddData(link, CU_JIT_INPUT_PTX, (void*)text, strlen(text) + 1, "part", 0, nullptr,
                     nullptr));
  SHOW(cuLinkComplete(link, &image, &size));
  DO(cuModuleLoadData(&module, image));
  DO(cuLinkDestroy(link));
  DO(cuModuleGetFunction(&add, module, "ask"));
  DO(cuLaunchKernel(add, 1, 1, 1, 1, 1, 1, 0, nullptr, arguments, nullptr));
  SHOW(read(out));
}

void memory(CUdeviceptr out) {
  CUdeviceptr base;
  size_t size;
  unsigned type;
  SHOW(cuMemAlloc(&base, 0));
  SHOW(cuMemFree(out + 4));
  SHOW((cuMemGetAddressRange(&base, &size, out + 9), (base == out) + size));
  SHOW(cuMemGetAddressRange(&base, &size, 64));
  SHOW((cuPointerGetAttribute(&type, CU_POINTER_ATTRIBUTE_MEMORY_TYPE, out), type));
  SHOW(cuPointerGetAttribute(&type, CU_POINTER_ATTRIBUTE_MEMORY_TYPE, (CUdeviceptr)&type));
  SHOW(cuMemsetD32(out + 2, 0, 1));
  SHOW(cuMemsetD2D16(out, 16, 0x1234, 3, 4));
  CUDA_MEMCPY2D copy = {};
  copy.srcMemoryType = copy.dstMemoryType = CU_MEMORYTYPE_DEVICE;
  copy.srcDevice = copy.dstDevice = out;
  copy.srcPitch = 16, copy.dstPitch = 32, copy.dstXInBytes = 3, copy.dstY = 4;
  copy.WidthInBytes = 5, copy.Height = 3;
  SHOW(cuMemcpy2DUnaligned(&copy));
  SHOW(checksum((void*)out, 256));

  CUstream stream;
  DO(cuStreamCreate(&stream, CU_STREAM_NON_BLOCKING));
  SHOW(cuStreamWaitValue32(stream, out + 252, 5, CU_STREAM_WAIT_VALUE_GEQ));
  SHOW(cuStreamWriteValue32(stream, out, 77, 0));
  SHOW(cuStreamQuery(stream));
  int six = 6;
  DO(cuMemcpyHtoD(out + 252, &six, 4));
  SHOW((cuStreamSynchronize(stream), read(out)));
}

void virtualMemory() {
  CUmemAllocationProp properties = {CU_MEM_ALLOCATION_TYPE_PINNED};
  properties.location = {CU_MEM_LOCATION_TYPE_DEVICE, 0};
  CUmemAccessDesc access = {properties.location, CU_MEM_ACCESS_FLAGS_PROT_READWRITE};
  CUmemGenericAllocationHandle handle;
  CUdeviceptr base;
  size_t page;
  SHOW((cuMemGetAllocationGranularity(&page, &properties, CU_MEM_ALLOC_GRANULARITY_MINIMUM), page));
  SHOW(cuMemCreate(&handle, 4096, &properties, 0));
  DO(cuMemCreate(&handle, page, &properties, 0));
  DO(cuMemAddressReserve(&base, 2 * page, 0, 0, 0));
  // The same memory, twice.
  SHOW(cuMemMap(base, page, 0, handle, 0));
  SHOW(cuMemMap(base, page, 0, handle, 0));
  SHOW(cuMemSetAccess(base, 2 * page, &access, 1));
  SHOW(cuMemMap(base + page, page, 0, handle, 0));
  SHOW(cuMemRelease(handle));
  SHOW(cuMemSetAccess(base, 2 * page, &access, 1));
  SHOW(cuMemsetD32(base + page - 4, 21, 2));
  twice<<<1, 1>>>((int*)base);
  SHOW(read(base + page));
  SHOW(cuMemAddressFree(base, 2 * page));
  SHOW(cuMemUnmap(base, 2 * page));
  SHOW(cuMemAddressFree(base, 2 * page));
}

void entryPoints() {
  void* address;
  CUdriverProcAddressQueryResult status;
  SHOW(cuGetProcAddress("cuMemAlloc", &address, 12000, 0, &status));
  CUdeviceptr memory;
  SHOW(((decltype(&cuMemAlloc))address)(&memory, 4));
  SHOW(cuGetProcAddress("cuNothing", &address, 12000, 0, &status));
  SHOW(status + (address != nullptr) * 10);
  SHOW(cuGetProcAddress("cuMemAllocAsync", &address, 10000, 0, &status));
  SHOW(status + (address != nullptr) * 10);
  SHOW(cudaGetDriverEntryPointByVersion("cuMemFree", &address, 12000, cudaEnableDefault));
  SHOW(((decltype(&cuMemFree))address)(memory));
}

int main() {
  contexts();
  CUdeviceptr out;
  DO(cuMemAlloc(&out, 256));
  DO(cuMemsetD8(out, 0, 256));
  modules(out);
  memory(out);
  virtualMemory();
  entryPoints();
}
