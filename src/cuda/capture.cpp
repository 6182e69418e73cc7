#include "device/capture.h"

#include "cuda/entry.h"
#include "cuda/graphs.h"

namespace heddle::cuda::api {

using device::Capture;

void cudaStreamBeginCapture(cudaStream_t stream, cudaStreamCaptureMode mode) {
  Capture::begin(*streamOf(stream), mode, std::make_shared<device::Graph>(), {});
}

void cudaStreamBeginCaptureToGraph(cudaStream_t stream, cudaGraph_t graph,
                                   const cudaGraphNode_t* after, const cudaGraphEdgeData* /*edges*/,
                                   size_t count, cudaStreamCaptureMode mode) {
  Capture::begin(*streamOf(stream), mode, graphOf(graph), nodesOf(after, count));
}

void cudaStreamEndCapture(cudaStream_t stream, cudaGraph_t* handle) {
  setIfAsked(handle, nullptr);
  const auto graph = Capture::end(*streamOf(stream));
  if (handle) *handle = handleOf(graph);
}

void cudaThreadExchangeStreamCaptureMode(cudaStreamCaptureMode* mode) {
  *mode = Capture::exchangeMode(in(mode));
}

void cudaStreamGetCaptureInfo(cudaStream_t handle, cudaStreamCaptureStatus* status,
                              unsigned long long* id, cudaGraph_t* graph,
                              const cudaGraphNode_t** frontier, const cudaGraphEdgeData** edges,
                              size_t* count) {
  const auto stream = streamOf(handle);
  const auto capture = stream->capture();
  out(status) = capture ? capture->status() : cudaStreamCaptureStatusNone;
  if (*status != cudaStreamCaptureStatusActive) return;
  setIfAsked(id, capture->id());
  if (graph || frontier) setIfAsked(graph, handleOf(capture->graph()));

  const Capture::Frontier& nodes = Capture::frontier(*stream);
  setIfAsked(count, nodes.size());
  if (frontier) {
    for (device::Node* node : nodes) handleOf(*node);
    *frontier = reinterpret_cast<const cudaGraphNode_t*>(nodes.data());
  }
  if (edges) {
    thread_local std::vector<cudaGraphEdgeData> plainEdges;
    plainEdges.resize(std::max(plainEdges.size(), nodes.size()));
    *edges = plainEdges.data();
  }
}

void cudaStreamIsCapturing(cudaStream_t stream, cudaStreamCaptureStatus* status) {
  api::cudaStreamGetCaptureInfo(stream, status, nullptr, nullptr, nullptr, nullptr, nullptr);
}

void cudaStreamUpdateCaptureDependencies(cudaStream_t stream, cudaGraphNode_t* nodes,
                                         const cudaGraphEdgeData* /*edges*/, size_t count,
                                         unsigned flags) {
  require(flags <= cudaStreamSetCaptureDependencies);
  Capture::changeFrontier(*streamOf(stream), nodesOf(nodes, count),
                          flags == cudaStreamAddCaptureDependencies);
}

} // namespace heddle::cuda::api
