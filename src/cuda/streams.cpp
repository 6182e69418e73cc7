#include "cuda/streams.h"

#include "cuda/entry.h"
#include "device/capture.h"

namespace heddle::cuda {

device::HostCall hostCallOf(const cudaHostNodeParams& parameters) {
  require(parameters.fn != nullptr);
  return {HostFunction{parameters}};
}

namespace api {
namespace {

using device::Capture;
using device::Stream;

void requireStreamAttribute(cudaLaunchAttributeID id) {
  require(id == cudaLaunchAttributeAccessPolicyWindow || id == cudaLaunchAttributePriority ||
          id == cudaLaunchAttributeSynchronizationPolicy ||
          id == cudaLaunchAttributeMemSyncDomain || id == cudaLaunchAttributeMemSyncDomainMap);
}

void validate(cudaLaunchAttributeID id, const cudaLaunchAttributeValue& value) {
  if (id == cudaLaunchAttributeSynchronizationPolicy)
    require(value.syncPolicy <= cudaSyncPolicyBlockingSync);
  if (id != cudaLaunchAttributeAccessPolicyWindow) return;
  const cudaAccessPolicyWindow& window = value.accessPolicyWindow;
  require(window.num_bytes <= system().board().chip.features.accessPolicyWindow &&
          window.hitRatio >= 0 && window.hitRatio <= 1 &&
          window.missProp != cudaAccessPropertyPersisting);
}

} // namespace

void cudaStreamCreateWithPriority(cudaStream_t* handle, unsigned flags, int priority) {
  device::Context& context = currentContext();
  require(handle && flags <= cudaStreamNonBlocking);
  const auto kind = flags ? Stream::Kind::NonBlocking : Stream::Kind::Blocking;
  *handle = publish<cudaStream_t>(context.makeStream(kind, priority), {&context});
}

void cudaStreamCreateWithFlags(cudaStream_t* handle, unsigned flags) {
  api::cudaStreamCreateWithPriority(handle, flags, 0);
}

void cudaStreamCreate(cudaStream_t* handle) { api::cudaStreamCreateWithFlags(handle, 0); }

void cudaStreamDestroy(cudaStream_t handle) {
  const auto stream = lookUp<Stream>(handle);
  device::check(stream->context().stickyError());
  retire(handle);
  stream->context().destroyStream(*stream);
}

void cudaStreamSynchronize(cudaStream_t handle) {
  streamOf(handle)->synchronize();
  Capture::refuseUnsafeCall();
}

void cudaStreamQuery(cudaStream_t handle) {
  const bool isIdle = streamOf(handle)->isIdle();
  Capture::refuseUnsafeCall();
  require(isIdle, cudaErrorNotReady);
}

void cudaDeviceGetStreamPriorityRange(int* least, int* greatest) {
  setIfAsked(greatest, currentDevice().greatestPriority());
  setIfAsked(least, 0);
}

void cudaStreamGetPriority(cudaStream_t handle, int* priority) {
  out(priority) = streamOf(handle)->priority();
}

void cudaStreamGetFlags(cudaStream_t handle, unsigned* flags) {
  out(flags) = streamOf(handle)->kind() == Stream::Kind::NonBlocking ? cudaStreamNonBlocking : 0;
}

void cudaStreamGetId(cudaStream_t handle, unsigned long long* id) {
  out(id) = streamOf(handle)->id();
}

void cudaStreamGetDevice(cudaStream_t handle, int* ordinal) {
  out(ordinal) = static_cast<int>(streamOf(handle)->context().device().ordinal());
}

void cuStreamGetCtx(CUstream handle, CUcontext* context) {
  out(context) = reinterpret_cast<CUcontext>(&streamOf(handle)->context());
}

void cuStreamGetCtx_v2(CUstream handle, CUcontext* context, CUgreenCtx* greenContext) {
  require(context || greenContext);
  if (context) api::cuStreamGetCtx(handle, context);
  setIfAsked(greenContext, nullptr);
}

void cuStreamGetGreenCtx(CUstream handle, CUgreenCtx* greenContext) {
  streamOf(handle);
  out(greenContext) = nullptr;
}

void cudaStreamGetAttribute(cudaStream_t handle, cudaLaunchAttributeID id,
                            cudaLaunchAttributeValue* value) {
  requireStreamAttribute(id);
  const auto stream = streamOf(handle);
  out(value) = stream->hints[id];
  if (id == cudaLaunchAttributePriority) value->priority = stream->priority();
}

void cudaStreamSetAttribute(cudaStream_t handle, cudaLaunchAttributeID id,
                            const cudaLaunchAttributeValue* value) {
  requireStreamAttribute(id);
  const auto stream = streamOf(handle);
  validate(id, in(value));
  stream->hints[id] = *value;
  if (id == cudaLaunchAttributePriority) stream->setPriority(value->priority);
}

void cudaStreamCopyAttributes(cudaStream_t to, cudaStream_t from) {
  const auto source = streamOf(from), target = streamOf(to);
  target->hints = source->hints;
  target->setPriority(source->priority());
}

void cudaLaunchHostFunc(cudaStream_t handle, cudaHostFn_t function, void* data) {
  streamOf(handle)->enqueue(hostCallOf({function, data}));
}

void cudaStreamAddCallback(cudaStream_t handle, cudaStreamCallback_t callback, void* data,
                           unsigned flags) {
  require(callback && flags == 0);
  const auto stream = streamOf(handle);
  const device::HostCall call{[=](cudaError_t status) { callback(handle, status, data); }};
  stream->submit(makeTask(call, stream->context()));
}

} // namespace api
} // namespace heddle::cuda
