// The runtime API that kernels call, in place of libcudadevrt.
#include "device/attributes.h"
#include "device/builtins.h"
#include "device/children.h"
#include "device/error_text.h"
#include "device/grid.h"
#include "device/heap.h"
#include "device/launch.h"
#include "device/module.h"
#include "device/observer.h"
#include "device/system.h"
#include "device/transfer.h"

#include <cuda.h>

#include <cstring>

namespace heddle::device {
namespace {

/// Stores the result of a call that returns it through its first argument.
template <class T>
uint64_t answer(const Call& call, const T& value) {
  require(call[0] != 0);
  call.thread.write(call[0], &value, sizeof value);
  if (Observer::current) Observer::current->answered(call[0], sizeof value);
  return cudaSuccess;
}

std::shared_ptr<Function> kernelAt(const Call& call, size_t argument) {
  Module& module = call.grid.launch().function->module();
  const auto& functions = module.library()->code().functions;
  const uint64_t handle = call[argument], index = handle / ir::functionHandle(0) - 1;
  require(index < functions.size() && handle == ir::functionHandle(index) &&
              functions[index].isKernel,
          cudaErrorInvalidDeviceFunction);
  return module.function(index);
}

/// Takes the grid, block and shared memory from the arguments at `first`.
void configure(Launch& launch, const Call& call, size_t first) {
  launch.function = kernelAt(call, 0);
  launch.grid = call.structureAt<Dim3>(first);
  launch.block = call.structureAt<Dim3>(first + 3);
  launch.dynamicSharedBytes = call[first + 6];
}

uint64_t enqueue(const Call& call, Operation operation) {
  call.grid.children().enqueue(call.thread, call[call.arguments.size() - 1], std::move(operation));
  return cudaSuccess;
}

uint64_t launchChild(const Call& call, Launch launch) {
  launch.parameters.resize(launch.function->parameterBytes());
  prepare(launch);
  return enqueue(call, std::move(launch));
}

uint64_t getParameterBufferV2(const Call& call) {
  Launch launch;
  configure(launch, call, 1);
  const uint32_t bytes = launch.function->parameterBytes();
  return call.grid.children().beginLaunch(std::move(launch), bytes);
}

uint64_t launchDevice(const Call& call) {
  Launch launch = call[1] ? call.grid.children().endLaunch(call[1]) : Launch{};
  configure(launch, call, 2);
  return launchChild(call, std::move(launch));
}

uint64_t launchDeviceV2(const Call& call) {
  Launch launch = call.grid.children().endLaunch(call[0]);
  require(launch.function != nullptr);
  return launchChild(call, std::move(launch));
}

uint64_t copy(const Call& call, const Copy& copy) {
  const Memory& memory = System::get().memory();
  for (const Pitched& box : {copy.to, copy.from})
    require(!copy.extent.bytes() || memory.classify(box.address, span(box, copy.extent)));
  return enqueue(call, copy);
}

uint64_t fill(const Call& call, const Fill& fill) {
  validate(fill);
  return enqueue(call, fill);
}

Pitched pitchedOf(const cudaPitchedPtr& memory, cudaPos at = {}) {
  const uint64_t slice = memory.pitch * memory.ysize;
  return {addressOf(memory.ptr) + at.z * slice + at.y * memory.pitch + at.x, memory.pitch, slice};
}

uint64_t copyBox(const Call& call) {
  cudaMemcpy3DParms p;
  call.thread.read(call[0], &p, sizeof p);
  require(!p.srcArray && !p.dstArray);
  const auto [width, height, depth] = p.extent;
  return copy(
      call, {pitchedOf(p.dstPtr, p.dstPos), pitchedOf(p.srcPtr, p.srcPos), {width, height, depth}});
}

uint64_t fillBox(const Call& call) {
  constexpr size_t value = sizeof(cudaPitchedPtr) / sizeof(uint32_t);
  return fill(call, {pitchedOf(call.structureAt<cudaPitchedPtr>(0)),
                     call.structureAt<Extent>(value + 1), uint8_t(call[value])});
}

/// A copy of one of the runtime's own texts, where kernels can read it.
uint64_t deviceText(const char* text) {
  static auto& copies = *new std::map<const char*, Buffer>;
  static constinit std::mutex mutex;
  const std::lock_guard lock(mutex);
  const size_t bytes = std::strlen(text) + 1;
  const auto [place, isNew] = copies.try_emplace(text, 0, bytes, MemoryKind::Pinned);
  if (isNew) std::memcpy(pointerTo(place->second.address()), text, bytes);
  return place->second.address();
}

uint64_t getLastError(const Call& call) {
  const cudaError_t error = call.grid.children().lastError(call.thread);
  call.grid.children().setLastError(call.thread, cudaSuccess);
  return error;
}

uint64_t create(const Call& call, unsigned requiredFlags) {
  require(call[1] == 0 || call[1] == requiredFlags);
  return answer(call, call.grid.children().newHandle());
}

uint64_t record(const Call& call) {
  call.grid.children().record(call.thread, call[0], call[1]);
  return cudaSuccess;
}

uint64_t waitForEvent(const Call& call) {
  call.grid.children().waitFor(call.thread, call[0], call[1]);
  return cudaSuccess;
}

/// Streams and events last as long as the grid that made them.
uint64_t destroy(const Call&) { return cudaSuccess; }

uint64_t allocate(const Call& call) {
  const uint64_t address = allocateFor(call, call[1]);
  require(address != 0, cudaErrorMemoryAllocation);
  return answer(call, address);
}

uint64_t release(const Call& call) {
  require(call.grid.context().heap().free(call[0]));
  return cudaSuccess;
}

uint64_t occupancy(const Call& call) {
  return answer(call, kernelAt(call, 1)->blocksPerSm(static_cast<uint32_t>(call[2]), call[3]));
}

uint64_t deviceAttribute(const Call& call) {
  const Device& device = System::get().device(static_cast<int>(call[2]));
  return answer(call, static_cast<int>(attributeOf(device, static_cast<int>(call[1]))));
}

// clang-format off
constexpr Builtin functions[] = {
    {"GetParameterBuffer", [](const Call& c) { return c.grid.children().beginLaunch({}, c[1]); }},
    {"GetParameterBufferV2", getParameterBufferV2},
    {"LaunchDevice", launchDevice},
    {"LaunchDeviceV2", launchDeviceV2},
    {"StreamCreateWithFlags", [](const Call& c) { return create(c, cudaStreamNonBlocking); }},
    {"StreamWaitEvent", waitForEvent},
    {"StreamDestroy", destroy},
    {"EventCreateWithFlags", [](const Call& c) { return create(c, cudaEventDisableTiming); }},
    {"EventRecord", record},
    {"EventRecordWithFlags", record},
    {"EventDestroy", destroy},
    {"Malloc", allocate},
    {"Free", release},
    {"MemcpyAsync", [](const Call& c) { return copy(c, {{c[0]}, {c[1]}, {c[2]}}); }},
    {"Memcpy2DAsync",
     [](const Call& c) { return copy(c, {{c[0], c[1]}, {c[2], c[3]}, {c[4], c[5]}}); }},
    {"Memcpy3DAsync", copyBox},
    {"MemsetAsync", [](const Call& c) { return fill(c, {{c[0]}, {c[2]}, uint8_t(c[1])}); }},
    {"Memset2DAsync",
     [](const Call& c) { return fill(c, {{c[0], c[1]}, {c[3], c[4]}, uint8_t(c[2])}); }},
    {"Memset3DAsync", fillBox},
    {"GetLastError", getLastError},
    {"PeekAtLastError",
     [](const Call& c) -> uint64_t { return c.grid.children().lastError(c.thread); }},
    {"GetErrorName", [](const Call& c) { return deviceText(errorName(cudaError_t(c[0]))); }},
    {"GetErrorString", [](const Call& c) { return deviceText(errorText(cudaError_t(c[0]))); }},
    {"GetDevice", [](const Call& c) { return answer(c, c.grid.context().device().ordinal()); }},
    {"GetDeviceCount", [](const Call& c) { return answer(c, System::get().deviceCount()); }},
    {"DeviceGetAttribute", deviceAttribute},
    {"DeviceGetLimit",
     [](const Call& c) { return answer(c, c.grid.context().limit(cudaLimit(c[1]))); }},
    {"DeviceGetCacheConfig",
     [](const Call& c) { return answer(c, c.grid.context().cachePreference.load()); }},
    {"DeviceGetSharedMemConfig",
     [](const Call& c) { return answer(c, cudaSharedMemBankSizeFourByte); }},
    {"FuncGetAttributes", [](const Call& c) { return answer(c, kernelAt(c, 1)->attributes()); }},
    {"OccupancyMaxActiveBlocksPerMultiprocessor", occupancy},
    {"OccupancyMaxActiveBlocksPerMultiprocessorWithFlags", occupancy},
    {"RuntimeGetVersion", [](const Call& c) { return answer(c, CUDA_VERSION); }},
};
// clang-format on

} // namespace

std::span<const Builtin> runtimeBuiltins() { return functions; }

} // namespace heddle::device
