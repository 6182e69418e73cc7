#include "cuda/streams.h"

#include "cuda/entry.h"

namespace heddle::cuda {

device::HostCall hostCallOf(const cudaHostNodeParams& parameters) {
  require(parameters.fn != nullptr);
  return {HostFunction{parameters}};
}

namespace api {
namespace {

using device::Stream;

void requireStreamAttribute(cudaLaunchAttributeID id) {
  require(id == cudaLaunchAttributeAccessPolicyWindow || id == cudaLaunchAttributePriority ||
          id == cudaLaunchAttributeSynchronizationPolicy ||
          id == cudaLaunchAttributeMemSyncDomain || id == cudaLaunchAttributeMemSyncDomainMap);
}

template <class T>
std::atomic_ref<T> wordAt(CUdeviceptr address) {
  require(address % sizeof(T) == 0 && system().memory().classify(address, sizeof(T)));
  return std::atomic_ref(*pointerTo<T>(address));
}

template <class T>
void waitForValue(CUstream handle, CUdeviceptr address, T value, unsigned flags) {
  require(flags <= CU_STREAM_WAIT_VALUE_NOR);
  streamOf(handle)->enqueue(device::Poll{[word = wordAt<T>(address), value, flags] {
    const T now = word.load();
    if (flags == CU_STREAM_WAIT_VALUE_EQ) return now == value;
    if (flags == CU_STREAM_WAIT_VALUE_AND) return (now & value) != 0;
    if (flags == CU_STREAM_WAIT_VALUE_NOR) return static_cast<T>(~(now | value)) != 0;
    return static_cast<std::make_signed_t<T>>(now - value) >= 0;
  }});
}

template <class T>
void writeValue(CUstream handle, CUdeviceptr address, T value, unsigned flags) {
  require(flags <= CU_STREAM_WRITE_VALUE_NO_MEMORY_BARRIER);
  streamOf(handle)->enqueue(device::Poll{[word = wordAt<T>(address), value] {
    word.store(value);
    return true;
  }});
}

} // namespace

void cudaStreamCreateWithPriority(cudaStream_t* handle, unsigned flags, int priority) {
  device::Context& context = currentContext();
  require(handle && flags <= cudaStreamNonBlocking);
  const auto kind = flags ? Stream::Kind::NonBlocking : Stream::Kind::Blocking;
  *handle = publish<cudaStream_t>(context.makeStream(kind, priority), &context);
}

void cudaStreamCreateWithFlags(cudaStream_t* handle, unsigned flags) {
  api::cudaStreamCreateWithPriority(handle, flags, 0);
}

void cudaStreamCreate(cudaStream_t* handle) { api::cudaStreamCreateWithFlags(handle, 0); }

void cudaStreamDestroy(cudaStream_t handle) {
  const auto stream = lookUp<Stream>(handle);
  retire(handle);
  stream->context().destroyStream(*stream);
}

void cudaStreamSynchronize(cudaStream_t handle) { streamOf(handle)->synchronize(); }

void cudaStreamQuery(cudaStream_t handle) {
  require(streamOf(handle)->isIdle(), cudaErrorNotReady);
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
  if (context) api::cuStreamGetCtx(handle, context);
  setIfAsked(greenContext, nullptr);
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
  stream->hints[id] = in(value);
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

void cuStreamWaitValue32_v2(CUstream handle, CUdeviceptr at, cuuint32_t value, unsigned flags) {
  waitForValue(handle, at, value, flags);
}

void cuStreamWaitValue64_v2(CUstream handle, CUdeviceptr at, cuuint64_t value, unsigned flags) {
  waitForValue(handle, at, value, flags);
}

void cuStreamWriteValue32_v2(CUstream handle, CUdeviceptr at, cuuint32_t value, unsigned flags) {
  writeValue(handle, at, value, flags);
}

void cuStreamWriteValue64_v2(CUstream handle, CUdeviceptr at, cuuint64_t value, unsigned flags) {
  writeValue(handle, at, value, flags);
}

} // namespace api
} // namespace heddle::cuda
