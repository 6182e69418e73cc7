// nvcc:
// Right and wrong use of devices, memory, copies, symbols, pools and launches.
#include "show.h"
#include <cstdint>
#include <cstring>
#include <numeric>

__device__ int table[4] = {1, 2, 3, 4};
__device__ int* tableEnd = table + 3;
__constant__ int factor = 7;
__managed__ int shared = 5;

__global__ void scale(int* out) { *out = *tableEnd * factor + shared; }
__global__ void add(int* out, int value) { atomicAdd(out, value); }
__global__ void __launch_bounds__(128) bounded(int* out) {
  __shared__ int tile[256];
  tile[threadIdx.x] = *out;
  __syncthreads();
  *out = tile[0];
}
struct Wide {
  char tag;
  double values[600];
};
__global__ void wide(char first, Wide w, short last, double* out) {
  *out = first + w.tag + w.values[599] + last;
}
void notAKernel() {}

// CUDA is usable before main and after it.
struct Early {
  Early() : value(zeros<int>(1)) {}
  int* value;
} early;

void devices() {
  int value = -1;
  unsigned flags = 99;
  size_t size = 0, total = 0;
  cudaDeviceProp properties;
  SHOW(cudaGetDeviceCount(nullptr));
  SHOW(cudaPeekAtLastError());
  SHOW(cudaGetLastError());
  SHOW(cudaGetLastError());
  SHOW(cudaSetDevice(9));
  SHOW(cudaSetDevice(-1));
  SHOW(cudaGetDevice(nullptr));
  SHOW(cudaGetDeviceProperties(&properties, 9));
  SHOW(cudaGetDeviceProperties(nullptr, 0));
  SHOW(cudaDeviceGetAttribute(&value, cudaDevAttrWarpSize, 9));
  SHOW(cudaDeviceGetAttribute(&value, (cudaDeviceAttr)9999, 0));
  SHOW(cudaDeviceGetAttribute(&value, (cudaDeviceAttr)0, 0));
  SHOW((cudaGetDeviceFlags(&flags), flags));
  SHOW(cudaSetDeviceFlags(cudaDeviceScheduleBlockingSync));
  SHOW((cudaGetDeviceFlags(&flags), flags));
  SHOW(cudaSetDeviceFlags(0x4000));
  SHOW(cudaSetDeviceFlags(3));
  SHOW(cudaSetDeviceFlags(0));
  for (int limit = 0; limit < 6; limit++) {
    size = 0;
    int code = cudaDeviceGetLimit(&size, (cudaLimit)limit);
    printf("limit %d -> %d, %zu\n", limit, code, size);
  }
  SHOW(cudaDeviceSetLimit(cudaLimitStackSize, 4001));
  SHOW((cudaDeviceGetLimit(&size, cudaLimitStackSize), size));
  SHOW(cudaDeviceSetLimit(cudaLimitStackSize, 1 << 20));
  SHOW(cudaDeviceSetLimit(cudaLimitMallocHeapSize, 32 << 20));
  SHOW((cudaDeviceGetLimit(&size, cudaLimitMallocHeapSize), size));
  SHOW(cudaDeviceSetLimit(cudaLimitDevRuntimeSyncDepth, 4));
  SHOW(cudaDeviceSetLimit((cudaLimit)77, 1));
  SHOW(cudaDeviceSetCacheConfig((cudaFuncCache)9));
  SHOW(cudaDeviceSetCacheConfig(cudaFuncCachePreferL1));
  cudaFuncCache cache;
  SHOW((cudaDeviceGetCacheConfig(&cache), cache));
  SHOW(cudaDeviceSetCacheConfig(cudaFuncCachePreferNone));
  SHOW(cudaDeviceCanAccessPeer(&value, 0, 0));
  SHOW(value);
  SHOW(cudaDeviceCanAccessPeer(&value, 0, 9));
  SHOW(cudaDeviceEnablePeerAccess(0, 0));
  SHOW(cudaDeviceDisablePeerAccess(0));
  SHOW(cudaDeviceGetP2PAttribute(&value, cudaDevP2PAttrAccessSupported, 0, 0));
  char bus[32];
  DO(cudaDeviceGetPCIBusId(bus, sizeof bus, 0));
  SHOW(strlen(bus));
  SHOW((cudaDeviceGetByPCIBusId(&value, bus), value));
  SHOW((cudaMemGetInfo(&size, &total), size <= total && size > total / 2));
  for (int code : {0, 1, 2, 9, 13, 101, 209, 400, 600, 700, 710, 716, 719, 801, 12345})
    printf("%s: %s\n", cudaGetErrorName((cudaError_t)code), cudaGetErrorString((cudaError_t)code));
}

void properties() {
  cudaDeviceProp p;
  DO(cudaGetDeviceProperties(&p, 0));
  printf("%zu %d %d %d.%d %d %d %d %zu %d %d %zu %zu %d\n", p.sharedMemPerBlock, p.maxThreadsDim[2],
         p.maxGridSize[0], p.major, p.minor, p.multiProcessorCount, p.maxTexture3DAlt[2],
         p.maxSurfaceCubemapLayered[1], p.sharedMemPerMultiprocessor, p.managedMemory,
         p.cooperativeLaunch, p.sharedMemPerBlockOptin, p.reservedSharedMemPerBlock,
         p.memoryPoolsSupported);
  // All but those of the card's place in its machine, its memory, and features that Heddle lacks.
  for (auto [first, last] :
       {std::pair(1, 32), {39, 43}, {45, 49}, {51, 91}, {97, 103}, {106, 106}}) {
    for (int attribute = first, value; attribute <= last; attribute++) {
      DO(cudaDeviceGetAttribute(&value, (cudaDeviceAttr)attribute, 0));
      printf("%d=%d%c", attribute, value, attribute % 8 && attribute < last ? ' ' : '\n');
    }
  }
}

void describe(const char* name, const void* pointer) {
  cudaPointerAttributes a = {};
  int code = cudaPointerGetAttributes(&a, pointer);
  printf("%s -> %d: type %d, device %d, on device %d, on host %d\n", name, code, a.type, a.device,
         a.devicePointer == pointer, a.hostPointer == pointer);
}

void allocation() {
  char *device = (char*)1, *pinned, *managed, *mapped;
  alignas(4096) static char pageable[3 * 4096];
  size_t pitch;
  unsigned flags;
  SHOW(cudaMalloc((void**)nullptr, 4));
  SHOW(cudaMalloc(&device, 0));
  SHOW(device == nullptr);
  SHOW(cudaMalloc(&device, 1ULL << 50));
  SHOW(cudaMalloc(&device, ~0ULL));
  SHOW(cudaMallocManaged(&managed, 0));
  SHOW(cudaMallocManaged(&managed, 8, 8));
  SHOW(cudaMallocHost(&pinned, 0));
  SHOW(cudaHostAlloc(&pinned, 8, 0x80));
  SHOW((cudaMallocPitch(&device, &pitch, 513, 3), pitch));
  DO(cudaFree(device));
  SHOW(cudaFree(device));
  SHOW(cudaMalloc(&device, 40ULL << 30));
  DO(cudaFree(device));
  DO(cudaMalloc(&device, 1000));
  DO(cudaHostAlloc(&pinned, 1000, cudaHostAllocPortable));
  DO(cudaMallocManaged(&managed, 1000));
  SHOW((uintptr_t)device % 256);
  describe("device", device + 999);
  describe("pinned", pinned + 1);
  describe("managed", managed);
  describe("pageable", pageable);
  describe("null", nullptr);
  SHOW(cudaFree(nullptr));
  SHOW(cudaFree(device + 1));
  SHOW(cudaFree(pageable));
  SHOW(cudaFree(pinned));
  SHOW(cudaFreeHost(nullptr));
  SHOW(cudaFreeHost(device));
  SHOW(cudaFreeHost(pageable));
  SHOW((cudaHostGetFlags(&flags, pinned), flags));
  SHOW(cudaHostGetFlags(&flags, pageable));
  SHOW(cudaHostGetDevicePointer(&mapped, pageable, 0));
  SHOW(cudaHostGetDevicePointer(&mapped, pinned, 1));
  SHOW(cudaHostUnregister(pageable));
  SHOW(cudaHostRegister(pageable, 0, 0));
  SHOW(cudaHostRegister(nullptr, 8, 0));
  SHOW(cudaHostRegister(pinned, 8, 0));
  SHOW(cudaHostRegister(pageable + 8, 5000, cudaHostRegisterMapped));
  SHOW(cudaHostRegister(pageable + 16, 8, 0));
  SHOW(cudaHostRegister(pageable + 6000, 8, 0));
  SHOW(cudaHostUnregister(pageable + 6000));
  describe("registered", pageable + 8);
  DO(cudaHostGetDevicePointer(&mapped, pageable + 16, 0));
  add<<<2, 3>>>((int*)mapped, 7);
  SHOW((cudaDeviceSynchronize(), pageable[16]));
  SHOW(cudaFreeHost(pageable + 8));
  SHOW(cudaHostUnregister(pageable + 16));
  SHOW(cudaHostUnregister(pageable + 8));
  SHOW(cudaHostUnregister(pinned));

  cudaMemLocation gpu = {cudaMemLocationTypeDevice, 0}, missing = {cudaMemLocationTypeDevice, 9};
  int value = -9;
  SHOW(cudaMemPrefetchAsync(managed, 1000, gpu, 0));
  SHOW(cudaMemPrefetchAsync(managed, 1000, missing, 0));
  SHOW(cudaMemPrefetchAsync(device, 1000, gpu, 0));
  SHOW(cudaMemAdvise(managed, 1000, cudaMemAdviseSetReadMostly, gpu));
  SHOW(cudaMemAdvise(device, 1000, cudaMemAdviseSetReadMostly, gpu));
  for (int attribute = 1; attribute <= 4; attribute++) {
    DO(cudaMemRangeGetAttribute(&value, 4, (cudaMemRangeAttribute)attribute, managed, 1000));
    printf("range attribute %d is %d\n", attribute, value);
  }
  SHOW(cudaStreamAttachMemAsync(nullptr, managed, 0, cudaMemAttachGlobal));
  SHOW(cudaStreamAttachMemAsync(nullptr, device, 0, cudaMemAttachGlobal));
  SHOW(cudaFree(managed));
}

void copies() {
  const size_t size = (5 << 20) + 3;
  std::vector<char> host(size);
  for (size_t i = 0; i < size; i++) host[i] = char(i * i >> 3);
  char *a = zeros<char>(size), *b = zeros<char>(size), *small = zeros<char>(100), *h = host.data();
  SHOW(cudaMemcpy(a, h, size, cudaMemcpyHostToDevice));
  SHOW(cudaMemcpy(b + 1, a, size - 1, cudaMemcpyDeviceToDevice));
  SHOW(cudaMemset(b + 7, 0x1ab, 3 << 20));
  SHOW(checksum(b, size));
  SHOW(cudaMemcpy2D(b + 3, 1024, h, 700, 650, 4000, cudaMemcpyHostToDevice));
  SHOW(cudaMemset2D(b + 5, 2048, 9, 100, 2000));
  SHOW(checksum(b, size));
  cudaMemcpy3DParms box = {};
  box.srcPtr = make_cudaPitchedPtr(a, 128, 128, 64);
  box.dstPtr = make_cudaPitchedPtr(b, 256, 256, 50);
  box.srcPos = make_cudaPos(3, 2, 1);
  box.dstPos = make_cudaPos(5, 4, 3);
  box.extent = make_cudaExtent(100, 40, 90);
  box.kind = cudaMemcpyDefault;
  SHOW(cudaMemcpy3D(&box));
  SHOW(cudaMemset3D(box.dstPtr, 1, make_cudaExtent(9, 8, 7)));
  SHOW(checksum(b, size));
  box.extent.width = 200;
  SHOW(cudaMemcpy3D(&box));
  box.extent = make_cudaExtent(100, 60, 2);
  SHOW(cudaMemcpy3D(&box));
  SHOW(cudaMemcpy3D(nullptr));
  SHOW(cudaMemcpy(nullptr, nullptr, 0, cudaMemcpyHostToDevice));
  SHOW(cudaMemcpy(nullptr, h, 4, cudaMemcpyHostToDevice));
  SHOW(cudaMemcpy(a, nullptr, 4, cudaMemcpyHostToDevice));
  SHOW(cudaMemcpy(small, h, 101, cudaMemcpyHostToDevice));
  SHOW(cudaMemcpy(h, small + 1, 100, cudaMemcpyDeviceToHost));
  SHOW(cudaMemcpy(a, h, 4, (cudaMemcpyKind)9));
  SHOW(cudaMemcpy(a, h, 4, cudaMemcpyDeviceToHost));
  SHOW(cudaMemcpy(h, a, 4, cudaMemcpyHostToDevice));
  SHOW(cudaMemcpy(a, h, 4, cudaMemcpyDeviceToDevice));
  SHOW(cudaMemcpy(a, b, 4, cudaMemcpyHostToDevice));
  SHOW(cudaMemcpy(a, b, 4, cudaMemcpyDeviceToHost));
  SHOW(cudaMemcpy(a, h, 4, cudaMemcpyHostToHost));
  SHOW(cudaMemcpy(h + 8, h, 4, cudaMemcpyHostToDevice));
  SHOW(cudaMemcpy(h + 8, h, 4, cudaMemcpyHostToHost));
  SHOW(cudaMemcpy2D(a, 8, h, 16, 12, 2, cudaMemcpyHostToDevice));
  SHOW(cudaMemcpy2D(small, 50, h, 16, 12, 3, cudaMemcpyHostToDevice));
  SHOW(cudaMemcpyPeer(a, 0, b, 0, 4));
  SHOW(cudaMemcpyPeer(a, 9, b, 0, 4));
  SHOW(cudaMemset(small, 0, 101));
  SHOW(cudaMemset(h, 0, 4));
  SHOW(cudaMemset(nullptr, 0, 0));
  SHOW(cudaMemset2D(a, 8, 0, 12, 2));
  DO(cudaFree(b));
  SHOW(cudaMemcpy(b, h, 4, cudaMemcpyHostToDevice));
  SHOW(cudaMemset(b, 0, 4));
}

void symbols() {
  int *out = zeros<int>(1), values[4] = {10, 20, 30, 40}, *address;
  size_t size;
  scale<<<1, 1>>>(out);
  SHOW(fetch(out));
  SHOW(cudaMemcpyToSymbol(table, values, 8, 8));
  SHOW(cudaMemcpyToSymbolAsync(factor, values + 2, 4, 0, cudaMemcpyHostToDevice));
  SHOW(cudaMemcpyToSymbol(shared, values, 4));
  scale<<<1, 1>>>(out);
  SHOW(fetch(out));
  SHOW((cudaMemcpyFromSymbol(values, table, 16), std::accumulate(values, values + 4, 0)));
  SHOW((cudaGetSymbolSize(&size, table), size));
  SHOW((cudaGetSymbolAddress((void**)&address, table), fetch(address + 1)));
  SHOW(cudaFree(address));
  SHOW(cudaMemcpyToSymbol(table, values, 16, 4));
  SHOW(cudaMemcpyToSymbol(table, values, 4, 0, cudaMemcpyDeviceToHost));
  SHOW(cudaMemcpyFromSymbol(values, table, 4, 0, cudaMemcpyHostToDevice));
  SHOW(cudaMemcpyToSymbol(values, values, 4));
  SHOW(cudaGetSymbolSize(&size, (const void*)nullptr));
}

void pools() {
  cudaMemPool_t pool, own;
  cudaStream_t stream;
  uint64_t value = ~0ULL;
  int *first, *second;
  DO(cudaStreamCreate(&stream));
  DO(cudaDeviceGetDefaultMemPool(&pool, 0));
  SHOW(cudaMemPoolSetAttribute(pool, cudaMemPoolAttrReleaseThreshold, &value));
  SHOW(cudaMallocAsync(&first, 3 << 20, stream));
  SHOW((cudaMemPoolGetAttribute(pool, cudaMemPoolAttrUsedMemCurrent, &value), value));
  SHOW((cudaMemPoolGetAttribute(pool, cudaMemPoolAttrReservedMemCurrent, &value), value));
  describe("pooled", first);
  SHOW(cudaFreeAsync(first, stream));
  SHOW((cudaMallocAsync(&second, 3 << 20, stream), first == second));
  SHOW(cudaFreeAsync(second, stream));
  DO(cudaStreamSynchronize(stream));
  SHOW((cudaMemPoolGetAttribute(pool, cudaMemPoolAttrUsedMemCurrent, &value), value));
  SHOW((cudaMemPoolGetAttribute(pool, cudaMemPoolAttrUsedMemHigh, &value), value));
  SHOW((cudaMemPoolGetAttribute(pool, cudaMemPoolAttrReservedMemCurrent, &value), value));
  SHOW(cudaMemPoolTrimTo(pool, 0));
  SHOW((cudaMemPoolGetAttribute(pool, cudaMemPoolAttrReservedMemCurrent, &value), value));
  SHOW(cudaMallocAsync(&first, 0, stream));
  SHOW(cudaMallocAsync(&first, 1ULL << 50, stream));
  SHOW(cudaFreeAsync(nullptr, stream));
  SHOW(cudaFreeAsync(&value, stream));
  SHOW(cudaFreeAsync(zeros<int>(1), stream));
  SHOW(cudaMemPoolDestroy(pool));
  cudaMemPoolProps properties = {};
  SHOW(cudaMemPoolCreate(&own, &properties));
  properties.allocType = cudaMemAllocationTypePinned;
  properties.location = {cudaMemLocationTypeDevice, 0};
  SHOW(cudaMemPoolCreate(&own, &properties));
  SHOW(cudaMallocFromPoolAsync(&first, 4, own, stream));
  SHOW(cudaMemPoolDestroy(own));
  DO(cudaMemsetAsync(first, 0, 4, stream));
  add<<<4, 4, 0, stream>>>(first, 2);
  SHOW(fetch(first));
  SHOW(cudaFreeAsync(first, stream));
}

void launches() {
  int *out = zeros<int>(1), one = 1, blocks;
  size_t offset, size;
  void* arguments[] = {&out, &one};
  cudaFuncAttributes a;
  cudaGetLastError();
  SHOW(cudaFuncGetAttributes(&a, bounded));
  printf("shared %zu, threads %d, dynamic %d, carveout %d, binary %d\n", a.sharedSizeBytes,
         a.maxThreadsPerBlock, a.maxDynamicSharedSizeBytes, a.preferredShmemCarveout,
         a.binaryVersion);
  SHOW(cudaFuncGetAttributes(&a, (const void*)notAKernel));
  SHOW(cudaFuncGetAttributes(&a, (const void*)nullptr));
  SHOW(cudaLaunchKernel((const void*)notAKernel, 1, 1, arguments));
  SHOW(cudaLaunchKernel((const void*)nullptr, 1, 1, arguments));
  SHOW(cudaLaunchKernel((const void*)add, 3, 5, arguments));
  SHOW(cudaLaunchKernel((const void*)add, 1, 1025, arguments));
  SHOW(cudaLaunchKernel((const void*)add, 1u << 31, 1, arguments));
  SHOW(cudaLaunchKernel((const void*)bounded, 1, 129, arguments));
  SHOW(cudaLaunchKernel((const void*)bounded, 1, 1, arguments, 48 << 10));
  SHOW(cudaLaunchCooperativeKernel((const void*)add, 265, 1024, arguments));
  SHOW(cudaLaunchCooperativeKernel((const void*)add, 2, 32, arguments));
  cudaLaunchAttribute cluster = {cudaLaunchAttributeClusterDimension};
  cluster.val.clusterDim = {2, 1, 1};
  cudaLaunchConfig_t config = {3, 2, 0, nullptr, &cluster, 1};
  SHOW(cudaLaunchKernelEx(&config, add, out, 1));
  config.numAttrs = 0;
  SHOW(cudaLaunchKernelEx(&config, add, out, 100));
  SHOW(fetch(out));
  SHOW(cudaFuncSetAttribute(bounded, cudaFuncAttributeMaxDynamicSharedMemorySize, 232448));
  SHOW(cudaFuncSetAttribute(bounded, cudaFuncAttributeMaxDynamicSharedMemorySize, 231424));
  SHOW(cudaFuncSetAttribute(bounded, cudaFuncAttributeMaxDynamicSharedMemorySize, -1));
  SHOW(cudaFuncSetAttribute(bounded, cudaFuncAttributePreferredSharedMemoryCarveout, 101));
  SHOW(cudaFuncSetAttribute(bounded, (cudaFuncAttribute)1, 1));
  SHOW(cudaFuncSetCacheConfig(add, cudaFuncCachePreferShared));
  for (int threads : {0, 1, 96, 1024, 1025})
    for (size_t dynamic : {0, 20000, 60000}) {
      blocks = -1;
      int code = cudaOccupancyMaxActiveBlocksPerMultiprocessor(&blocks, add, threads, dynamic);
      printf("occupancy of %d threads, %zu bytes -> %d, %d\n", threads, dynamic, code, blocks);
    }
  SHOW((cudaOccupancyMaxActiveBlocksPerMultiprocessor(&blocks, bounded, 256, 0), blocks));
  SHOW((cudaOccupancyMaxActiveBlocksPerMultiprocessor(&blocks, bounded, 64, 60000), blocks));
  SHOW((cudaOccupancyAvailableDynamicSMemPerBlock(&size, bounded, 8, 128), size));
  SHOW((cudaOccupancyMaxPotentialBlockSize(&blocks, &one, add), blocks * 10000 + one));
  SHOW((cudaFuncGetParamInfo((const void*)wide, 2, &offset, &size), offset * 10 + size));
  SHOW(cudaFuncGetParamInfo((const void*)wide, 4, &offset, &size));
  const char* name = "";
  DO(cudaFuncGetName(&name, (const void*)add));
  puts(name);
  Wide w = {2};
  w.values[599] = 40;
  double* sum = zeros<double>(1);
  wide<<<1, 1>>>(1, w, 500, sum);
  SHOW(fetch(sum));
}

int main() {
  devices();
  properties();
  allocation();
  copies();
  symbols();
  pools();
  launches();
  add<<<1, 2>>>(early.value, 21);
  SHOW(fetch(early.value));
  SHOW(cudaDeviceReset());
  SHOW(cudaFree(early.value));
  int first;
  SHOW((cudaMemcpyFromSymbol(&first, factor, 4), first));
}
