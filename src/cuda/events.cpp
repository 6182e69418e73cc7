#include "cuda/entry.h"
#include "device/event.h"

namespace heddle::cuda::api {

using device::Event;

void cudaEventCreateWithFlags(cudaEvent_t* handle, unsigned flags) {
  device::Context& context = currentContext();
  require(handle && flags < 2 * cudaEventInterprocess);
  require(!(flags & cudaEventInterprocess) || flags & cudaEventDisableTiming);
  *handle = publish<cudaEvent_t>(std::make_shared<Event>(context, flags), {&context});
}

void cudaEventCreate(cudaEvent_t* handle) { api::cudaEventCreateWithFlags(handle, 0); }

void cudaEventDestroy(cudaEvent_t handle) {
  device::check(lookUp<Event>(handle)->context().stickyError());
  retire(handle);
}

void cudaEventRecordWithFlags(cudaEvent_t handle, cudaStream_t stream, unsigned flags) {
  require(flags <= cudaEventRecordExternal);
  streamOf(stream)->record(lookUp<Event>(handle), flags);
}

void cudaEventRecord(cudaEvent_t handle, cudaStream_t stream) {
  api::cudaEventRecordWithFlags(handle, stream, 0);
}

void cudaStreamWaitEvent(cudaStream_t stream, cudaEvent_t handle, unsigned flags) {
  require(flags <= cudaEventWaitExternal);
  streamOf(stream)->waitFor(lookUp<Event>(handle), flags);
}

void cudaEventQuery(cudaEvent_t handle) {
  require(lookUp<Event>(handle)->hasHappened(), cudaErrorNotReady);
}

void cudaEventSynchronize(cudaEvent_t handle) { lookUp<Event>(handle)->synchronize(); }

void cudaEventElapsedTime(float* milliseconds, cudaEvent_t start, cudaEvent_t end) {
  require(milliseconds != nullptr);
  *milliseconds = lookUp<Event>(end)->millisecondsSince(*lookUp<Event>(start));
}

} // namespace heddle::cuda::api
