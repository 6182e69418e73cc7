// Finding, describing and choosing devices, and access between them.
#include "cuda/entry.h"
#include "cuda/thread_state.h"
#include "device/attributes.h"
#include "support/error.h"

#include <cstdio>

namespace heddle::cuda::api {
namespace {

/// The halves of a dual board reach each other if their memories share an address space.
bool canAccess(int ordinal, int peer) {
  system().device(peer);
  return system().device(ordinal).board().chip.features.unifiedAddressing && ordinal != peer;
}

} // namespace

void cuInit(unsigned flags) {
  require(flags == 0);
  device::System::get();
}

void cudaDriverGetVersion(int* version) { out(version) = CUDA_VERSION; }

void cudaRuntimeGetVersion(int* version) {
  constexpr int lastOf12 = 12090;
  out(version) = ThreadState::get().call.api == Api::Runtime12 ? lastOf12 : CUDART_VERSION;
}

void cudaGetDeviceCount(int* count) {
  out(count) = 0;
  *count = static_cast<int>(system().deviceCount());
}

void cuDeviceGet(CUdevice* device, int ordinal) {
  out(device) = static_cast<int>(system().device(ordinal).ordinal());
}

void cudaGetDevice(int* ordinal) { out(ordinal) = static_cast<int>(currentDevice().ordinal()); }

void cudaSetDevice(int ordinal) {
  device::Device& device = system().device(ordinal);
  device.primaryContext().isActive = device.isRetainedByRuntime = true;
  ThreadState::get().setContext(device.primaryContext());
}

/// All devices of a board are alike.
void cudaChooseDevice(int* ordinal, const cudaDeviceProp* wanted) {
  in(wanted);
  api::cuDeviceGet(ordinal, 0);
}

void cudaSetValidDevices(int* ordinals, int count) {
  require(count >= 0 && (ordinals || count == 0));
  for (const int ordinal : std::span(ordinals, count)) system().device(ordinal);
  if (count > 0 && !ThreadState::get().context()) api::cudaSetDevice(ordinals[0]);
}

void cudaDeviceGetAttribute(int* value, cudaDeviceAttr attribute, int ordinal) {
  out(value) = static_cast<int>(attributeOf(system().device(ordinal), attribute));
}

void cuDeviceGetName(char* name, int size, CUdevice ordinal) {
  copyText(name, size, system().device(ordinal).board().name);
}

void cuDeviceGetUuid_v2(CUuuid* uuid, CUdevice ordinal) {
  out(uuid) = uuidOf(system().device(ordinal));
}

void cuDeviceTotalMem_v2(size_t* bytes, CUdevice ordinal) {
  out(bytes) = system().device(ordinal).board().memory.bytes;
}

void cuDeviceComputeCapability(int* major, int* minor, CUdevice ordinal) {
  api::cudaDeviceGetAttribute(major, cudaDevAttrComputeCapabilityMajor, ordinal);
  api::cudaDeviceGetAttribute(minor, cudaDevAttrComputeCapabilityMinor, ordinal);
}

void cuDeviceGetProperties(CUdevprop* properties, CUdevice ordinal) {
  const auto get = [&](cudaDeviceAttr attribute) {
    return static_cast<int>(attributeOf(system().device(ordinal), attribute));
  };
  out(properties) = {
      get(cudaDevAttrMaxThreadsPerBlock),
      {get(cudaDevAttrMaxBlockDimX), get(cudaDevAttrMaxBlockDimY), get(cudaDevAttrMaxBlockDimZ)},
      {get(cudaDevAttrMaxGridDimX), get(cudaDevAttrMaxGridDimY), get(cudaDevAttrMaxGridDimZ)},
      get(cudaDevAttrMaxSharedMemoryPerBlock),
      get(cudaDevAttrTotalConstantMemory),
      get(cudaDevAttrWarpSize),
      get(cudaDevAttrMaxPitch),
      get(cudaDevAttrMaxRegistersPerBlock),
      get(cudaDevAttrClockRate),
      get(cudaDevAttrTextureAlignment)};
}

/// It needs the multi-process service.
void cuDeviceGetExecAffinitySupport(int* can, CUexecAffinityType /*type*/, CUdevice ordinal) {
  system().device(ordinal);
  out(can) = 0;
}

/// No board has a link to its host that carries atomics.
void cudaDeviceGetHostAtomicCapabilities(unsigned* capabilities,
                                         const cudaAtomicOperation* operations, unsigned count,
                                         int ordinal) {
  require(capabilities && operations && count > 0);
  system().device(ordinal);
  std::fill_n(capabilities, count, 0);
}

/// Nor between its devices.
void cudaDeviceGetP2PAtomicCapabilities(unsigned* capabilities,
                                        const cudaAtomicOperation* operations, unsigned count,
                                        int source, int target) {
  api::cudaDeviceGetHostAtomicCapabilities(capabilities, operations, count, source);
  require(system().device(target).ordinal() != static_cast<unsigned>(source),
          cudaErrorInvalidDevice);
}

void cudaDeviceGetPCIBusId(char* text, int size, int ordinal) {
  const int64_t bus = attributeOf(system().device(ordinal), cudaDevAttrPciBusId);
  const std::string id = fmt::format("0000:{:02X}:00.0", bus);
  copyText(text, size, id);
  require(id.size() < static_cast<size_t>(size));
}

void cudaDeviceGetByPCIBusId(int* ordinal, const char* text) {
  unsigned domain = 0, bus = 0, slot = 0;
  if (std::sscanf(&in(text), "%x:%x:%x", &domain, &bus, &slot) != 3) {
    domain = 0;
    require(std::sscanf(text, "%x:%x", &bus, &slot) == 2);
  }
  require(domain == 0 && slot == 0, cudaErrorInvalidDevice);
  api::cuDeviceGet(ordinal, static_cast<int>(bus) - 1);
}

void cudaDeviceCanAccessPeer(int* can, int ordinal, int peer) {
  out(can) = canAccess(ordinal, peer);
}

void cudaDeviceGetP2PAttribute(int* value, cudaDeviceP2PAttr attribute, int source, int target) {
  require(value != nullptr);
  const bool can = canAccess(source, target);
  require(source != target, cudaErrorInvalidDevice);
  require(attribute >= cudaDevP2PAttrPerformanceRank);
  out(value) = can && attribute == cudaDevP2PAttrAccessSupported;
}

void cudaDeviceEnablePeerAccess(int peer, unsigned flags) {
  const unsigned own = currentContext().device().ordinal();
  require(flags == 0);
  require(canAccess(static_cast<int>(own), peer), cudaErrorPeerAccessUnsupported);
  require(system().memory().setPeerAccess(own, peer, true), cudaErrorPeerAccessAlreadyEnabled);
}

void cudaDeviceDisablePeerAccess(int peer) {
  const unsigned own = currentContext().device().ordinal();
  require(system().memory().setPeerAccess(own, system().device(peer).ordinal(), false),
          cudaErrorPeerAccessNotEnabled);
}

void cuCtxEnablePeerAccess(CUcontext peer, unsigned flags) {
  api::cudaDeviceEnablePeerAccess(static_cast<int>(contextOf(peer).device().ordinal()), flags);
}

void cuCtxDisablePeerAccess(CUcontext peer) {
  api::cudaDeviceDisablePeerAccess(static_cast<int>(contextOf(peer).device().ordinal()));
}

} // namespace heddle::cuda::api
