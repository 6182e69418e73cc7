// Writing words of memory, and waiting on them, in a stream's order.
#include "cuda/stream_memory.h"

#include "cuda/entry.h"
#include "device/observer.h"

namespace heddle::cuda {
namespace {

using Step = CUstreamBatchMemOpParams;

template <class T>
bool write(const device::Task& task, CUdeviceptr address, T value) {
  if (device::Observer::current) device::Observer::current->flagged(task, address, sizeof value);
  std::atomic_ref(*pointerTo<T>(address)).store(value);
  return true;
}

template <class T>
bool holds(CUdeviceptr address, T value, unsigned test) {
  const T now = std::atomic_ref(*pointerTo<T>(address)).load();
  if (test == CU_STREAM_WAIT_VALUE_EQ) return now == value;
  if (test == CU_STREAM_WAIT_VALUE_AND) return (now & value) != 0;
  if (test == CU_STREAM_WAIT_VALUE_NOR) return static_cast<T>(~(now | value)) != 0;
  return static_cast<std::make_signed_t<T>>(now - value) >= 0;
}

bool perform(const device::Task& task, const Step& step) {
  const auto& wait = step.waitValue;
  const auto& store = step.writeValue;
  switch (step.operation) {
  case CU_STREAM_MEM_OP_WAIT_VALUE_32: return holds(wait.address, wait.value, wait.flags);
  case CU_STREAM_MEM_OP_WAIT_VALUE_64: return holds(wait.address, wait.value64, wait.flags);
  case CU_STREAM_MEM_OP_WRITE_VALUE_32: return write(task, store.address, store.value);
  case CU_STREAM_MEM_OP_WRITE_VALUE_64: return write(task, store.address, store.value64);
  default: return true; // Every step is a barrier already.
  }
}

void validate(const Step& step) {
  const CUstreamBatchMemOpType type = step.operation;
  if (type == CU_STREAM_MEM_OP_BARRIER) return;
  const bool waits =
      type == CU_STREAM_MEM_OP_WAIT_VALUE_32 || type == CU_STREAM_MEM_OP_WAIT_VALUE_64;
  require(waits || type == CU_STREAM_MEM_OP_WRITE_VALUE_32 ||
          type == CU_STREAM_MEM_OP_WRITE_VALUE_64);
  require(waits ? step.waitValue.flags <= CU_STREAM_WAIT_VALUE_NOR
                : step.writeValue.flags <= CU_STREAM_WRITE_VALUE_NO_MEMORY_BARRIER);
  const uint64_t address = waits ? step.waitValue.address : step.writeValue.address;
  const uint64_t bytes = type >= CU_STREAM_MEM_OP_WAIT_VALUE_64 ? 8 : 4;
  require(address % bytes == 0 && system().memory().classify(address, bytes));
}

void enqueue(CUstream stream, Step step) { api::cuStreamBatchMemOp_v2(stream, 1, &step, 0); }

} // namespace

bool MemorySteps::operator()(const device::Task& task) {
  while (next < steps.size() && perform(task, steps[next])) next++;
  return next == steps.size();
}

device::Poll pollOf(const Step* steps, unsigned count, unsigned flags) {
  constexpr unsigned mostSteps = 256;
  require((steps || count == 0) && count <= mostSteps && flags == 0);
  for (const Step& step : std::span(steps, count)) validate(step);
  return {MemorySteps{{steps, steps + count}}};
}

namespace api {

void cuStreamBatchMemOp_v2(CUstream handle, unsigned count, CUstreamBatchMemOpParams* steps,
                           unsigned flags) {
  const auto stream = streamOf(handle);
  stream->enqueue(pollOf(steps, count, flags));
}

void cuStreamWaitValue32_v2(CUstream stream, CUdeviceptr at, cuuint32_t value, unsigned flags) {
  enqueue(stream, {.waitValue = {CU_STREAM_MEM_OP_WAIT_VALUE_32, at, {.value = value}, flags}});
}

void cuStreamWaitValue64_v2(CUstream stream, CUdeviceptr at, cuuint64_t value, unsigned flags) {
  enqueue(stream, {.waitValue = {CU_STREAM_MEM_OP_WAIT_VALUE_64, at, {.value64 = value}, flags}});
}

void cuStreamWriteValue32_v2(CUstream stream, CUdeviceptr at, cuuint32_t value, unsigned flags) {
  enqueue(stream, {.writeValue = {CU_STREAM_MEM_OP_WRITE_VALUE_32, at, {.value = value}, flags}});
}

void cuStreamWriteValue64_v2(CUstream stream, CUdeviceptr at, cuuint64_t value, unsigned flags) {
  enqueue(stream, {.writeValue = {CU_STREAM_MEM_OP_WRITE_VALUE_64, at, {.value64 = value}, flags}});
}

} // namespace api
} // namespace heddle::cuda
