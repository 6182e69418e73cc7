// The forms that graph calls had before edges carried data. See aliases.txt for their names.
#include "cuda/entry.h"

namespace heddle::cuda::api {

void cudaGraphGetEdges12(cudaGraph_t graph, cudaGraphNode_t* from, cudaGraphNode_t* to,
                         size_t* count) {
  api::cudaGraphGetEdges(graph, from, to, nullptr, count);
}

void cudaGraphNodeGetDependencies12(cudaGraphNode_t node, cudaGraphNode_t* nodes, size_t* count) {
  api::cudaGraphNodeGetDependencies(node, nodes, nullptr, count);
}

void cudaGraphNodeGetDependentNodes12(cudaGraphNode_t node, cudaGraphNode_t* nodes, size_t* count) {
  api::cudaGraphNodeGetDependentNodes(node, nodes, nullptr, count);
}

void cudaGraphAddDependencies12(cudaGraph_t graph, const cudaGraphNode_t* from,
                                const cudaGraphNode_t* to, size_t count) {
  api::cudaGraphAddDependencies(graph, from, to, nullptr, count);
}

void cudaGraphRemoveDependencies12(cudaGraph_t graph, const cudaGraphNode_t* from,
                                   const cudaGraphNode_t* to, size_t count) {
  api::cudaGraphRemoveDependencies(graph, from, to, nullptr, count);
}

void cudaGraphAddNode12(cudaGraphNode_t* node, cudaGraph_t graph, const cudaGraphNode_t* after,
                        size_t count, cudaGraphNodeParams* parameters) {
  api::cudaGraphAddNode(node, graph, after, nullptr, count, parameters);
}

void cudaStreamGetCaptureInfo12(cudaStream_t stream, cudaStreamCaptureStatus* status,
                                unsigned long long* id, cudaGraph_t* graph,
                                const cudaGraphNode_t** frontier, size_t* count) {
  api::cudaStreamGetCaptureInfo(stream, status, id, graph, frontier, nullptr, count);
}

void cudaStreamGetCaptureInfo10(cudaStream_t stream, cudaStreamCaptureStatus* status,
                                unsigned long long* id) {
  api::cudaStreamGetCaptureInfo(stream, status, id, nullptr, nullptr, nullptr, nullptr);
}

void cudaStreamUpdateCaptureDependencies12(cudaStream_t stream, cudaGraphNode_t* nodes,
                                           size_t count, unsigned flags) {
  api::cudaStreamUpdateCaptureDependencies(stream, nodes, nullptr, count, flags);
}

/// Its further parameters were for a log of errors.
void cudaGraphInstantiate11(cudaGraphExec_t* executable, cudaGraph_t graph) {
  api::cudaGraphInstantiate(executable, graph, 0);
}

} // namespace heddle::cuda::api
