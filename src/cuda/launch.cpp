#include "cuda/launch.h"

#include "cuda/entry.h"
#include "cuda/registration.h"
#include "cuda/thread_state.h"
#include "device/capture.h"
#include "device/event.h"
#include "device/launch.h"
#include "device/updatable_launch.h"

namespace heddle::cuda {
namespace {

/// The arguments as one buffer, which the driver API takes in a list of keys and values.
std::vector<std::byte> packedArguments(const device::Function& function, void** extra) {
  const std::byte* buffer = nullptr;
  size_t size = 0;
  for (; extra[0] != CU_LAUNCH_PARAM_END; extra += 2) {
    if (extra[0] == CU_LAUNCH_PARAM_BUFFER_POINTER)
      buffer = static_cast<const std::byte*>(extra[1]);
    else if (extra[0] == CU_LAUNCH_PARAM_BUFFER_SIZE)
      size = in(static_cast<const size_t*>(extra[1]));
    else
      refuse(cudaErrorInvalidValue);
  }
  require(buffer || size == 0);
  require(size <= function.parameterBytes(), cudaErrorLaunchOutOfResources);
  std::vector bytes(buffer, buffer + size);
  bytes.resize(function.parameterBytes());
  return bytes;
}

/// A kernel declared with `__block_size__` has its own block, and may be given a grid of clusters.
void countBlocks(device::Launch& launch) {
  const ir::Declaration& kernel = launch.function->declaration();
  if (kernel.requiredThreads && launch.block == Dim3{}) launch.block = *kernel.requiredThreads;
  if (!kernel.blocksAreClusters) return;
  const Dim3 cluster = kernel.requiredCluster.value_or(Dim3{});
  const auto along = [&](unsigned axis) {
    return static_cast<uint32_t>(
        std::min<uint64_t>(uint64_t{launch.grid[axis]} * cluster[axis], UINT32_MAX));
  };
  launch.grid = {along(0), along(1), along(2)};
}

std::shared_ptr<device::Event> untimedEvent(cudaEvent_t handle) {
  auto event = lookUp<device::Event>(handle);
  require(event->flags() & cudaEventDisableTiming, cudaErrorNotSupported);
  return event;
}

/// A launch that fails spoils the stream's capture.
device::Launch launchFor(device::Stream& stream, const cudaKernelNodeParams& parameters,
                         std::span<const cudaLaunchAttribute> attributes) try {
  device::Launch launch = launchOf(parameters, stream.context(), attributes);
  if (launch.updatable || launch.function->calls("cudaGraphLaunch"))
    require(stream.capture() != nullptr, cudaErrorNotSupported);
  return launch;
} catch (const device::Failure& failure) {
  if (const auto capture = stream.capture()) capture->spoil(failure.code);
  throw;
}

/// Notes on the edges to the node just captured that it may overlap the kernels before it.
void markProgrammatic(device::Stream& stream) {
  device::Node& node = *device::Capture::frontier(stream).front();
  for (device::Node* before : node.dependencies)
    if (before->as<device::Launch>())
      node.edgeData[before] = {cudaGraphKernelNodePortProgrammatic, 0,
                               cudaGraphDependencyTypeProgrammatic};
}

void launchOn(cudaStream_t handle, const void* function, dim3 grid, dim3 block, size_t sharedBytes,
              void** arguments, void** extra = nullptr,
              std::span<const cudaLaunchAttribute> attributes = {}) {
  const auto stream = streamOf(handle);
  const auto shared = static_cast<unsigned>(sharedBytes); // As CUDA does.
  const cudaKernelNodeParams parameters{
      const_cast<void*>(function), grid, block, shared, arguments, extra};
  device::Launch launch = launchFor(*stream, parameters, attributes);
  std::vector<std::shared_ptr<device::Event>> events;
  bool isProgrammatic = false;
  for (const auto& [id, padding, value] : attributes) {
    if (id == cudaLaunchAttributeProgrammaticEvent)
      events.push_back(untimedEvent(value.programmaticEvent.event));
    if (id == cudaLaunchAttributeLaunchCompletionEvent)
      events.push_back(untimedEvent(value.launchCompletionEvent.event));
    if (id == cudaLaunchAttributeProgrammaticStreamSerialization)
      isProgrammatic = value.programmaticStreamSerializationAllowed != 0;
  }
  const auto task = stream->enqueue(std::move(launch));
  if (!task && isProgrammatic) markProgrammatic(*stream);
  // These may be recorded as late as the kernel's end.
  for (const auto& event : events) stream->record(event);
  if (task && system().launchesBlock()) stream->context().synchronize(task);
}

std::span<const cudaLaunchAttribute> cooperative() {
  static const cudaLaunchAttribute attribute{.id = cudaLaunchAttributeCooperative,
                                             .val = {.cooperative = 1}};
  return {&attribute, 1};
}

} // namespace

void applyAttribute(device::Launch& launch, cudaLaunchAttributeID id,
                    const cudaLaunchAttributeValue& value) {
  switch (id) {
  case cudaLaunchAttributeCooperative: launch.isCooperative = value.cooperative; break;
  case cudaLaunchAttributePriority: launch.priority = value.priority; break;
  case cudaLaunchAttributeClusterDimension:
    launch.cluster = Dim3{value.clusterDim.x, value.clusterDim.y, value.clusterDim.z};
    if (launch.cluster == Dim3{0, 0, 0}) launch.cluster.reset();
    break;
  case cudaLaunchAttributeDeviceUpdatableKernelNode:
    if (!value.deviceUpdatableKernelNode.deviceUpdatable) break;
    if (!launch.updatable) launch.updatable = std::make_shared<device::UpdatableLaunch>();
    // CUDA answers in the caller's attribute, although that is declared constant.
    const_cast<cudaLaunchAttributeValue&>(value).deviceUpdatableKernelNode.devNode =
        publish<cudaGraphDeviceNode_t>(launch.updatable, {&launch.function->module().context()});
    break;
  default: require(id <= cudaLaunchAttributeNvlinkUtilCentricScheduling);
  }
}

device::Launch launchOf(const cudaKernelNodeParams& parameters, device::Context& context,
                        std::span<const cudaLaunchAttribute> attributes) {
  const dim3 grid = parameters.gridDim, block = parameters.blockDim;
  device::Launch launch{.function = functionOf(parameters.func, &context),
                        .grid = {grid.x, grid.y, grid.z},
                        .block = {block.x, block.y, block.z},
                        .dynamicSharedBytes = parameters.sharedMemBytes,
                        .handle = parameters.func};
  require(&launch.function->module().context() == &context, cudaErrorInvalidResourceHandle);
  require(!parameters.kernelParams || !parameters.extra);
  launch.parameters = parameters.extra ? packedArguments(*launch.function, parameters.extra)
                                       : packArguments(*launch.function, parameters.kernelParams);
  for (const cudaLaunchAttribute& attribute : attributes)
    applyAttribute(launch, attribute.id, attribute.val);
  const arch::Chip& chip = context.device().board().chip;
  if (launch.isCooperative) requireOfBoard(chip.features.cooperativeLaunch, "cooperative launches");
  countBlocks(launch);
  prepare(launch);
  return launch;
}

HEDDLE_EXPORT unsigned heddle___cudaPushCallConfiguration(dim3 grid, dim3 block, size_t sharedBytes,
                                                          cudaStream_t stream) {
  ThreadState::get().configurations.push_back({grid, block, sharedBytes, stream});
  return 0;
}

namespace api {

void __cudaPopCallConfiguration(dim3* grid, dim3* block, size_t* sharedBytes,
                                cudaStream_t* stream) {
  auto& configurations = ThreadState::get().configurations;
  require(!configurations.empty(), cudaErrorMissingConfiguration);
  const ThreadState::Configuration top = configurations.back();
  configurations.pop_back();
  *grid = top.grid;
  *block = top.block;
  *sharedBytes = top.sharedBytes;
  *stream = top.stream;
}

void cudaLaunchKernel(const void* function, dim3 grid, dim3 block, void** arguments,
                      size_t sharedBytes, cudaStream_t stream) {
  launchOn(stream, function, grid, block, sharedBytes, arguments);
}

void cudaLaunchCooperativeKernel(const void* function, dim3 grid, dim3 block, void** arguments,
                                 size_t sharedBytes, cudaStream_t stream) {
  launchOn(stream, function, grid, block, sharedBytes, arguments, nullptr, cooperative());
}

void cudaLaunchKernelExC(const cudaLaunchConfig_t* config, const void* function, void** arguments) {
  require(in(config).attrs || config->numAttrs == 0);
  launchOn(config->stream, function, config->gridDim, config->blockDim, config->dynamicSmemBytes,
           arguments, nullptr, {config->attrs, config->numAttrs});
}

void cuLaunchKernel(CUfunction function, unsigned gridX, unsigned gridY, unsigned gridZ,
                    unsigned blockX, unsigned blockY, unsigned blockZ, unsigned sharedBytes,
                    CUstream stream, void** arguments, void** extra) {
  launchOn(stream, function, {gridX, gridY, gridZ}, {blockX, blockY, blockZ}, sharedBytes,
           arguments, extra);
}

void cuLaunchCooperativeKernel(CUfunction function, unsigned gridX, unsigned gridY, unsigned gridZ,
                               unsigned blockX, unsigned blockY, unsigned blockZ,
                               unsigned sharedBytes, CUstream stream, void** arguments) {
  launchOn(stream, function, {gridX, gridY, gridZ}, {blockX, blockY, blockZ}, sharedBytes,
           arguments, nullptr, cooperative());
}

void cuLaunchKernelEx(const CUlaunchConfig* config, CUfunction function, void** arguments,
                      void** extra) {
  static_assert(sizeof(CUlaunchAttribute) == sizeof(cudaLaunchAttribute));
  const CUlaunchConfig& c = in(config);
  require(c.attrs || c.numAttrs == 0);
  launchOn(c.hStream, function, {c.gridDimX, c.gridDimY, c.gridDimZ},
           {c.blockDimX, c.blockDimY, c.blockDimZ}, c.sharedMemBytes, arguments, extra,
           {reinterpret_cast<const cudaLaunchAttribute*>(c.attrs), c.numAttrs});
}

} // namespace api
} // namespace heddle::cuda
