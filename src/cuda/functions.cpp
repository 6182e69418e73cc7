// A kernel's attributes and occupancy.
#include "cuda/entry.h"
#include "cuda/launch.h"
#include "cuda/registration.h"
#include "device/launch.h"
#include "support/bits.h"

namespace heddle::cuda::api {
namespace {

std::shared_ptr<device::Function> functionOn(const void* kernel, int ordinal) {
  return functionOf(kernel, &system().device(ordinal).primaryContext());
}

int attributeOf(const device::Function& function, CUfunction_attribute attribute) {
  const cudaFuncAttributes a = function.attributes();
  // In the order of CUfunction_attribute.
  const int values[] = {a.maxThreadsPerBlock,
                        static_cast<int>(a.sharedSizeBytes),
                        static_cast<int>(a.constSizeBytes),
                        static_cast<int>(a.localSizeBytes),
                        a.numRegs,
                        a.ptxVersion,
                        a.binaryVersion,
                        a.cacheModeCA,
                        a.maxDynamicSharedSizeBytes,
                        a.preferredShmemCarveout,
                        a.clusterDimMustBeSet,
                        a.requiredClusterWidth,
                        a.requiredClusterHeight,
                        a.requiredClusterDepth,
                        a.nonPortableClusterSizeAllowed,
                        a.clusterSchedulingPolicyPreference};
  require(static_cast<size_t>(attribute) < std::size(values));
  return values[attribute];
}

/// Enough of a launch to say how many clusters fit.
device::Launch clusteredLaunch(const void* function, dim3 block, size_t sharedBytes,
                               const void* attributes, unsigned count) {
  require(attributes || count == 0);
  device::Launch launch{.function = functionOf(function),
                        .block = {block.x, block.y, block.z},
                        .dynamicSharedBytes = sharedBytes};
  for (const auto& attribute :
       std::span(static_cast<const cudaLaunchAttribute*>(attributes), count))
    applyAttribute(launch, attribute.id, attribute.val);
  return launch;
}

device::Launch clusteredLaunch(const void* function, const cudaLaunchConfig_t& c) {
  return clusteredLaunch(function, c.blockDim, c.dynamicSmemBytes, c.attrs, c.numAttrs);
}

device::Launch clusteredLaunch(const void* function, const CUlaunchConfig& c) {
  require(function != nullptr);
  return clusteredLaunch(function, {c.blockDimX, c.blockDimY, c.blockDimZ}, c.sharedMemBytes,
                         c.attrs, c.numAttrs);
}

} // namespace

void cudaFuncGetAttributes(cudaFuncAttributes* attributes, const void* function) {
  out(attributes) = functionOf(function)->attributes();
}

void cuFuncGetAttribute(int* value, CUfunction_attribute attribute, CUfunction function) {
  require(value != nullptr);
  *value = attributeOf(*lookUp<device::Function>(function), attribute);
}

void cuKernelGetAttribute(int* value, CUfunction_attribute attribute, CUkernel kernel,
                          CUdevice ordinal) {
  out(value) = attributeOf(*functionOn(kernel, ordinal), attribute);
}

void cudaFuncSetAttribute(const void* function, cudaFuncAttribute attribute, int value) {
  functionOf(function)->setAttribute(attribute, value);
}

void cudaKernelSetAttributeForDevice(cudaKernel_t kernel, cudaFuncAttribute attribute, int value,
                                     int ordinal) {
  functionOn(kernel, ordinal)->setAttribute(attribute, value);
}

void cuKernelSetAttribute(CUfunction_attribute attribute, int value, CUkernel kernel,
                          CUdevice ordinal) {
  functionOn(kernel, ordinal)->setAttribute(static_cast<cudaFuncAttribute>(attribute), value);
}

void cudaFuncSetCacheConfig(const void* function, cudaFuncCache preference) {
  const auto found = functionOf(function);
  require(static_cast<unsigned>(preference) <= cudaFuncCachePreferEqual);
  found->cachePreference = preference;
}

void cudaFuncSetSharedMemConfig(const void* function, cudaSharedMemConfig banks) {
  functionOf(function);
  require(static_cast<unsigned>(banks) <= cudaSharedMemBankSizeEightByte);
}

void cudaFuncGetName(const char** name, const void* function) {
  require(name && (function || !isDriverCall()));
  *name = functionOf(function)->declaration().name.c_str();
}

void cudaFuncGetParamInfo(const void* function, size_t index, size_t* offset, size_t* bytes) {
  require(function || !isDriverCall());
  const auto& parameters = functionOf(function)->declaration().kernelParameters;
  require(index < parameters.size());
  out(offset) = parameters[index].offset;
  setIfAsked(bytes, parameters[index].bytes);
}

void cuFuncLoad(CUfunction function) { functionOf(function); }

void cuFuncIsLoaded(CUfunctionLoadingState* state, CUfunction function) {
  functionOf(function);
  out(state) = CU_FUNCTION_LOADING_STATE_LOADED;
}

void cudaOccupancyMaxActiveBlocksPerMultiprocessor(int* blocks, const void* handle, int threads,
                                                   size_t sharedBytes) {
  const auto function = functionOf(handle);
  require(threads > 0);
  out(blocks) = static_cast<int>(function->blocksPerSm(threads, sharedBytes));
}

void cudaOccupancyMaxActiveBlocksPerMultiprocessorWithFlags(int* blocks, const void* function,
                                                            int threads, size_t sharedBytes,
                                                            unsigned flags) {
  require(flags <= cudaOccupancyDisableCachingOverride);
  api::cudaOccupancyMaxActiveBlocksPerMultiprocessor(blocks, function, threads, sharedBytes);
}

void cudaOccupancyAvailableDynamicSMemPerBlock(size_t* bytes, const void* handle, int blocks,
                                               int threads) {
  require(blocks > 0 && threads > 0);
  const auto function = functionOf(handle);
  require(function->blocksPerSm(threads, 0) >= static_cast<unsigned>(blocks));
  // As in CUDA, the part that the system reserves in each block is not taken off.
  const arch::SharedMemory& shared = system().board().chip.shared;
  const uint64_t share = shared.perSm / blocks / shared.allocationUnit * shared.allocationUnit;
  out(bytes) =
      std::min(share - function->kernel().staticSharedBytes, function->maxDynamicSharedBytes());
}

void cuOccupancyMaxPotentialBlockSize(int* gridSize, int* blockSize, CUfunction handle,
                                      CUoccupancyB2DSize sharedBytesFor, size_t sharedBytes,
                                      int limit) {
  const auto function = functionOf(handle);
  require(gridSize && blockSize && limit >= 0);
  const int most = function->attributes().maxThreadsPerBlock;
  limit = limit ? std::min(limit, most) : most;
  int bestBlocks = 0;
  *blockSize = 0;
  for (int warps = static_cast<int>(ceilDiv(limit, warpSize)); warps > 0; warps--) {
    const int threads = std::min(limit, warps * static_cast<int>(warpSize));
    const auto blocks = static_cast<int>(
        function->blocksPerSm(threads, sharedBytesFor ? sharedBytesFor(threads) : sharedBytes));
    if (blocks * threads <= bestBlocks * *blockSize) continue;
    bestBlocks = blocks;
    *blockSize = threads;
  }
  *gridSize = bestBlocks * static_cast<int>(system().board().smCount);
}

void cudaOccupancyMaxActiveClusters(int* clusters, const void* function,
                                    const cudaLaunchConfig_t* config) {
  out(clusters) = static_cast<int>(residentClusters(clusteredLaunch(function, in(config))));
}

void cuOccupancyMaxActiveClusters(int* clusters, CUfunction function,
                                  const CUlaunchConfig* config) {
  out(clusters) = static_cast<int>(residentClusters(clusteredLaunch(function, in(config))));
}

void cudaOccupancyMaxPotentialClusterSize(int* blocks, const void* function,
                                          const cudaLaunchConfig_t* config) {
  out(blocks) = static_cast<int>(largestCluster(clusteredLaunch(function, in(config))));
}

void cuOccupancyMaxPotentialClusterSize(int* blocks, CUfunction function,
                                        const CUlaunchConfig* config) {
  out(blocks) = static_cast<int>(largestCluster(clusteredLaunch(function, in(config))));
}

} // namespace heddle::cuda::api
