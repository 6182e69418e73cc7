#pragma once

#include "cuda/api.h"
#include "device/executable.h"

// The handles of graphs and their nodes. A bad one is an invalid value.
namespace heddle::cuda {

std::shared_ptr<device::Graph> graphOf(cudaGraph_t handle);
device::Node& nodeOf(cudaGraphNode_t handle);
std::vector<device::Node*> nodesOf(const cudaGraphNode_t* handles, size_t count);
std::shared_ptr<device::Executable> executableOf(cudaGraphExec_t handle);

cudaGraph_t handleOf(const std::shared_ptr<device::Graph>& graph);
cudaGraphNode_t handleOf(device::Node& node);
/// Also those of its nodes, and of the graphs inside it.
void retireGraph(const device::Graph& graph);

} // namespace heddle::cuda
