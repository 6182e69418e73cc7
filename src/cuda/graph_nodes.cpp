// The work of graphs' nodes. Each kind can be added, replaced, and replaced in an executable.
#include "cuda/copy.h"
#include "cuda/entry.h"
#include "cuda/graphs.h"
#include "cuda/launch.h"
#include "cuda/stream_memory.h"
#include "cuda/streams.h"
#include "device/event.h"
#include "device/graph_memory.h"
#include "device/transfer.h"

#include <algorithm>
#include <utility>

namespace heddle::cuda::api {
namespace {

using device::Graph;
using device::GraphMemory;
using device::NodeWork;

// The second versions of these structures only add fields, or nothing at all.
template <class Older, class Newer>
Older older(const Newer& parameters) {
  static_assert(sizeof(Older) <= sizeof(Newer));
  Older result;
  std::copy_n(reinterpret_cast<const std::byte*>(&parameters), sizeof result,
              reinterpret_cast<std::byte*>(&result));
  return result;
}

NodeWork workOf(const cudaKernelNodeParams& parameters) {
  return {launchOf(parameters, currentContext())};
}

NodeWork workOf(const CUDA_KERNEL_NODE_PARAMS& parameters) {
  auto common = older<cudaKernelNodeParams>(parameters);
  if (!common.func) common.func = parameters.kern;
  return workOf(common);
}

NodeWork workOf(device::Copy copy, cudaMemcpyKind kind) {
  require(copy.extent.bytes() > 0);
  checkDirection(copy, kind);
  validate(copy);
  return {std::move(copy)};
}

NodeWork workOf(const cudaMemcpy3DParms& parameters) {
  return {workOf(boxCopy(parameters), parameters.kind).what, parameters};
}

NodeWork workOf(const CUDA_MEMCPY3D& parameters) {
  return {workOf(boxCopy(parameters), cudaMemcpyDefault).what, parameters};
}

NodeWork workOf(const cudaMemsetParams& p) {
  const device::Fill fill{{addressOf(p.dst), p.height > 1 ? p.pitch : 0},
                          {p.width * p.elementSize, p.height},
                          p.value,
                          p.elementSize};
  require(fill.extent.bytes() > 0);
  validate(fill);
  return {fill};
}

NodeWork workOf(const cudaHostNodeParams& parameters) { return {hostCallOf(parameters)}; }

NodeWork workOf(cudaGraph_t child) {
  require(!graphOf(child)->isUnique(), cudaErrorNotSupported);
  return {device::Subgraph{graphOf(child)->clone()}};
}

NodeWork workOf(const CUDA_BATCH_MEM_OP_NODE_PARAMS& p) {
  require(p.ctx != nullptr);
  return {pollOf(p.paramArray, p.count, p.flags)};
}

std::shared_ptr<device::Event> eventOf(cudaEvent_t handle) {
  return lookUp<device::Event>(handle, cudaErrorInvalidValue);
}

NodeWork recordOf(cudaEvent_t event) { return {device::EventRecord{eventOf(event)}}; }

NodeWork waitOf(cudaEvent_t event) { return {device::EventWait{eventOf(event)}}; }

NodeWork allocationOf(const cudaMemPoolProps& properties, size_t bytes, void*& pointer) {
  require(bytes && properties.allocType == cudaMemAllocationTypePinned &&
          properties.location.type == cudaMemLocationTypeDevice);
  const auto memory = GraphMemory::make(system().device(properties.location.id).ordinal(), bytes);
  pointer = pointerTo(memory->address());
  return {device::Allocate{memory}};
}

NodeWork freeOf(void* pointer) {
  auto memory = GraphMemory::find(addressOf(pointer));
  require(memory != nullptr);
  return {device::Free{std::move(memory)}};
}

NodeWork conditionalOf(cudaConditionalNodeParams& parameters) {
  require(parameters.size > 0 && parameters.type <= cudaGraphCondTypeSwitch);
  require(parameters.type == cudaGraphCondTypeSwitch ||
          parameters.size <= (parameters.type == cudaGraphCondTypeIf ? 2 : 1));
  device::Conditional conditional{
      parameters.type,
      lookUp<device::Condition>(pointerTo(parameters.handle), cudaErrorInvalidValue)};
  require(!std::exchange(conditional.condition->hasNode, true));
  const auto handles = std::make_shared<std::vector<cudaGraph_t>>();
  for (unsigned i = 0; i < parameters.size; i++)
    handles->push_back(handleOf(conditional.bodies.emplace_back(std::make_shared<Graph>())));
  parameters.phGraph_out = handles->data();
  return {std::move(conditional), handles};
}

NodeWork workOf(cudaGraphNodeParams& p) {
  if (int{p.type} == CU_GRAPH_NODE_TYPE_BATCH_MEM_OP)
    return workOf(older<CUDA_BATCH_MEM_OP_NODE_PARAMS>(p.reserved1));
  switch (p.type) {
  case cudaGraphNodeTypeKernel:
    return isDriverCall() ? workOf(older<CUDA_KERNEL_NODE_PARAMS>(p.reserved1))
                          : workOf(older<cudaKernelNodeParams>(p.kernel));
  case cudaGraphNodeTypeMemcpy:
    return isDriverCall() ? workOf(older<CUDA_MEMCPY_NODE_PARAMS>(p.reserved1).copyParams)
                          : workOf(p.memcpy.copyParams);
  case cudaGraphNodeTypeMemset: return workOf(older<cudaMemsetParams>(p.memset));
  case cudaGraphNodeTypeHost: return workOf(older<cudaHostNodeParams>(p.host));
  case cudaGraphNodeTypeGraph:
    if (p.graph.ownership == cudaGraphChildGraphOwnershipMove)
      return {device::Subgraph{graphOf(p.graph.graph)}};
    return workOf(p.graph.graph);
  case cudaGraphNodeTypeEmpty: return {device::Marker{}};
  case cudaGraphNodeTypeWaitEvent: return waitOf(p.eventWait.event);
  case cudaGraphNodeTypeEventRecord: return recordOf(p.eventRecord.event);
  case cudaGraphNodeTypeMemAlloc:
    return allocationOf(p.alloc.poolProps, p.alloc.bytesize, p.alloc.dptr);
  case cudaGraphNodeTypeMemFree: return freeOf(p.free.dptr);
  case cudaGraphNodeTypeConditional: return conditionalOf(p.conditional);
  case cudaGraphNodeTypeExtSemaphoreSignal:
  case cudaGraphNodeTypeExtSemaphoreWait: unsupported("external semaphores");
  default: refuse(cudaErrorInvalidValue);
  }
}

void add(cudaGraphNode_t* node, cudaGraph_t graph, const cudaGraphNode_t* after, size_t count,
         NodeWork work) {
  require(node != nullptr);
  *node = handleOf(graphOf(graph)->add(currentContext(), std::move(work), nodesOf(after, count)));
}

void set(cudaGraphNode_t node, NodeWork work) { nodeOf(node).setWork(std::move(work)); }

void set(cudaGraphExec_t executable, cudaGraphNode_t node, NodeWork work) {
  executableOf(executable)->setWork(nodeOf(node), std::move(work));
}

} // namespace

void cudaGraphAddNode(cudaGraphNode_t* node, cudaGraph_t graph, const cudaGraphNode_t* after,
                      const cudaGraphEdgeData* edges, size_t count,
                      cudaGraphNodeParams* parameters) {
  add(node, graph, after, edges ? 0 : count, workOf(out(parameters)));
  if (edges)
    api::cudaGraphAddDependencies(graph, after, std::vector(count, *node).data(), edges, count);
}

void cudaGraphNodeSetParams(cudaGraphNode_t node, cudaGraphNodeParams* parameters) {
  set(node, workOf(out(parameters)));
}

void cudaGraphExecNodeSetParams(cudaGraphExec_t executable, cudaGraphNode_t node,
                                cudaGraphNodeParams* parameters) {
  set(executable, node, workOf(out(parameters)));
}

void cudaGraphAddKernelNode(cudaGraphNode_t* node, cudaGraph_t graph, const cudaGraphNode_t* after,
                            size_t count, const cudaKernelNodeParams* parameters) {
  add(node, graph, after, count, workOf(in(parameters)));
}

void cudaGraphKernelNodeSetParams(cudaGraphNode_t node, const cudaKernelNodeParams* parameters) {
  set(node, workOf(in(parameters)));
}

void cudaGraphExecKernelNodeSetParams(cudaGraphExec_t executable, cudaGraphNode_t node,
                                      const cudaKernelNodeParams* parameters) {
  set(executable, node, workOf(in(parameters)));
}

void cuGraphAddKernelNode_v2(cudaGraphNode_t* node, cudaGraph_t graph, const cudaGraphNode_t* after,
                             size_t count, const CUDA_KERNEL_NODE_PARAMS* parameters) {
  add(node, graph, after, count, workOf(in(parameters)));
}

void cuGraphKernelNodeSetParams_v2(cudaGraphNode_t node,
                                   const CUDA_KERNEL_NODE_PARAMS* parameters) {
  set(node, workOf(in(parameters)));
}

void cuGraphExecKernelNodeSetParams_v2(cudaGraphExec_t executable, cudaGraphNode_t node,
                                       const CUDA_KERNEL_NODE_PARAMS* parameters) {
  set(executable, node, workOf(in(parameters)));
}

void cudaGraphAddMemcpyNode(cudaGraphNode_t* node, cudaGraph_t graph, const cudaGraphNode_t* after,
                            size_t count, const cudaMemcpy3DParms* parameters) {
  add(node, graph, after, count, workOf(in(parameters)));
}

void cudaGraphMemcpyNodeSetParams(cudaGraphNode_t node, const cudaMemcpy3DParms* parameters) {
  set(node, workOf(in(parameters)));
}

void cudaGraphExecMemcpyNodeSetParams(cudaGraphExec_t executable, cudaGraphNode_t node,
                                      const cudaMemcpy3DParms* parameters) {
  set(executable, node, workOf(in(parameters)));
}

void cuGraphAddMemcpyNode(cudaGraphNode_t* node, cudaGraph_t graph, const cudaGraphNode_t* after,
                          size_t count, const CUDA_MEMCPY3D* parameters, CUcontext /*context*/) {
  add(node, graph, after, count, workOf(in(parameters)));
}

void cuGraphMemcpyNodeSetParams(cudaGraphNode_t node, const CUDA_MEMCPY3D* parameters) {
  set(node, workOf(in(parameters)));
}

void cuGraphExecMemcpyNodeSetParams(cudaGraphExec_t executable, cudaGraphNode_t node,
                                    const CUDA_MEMCPY3D* parameters, CUcontext /*context*/) {
  set(executable, node, workOf(in(parameters)));
}

void cudaGraphAddMemcpyNode1D(cudaGraphNode_t* node, cudaGraph_t graph,
                              const cudaGraphNode_t* after, size_t count, void* to,
                              const void* from, size_t bytes, cudaMemcpyKind kind) {
  add(node, graph, after, count, workOf(linearCopy(to, from, bytes), kind));
}

void cudaGraphMemcpyNodeSetParams1D(cudaGraphNode_t node, void* to, const void* from, size_t bytes,
                                    cudaMemcpyKind kind) {
  set(node, workOf(linearCopy(to, from, bytes), kind));
}

void cudaGraphExecMemcpyNodeSetParams1D(cudaGraphExec_t executable, cudaGraphNode_t node, void* to,
                                        const void* from, size_t bytes, cudaMemcpyKind kind) {
  set(executable, node, workOf(linearCopy(to, from, bytes), kind));
}

void cudaGraphAddMemcpyNodeToSymbol(cudaGraphNode_t* node, cudaGraph_t graph,
                                    const cudaGraphNode_t* after, size_t count, const void* symbol,
                                    const void* from, size_t bytes, size_t offset,
                                    cudaMemcpyKind kind) {
  add(node, graph, after, count, workOf(copyToSymbol(symbol, from, bytes, offset, kind), kind));
}

void cudaGraphMemcpyNodeSetParamsToSymbol(cudaGraphNode_t node, const void* symbol,
                                          const void* from, size_t bytes, size_t offset,
                                          cudaMemcpyKind kind) {
  set(node, workOf(copyToSymbol(symbol, from, bytes, offset, kind), kind));
}

void cudaGraphExecMemcpyNodeSetParamsToSymbol(cudaGraphExec_t executable, cudaGraphNode_t node,
                                              const void* symbol, const void* from, size_t bytes,
                                              size_t offset, cudaMemcpyKind kind) {
  set(executable, node, workOf(copyToSymbol(symbol, from, bytes, offset, kind), kind));
}

void cudaGraphAddMemcpyNodeFromSymbol(cudaGraphNode_t* node, cudaGraph_t graph,
                                      const cudaGraphNode_t* after, size_t count, void* to,
                                      const void* symbol, size_t bytes, size_t offset,
                                      cudaMemcpyKind kind) {
  add(node, graph, after, count, workOf(copyFromSymbol(to, symbol, bytes, offset, kind), kind));
}

void cudaGraphMemcpyNodeSetParamsFromSymbol(cudaGraphNode_t node, void* to, const void* symbol,
                                            size_t bytes, size_t offset, cudaMemcpyKind kind) {
  set(node, workOf(copyFromSymbol(to, symbol, bytes, offset, kind), kind));
}

void cudaGraphExecMemcpyNodeSetParamsFromSymbol(cudaGraphExec_t executable, cudaGraphNode_t node,
                                                void* to, const void* symbol, size_t bytes,
                                                size_t offset, cudaMemcpyKind kind) {
  set(executable, node, workOf(copyFromSymbol(to, symbol, bytes, offset, kind), kind));
}

void cudaGraphAddMemsetNode(cudaGraphNode_t* node, cudaGraph_t graph, const cudaGraphNode_t* after,
                            size_t count, const cudaMemsetParams* parameters) {
  add(node, graph, after, count, workOf(in(parameters)));
}

void cudaGraphMemsetNodeSetParams(cudaGraphNode_t node, const cudaMemsetParams* parameters) {
  set(node, workOf(in(parameters)));
}

void cudaGraphExecMemsetNodeSetParams(cudaGraphExec_t executable, cudaGraphNode_t node,
                                      const cudaMemsetParams* parameters) {
  set(executable, node, workOf(in(parameters)));
}

void cudaGraphAddHostNode(cudaGraphNode_t* node, cudaGraph_t graph, const cudaGraphNode_t* after,
                          size_t count, const cudaHostNodeParams* parameters) {
  add(node, graph, after, count, workOf(in(parameters)));
}

void cudaGraphHostNodeSetParams(cudaGraphNode_t node, const cudaHostNodeParams* parameters) {
  set(node, workOf(in(parameters)));
}

void cudaGraphExecHostNodeSetParams(cudaGraphExec_t executable, cudaGraphNode_t node,
                                    const cudaHostNodeParams* parameters) {
  set(executable, node, workOf(in(parameters)));
}

void cudaGraphAddChildGraphNode(cudaGraphNode_t* node, cudaGraph_t graph,
                                const cudaGraphNode_t* after, size_t count, cudaGraph_t child) {
  add(node, graph, after, count, workOf(child));
}

void cudaGraphExecChildGraphNodeSetParams(cudaGraphExec_t executable, cudaGraphNode_t node,
                                          cudaGraph_t child) {
  set(executable, node, workOf(child));
}

void cudaGraphAddEventRecordNode(cudaGraphNode_t* node, cudaGraph_t graph,
                                 const cudaGraphNode_t* after, size_t count, cudaEvent_t event) {
  add(node, graph, after, count, recordOf(event));
}

void cudaGraphEventRecordNodeSetEvent(cudaGraphNode_t node, cudaEvent_t event) {
  set(node, recordOf(event));
}

void cudaGraphExecEventRecordNodeSetEvent(cudaGraphExec_t executable, cudaGraphNode_t node,
                                          cudaEvent_t event) {
  set(executable, node, recordOf(event));
}

void cudaGraphAddEventWaitNode(cudaGraphNode_t* node, cudaGraph_t graph,
                               const cudaGraphNode_t* after, size_t count, cudaEvent_t event) {
  add(node, graph, after, count, waitOf(event));
}

void cudaGraphEventWaitNodeSetEvent(cudaGraphNode_t node, cudaEvent_t event) {
  set(node, waitOf(event));
}

void cudaGraphExecEventWaitNodeSetEvent(cudaGraphExec_t executable, cudaGraphNode_t node,
                                        cudaEvent_t event) {
  set(executable, node, waitOf(event));
}

void cuGraphAddBatchMemOpNode(CUgraphNode* node, CUgraph graph, const CUgraphNode* after,
                              size_t count, const CUDA_BATCH_MEM_OP_NODE_PARAMS* parameters) {
  add(node, graph, after, count, workOf(in(parameters)));
}

void cuGraphBatchMemOpNodeSetParams(CUgraphNode node,
                                    const CUDA_BATCH_MEM_OP_NODE_PARAMS* parameters) {
  set(node, workOf(in(parameters)));
}

void cuGraphExecBatchMemOpNodeSetParams(CUgraphExec executable, CUgraphNode node,
                                        const CUDA_BATCH_MEM_OP_NODE_PARAMS* parameters) {
  set(executable, node, workOf(in(parameters)));
}

void cudaGraphAddMemFreeNode(cudaGraphNode_t* node, cudaGraph_t graph, const cudaGraphNode_t* after,
                             size_t count, void* pointer) {
  add(node, graph, after, count, freeOf(pointer));
}

void cudaGraphAddEmptyNode(cudaGraphNode_t* node, cudaGraph_t graph, const cudaGraphNode_t* after,
                           size_t count) {
  add(node, graph, after, count, {device::Marker{}});
}

void cudaGraphAddMemAllocNode(cudaGraphNode_t* node, cudaGraph_t graph,
                              const cudaGraphNode_t* after, size_t count,
                              cudaMemAllocNodeParams* parameters) {
  cudaMemAllocNodeParams& p = out(parameters);
  add(node, graph, after, count, allocationOf(p.poolProps, p.bytesize, p.dptr));
}

void cudaGraphConditionalHandleCreate(cudaGraphConditionalHandle* handle, cudaGraph_t graph,
                                      unsigned initial, unsigned flags) {
  require(handle && flags <= cudaGraphCondAssignDefault);
  const auto condition = std::make_shared<device::Condition>(
      currentDevice().ordinal(), flags ? std::optional(initial) : std::nullopt);
  graphOf(graph)->conditions.push_back(condition);
  *handle = condition->value.address();
  publishAs(pointerTo(*handle), condition);
}

void cuGraphConditionalHandleCreate(CUgraphConditionalHandle* handle, CUgraph graph,
                                    CUcontext /*context*/, unsigned initial, unsigned flags) {
  cudaGraphConditionalHandle made = 0;
  api::cudaGraphConditionalHandleCreate(&made, graph, initial, flags);
  out(handle) = made;
}

} // namespace heddle::cuda::api
