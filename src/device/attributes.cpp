#include "device/attributes.h"

#include "device/system.h"
#include "support/digest.h"
#include "support/error.h"

#include <cuda.h>

#include <cstring>
#include <optional>

namespace heddle::device {
namespace {

using Value = std::optional<int64_t>;

Value launchLimit(const arch::Chip& chip, int attribute) {
  switch (attribute) {
  case cudaDevAttrWarpSize: return warpSize;
  case cudaDevAttrMaxThreadsPerBlock: return chip.limits.threadsPerBlock;
  case cudaDevAttrMaxBlockDimX:
  case cudaDevAttrMaxBlockDimY:
  case cudaDevAttrMaxBlockDimZ: return chip.limits.block[attribute - cudaDevAttrMaxBlockDimX];
  case cudaDevAttrMaxGridDimX:
  case cudaDevAttrMaxGridDimY:
  case cudaDevAttrMaxGridDimZ: return chip.limits.grid[attribute - cudaDevAttrMaxGridDimX];
  case cudaDevAttrTotalConstantMemory: return chip.limits.constantBytes;
  case cudaDevAttrMaxPitch: return chip.limits.pitch;
  case cudaDevAttrMaxSharedMemoryPerBlock: return chip.shared.perBlock;
  case cudaDevAttrMaxSharedMemoryPerBlockOptin: return chip.shared.perBlockOptIn;
  case cudaDevAttrMaxSharedMemoryPerMultiprocessor: return chip.shared.perSm;
  case cudaDevAttrReservedSharedMemoryPerBlock: return chip.shared.reservedPerBlock;
  case cudaDevAttrMaxRegistersPerBlock: return chip.registers.perBlock;
  case cudaDevAttrMaxRegistersPerMultiprocessor: return chip.registers.perSm;
  case cudaDevAttrMaxThreadsPerMultiProcessor: return int64_t{chip.sm.warps} * warpSize;
  case cudaDevAttrMaxBlocksPerMultiprocessor: return chip.sm.blocks;
  default: return std::nullopt;
  }
}

Value textureLimit(const arch::TextureLimits& texture, int attribute) {
  switch (attribute) {
  case cudaDevAttrTextureAlignment: return texture.alignment;
  case cudaDevAttrTexturePitchAlignment: return texture.pitchAlignment;
  case cudaDevAttrMaxTexture1DWidth: return texture.size1D;
  // Narrow texels may allow more, which only cudaDeviceGetTexture1DLinearMaxWidth tells.
  case cudaDevAttrMaxTexture1DLinearWidth: return std::min(texture.linear1D, 1U << 28);
  case cudaDevAttrMaxTexture1DMipmappedWidth: return texture.mipmap1D;
  case cudaDevAttrMaxTexture1DLayeredWidth: return texture.layered1D[0];
  case cudaDevAttrMaxTexture1DLayeredLayers: return texture.layered1D[1];
  case cudaDevAttrMaxTexture2DWidth: return texture.size2D[0];
  case cudaDevAttrMaxTexture2DHeight: return texture.size2D[1];
  case cudaDevAttrMaxTexture2DLinearWidth: return texture.linear2D[0];
  case cudaDevAttrMaxTexture2DLinearHeight: return texture.linear2D[1];
  case cudaDevAttrMaxTexture2DLinearPitch: return texture.linear2D[2];
  case cudaDevAttrMaxTexture2DMipmappedWidth: return texture.mipmap2D[0];
  case cudaDevAttrMaxTexture2DMipmappedHeight: return texture.mipmap2D[1];
  case cudaDevAttrMaxTexture2DGatherWidth: return texture.gather2D[0];
  case cudaDevAttrMaxTexture2DGatherHeight: return texture.gather2D[1];
  case cudaDevAttrMaxTexture2DLayeredWidth: return texture.layered2D[0];
  case cudaDevAttrMaxTexture2DLayeredHeight: return texture.layered2D[1];
  case cudaDevAttrMaxTexture2DLayeredLayers: return texture.layered2D[2];
  case cudaDevAttrMaxTexture3DWidth: return texture.size3D[0];
  case cudaDevAttrMaxTexture3DHeight: return texture.size3D[1];
  case cudaDevAttrMaxTexture3DDepth: return texture.size3D[2];
  case cudaDevAttrMaxTexture3DWidthAlt: return texture.alternate3D[0];
  case cudaDevAttrMaxTexture3DHeightAlt: return texture.alternate3D[1];
  case cudaDevAttrMaxTexture3DDepthAlt: return texture.alternate3D[2];
  case cudaDevAttrMaxTextureCubemapWidth: return texture.cubemap;
  case cudaDevAttrMaxTextureCubemapLayeredWidth: return texture.layeredCubemap[0];
  case cudaDevAttrMaxTextureCubemapLayeredLayers: return texture.layeredCubemap[1];
  default: return std::nullopt;
  }
}

Value surfaceLimit(const arch::ImageLimits& surface, int attribute) {
  switch (attribute) {
  case cudaDevAttrSurfaceAlignment: return surface.alignment;
  case cudaDevAttrMaxSurface1DWidth: return surface.size1D;
  case cudaDevAttrMaxSurface1DLayeredWidth: return surface.layered1D[0];
  case cudaDevAttrMaxSurface1DLayeredLayers: return surface.layered1D[1];
  case cudaDevAttrMaxSurface2DWidth: return surface.size2D[0];
  case cudaDevAttrMaxSurface2DHeight: return surface.size2D[1];
  case cudaDevAttrMaxSurface2DLayeredWidth: return surface.layered2D[0];
  case cudaDevAttrMaxSurface2DLayeredHeight: return surface.layered2D[1];
  case cudaDevAttrMaxSurface2DLayeredLayers: return surface.layered2D[2];
  case cudaDevAttrMaxSurface3DWidth: return surface.size3D[0];
  case cudaDevAttrMaxSurface3DHeight: return surface.size3D[1];
  case cudaDevAttrMaxSurface3DDepth: return surface.size3D[2];
  case cudaDevAttrMaxSurfaceCubemapWidth: return surface.cubemap;
  case cudaDevAttrMaxSurfaceCubemapLayeredWidth: return surface.layeredCubemap[0];
  case cudaDevAttrMaxSurfaceCubemapLayeredLayers: return surface.layeredCubemap[1];
  default: return std::nullopt;
  }
}

Value figure(const Device& device, int attribute) {
  const arch::Board& board = device.board();
  const auto throughput = [&](arch::OpClass op) { return board.chip.timing(op).throughput; };
  switch (attribute) {
  case cudaDevAttrComputeCapabilityMajor: return board.chip.architecture.majorVersion();
  case cudaDevAttrComputeCapabilityMinor: return board.chip.architecture.minorVersion();
  case cudaDevAttrMultiProcessorCount: return board.smCount;
  case cudaDevAttrClockRate: return int64_t{board.clocks.smMegahertz} * 1000;
  case cudaDevAttrMemoryClockRate: return int64_t{board.clocks.memoryMegahertz} * 1000;
  case cudaDevAttrGlobalMemoryBusWidth: return board.memory.busBits;
  case cudaDevAttrL2CacheSize: return board.memory.l2Bytes;
  case cudaDevAttrMaxPersistingL2CacheSize: return board.memory.persistingL2Bytes;
  case cudaDevAttrMaxAccessPolicyWindowSize: return board.chip.features.accessPolicyWindow;
  case cudaDevAttrEccEnabled: return board.memory.ecc;
  case cudaDevAttrAsyncEngineCount: return board.copyEngines;
  case cudaDevAttrGpuOverlap: return board.copyEngines > 0;
  case cudaDevAttrIsMultiGpuBoard: return board.devices > 1;
  case cudaDevAttrPciBusId: return device.ordinal() + 1;
  case cudaDevAttrNumaId: return -1;
  case cudaDevAttrMemSyncDomainCount: return board.chip.architecture.version >= 90 ? 4 : 1;
  case cudaDevAttrSingleToDoublePrecisionPerfRatio:
    return throughput(arch::OpClass::Fp32) / std::max(1U, throughput(arch::OpClass::Fp64));
  default: return std::nullopt;
  }
}

Value feature(const arch::Chip& chip, int attribute) {
  const arch::Features& has = chip.features;
  switch (attribute) {
  case cudaDevAttrCanMapHostMemory:
  case cudaDevAttrHostRegisterSupported:
  case cudaDevAttrHostRegisterReadOnlySupported: return has.mapHostMemory;
  case cudaDevAttrUnifiedAddressing:
  case cudaDevAttrCanUseHostPointerForRegisteredMem:
  case cudaDevAttrIpcEventSupport: return has.unifiedAddressing;
  case cudaDevAttrManagedMemory: return has.managedMemory;
  case cudaDevAttrConcurrentManagedAccess: return has.concurrentManagedAccess;
  case cudaDevAttrConcurrentKernels: return has.concurrentKernels > 1;
  case cudaDevAttrStreamPrioritiesSupported: return has.streamPriorities;
  case cudaDevAttrComputePreemptionSupported: return has.computePreemption;
  case cudaDevAttrGlobalL1CacheSupported: return has.globalL1;
  case cudaDevAttrLocalL1CacheSupported: return has.localL1;
  case cudaDevAttrCooperativeLaunch: return has.cooperativeLaunch;
  case CU_DEVICE_ATTRIBUTE_TENSOR_MAP_ACCESS_SUPPORTED:
  case cudaDevAttrClusterLaunch: return chip.limits.blocksPerCluster > 0;
  // Compression changes no result. It came to the L2 cache together with access policies.
  case CU_DEVICE_ATTRIBUTE_GENERIC_COMPRESSION_SUPPORTED: return has.accessPolicyWindow > 0;
  case cudaDevAttrMemoryPoolSupportedHandleTypes:
    return has.memoryPools ? cudaMemHandleTypePosixFileDescriptor : 0;
  case cudaDevAttrMemoryPoolsSupported:
  case cudaDevAttrHostMemoryPoolsSupported:
  case cudaDevAttrHostNumaMemoryPoolsSupported:
  case CU_DEVICE_ATTRIBUTE_HOST_VIRTUAL_MEMORY_MANAGEMENT_SUPPORTED:
  case CU_DEVICE_ATTRIBUTE_HOST_NUMA_VIRTUAL_MEMORY_MANAGEMENT_SUPPORTED:
  case CU_DEVICE_ATTRIBUTE_VIRTUAL_MEMORY_MANAGEMENT_SUPPORTED:
  case CU_DEVICE_ATTRIBUTE_HANDLE_TYPE_POSIX_FILE_DESCRIPTOR_SUPPORTED:
  case CU_DEVICE_ATTRIBUTE_CAN_USE_64_BIT_STREAM_MEM_OPS:
  case CU_DEVICE_ATTRIBUTE_CAN_USE_STREAM_WAIT_VALUE_NOR: return has.memoryPools;
  default: return std::nullopt;
  }
}

} // namespace

int64_t attributeOf(const Device& device, int attribute) {
  require(attribute > 0 && attribute < CU_DEVICE_ATTRIBUTE_MAX);
  const arch::Chip& chip = device.board().chip;
  for (const Value value :
       {launchLimit(chip, attribute), textureLimit(chip.texture, attribute),
        surfaceLimit(chip.surface, attribute), figure(device, attribute), feature(chip, attribute)})
    if (value) return *value;
  // The rest are modes that are off and features that Heddle lacks, such as graphics interop.
  return 0;
}

cudaUUID_t uuidOf(const Device& device) {
  const std::string digits = digest(fmt::format("{} {}", device.board().name, device.ordinal()));
  cudaUUID_t uuid;
  std::memcpy(uuid.bytes, digits.data(), sizeof uuid.bytes);
  return uuid;
}

} // namespace heddle::device
