// nvcc: -lcuda -w
// The driver API's rarer calls, and wrong use beyond driver_api.cu's.
#include "show.h"
#include <cstring>
#include <cuda.h>

#define HEADER ".version 7.0\n.target sm_75\n.address_size 64\n"
const char* const storer = HEADER R"(
.visible .global .u32 plain;
.visible .entry store(.param .u64 out, .param .u32 value) {
  .reg .b32 %r;
  .reg .b64 %p;
  ld.param.u64 %p, [out];
  ld.param.u32 %r, [value];
  st.u32 [%p], %r;
  ret;
})";
const char* const unresolved = HEADER ".extern .func missing();\n.visible .entry f() { call missing; ret; }";

__global__ void empty() {}

CUcontext primary;
CUdeviceptr memory, address;
CUstream stream;
CUevent event;
CUmodule module;
CUfunction store;
int number, pageable[64];
size_t size;
void* arguments[] = {&memory, &number};
CUresult launch(CUfunction function, CUstream on = nullptr) {
  return cuLaunchKernel(function, 1, 1, 1, 1, 1, 1, 0, on, arguments, nullptr);
}

void devices() {
  CUdevprop old;
  char name[8];
  SHOW((cuDeviceGetProperties(&old, 0), old.maxThreadsDim[2] + old.SIMDWidth + old.textureAlign));
  SHOW((cuDeviceGetName(name, 4, 0), strnlen(name, 8)));
  SHOW(cuDeviceGetName(name, 8, 9));
  SHOW((cuDeviceGetExecAffinitySupport(&number, CU_EXEC_AFFINITY_TYPE_SM_COUNT, 0), number));
  SHOW(cuDevicePrimaryCtxSetFlags(0, 3));
  SHOW(cuDevicePrimaryCtxSetFlags(9, 0));
  for (int attribute : {92, 93, 94, 95, 107, 120, 122, 123, 125, 126, 127, 141, 142, 144, 145}) {
    DO(cuDeviceGetAttribute(&number, (CUdevice_attribute)attribute, 0));
    printf("attribute %d is %d\n", attribute, number);
  }
}

void contexts() {
  CUcontext other, current;
  CUstream otherStream;
  CUevent otherEvent;
  CUexecAffinityParam affinity = {};
  SHOW(cuCtxCreate(&other, nullptr, 3, 0));
  SHOW(cuCtxCreate(&other, nullptr, 0, 9));
  SHOW(cuCtxGetExecAffinity(&affinity, CU_EXEC_AFFINITY_TYPE_SM_COUNT));
  SHOW(affinity.param.smCount.val);
  DO(cuCtxCreate(&other, nullptr, 0, 0));
  DO(cuStreamCreate(&otherStream, CU_STREAM_NON_BLOCKING));
  DO(cuEventCreate(&otherEvent, 0));
  DO(cuMemAlloc(&address, 4));
  SHOW(launch(store));
  SHOW(launch(store, stream));
  SHOW(cuEventRecord(event, otherStream));
  SHOW(cuStreamWaitEvent(otherStream, event, 0));
  SHOW(cuMemcpyDtoD(address, memory, 4));
  SHOW(cuCtxEnablePeerAccess(primary, 0));
  SHOW(cuCtxDisablePeerAccess(primary));
  // The runtime works in whichever context is current.
  SHOW((empty<<<1, 1>>>(), cudaDeviceSynchronize()));
  SHOW((cuCtxGetCurrent(&current), current == other));
  SHOW(cuCtxAttach(&current, 0));
  SHOW(cuCtxDetach(current));
  SHOW(cuCtxSynchronize());

  // An event can stand for all the work of a context.
  DO(cuMemsetD32(memory, 0, 1));
  DO(cuCtxSynchronize());
  DO(cuStreamWaitValue32(otherStream, address, 12345, CU_STREAM_WAIT_VALUE_EQ));
  SHOW(cuCtxRecordEvent(other, event));
  SHOW(cuCtxRecordEvent(other, otherEvent));
  SHOW(cuCtxWaitEvent(primary, otherEvent));
  SHOW(cuEventQuery(otherEvent));
  number = 12345;
  DO(cuMemcpyHtoD(address, &number, 4));
  SHOW(cuEventSynchronize(otherEvent));

  // Destroying it takes it off the top of the stack only.
  DO(cuCtxPushCurrent(other));
  SHOW(cuCtxDestroy(other));
  SHOW((cuCtxGetCurrent(&current), current == other));
  SHOW(cuMemAlloc(&address, 4));
  SHOW(cuCtxGetDevice(&number));
  SHOW(cudaMalloc((void**)&address, 4));
  SHOW(cuCtxPopCurrent(&current));
  SHOW((cuCtxGetCurrent(&current), current == primary));
  DO(cuCtxSetCurrent(primary));
}

void code() {
  CUmodule other;
  CUlibrary library;
  CUkernel kernel;
  CUfunction function;
  char log[200];
  CUjit_option keys[] = {CU_JIT_ERROR_LOG_BUFFER, CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES};
  void* values[2];
  const auto load = [&](const char* text) {
    values[0] = log, values[1] = (void*)sizeof log;
    return cuModuleLoadDataEx(&other, text, 2, keys, values);
  };
  SHOW(load(""));
  SHOW(load("not code of any kind"));
  SHOW(load(".version 8.7\n.target sm_120\n.address_size 64\n.entry f() { ret; }"));
  SHOW(load(HEADER));
  SHOW(load(unresolved));
  SHOW(strlen(log) > 0);
  CUjit_option badKey = (CUjit_option)999;
  SHOW(cuModuleLoadDataEx(&other, storer, 1, &badKey, values));
  SHOW(cuModuleLoad(&other, "/dev/null"));
  SHOW(cuModuleGetFunction(&function, module, "plain"));
  SHOW(cuModuleGetFunction(&function, module, ""));
  SHOW(cuModuleGetGlobal(&address, &size, module, "store"));
  SHOW(cuModuleGetGlobal(nullptr, nullptr, module, "plain"));
  SHOW(cuFuncGetAttribute(&number, (CUfunction_attribute)99, store));
  SHOW(cuFuncSetAttribute(store, CU_FUNC_ATTRIBUTE_NUM_REGS, 32));
  SHOW(cuLaunchKernel(store, 1, 1, 1, 2048, 1, 1, 0, nullptr, arguments, nullptr));
  SHOW(cuLaunchKernel(store, 1, 1, 1, 1, 1, 1, 1 << 20, nullptr, arguments, nullptr));
  memcpy(pageable, &memory, 8);
  void* extra[] = {CU_LAUNCH_PARAM_BUFFER_POINTER, pageable, CU_LAUNCH_PARAM_BUFFER_SIZE, &size, CU_LAUNCH_PARAM_END};
  for (size_t bytes : {8, 16, 64})
    size = bytes, SHOW(cuLaunchKernel(store, 1, 1, 1, 1, 1, 1, 0, nullptr, nullptr, extra));

  DO(cuLibraryLoadData(&library, storer, nullptr, nullptr, 0, nullptr, nullptr, 0));
  DO(cuLibraryGetKernel(&kernel, library, "store"));
  SHOW(cuLibraryGetManaged(&address, &size, library, "plain"));
  SHOW(cuKernelGetAttribute(&number, CU_FUNC_ATTRIBUTE_NUM_REGS, kernel, 9));
  SHOW(cuFuncGetAttribute(&number, CU_FUNC_ATTRIBUTE_NUM_REGS, (CUfunction)kernel));
  DO(cuLibraryGetModule(&other, library));
  SHOW(cuModuleUnload(other));
  DO(cudaGetFuncBySymbol(&function, (void*)empty));
  SHOW(cuFuncGetModule(&other, function));
  SHOW(cuModuleGetFunction(&function, other, "_Z5emptyv"));

  CUlinkState link;
  void* image;
  const auto add = [&](CUjitInputType type, const char* text) {
    return cuLinkAddData(link, type, (void*)text, strlen(text) + 1, "part", 0, nullptr, nullptr);
  };
  const auto begin = [&] {
    values[0] = log, values[1] = (void*)sizeof log;
    return cuLinkCreate(2, keys, values, &link);
  };
  SHOW((begin(), cuLinkComplete(link, &image, &size)));
  SHOW((begin(), add(CU_JIT_INPUT_PTX, HEADER "nonsense")));
  SHOW((begin(), add(CU_JIT_INPUT_CUBIN, storer)));
  SHOW((begin(), add(CU_JIT_INPUT_FATBINARY, storer)));
  SHOW((begin(), add(CU_JIT_INPUT_OBJECT, storer)));
  SHOW((begin(), add(CU_JIT_INPUT_LIBRARY, storer)));
  SHOW((begin(), add((CUjitInputType)99, storer)));
  SHOW((begin(), cuLinkAddFile(link, CU_JIT_INPUT_PTX, "/no/such/file", 0, nullptr, nullptr)));
  SHOW((begin(), add(CU_JIT_INPUT_PTX, unresolved), cuLinkComplete(link, &image, &size)));
  begin(), add(CU_JIT_INPUT_PTX, storer), add(CU_JIT_INPUT_PTX, storer);
  SHOW(cuLinkComplete(link, &image, &size));
}

void pointers() {
  CUdeviceptr kinds[5] = {memory};
  DO(cuMemAllocHost((void**)&kinds[1], 256));
  DO(cuMemAllocManaged(&kinds[2], 256, CU_MEM_ATTACH_GLOBAL));
  DO(cuMemAllocAsync(&kinds[3], 256, stream));
  kinds[4] = (CUdeviceptr)pageable;
  // Each is a status, and the value if it is small.
  for (int attribute : {1, 2, 3, 4, 6, 8, 9, 10, 11, 12, 13, 14, 16, 17, 99}) {
    printf("pointer attribute %d:", attribute);
    for (CUdeviceptr pointer : kinds) {
      unsigned long long value = 0;
      const CUresult status = cuPointerGetAttribute(&value, (CUpointer_attribute)attribute, pointer + 4);
      printf(value < 4096 ? " %d/%llu" : " %d/large", status, value);
    }
    puts("");
  }
  number = 1;
  SHOW(cuPointerSetAttribute(&number, CU_POINTER_ATTRIBUTE_SYNC_MEMOPS, memory));
  SHOW((number = 0, cuPointerGetAttribute(&number, CU_POINTER_ATTRIBUTE_SYNC_MEMOPS, memory), number));
  SHOW(cuPointerSetAttribute(&number, CU_POINTER_ATTRIBUTE_IS_MANAGED, memory));
  SHOW(cuPointerSetAttribute(&number, CU_POINTER_ATTRIBUTE_SYNC_MEMOPS, kinds[4]));
  SHOW(cuMemAllocPitch(&address, &size, 16, 16, 3));
  SHOW(cuMemAllocPitch(&address, &size, 0, 16, 4));
  SHOW(cuMemAllocManaged(&address, 0, CU_MEM_ATTACH_GLOBAL));
  SHOW(cuMemFree(kinds[1]));
  SHOW(cuMemcpyHtoD(kinds[4], pageable, 4));
  SHOW(cuMemcpyHtoD(memory, (void*)(memory + 8), 4));
  SHOW(cuMemcpyDtoH(pageable, memory, 257));
  SHOW(cuMemsetD16(memory + 1, 0, 1));
  SHOW(cuMemsetD2D32(memory, 6, 0, 1, 2));
}

void memoryOperations() {
  CUstreamBatchMemOpParams steps[3] = {};
  steps[0].writeValue = {CU_STREAM_MEM_OP_WRITE_VALUE_32, memory, 5};
  steps[1].waitValue = {CU_STREAM_MEM_OP_WAIT_VALUE_32, memory, 5, CU_STREAM_WAIT_VALUE_EQ};
  steps[2].writeValue = {CU_STREAM_MEM_OP_WRITE_VALUE_64, memory + 8};
  steps[2].writeValue.value64 = 1ULL << 40;
  SHOW(cuStreamBatchMemOp(stream, 3, steps, 0));
  SHOW(fetch((long long*)memory + 1));
  SHOW(cuStreamBatchMemOp(stream, 3, steps, 1));
  SHOW(cuStreamBatchMemOp(stream, 0, steps, 0));
  SHOW(cuStreamWriteValue32(stream, memory + 2, 0, 0));
  SHOW(cuStreamWriteValue32(stream, (CUdeviceptr)pageable, 0, 0));
  SHOW(cuStreamWaitValue32(stream, memory, 5, 9));

  CUgraph graph;
  CUgraphNode node;
  CUgraphExec executable;
  CUgraphNodeType type;
  CUDA_BATCH_MEM_OP_NODE_PARAMS batch = {primary, 3, steps}, back = {};
  DO(cuGraphCreate(&graph, 0));
  SHOW(cuGraphAddBatchMemOpNode(&node, graph, nullptr, 0, &batch));
  SHOW((cuGraphNodeGetType(node, &type), type));
  SHOW((cuGraphBatchMemOpNodeGetParams(node, &back), back.count + back.paramArray[1].waitValue.value));
  DO(cuGraphInstantiate(&executable, graph, 0));
  steps[2].writeValue.value64 = 99;
  SHOW(cuGraphExecBatchMemOpNodeSetParams(executable, node, &batch));
  SHOW((cuGraphLaunch(executable, stream), fetch((long long*)memory + 1)));

  CUDA_MEMCPY3D copy = {};
  DO(cuStreamBeginCapture(stream, CU_STREAM_CAPTURE_MODE_GLOBAL));
  DO(cuMemcpyDtoHAsync(pageable, memory, 12, stream));
  DO(cuStreamEndCapture(stream, &graph));
  DO(cuGraphGetNodes(graph, &node, &(size = 1)));
  SHOW(cuGraphMemcpyNodeGetParams(node, &copy));
  printf("from %d to %d, %zu x %zu x %zu\n", copy.srcMemoryType, copy.dstMemoryType, copy.WidthInBytes, copy.Height, copy.Depth);
}

void virtualMemory() {
  const size_t page = 2 << 20;
  CUmemAllocationProp properties = {CU_MEM_ALLOCATION_TYPE_PINNED, CU_MEM_HANDLE_TYPE_NONE, {CU_MEM_LOCATION_TYPE_DEVICE, 9}};
  CUmemAccessDesc access = {{CU_MEM_LOCATION_TYPE_DEVICE, 0}, CU_MEM_ACCESS_FLAGS_PROT_READ};
  CUmemGenericAllocationHandle handle;
  unsigned long long flags = 77;
  SHOW(cuMemCreate(&handle, page, &properties, 0));
  properties.location.id = 0;
  SHOW(cuMemCreate(&handle, 1ULL << 40, &properties, 0));
  size_t before, after;
  DO(cuMemGetInfo(&before, &size));
  DO(cuMemCreate(&handle, 512 * page, &properties, 0));
  SHOW((cuMemGetInfo(&after, &size), (before - after + 256 * page) >> 30));
  DO(cuMemRelease(handle));
  properties.allocFlags.compressionType = CU_MEM_ALLOCATION_COMP_GENERIC;
  SHOW(cuMemCreate(&handle, 2 * page, &properties, 0));
  SHOW((cuMemGetAllocationPropertiesFromHandle(&properties, handle), properties.allocFlags.compressionType));
  SHOW(cuMemAddressReserve(&address, 4096, 0, 0, 0));
  SHOW(cuMemAddressReserve(&address, page, 3, 0, 0));
  DO(cuMemAddressReserve(&address, 4 * page, 0, 0, 0));
  SHOW(cuMemMap(address, page, page, handle, 0));
  SHOW(cuMemMap(address, 4 * page, 0, handle, 0));
  SHOW(cuMemMap(address + 4096, 2 * page, 0, handle, 0));
  SHOW(cuMemUnmap(address + 2 * page, 2 * page));
  SHOW(cuMemMap(address + 2 * page, 2 * page, 0, handle, 0));
  address += 2 * page;
  SHOW((cuMemGetAccess(&flags, &access.location, address), flags));
  SHOW(cuMemcpyDtoH(pageable, address, 4));
  SHOW(cuMemSetAccess(address, page, &access, 1));
  SHOW(cuMemSetAccess(address, 2 * page, &access, 1));
  SHOW((cuMemGetAccess(&flags, &access.location, address), flags));
  SHOW(cuMemFree(address));
  SHOW(cuMemUnmap(address, page));
  SHOW(cuMemExportToShareableHandle(&number, handle, CU_MEM_HANDLE_TYPE_POSIX_FILE_DESCRIPTOR, 0));
  SHOW(cuMemImportFromShareableHandle(&handle, (void*)999, CU_MEM_HANDLE_TYPE_POSIX_FILE_DESCRIPTOR));
  SHOW(cuMemRetainAllocationHandle(&handle, (void*)memory));
}

// CUDA itself crashes on stale streams, events and arrays.
void staleHandles() {
  cudaGraph_t graph;
  cudaGraphExec_t executable;
  CUcontext context;
  CUfunction function;
  void* pointer = (void*)memory;
  DO(cudaGraphCreate(&graph, 0));
  DO(cudaGraphInstantiate(&executable, graph));
  DO(cudaGraphExecDestroy(executable));
  SHOW(cudaGraphLaunch(executable, nullptr));
  DO(cudaGraphDestroy(graph));
  SHOW(cudaGraphDestroy(graph));
  DO(cuModuleLoadData(&module, HEADER ".entry f() { ret; }"));
  DO(cuModuleGetFunction(&function, module, "f"));
  DO(cuModuleUnload(module));
  SHOW(cuLaunchKernel(function, 1, 1, 1, 1, 1, 1, 0, nullptr, nullptr, nullptr));
  SHOW(cuModuleGetFunction(&function, module, "f"));
  SHOW(cuModuleUnload(module));
  DO(cuCtxCreate(&context, nullptr, 0, 0));
  DO(cuCtxDestroy(context));
  SHOW(cuCtxGetId(context, (unsigned long long*)&size));
  SHOW(cuCtxDestroy(context));
  DO(cudaDeviceReset());
  SHOW(cuMemAlloc((CUdeviceptr*)&size, 4));
  SHOW(cudaMemset(pointer, 0, 4));
  SHOW(cudaStreamDestroy(stream));
}

int main() {
  DO(cudaFree(nullptr));
  DO(cuCtxGetCurrent(&primary));
  DO(cuMemAlloc(&memory, 256));
  DO(cuStreamCreate(&stream, 0));
  DO(cuEventCreate(&event, 0));
  DO(cuModuleLoadData(&module, storer));
  DO(cuModuleGetFunction(&store, module, "store"));
  devices();
  contexts();
  code();
  pointers();
  memoryOperations();
  virtualMemory();
  staleHandles();
}
