// Contexts, and what the runtime API calls a device's flags, limits and reset.
#include "cuda/contexts.h"

#include "cuda/entry.h"
#include "cuda/thread_state.h"
#include "device/capture.h"
#include "device/event.h"

#include <bit>

namespace heddle::cuda {
namespace {

using device::Context;

/// Those that cuCtxCreate made.
struct Created {
  std::mutex mutex;
  std::vector<std::shared_ptr<Context>> contexts;
};

Created& created() {
  static auto& all = *new Created;
  return all;
}

CUcontext handleOf(Context* context) { return reinterpret_cast<CUcontext>(context); }

Context& contextOrCurrent(CUcontext handle) {
  return handle ? contextOf(handle) : currentContext();
}

/// Older Numba looks for a _v2 of every name, and calls it with the first form's arguments.
CUcontext unlessGarbage(CUcontext handle) {
  for (unsigned ordinal = 0; ordinal < system().deviceCount(); ordinal++)
    if (handle == handleOf(&system().device(static_cast<int>(ordinal)).primaryContext()))
      return handle;
  return tryLookUp<Context>(handle) ? handle : nullptr;
}

unsigned checkedFlags(unsigned flags) {
  require(!(flags & ~CU_CTX_FLAGS_MASK) && std::popcount(flags & CU_CTX_SCHED_MASK) <= 1);
  return flags & ~CU_CTX_MAP_HOST;
}

void reset(Context& context) {
  context.drain();
  retireAllOf(context);
  context.reset();
}

} // namespace

void unloadEverywhere(const device::Library& library) {
  retireAllOf(library);
  device::System* all = device::System::existing();
  if (!all) return;
  for (unsigned ordinal = 0; ordinal < all->deviceCount(); ordinal++)
    all->device(static_cast<int>(ordinal)).primaryContext().unload(library);
  const std::lock_guard lock(created().mutex);
  for (const auto& context : created().contexts) context->unload(library);
}

namespace api {

void cuCtxCreate_v2(CUcontext* handle, unsigned flags, CUdevice ordinal) {
  const auto context = std::make_shared<Context>(system().device(ordinal), checkedFlags(flags));
  context->isActive = true;
  out(handle) = publish<CUcontext>(context);
  ThreadState::get().contexts.push_back(context.get());
  const std::lock_guard lock(created().mutex);
  created().contexts.push_back(context);
}

void cuCtxCreate_v3(CUcontext* handle, CUexecAffinityParam* /*affinities*/, int count,
                    unsigned flags, CUdevice ordinal) {
  if (count) unsupported("execution affinity");
  api::cuCtxCreate_v2(handle, flags, ordinal);
}

void cuCtxCreate_v4(CUcontext* handle, CUctxCreateParams* parameters, unsigned flags,
                    CUdevice ordinal) {
  const int affinities = parameters ? parameters->numExecAffinityParams : 0;
  api::cuCtxCreate_v3(handle, nullptr, affinities, flags, ordinal);
}

void cuCtxDestroy_v2(CUcontext handle) {
  require(handle != nullptr);
  Context& context = contextOf(handle);
  require(&context != &context.device().primaryContext(), cudaErrorDeviceUninitialized);
  reset(context);
  if (ThreadState::get().context() == &context) ThreadState::get().contexts.pop_back();
}

void cuCtxAttach(CUcontext* handle, unsigned flags) {
  Context& context = currentContext();
  require(handle && flags == 0);
  context.attachments++;
  *handle = handleOf(&context);
}

void cuCtxDetach(CUcontext handle) {
  if (contextOf(handle).attachments-- == 0) api::cuCtxDestroy_v2(handle);
}

void cuCtxPushCurrent_v2(CUcontext handle) {
  require(handle != nullptr);
  ThreadState::get().contexts.push_back(&contextOf(handle));
}

void cuCtxPopCurrent_v2(CUcontext* handle) {
  currentDevice();
  setIfAsked(handle, handleOf(ThreadState::get().context()));
  ThreadState::get().contexts.pop_back();
}

void cuCtxSetCurrent(CUcontext handle) {
  system();
  if (handle)
    ThreadState::get().setContext(contextOf(handle));
  else if (ThreadState::get().context())
    ThreadState::get().contexts.pop_back();
}

void cuCtxGetCurrent(CUcontext* handle) {
  system();
  out(handle) = handleOf(ThreadState::get().context());
}

void cuCtxGetDevice_v2(CUdevice* ordinal, CUcontext handle) {
  out(ordinal) = static_cast<int>(contextOrCurrent(unlessGarbage(handle)).device().ordinal());
}

void cuCtxGetId(CUcontext handle, unsigned long long* id) {
  out(id) = contextOrCurrent(handle).id();
}

void cuCtxGetApiVersion(CUcontext handle, unsigned* version) {
  contextOrCurrent(handle);
  out(version) = 3020; // The release that last changed what a context is.
}

void cuCtxGetFlags(unsigned* flags) { out(flags) = currentContext().flags; }

void cuCtxSetFlags(unsigned flags) { currentContext().flags = checkedFlags(flags); }

void cuCtxSynchronize_v2(CUcontext handle) {
  contextOrCurrent(unlessGarbage(handle)).synchronize();
}

void cuCtxRecordEvent(CUcontext handle, CUevent event) {
  Context& context = contextOf(handle);
  context.record(lookUp<device::Event>(event));
}

void cuCtxWaitEvent(CUcontext handle, CUevent event) {
  Context& context = contextOf(handle);
  context.waitFor(*lookUp<device::Event>(event));
}

void cuCtxGetExecAffinity(CUexecAffinityParam* affinity, CUexecAffinityType type) {
  const unsigned sms = currentContext().device().board().smCount;
  require(type == CU_EXEC_AFFINITY_TYPE_SM_COUNT);
  out(affinity) = {type, {{sms}}};
}

void cuDevicePrimaryCtxRetain(CUcontext* handle, CUdevice ordinal) {
  device::Device& device = system().device(ordinal);
  out(handle) = handleOf(&device.primaryContext());
  device.driverRetains++;
  device.primaryContext().isActive = true;
}

void cuDevicePrimaryCtxRelease_v2(CUdevice ordinal) {
  device::Device& device = system().device(ordinal);
  require(device.driverRetains > 0, cudaErrorDeviceUninitialized);
  if (--device.driverRetains == 0 && !device.isRetainedByRuntime) reset(device.primaryContext());
}

void cuDevicePrimaryCtxReset_v2(CUdevice ordinal) {
  device::Device& device = system().device(ordinal);
  reset(device.primaryContext());
  device.isRetainedByRuntime = false;
  for (unsigned peer = 0; peer < system().deviceCount(); peer++)
    system().memory().setPeerAccess(ordinal, peer, false);
}

void cuDevicePrimaryCtxSetFlags_v2(CUdevice ordinal, unsigned flags) {
  system().device(ordinal).primaryContext().flags = checkedFlags(flags);
}

void cuDevicePrimaryCtxGetState(CUdevice ordinal, unsigned* flags, int* isActive) {
  const Context& context = system().device(ordinal).primaryContext();
  out(flags) = context.flags;
  out(isActive) = context.isActive;
}

void cudaDeviceSynchronize() { currentContext().synchronize(); }

void cudaDeviceReset() {
  api::cuDevicePrimaryCtxReset_v2(static_cast<int>(currentDevice().ordinal()));
}

void cudaInitDevice(int ordinal, unsigned deviceFlags, unsigned flags) {
  if (flags & cudaInitDeviceFlagsAreValid) api::cuDevicePrimaryCtxSetFlags_v2(ordinal, deviceFlags);
  device::Device& device = system().device(ordinal);
  device.primaryContext().isActive = device.isRetainedByRuntime = true;
}

void cudaSetDeviceFlags(unsigned flags) {
  currentDevice().primaryContext().flags = checkedFlags(flags);
}

void cudaGetDeviceFlags(unsigned* flags) {
  out(flags) = currentDevice().primaryContext().flags | cudaDeviceMapHost;
}

void cudaDeviceGetLimit(size_t* value, cudaLimit limit) {
  out(value) = currentContext().limit(limit);
}

void cudaDeviceSetLimit(cudaLimit limit, size_t value) {
  Context& context = currentContext();
  device::Capture::refuseUnsafeCall();
  context.setLimit(limit, value);
}

void cudaDeviceGetCacheConfig(cudaFuncCache* preference) {
  out(preference) = currentContext().cachePreference;
}

void cudaDeviceSetCacheConfig(cudaFuncCache preference) {
  require(static_cast<unsigned>(preference) <= cudaFuncCachePreferEqual);
  currentContext().cachePreference = preference;
}

void cudaDeviceGetSharedMemConfig(cudaSharedMemConfig* banks) {
  currentContext();
  out(banks) = cudaSharedMemBankSizeFourByte;
}

// The rest only tune the hardware or its tools, and change no result.

void cudaDeviceSetSharedMemConfig(cudaSharedMemConfig banks) {
  currentContext();
  require(static_cast<unsigned>(banks) <= cudaSharedMemBankSizeEightByte);
}

void cudaCtxResetPersistingL2Cache() { currentContext(); }

void cudaDeviceFlushGPUDirectRDMAWrites(cudaFlushGPUDirectRDMAWritesTarget target,
                                        cudaFlushGPUDirectRDMAWritesScope scope) {
  currentContext();
  require(target == cudaFlushGPUDirectRDMAWritesTargetCurrentDevice &&
          (scope == cudaFlushGPUDirectRDMAWritesToOwner ||
           scope == cudaFlushGPUDirectRDMAWritesToAllDevices));
}

void cudaProfilerStart() { currentContext(); }

void cudaProfilerStop() { currentContext(); }

} // namespace api
} // namespace heddle::cuda
