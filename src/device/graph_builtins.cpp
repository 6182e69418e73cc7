// The calls by which kernels steer, launch and change graphs.
#include "device/builtins.h"
#include "device/executable.h"
#include "device/graph_environment.h"
#include "device/grid.h"
#include "device/handles.h"
#include "device/launch.h"
#include "device/updatable_launch.h"

#include <bit>

namespace heddle::device {
namespace {

/// A conditional handle is the address of its value.
uint64_t setConditional(const Call& call) {
  const auto value = static_cast<uint32_t>(call[1]);
  call.thread.write(call[0], &value, sizeof value);
  return cudaSuccess;
}

uint64_t launchGraph(const Call& call) {
  using Mode = GraphEnvironment::Mode;
  const auto graph = lookUp<Executable>(pointerTo(call[0]), cudaErrorInvalidValue);
  const uint64_t mode = std::rotl(call[1], 8); // The streams' handles differ in their top byte.
  require(graph->isForDevice() && mode >= uint64_t(Mode::Tail) && mode <= uint64_t(Mode::Sibling));
  require(call.grid.graphEnvironment() != nullptr, cudaErrorNotSupported);
  call.grid.graphEnvironment()->launch(graph, static_cast<Mode>(mode));
  return cudaSuccess;
}

uint64_t apply(const Call& call, const cudaGraphKernelNodeUpdate& update) {
  const auto node = lookUp<UpdatableLaunch>(update.node, cudaErrorInvalidValue);
  const std::lock_guard lock(node->mutex);
  Launch launch = node->launch;
  switch (const auto& data = update.updateData; update.field) {
  case cudaGraphKernelNodeFieldEnabled: node->isEnabled = data.isEnabled != 0; break;
  case cudaGraphKernelNodeFieldGridDim:
    launch.grid = {data.gridDim.x, data.gridDim.y, data.gridDim.z};
    prepare(launch);
    break;
  case cudaGraphKernelNodeFieldParam: {
    const auto [value, offset, bytes] = data.param;
    require(offset <= launch.parameters.size() && bytes <= launch.parameters.size() - offset);
    call.thread.read(addressOf(value), launch.parameters.data() + offset, bytes);
    break;
  }
  default: refuse(cudaErrorInvalidValue);
  }
  node->launch = std::move(launch);
  return cudaSuccess;
}

uint64_t applyOne(const Call& call, cudaGraphKernelNodeField field,
                  const decltype(cudaGraphKernelNodeUpdate::updateData)& data) {
  return apply(call, {static_cast<cudaGraphDeviceNode_t>(pointerTo(call[0])), field, data});
}

uint64_t setParameter(const Call& call) {
  return applyOne(call, cudaGraphKernelNodeFieldParam,
                  {.param = {pointerTo(call[2]), call[1], call[3]}});
}

uint64_t setEnabled(const Call& call) {
  return applyOne(call, cudaGraphKernelNodeFieldEnabled, {.isEnabled = uint8_t(call[1])});
}

uint64_t setGrid(const Call& call) {
  return applyOne(call, cudaGraphKernelNodeFieldGridDim, {.gridDim = call.structureAt<dim3>(1)});
}

uint64_t applyAll(const Call& call) {
  for (uint64_t i = 0; i < call[1]; i++) {
    cudaGraphKernelNodeUpdate update{.updateData = {.isEnabled = 0}};
    call.thread.read(call[0] + i * sizeof update, &update, sizeof update);
    apply(call, update);
  }
  return cudaSuccess;
}

constexpr Builtin functions[] = {
    {"GraphSetConditional", setConditional},   {"GraphLaunch", launchGraph},
    {"GraphKernelNodeSetParam", setParameter}, {"GraphKernelNodeSetEnabled", setEnabled},
    {"GraphKernelNodeSetGridDim", setGrid},    {"GraphKernelNodeUpdatesApply", applyAll},
};

} // namespace

std::span<const Builtin> graphBuiltins() { return functions; }

} // namespace heddle::device
