// cudaDeviceProp, whose layout differs between CUDA 12 and 13.
#include "cuda/entry.h"
#include "device/attributes.h"
#include "support/bits.h"

#include <cstring>

namespace heddle::cuda::api {
namespace {

enum Kind : uint8_t { Int, Size, Only12, Only13 };

struct Field {
  cudaDeviceAttr attribute;
  Kind kind = Int;
};

// From sharedMemPerBlock on, in order. Those that follow the last are zero.
// clang-format off
constexpr Field fields[] = {
    {cudaDevAttrMaxSharedMemoryPerBlock, Size}, {cudaDevAttrMaxRegistersPerBlock},
    {cudaDevAttrWarpSize}, {cudaDevAttrMaxPitch, Size}, {cudaDevAttrMaxThreadsPerBlock},
    {cudaDevAttrMaxBlockDimX}, {cudaDevAttrMaxBlockDimY}, {cudaDevAttrMaxBlockDimZ},
    {cudaDevAttrMaxGridDimX}, {cudaDevAttrMaxGridDimY}, {cudaDevAttrMaxGridDimZ},
    {cudaDevAttrClockRate, Only12}, {cudaDevAttrTotalConstantMemory, Size},
    {cudaDevAttrComputeCapabilityMajor}, {cudaDevAttrComputeCapabilityMinor},
    {cudaDevAttrTextureAlignment, Size}, {cudaDevAttrTexturePitchAlignment, Size},
    {cudaDevAttrGpuOverlap, Only12}, {cudaDevAttrMultiProcessorCount},
    {cudaDevAttrKernelExecTimeout, Only12}, {cudaDevAttrIntegrated},
    {cudaDevAttrCanMapHostMemory}, {cudaDevAttrComputeMode, Only12},
    {cudaDevAttrMaxTexture1DWidth}, {cudaDevAttrMaxTexture1DMipmappedWidth},
    {cudaDevAttrMaxTexture1DLinearWidth, Only12}, {cudaDevAttrMaxTexture2DWidth},
    {cudaDevAttrMaxTexture2DHeight}, {cudaDevAttrMaxTexture2DMipmappedWidth},
    {cudaDevAttrMaxTexture2DMipmappedHeight}, {cudaDevAttrMaxTexture2DLinearWidth},
    {cudaDevAttrMaxTexture2DLinearHeight}, {cudaDevAttrMaxTexture2DLinearPitch},
    {cudaDevAttrMaxTexture2DGatherWidth}, {cudaDevAttrMaxTexture2DGatherHeight},
    {cudaDevAttrMaxTexture3DWidth}, {cudaDevAttrMaxTexture3DHeight},
    {cudaDevAttrMaxTexture3DDepth}, {cudaDevAttrMaxTexture3DWidthAlt},
    {cudaDevAttrMaxTexture3DHeightAlt}, {cudaDevAttrMaxTexture3DDepthAlt},
    {cudaDevAttrMaxTextureCubemapWidth}, {cudaDevAttrMaxTexture1DLayeredWidth},
    {cudaDevAttrMaxTexture1DLayeredLayers}, {cudaDevAttrMaxTexture2DLayeredWidth},
    {cudaDevAttrMaxTexture2DLayeredHeight}, {cudaDevAttrMaxTexture2DLayeredLayers},
    {cudaDevAttrMaxTextureCubemapLayeredWidth}, {cudaDevAttrMaxTextureCubemapLayeredLayers},
    {cudaDevAttrMaxSurface1DWidth}, {cudaDevAttrMaxSurface2DWidth},
    {cudaDevAttrMaxSurface2DHeight}, {cudaDevAttrMaxSurface3DWidth},
    {cudaDevAttrMaxSurface3DHeight}, {cudaDevAttrMaxSurface3DDepth},
    {cudaDevAttrMaxSurface1DLayeredWidth}, {cudaDevAttrMaxSurface1DLayeredLayers},
    {cudaDevAttrMaxSurface2DLayeredWidth}, {cudaDevAttrMaxSurface2DLayeredHeight},
    {cudaDevAttrMaxSurface2DLayeredLayers}, {cudaDevAttrMaxSurfaceCubemapWidth},
    {cudaDevAttrMaxSurfaceCubemapLayeredWidth}, {cudaDevAttrMaxSurfaceCubemapLayeredLayers},
    {cudaDevAttrSurfaceAlignment, Size}, {cudaDevAttrConcurrentKernels}, {cudaDevAttrEccEnabled},
    {cudaDevAttrPciBusId}, {cudaDevAttrPciDeviceId}, {cudaDevAttrPciDomainId},
    {cudaDevAttrTccDriver}, {cudaDevAttrAsyncEngineCount}, {cudaDevAttrUnifiedAddressing},
    {cudaDevAttrMemoryClockRate, Only12}, {cudaDevAttrGlobalMemoryBusWidth},
    {cudaDevAttrL2CacheSize}, {cudaDevAttrMaxPersistingL2CacheSize},
    {cudaDevAttrMaxThreadsPerMultiProcessor}, {cudaDevAttrStreamPrioritiesSupported},
    {cudaDevAttrGlobalL1CacheSupported}, {cudaDevAttrLocalL1CacheSupported},
    {cudaDevAttrMaxSharedMemoryPerMultiprocessor, Size},
    {cudaDevAttrMaxRegistersPerMultiprocessor}, {cudaDevAttrManagedMemory},
    {cudaDevAttrIsMultiGpuBoard}, {cudaDevAttrMultiGpuBoardGroupID},
    {cudaDevAttrHostNativeAtomicSupported},
    {cudaDevAttrSingleToDoublePrecisionPerfRatio, Only12}, {cudaDevAttrPageableMemoryAccess},
    {cudaDevAttrConcurrentManagedAccess}, {cudaDevAttrComputePreemptionSupported},
    {cudaDevAttrCanUseHostPointerForRegisteredMem}, {cudaDevAttrCooperativeLaunch},
    {cudaDevAttrReserved96, Only12}, {cudaDevAttrMaxSharedMemoryPerBlockOptin, Size},
    {cudaDevAttrPageableMemoryAccessUsesHostPageTables},
    {cudaDevAttrDirectManagedMemAccessFromHost}, {cudaDevAttrMaxBlocksPerMultiprocessor},
    {cudaDevAttrMaxAccessPolicyWindowSize}, {cudaDevAttrReservedSharedMemoryPerBlock, Size},
    {cudaDevAttrHostRegisterSupported}, {cudaDevAttrSparseCudaArraySupported},
    {cudaDevAttrHostRegisterReadOnlySupported}, {cudaDevAttrTimelineSemaphoreInteropSupported},
    {cudaDevAttrMemoryPoolsSupported}, {cudaDevAttrGPUDirectRDMASupported},
    {cudaDevAttrGPUDirectRDMAFlushWritesOptions}, {cudaDevAttrGPUDirectRDMAWritesOrdering},
    {cudaDevAttrMemoryPoolSupportedHandleTypes}, {cudaDevAttrDeferredMappingCudaArraySupported},
    {cudaDevAttrIpcEventSupport}, {cudaDevAttrClusterLaunch}, {cudaDevAttrReserved129},
    {cudaDevAttrNumaConfig, Only13}, {cudaDevAttrNumaId, Only13},
};
// clang-format on

constexpr size_t bytesIn12 = 1032;

/// Calls `visit(attribute, offset, bytes)` for each field, and returns the end of the last.
template <class Visit>
constexpr size_t layOut(Kind absent, Visit visit) {
  size_t offset = offsetof(cudaDeviceProp, sharedMemPerBlock);
  for (const Field& field : fields) {
    if (field.kind == absent) continue;
    const size_t bytes = field.kind == Size ? sizeof(size_t) : sizeof(int);
    offset = roundUp(offset, bytes);
    visit(field.attribute, offset, bytes);
    offset += bytes;
  }
  return offset;
}
static_assert(layOut(Only12, [](auto...) {}) == offsetof(cudaDeviceProp, mpsEnabled));

void describe(cudaDeviceProp& properties, size_t size, Kind absent, int ordinal) {
  const device::Device& device = system().device(ordinal);
  auto* bytes = reinterpret_cast<std::byte*>(&properties);
  std::fill_n(bytes, size, std::byte{});
  copyText(properties.name, sizeof properties.name, device.board().name);
  properties.uuid = uuidOf(device);
  properties.totalGlobalMem = device.board().memory.bytes;
  layOut(absent, [&](cudaDeviceAttr attribute, size_t offset, size_t width) {
    const int64_t value = attributeOf(device, attribute);
    std::memcpy(bytes + offset, &value, width);
  });
}

} // namespace

void cudaGetDeviceProperties(cudaDeviceProp* properties, int ordinal) {
  describe(out(properties), sizeof *properties, Only12, ordinal);
}

void cudaGetDeviceProperties12(cudaDeviceProp* properties, int ordinal) {
  describe(out(properties), bytesIn12, Only13, ordinal);
}

} // namespace heddle::cuda::api
