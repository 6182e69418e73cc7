// Reading back the work of graphs' nodes, and kernel nodes' attributes.
#include "cuda/entry.h"
#include "cuda/graphs.h"
#include "cuda/launch.h"
#include "cuda/stream_memory.h"
#include "cuda/streams.h"
#include "device/event.h"
#include "device/graph_memory.h"
#include "device/launch.h"
#include "device/module.h"

namespace heddle::cuda::api {
namespace {

using device::Launch;

template <class Work>
Work& get(cudaGraphNode_t node) {
  return out(nodeOf(node).as<Work>());
}

cudaPitchedPtr pitchedOf(const device::Pitched& box, const device::Extent& extent) {
  const size_t pitch = box.pitch ? box.pitch : extent.width;
  const size_t rows = box.slicePitch ? box.slicePitch / pitch : extent.height;
  return {pointerTo(box.address), pitch, extent.width, rows};
}

CUmemorytype memoryTypeOf(const device::Pitched& box) {
  const auto kind = system().memory().classify(box.address, 1);
  return kind && kind != device::MemoryKind::Pinned ? CU_MEMORYTYPE_DEVICE : CU_MEMORYTYPE_HOST;
}

void requireNodeAttribute(cudaLaunchAttributeID id) {
  require(id != cudaLaunchAttributeSynchronizationPolicy &&
          id <= cudaLaunchAttributeNvlinkUtilCentricScheduling);
}

} // namespace

void cudaGraphKernelNodeGetParams(cudaGraphNode_t node, cudaKernelNodeParams* parameters) {
  auto& launch = get<Launch>(node);
  // The node owns the pointers to its arguments.
  std::any& source = nodeOf(node).work.source;
  if (!source.has_value()) source = std::vector<void*>();
  auto& arguments = std::any_cast<std::vector<void*>&>(source);
  arguments.clear();
  for (const ir::KernelParameter& parameter : launch.function->declaration().kernelParameters)
    arguments.push_back(launch.parameters.data() + parameter.offset);
  out(parameters) = {const_cast<void*>(launch.handle),
                     {launch.grid.x, launch.grid.y, launch.grid.z},
                     {launch.block.x, launch.block.y, launch.block.z},
                     static_cast<unsigned>(launch.dynamicSharedBytes),
                     arguments.data()};
}

void cuGraphKernelNodeGetParams_v2(CUgraphNode node, CUDA_KERNEL_NODE_PARAMS* parameters) {
  cudaKernelNodeParams p;
  api::cudaGraphKernelNodeGetParams(node, &p);
  out(parameters) = {static_cast<CUfunction>(p.func),
                     p.gridDim.x,
                     p.gridDim.y,
                     p.gridDim.z,
                     p.blockDim.x,
                     p.blockDim.y,
                     p.blockDim.z,
                     p.sharedMemBytes,
                     p.kernelParams};
}

void cudaGraphMemcpyNodeGetParams(cudaGraphNode_t node, cudaMemcpy3DParms* parameters) {
  const auto& copy = get<device::Copy>(node);
  const auto* source = std::any_cast<cudaMemcpy3DParms>(&nodeOf(node).work.source);
  out(parameters) =
      source
          ? *source
          : cudaMemcpy3DParms{.srcPtr = pitchedOf(copy.from, copy.extent),
                              .dstPtr = pitchedOf(copy.to, copy.extent),
                              .extent = {copy.extent.width, copy.extent.height, copy.extent.depth},
                              .kind = cudaMemcpyDefault};
}

void cuGraphMemcpyNodeGetParams(CUgraphNode node, CUDA_MEMCPY3D* parameters) {
  const auto& [to, from, extent, keepAlive] = get<device::Copy>(node);
  const auto* source = std::any_cast<CUDA_MEMCPY3D>(&nodeOf(node).work.source);
  out(parameters) = source ? *source
                           : CUDA_MEMCPY3D{.srcMemoryType = memoryTypeOf(from),
                                           .srcHost = pointerTo(from.address),
                                           .srcDevice = from.address,
                                           .srcPitch = pitchedOf(from, extent).pitch,
                                           .srcHeight = pitchedOf(from, extent).ysize,
                                           .dstMemoryType = memoryTypeOf(to),
                                           .dstHost = pointerTo(to.address),
                                           .dstDevice = to.address,
                                           .dstPitch = pitchedOf(to, extent).pitch,
                                           .dstHeight = pitchedOf(to, extent).ysize,
                                           .WidthInBytes = extent.width,
                                           .Height = extent.height,
                                           .Depth = extent.depth};
}

void cuGraphBatchMemOpNodeGetParams(CUgraphNode node, CUDA_BATCH_MEM_OP_NODE_PARAMS* parameters) {
  auto& steps = out(get<device::Poll>(node).isSatisfied.target<MemorySteps>()).steps;
  out(parameters) = {reinterpret_cast<CUcontext>(&nodeOf(node).context),
                     static_cast<unsigned>(steps.size()), steps.data()};
}

void cudaGraphMemsetNodeGetParams(cudaGraphNode_t node, cudaMemsetParams* parameters) {
  const auto& fill = get<device::Fill>(node);
  out(parameters) = {pointerTo(fill.to.address),
                     fill.to.pitch,
                     fill.value,
                     fill.elementBytes,
                     fill.extent.width / fill.elementBytes,
                     fill.extent.height};
}

void cudaGraphHostNodeGetParams(cudaGraphNode_t node, cudaHostNodeParams* parameters) {
  out(parameters) = in(get<device::HostCall>(node).call.target<HostFunction>()).parameters;
}

void cudaGraphChildGraphNodeGetGraph(cudaGraphNode_t node, cudaGraph_t* graph) {
  out(graph) = handleOf(get<device::Subgraph>(node).graph);
}

void cudaGraphEventRecordNodeGetEvent(cudaGraphNode_t node, cudaEvent_t* event) {
  out(event) = reinterpret_cast<cudaEvent_t>(get<device::EventRecord>(node).event.get());
}

void cudaGraphEventWaitNodeGetEvent(cudaGraphNode_t node, cudaEvent_t* event) {
  out(event) = reinterpret_cast<cudaEvent_t>(get<device::EventWait>(node).event.get());
}

void cudaGraphMemAllocNodeGetParams(cudaGraphNode_t node, cudaMemAllocNodeParams* parameters) {
  const device::GraphMemory& memory = *get<device::Allocate>(node).memory;
  out(parameters) = {.bytesize = memory.bytes(), .dptr = pointerTo(memory.address())};
  parameters->poolProps.allocType = cudaMemAllocationTypePinned;
  parameters->poolProps.location = {cudaMemLocationTypeDevice, static_cast<int>(memory.device())};
}

void cudaGraphMemFreeNodeGetParams(cudaGraphNode_t node, void* pointer) {
  out(static_cast<void**>(pointer)) = pointerTo(get<device::Free>(node).memory->address());
}

void cudaGraphKernelNodeGetAttribute(cudaGraphNode_t node, cudaLaunchAttributeID id,
                                     cudaLaunchAttributeValue* value) {
  const auto& launch = get<Launch>(node);
  requireNodeAttribute(id);
  out(value) = nodeOf(node).hints[id];
  if (id == cudaLaunchAttributeCooperative) value->cooperative = launch.isCooperative;
  if (id == cudaLaunchAttributePriority) value->priority = launch.priority.value_or(0);
  if (id == cudaLaunchAttributeDeviceUpdatableKernelNode)
    value->deviceUpdatableKernelNode = {
        launch.updatable != nullptr,
        reinterpret_cast<cudaGraphDeviceNode_t>(launch.updatable.get())};
}

void cudaGraphKernelNodeSetAttribute(cudaGraphNode_t node, cudaLaunchAttributeID id,
                                     const cudaLaunchAttributeValue* value) {
  Launch launch = get<Launch>(node);
  requireNodeAttribute(id);
  applyAttribute(launch, id, in(value));
  prepare(launch);
  get<Launch>(node) = std::move(launch);
  nodeOf(node).hints[id] = *value;
}

void cudaGraphKernelNodeCopyAttributes(cudaGraphNode_t to, cudaGraphNode_t from) {
  get<Launch>(from);
  for (const auto& [id, value] : device::LaunchHints(nodeOf(from).hints))
    api::cudaGraphKernelNodeSetAttribute(to, id, &value);
}

} // namespace heddle::cuda::api
