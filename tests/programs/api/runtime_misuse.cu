// nvcc: -w
// Wrong sizes, flags, handles and orders of calls in the runtime API, beyond the other programs'.
#include "show.h"
#include <thread>

__device__ int variable[4];
__global__ void add(int* sum, int term) { atomicAdd(sum, term); }
__global__ void trap() { __trap(); }
void nothing(void*) {}

const cudaMemLocation gpu = {cudaMemLocationTypeDevice, 0}, host = {cudaMemLocationTypeHost, 0};
int *device, *managed, *pinned, pageable[64], number;
void* pointer;
size_t size;
cudaStream_t stream;
cudaEvent_t event;

void devices() {
  SHOW(cudaSetValidDevices(nullptr, 1));
  SHOW(cudaInitDevice(9, 0, 0));
  SHOW(cudaInitDevice(0, 0, 2));
  SHOW(cudaDeviceGetPCIBusId((char*)pageable, 0, 0));
  SHOW(cudaDeviceGetPCIBusId((char*)pageable, 4, 0));
  SHOW(cudaDeviceGetByPCIBusId(&number, "nonsense"));
  SHOW(cudaDeviceGetByPCIBusId(&number, "00ff:ee:1f.0"));
  SHOW(cudaDeviceEnablePeerAccess(9, 0));
  SHOW(cudaDeviceEnablePeerAccess(0, 1));
  SHOW(cudaDeviceDisablePeerAccess(9));
  SHOW(cudaDeviceGetLimit(&size, (cudaLimit)77));
  SHOW(cudaDeviceSetLimit(cudaLimitMaxL2FetchGranularity, 256));
  SHOW(cudaDeviceSetLimit(cudaLimitPersistingL2CacheSize, 1 << 30));
  SHOW(cudaDeviceSetLimit(cudaLimitPrintfFifoSize, 1 << 24));
  SHOW(cudaDeviceSetSharedMemConfig((cudaSharedMemConfig)9));
  SHOW(cudaDeviceFlushGPUDirectRDMAWrites(cudaFlushGPUDirectRDMAWritesTargetCurrentDevice, cudaFlushGPUDirectRDMAWritesToOwner));
  SHOW(cudaDeviceFlushGPUDirectRDMAWrites(cudaFlushGPUDirectRDMAWritesTargetCurrentDevice, (cudaFlushGPUDirectRDMAWritesScope)7));
  cudaAtomicOperation operation = cudaAtomicOperationIntegerAdd;
  unsigned can = 77;
  SHOW(cudaDeviceGetHostAtomicCapabilities(&can, &operation, 1, 0));
  SHOW(can);
  SHOW(cudaDeviceGetHostAtomicCapabilities(&can, &operation, 1, 9));
  SHOW(cudaDeviceGetP2PAtomicCapabilities(&can, &operation, 1, 0, 0));
}

void memory() {
  SHOW(cudaMallocPitch(&pointer, &size, 0, 4));
  SHOW(size);
  SHOW(cudaMallocPitch(&pointer, &size, 1ULL << 40, 1ULL << 40));
  SHOW(cudaMallocPitch(&pointer, &size, 1ULL << 32, 1));
  SHOW(cudaMallocPitch(&pointer, nullptr, 4, 4));
  SHOW(cudaMallocHost(&pointer, 1ULL << 50));
  SHOW(cudaMallocManaged(&pointer, 8, cudaMemAttachSingle));
  SHOW(cudaHostRegister(pageable, 8, 0x100));
  SHOW(cudaHostRegister(device, 8, 0));
  SHOW(cudaHostRegister(managed, 8, 0));
  SHOW(cudaHostUnregister(nullptr));
  SHOW(cudaHostUnregister(device));
  SHOW(cudaHostGetDevicePointer(&pointer, managed, 0));
  SHOW(cudaHostGetDevicePointer(&pointer, device, 0));
  SHOW(cudaHostGetFlags((unsigned*)&number, managed));
  SHOW(cudaFreeHost(managed));
  SHOW(cudaFreeHost(pinned + 1));
  DO(cudaMallocHost(&pointer, 8));
  DO(cudaFreeHost(pointer));
  SHOW(cudaFreeHost(pointer));
  DO(cudaMalloc(&pointer, 8));
  DO(cudaFree(pointer));
  SHOW(cudaFree(pointer));
  SHOW(cudaFreeAsync(pointer, stream));
  SHOW(cudaFreeAsync(pinned, stream));
  SHOW(cudaFreeAsync(managed, stream));
  SHOW(cudaFreeAsync(device + 1, stream));
  SHOW(cudaMemset(pinned, 0, 257));
  SHOW(cudaMemset(managed, 0, 257));
  SHOW(cudaMemset(nullptr, 0, 4));
  SHOW(cudaMemset2D(device, 16, 0, 16, 17));
  SHOW(cudaMemset2D(device, 0, 0, 16, 1));
  SHOW(cudaMemset3D({device, 16, 16, 2}, 0, {16, 3, 2}));
  SHOW(cudaMemset3D({device, 8, 16, 2}, 0, {16, 2, 2}));
  SHOW(cudaMemcpy(pinned, device, 257, cudaMemcpyDefault));
  SHOW(cudaMemcpy(device, device + 1, 16, cudaMemcpyDefault));
  SHOW(cudaMemcpy(device, pageable, ~0ULL, cudaMemcpyHostToDevice));
  SHOW(cudaMemcpy(device, pageable, 0, (cudaMemcpyKind)9));
  SHOW(cudaMemcpy(pinned, pinned + 8, 4, cudaMemcpyDeviceToDevice));
  SHOW(cudaMemcpy(managed, device, 4, cudaMemcpyHostToHost));
  SHOW(cudaMemcpy2D(device, 0, pageable, 0, 0, 0, cudaMemcpyDefault));
  SHOW(cudaMemcpy2D(device, 0, pageable, 0, 8, 1, cudaMemcpyDefault));
  SHOW(cudaMemcpy2D(device, 4, pageable, 4, 8, 1, cudaMemcpyDefault));
  SHOW(cudaMemcpy2D(device, 4, pageable, 4, 8, 0, cudaMemcpyDefault));
  SHOW(cudaMemcpy2D(device, 1ULL << 32, pageable, 8, 8, 2, cudaMemcpyDefault));
  SHOW(cudaMemcpyPeer(device, 0, pageable, 0, 4));
  SHOW(cudaMemcpyPeer(nullptr, 0, nullptr, 0, 0));
  SHOW(cudaMemcpyToSymbol(variable, pageable, 0, 99));
  SHOW(cudaMemcpyToSymbol(variable, nullptr, 4));
  SHOW(cudaMemcpyToSymbol((void*)"variable", pageable, 4));
  SHOW(cudaMemcpyToSymbol((void*)(variable + 1), pageable, 4));
  SHOW(cudaMemcpyToSymbol((void*)add, pageable, 4));
  SHOW(cudaMemcpyFromSymbol(pageable, variable, 17));
}

void managedMemory() {
  SHOW(cudaMemPrefetchAsync(managed, 0, gpu, 0));
  SHOW(cudaMemPrefetchAsync(managed, 257, gpu, 0));
  SHOW(cudaMemPrefetchAsync(managed, 1 << 22, gpu, 0));
  SHOW(cudaMemPrefetchAsync(managed, 256, gpu, 1));
  SHOW(cudaMemPrefetchAsync(pageable, 256, gpu, 0));
  SHOW(cudaMemPrefetchAsync(managed, 256, {}, 0));
  SHOW(cudaMemAdvise(managed, 256, (cudaMemoryAdvise)9, gpu));
  SHOW(cudaMemAdvise(managed, 256, cudaMemAdviseSetAccessedBy, {cudaMemLocationTypeDevice, 9}));
  DO(cudaMemAdvise(managed, 256, cudaMemAdviseSetAccessedBy, gpu));
  DO(cudaMemAdvise(managed, 256, cudaMemAdviseSetAccessedBy, host));
  SHOW((cudaMemRangeGetAttribute(pageable, 12, cudaMemRangeAttributeAccessedBy, managed, 256), pageable[0] + pageable[1] + 100 * pageable[2]));
  SHOW(cudaMemRangeGetAttribute(pageable, 8, cudaMemRangeAttributeReadMostly, managed, 256));
  SHOW(cudaMemRangeGetAttribute(pageable, 4, cudaMemRangeAttributeReadMostly, device, 256));
  SHOW(cudaStreamAttachMemAsync(nullptr, managed, 0, cudaMemAttachSingle));
  SHOW(cudaStreamAttachMemAsync(stream, managed, 8, cudaMemAttachSingle));
  SHOW(cudaStreamAttachMemAsync(stream, managed + 1, 0, cudaMemAttachSingle));
}

void batches() {
  void *to[] = {device, device + 8}, *from[] = {pageable, pageable + 1};
  size_t sizes[] = {4, 8}, first = 0, second = 1;
  cudaMemcpyAttributes order = {cudaMemcpySrcAccessOrderStream}, none = {};
  for (int i = 0; i < 64; i++) pageable[i] = i;
  DO(cudaMemset(device, 0, 256));
  SHOW(cudaMemcpyBatchAsync(to, from, sizes, 2, &order, &first, 1, stream));
  SHOW(cudaMemcpyBatchAsync(to, from, sizes, 2, &order, &first, 1, nullptr));
  SHOW(cudaMemcpyBatchAsync(to, from, sizes, 2, &order, &second, 1, stream));
  SHOW(cudaMemcpyBatchAsync(to, from, sizes, 2, &none, &first, 1, stream));
  SHOW(cudaMemcpyBatchAsync(to, from, sizes, 0, &order, &first, 1, stream));
  cudaMemcpy3DBatchOp box = {{cudaMemcpyOperandTypePointer}, {cudaMemcpyOperandTypePointer}, {8, 2, 2}, cudaMemcpySrcAccessOrderStream};
  box.src.op.ptr = {pageable}, box.dst.op.ptr = {device + 16, 16, 3};
  SHOW(cudaMemcpy3DBatchAsync(1, &box, 0, stream));
  SHOW(checksum(device, 256));
  SHOW(cudaMemcpy3DBatchAsync(1, &box, 1, stream));
  box.dst.op.ptr.rowLength = 4;
  SHOW(cudaMemcpy3DBatchAsync(1, &box, 0, stream));
  cudaArray_t array;
  const cudaChannelFormatDesc channels = cudaCreateChannelDesc<int>();
  DO(cudaMallocArray(&array, &channels, 8, 8));
  box.dst = {cudaMemcpyOperandTypeArray}, box.dst.op.array = {array, {1, 2, 0}};
  box.src.op.ptr.rowLength = 5, box.extent = {3, 2, 1};
  SHOW(cudaMemcpy3DBatchAsync(1, &box, 0, stream));
  SHOW((cudaMemcpy2DFromArray(&number, 4, array, 8, 3, 4, 1, cudaMemcpyDeviceToHost), number));

  cudaMemLocation where = gpu;
  size = 256, pointer = managed;
  SHOW(cudaMemPrefetchBatchAsync(&pointer, &size, 1, &where, &first, 1, 0, stream));
  SHOW(cudaMemPrefetchBatchAsync(&pointer, &size, 1, &where, &first, 1, 0, nullptr));
  SHOW(cudaMemDiscardBatchAsync(&pointer, &size, 1, 0, stream));
  SHOW(cudaMemDiscardAndPrefetchBatchAsync(&pointer, &size, 1, &where, &first, 1, 0, stream));
  SHOW(cudaMemDiscardBatchAsync(to, &size, 1, 0, stream));
}

void pools() {
  cudaMemPool_t pool, other;
  cudaMemLocation where = gpu;
  DO(cudaDeviceGetDefaultMemPool(&pool, 0));
  SHOW((cudaMemGetDefaultMemPool(&other, &where, cudaMemAllocationTypePinned), pool == other));
  SHOW(cudaMemGetDefaultMemPool(&other, &where, cudaMemAllocationTypeInvalid));
  SHOW(cudaMemGetMemPool(&other, &where, cudaMemAllocationTypeManaged));
  SHOW(cudaMemSetMemPool(&where, cudaMemAllocationTypePinned, other));
  SHOW(cudaDeviceGetDefaultMemPool(&other, 9));
  SHOW(cudaMemPoolGetAttribute(pool, (cudaMemPoolAttr)99, &size));
  SHOW(cudaMemPoolSetAttribute(pool, cudaMemPoolAttrUsedMemCurrent, &size));
  SHOW(cudaMemPoolExportToShareableHandle(&number, pool, cudaMemHandleTypePosixFileDescriptor, 0));
  cudaMemAccessDesc access = {gpu, cudaMemAccessFlagsProtNone};
  SHOW(cudaMemPoolSetAccess(pool, &access, 1));
  DO(cudaMallocAsync(&pointer, 8, stream));
  cudaIpcMemHandle_t handle = {};
  cudaMemPoolPtrExportData data;
  SHOW(cudaIpcGetMemHandle(&handle, pointer));
  SHOW(cudaMemPoolExportPointer(&data, pointer));
  SHOW(cudaFree(pointer));
  SHOW(cudaFreeAsync(pointer, stream));

  where = host;
  SHOW(cudaMemGetMemPool(&other, &where, cudaMemAllocationTypePinned));
  SHOW(cudaDeviceSetMemPool(0, other));
  cudaMemAccessFlags flags = (cudaMemAccessFlags)77;
  SHOW((cudaMemPoolGetAccess(&flags, other, &access.location), flags));
  SHOW((cudaMemPoolGetAccess(&flags, other, &where), flags));
  access.flags = cudaMemAccessFlagsProtReadWrite;
  SHOW(cudaMemPoolSetAccess(other, &access, 1));
  SHOW((cudaMemPoolGetAccess(&flags, other, &access.location), flags));

  cudaMemPoolProps properties = {cudaMemAllocationTypePinned, cudaMemHandleTypeNone, gpu};
  properties.maxSize = 32 << 20;
  DO(cudaMemPoolCreate(&other, &properties));
  SHOW(cudaMallocFromPoolAsync(&pointer, 64 << 20, other, stream));
  properties.location.id = 9;
  SHOW(cudaMemPoolCreate(&other, &properties));
  properties.location.id = 0, properties.handleTypes = cudaMemHandleTypeWin32;
  SHOW(cudaMemPoolCreate(&other, &properties));

  SHOW(cudaIpcGetMemHandle(&handle, managed));
  SHOW(cudaIpcGetMemHandle(&handle, pinned));
  SHOW(cudaIpcOpenMemHandle(&pointer, {}, cudaIpcMemLazyEnablePeerAccess));
  SHOW(cudaIpcCloseMemHandle(device));
  cudaIpcEventHandle_t eventHandle = {};
  cudaEvent_t opened;
  SHOW(cudaIpcOpenEventHandle(&opened, eventHandle));
  SHOW(cudaIpcGetEventHandle(&eventHandle, event));
}

void launches() {
  int one = 1;
  void* arguments[] = {&device, &one};
  cudaLaunchAttribute attribute = {(cudaLaunchAttributeID)99};
  cudaLaunchConfig_t config = {1, 1, 0, stream, &attribute, 1};
  SHOW(cudaLaunchKernelExC(&config, (void*)add, arguments));
  attribute = {cudaLaunchAttributePriority}, attribute.val.priority = -99;
  SHOW(cudaLaunchKernelExC(&config, (void*)add, arguments));
  attribute = {cudaLaunchAttributeProgrammaticEvent}, attribute.val.programmaticEvent = {event};
  SHOW(cudaLaunchKernelExC(&config, (void*)add, arguments));
  attribute = {cudaLaunchAttributeDeviceUpdatableKernelNode}, attribute.val.deviceUpdatableKernelNode = {1};
  SHOW(cudaLaunchKernelExC(&config, (void*)add, arguments));
  SHOW(cudaLaunchKernel((void*)add, 1, 1, nullptr));
  SHOW(cudaLaunchKernel((void*)add, 1, dim3(1, 1, 65), arguments));
  SHOW(cudaLaunchKernel((void*)add, dim3(1, 65536), 1, arguments));
  SHOW(cudaLaunchKernel((void*)add, 1, 1, arguments, 1ULL << 32));
  SHOW(cudaLaunchKernel((void*)variable, 1, 1, arguments));
  SHOW(cudaLaunchCooperativeKernel((void*)add, 0, 1, arguments));
  SHOW(cudaFuncSetCacheConfig(add, (cudaFuncCache)9));
  SHOW(cudaFuncSetAttribute(add, cudaFuncAttributeClusterSchedulingPolicyPreference, 9));
  SHOW(cudaOccupancyMaxActiveBlocksPerMultiprocessorWithFlags(&number, add, 32, 0, 9));
  SHOW(cudaOccupancyAvailableDynamicSMemPerBlock(&size, add, 99, 1024));
  SHOW(cudaOccupancyAvailableDynamicSMemPerBlock(&size, add, 0, 32));
  SHOW(cudaEventRecordWithFlags(event, stream, 9));
  SHOW(cudaEventRecordWithFlags(event, stream, cudaEventRecordExternal));
  SHOW(cudaStreamWaitEvent(stream, event, cudaEventWaitExternal));
  cudaStreamAttrValue value = {};
  value.accessPolicyWindow = {device, 256, 2.f};
  SHOW(cudaStreamSetAttribute(stream, cudaStreamAttributeAccessPolicyWindow, &value));
  value.accessPolicyWindow = {device, 1ULL << 40, 1.f};
  SHOW(cudaStreamSetAttribute(stream, cudaStreamAttributeAccessPolicyWindow, &value));
  value.accessPolicyWindow = {device, 256, 1.f, cudaAccessPropertyNormal, cudaAccessPropertyPersisting};
  SHOW(cudaStreamSetAttribute(stream, cudaStreamAttributeAccessPolicyWindow, &value));
  value.syncPolicy = (cudaSynchronizationPolicy)9;
  SHOW(cudaStreamSetAttribute(stream, cudaStreamAttributeSynchronizationPolicy, &value));
  // The last error belongs to a thread, and a success does not clear it.
  SHOW((cudaSetDevice(9), cudaSetDevice(0), cudaPeekAtLastError()));
  std::thread([] { SHOW(cudaGetLastError()); }).join();
}

void afterAFault() {
  cudaFuncAttributes attributes;
  cudaPointerAttributes pointerAttributes;
  cudaGraph_t graph;
  cudaStream_t otherStream;
  cudaEvent_t otherEvent;
  trap<<<1, 1>>>();
  SHOW(cudaDeviceSynchronize());
  SHOW(cudaGetLastError());
  SHOW(cudaGetLastError());
  SHOW(cudaGetDevice(&number));
  SHOW(cudaGetDeviceCount(&number));
  SHOW(cudaSetDevice(0));
  SHOW(cudaDeviceGetAttribute(&number, cudaDevAttrWarpSize, 0));
  SHOW(cudaDeviceGetLimit(&size, cudaLimitStackSize));
  SHOW(cudaMemGetInfo(&size, &size));
  SHOW(cudaPointerGetAttributes(&pointerAttributes, device));
  SHOW(cudaFuncGetAttributes(&attributes, add));
  SHOW(cudaGraphCreate(&graph, 0));
  SHOW(cudaStreamCreate(&otherStream));
  SHOW(cudaEventCreate(&otherEvent));
  SHOW(cudaEventQuery(event));
  SHOW(cudaEventDestroy(event));
  SHOW(cudaStreamDestroy(stream));
  SHOW(cudaFreeHost(pinned));
  SHOW(cudaFree(nullptr));
  std::thread([] { SHOW(cudaMalloc(&pointer, 4)); }).join();
}

int main() {
  device = zeros<int>(64);
  DO(cudaMallocManaged(&managed, 256));
  DO(cudaMallocHost(&pinned, 256));
  DO(cudaStreamCreate(&stream));
  DO(cudaEventCreate(&event));
  devices();
  memory();
  managedMemory();
  batches();
  pools();
  launches();
  afterAFault();
}
