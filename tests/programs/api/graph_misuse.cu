// nvcc: -w
// Graphs that kernels launch or change, data on edges, and wrong use beyond graphs.cu's.
#include "show.h"

__global__ void append(int* digits, int digit) {
  if (threadIdx.x == 0) atomicExch(digits, *digits * 10 + digit);
}
__global__ void count(int* total, int step) { atomicAdd(total, step); }
__global__ void launch(cudaGraphExec_t graph, cudaStream_t on, int* status) {
  const cudaError_t result = cudaGraphLaunch(graph, on);
  if (status) *status = result;
}
__global__ void again(int* total, int times) {
  if (++*total < times) cudaGraphLaunch(cudaGetCurrentGraphExec(), cudaStreamGraphTailLaunch);
}
__global__ void isInDeviceGraph(int* answer) { *answer = cudaGetCurrentGraphExec() != nullptr; }
__global__ void change(const cudaGraphDeviceNode_t* node, int mode) {
  const int step = 7;
  if (mode == 0) cudaGraphKernelNodeSetParam(*node, 8, step);
  if (mode == 1) cudaGraphKernelNodeSetGridDim(*node, dim3(2, 3));
  if (mode == 2) cudaGraphKernelNodeSetEnabled(*node, false);
  cudaGraphKernelNodeUpdate update = {*node, cudaGraphKernelNodeFieldEnabled};
  update.updateData.isEnabled = 1;
  if (mode == 3) cudaGraphKernelNodeUpdatesApply(&update, 1);
}
void nothing(void*) {}

const cudaStream_t tail = (cudaStream_t)(1ULL << 56), forget = (cudaStream_t)(2ULL << 56), sibling = (cudaStream_t)(3ULL << 56);
cudaStream_t stream, side;
cudaEvent_t event;
cudaGraph_t graph;
cudaGraphExec_t executable;
cudaGraphNode_t nodes[4], node;
size_t size;
int* word;

template <class Work>
cudaGraph_t captured(Work work) {
  DO(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
  work();
  DO(cudaStreamEndCapture(stream, &graph));
  DO(cudaGraphGetNodes(graph, nodes, &(size = 4)));
  return graph;
}

template <class Work>
cudaGraphExec_t made(unsigned flags, Work work) {
  DO(cudaGraphInstantiate(&executable, captured(work), flags));
  DO(cudaGraphUpload(executable, stream));
  return executable;
}

int run(cudaGraphExec_t what) {
  DO(cudaMemsetAsync(word, 0, 4, stream));
  DO(cudaGraphLaunch(what, stream));
  return fetch(word);
}

#define ON <<<1, 1, 0, stream>>>
constexpr unsigned onDevice = cudaGraphInstantiateFlagDeviceLaunch;
cudaGraphExec_t appending(int digit) { return made(onDevice, [&] { append ON(word, digit); }); }

void launchesFromKernels() {
  const cudaGraphExec_t two = appending(2), four = appending(4), five = appending(5);
  const cudaGraphExec_t three = made(onDevice, [&] { append ON(word, 3), launch ON(four, tail, nullptr); });
  SHOW(run(made(0, [&] {
    append ON(word, 1);
    launch ON(three, tail, nullptr), launch ON(five, tail, nullptr), launch ON(two, forget, nullptr);
  })));
  const cudaGraphExec_t six = appending(6);
  const cudaGraphExec_t parent = made(onDevice, [&] { launch ON(six, sibling, nullptr); });
  SHOW(run(made(0, [&] { launch ON(parent, forget, nullptr), launch ON(two, tail, nullptr); })));
  SHOW(run(made(onDevice, [&] { again ON(word, 5000); })));
  SHOW(run(made(onDevice, [&] { isInDeviceGraph ON(word); })));
  SHOW(run(made(0, [&] { isInDeviceGraph ON(word); })));
  SHOW(cudaGraphInstantiate(&executable, captured([] { cudaLaunchHostFunc(stream, nothing, nullptr); }), onDevice));
  SHOW(cudaGraphInstantiate(&executable, captured([] {}), onDevice));
  SHOW(cudaGraphInstantiate(&executable, captured([] { count ON(word, 1); }), onDevice | cudaGraphInstantiateFlagAutoFreeOnLaunch));
  SHOW((cudaGetLastError(), launch ON(two, tail, word + 1), cudaGetLastError()));
  SHOW(fetch(word + 1));
  SHOW(run(made(0, [&] { launch ON(two, nullptr, word); })));
  SHOW(run(made(0, [&] { launch ON(nullptr, tail, word); })));
}

void changesFromKernels() {
  cudaGraphDeviceNode_t* handle;
  DO(cudaMallocHost(&handle, sizeof *handle));
  cudaLaunchAttribute attribute = {cudaLaunchAttributeDeviceUpdatableKernelNode};
  const cudaLaunchConfig_t config = {1, 1, 0, stream, &attribute, 1};
  for (int mode = 0; mode < 4; mode++) {
    attribute.val.deviceUpdatableKernelNode = {1};
    made(0, [&] {
      if (mode == 3) change ON(handle, 2);
      change ON(handle, mode);
      DO(cudaLaunchKernelEx(&config, count, word, 1));
    });
    *handle = attribute.val.deviceUpdatableKernelNode.devNode;
    SHOW(run(executable));
  }
  cudaGraph_t clone;
  SHOW(cudaGraphClone(&clone, graph));
  SHOW(cudaGraphDestroyNode(nodes[2]));
  SHOW(cudaGraphInstantiate(&executable, graph));
}

void edges() {
  cudaLaunchAttribute attribute = {cudaLaunchAttributeProgrammaticStreamSerialization};
  attribute.val.programmaticStreamSerializationAllowed = 1;
  const cudaLaunchConfig_t config = {1, 1, 0, stream, &attribute, 1};
  captured([&] {
    count ON(word, 1);
    DO(cudaLaunchKernelEx(&config, count, word, 2));
    cudaMemsetAsync(word, 0, 4, stream);
  });
  cudaGraphEdgeData data = {};
  SHOW(cudaGraphNodeGetDependencies(nodes[1], &node, nullptr, &(size = 1)));
  SHOW((cudaGraphNodeGetDependencies(nodes[1], &node, &data, &(size = 1)), data.type * 10 + data.from_port));
  SHOW(cudaGraphAddDependencies(graph, nodes, nodes + 2, &data, 1));
  SHOW(cudaGraphRemoveDependencies(graph, nodes, nodes + 1, nullptr, 1));
  SHOW(cudaGraphRemoveDependencies(graph, nodes, nodes + 1, &data, 1));
  data.reserved[0] = 1;
  SHOW(cudaGraphAddDependencies(graph, nodes, nodes + 1, &data, 1));
}

void updates() {
  cudaGraphExecUpdateResultInfo info;
  const auto update = [&](auto work) {
    const cudaError_t status = cudaGraphExecUpdate(executable, captured(work), &info);
    return status * 100 + info.result;
  };
  made(0, [] { count ON(word, 1); });
  SHOW(update([] { append<<<2, 64, 8, stream>>>(word, 1); }));
  SHOW(update([] { cudaMemsetAsync(word, 0, 4, stream); }));
  made(0, [] { cudaMemsetAsync(word, 0, 4, stream); });
  SHOW(update([] { cudaMemsetAsync(word + 1, 1, 8, stream); }));
  made(0, [] { cudaMemset2DAsync(word, 16, 0, 4, 2, stream); });
  SHOW(update([] { cudaMemset2DAsync(word, 16, 0, 8, 3, stream); }));
  int* pinned;
  DO(cudaMallocHost(&pinned, 16));
  made(0, [] { cudaMemcpyAsync(word, word + 4, 4, cudaMemcpyDefault, stream); });
  const cudaGraphNode_t copy = nodes[0];
  SHOW(update([] { cudaMemcpyAsync(word + 1, word + 4, 8, cudaMemcpyDefault, stream); }));
  SHOW(update([&] { cudaMemcpyAsync(pinned, word, 8, cudaMemcpyDefault, stream); }));
  SHOW(cudaGraphExecMemcpyNodeSetParams1D(executable, nodes[0], word, word + 4, 4, cudaMemcpyDefault));
  SHOW(cudaGraphExecMemcpyNodeSetParams1D(executable, copy, word, word + 4, 0, cudaMemcpyDefault));
  cudaMemcpy3DParms parameters;
  SHOW((cudaGraphMemcpyNodeGetParams(nodes[0], &parameters), parameters.kind * 100 + parameters.extent.width));
  SHOW(cudaGraphAddMemcpyNode1D(&node, graph, nullptr, 0, word, pinned, 0, cudaMemcpyDefault));
}

void shapes() {
  cudaGraph_t child, clone;
  captured([] { count ON(word, 1), count ON(word, 1); });
  const cudaGraphNode_t twice[] = {nodes[0], nodes[0]};
  SHOW(cudaGraphAddEmptyNode(&node, graph, twice, 2));
  DO(cudaGraphClone(&clone, graph));
  DO(cudaGraphAddChildGraphNode(&node, graph, nullptr, 0, clone));
  DO(cudaGraphChildGraphNodeGetGraph(node, &child));
  SHOW(cudaGraphDestroy(child));
  SHOW(cudaGraphChildGraphNodeGetGraph(nodes[0], &child));
  SHOW(cudaGraphInstantiate(&executable, graph, 1 << 10));
  SHOW(cudaGraphInstantiate(&executable, graph, cudaGraphInstantiateFlagUpload));
  SHOW(cudaGraphGetNodes(graph, nodes, &(size = 0)));
  SHOW(cudaGraphAddMemFreeNode(&node, graph, nullptr, 0, word));
  SHOW(cudaGraphDebugDotPrint(graph, "/no/such/folder/graph.dot", 0));
  cudaLaunchAttributeValue value = {};
  SHOW(cudaGraphKernelNodeGetAttribute(nodes[0], (cudaLaunchAttributeID)99, &value));
  SHOW(cudaGraphKernelNodeSetAttribute(nodes[0], cudaLaunchAttributeSynchronizationPolicy, &value));
  cudaGraphNodeParams any = {(cudaGraphNodeType)99};
  SHOW(cudaGraphAddNode(&node, graph, nullptr, nullptr, 0, &any));

  cudaMemAllocNodeParams request = {{cudaMemAllocationTypePinned, cudaMemHandleTypeNone, {cudaMemLocationTypeDevice, 0}}};
  request.bytesize = 64;
  DO(cudaGraphAddMemAllocNode(&nodes[2], graph, nullptr, 0, &request));
  SHOW(cudaGraphAddMemFreeNode(&node, graph, nullptr, 0, request.dptr));
  SHOW(cudaGraphAddMemFreeNode(&node, graph, nodes + 2, 1, request.dptr));
  SHOW(cudaGraphAddMemFreeNode(&node, graph, nodes + 2, 1, request.dptr));
  SHOW(cudaGraphDestroyNode(nodes[2]));
  SHOW(cudaGraphRemoveDependencies(graph, nodes, nodes + 1, nullptr, 1));
  SHOW(cudaGraphDestroyNode(nodes[1]));

  cudaGraphConditionalHandle condition;
  DO(cudaGraphConditionalHandleCreate(&condition, clone));
  SHOW(cudaGraphInstantiate(&executable, clone));
  any.type = cudaGraphNodeTypeConditional, any.conditional = {condition, cudaGraphCondTypeIf, 1};
  SHOW(cudaGraphAddNode(&node, clone, nullptr, nullptr, 0, &any));
  const cudaHostNodeParams call = {nothing};
  SHOW(cudaGraphAddHostNode(&node, any.conditional.phGraph_out[0], nullptr, 0, &call));
  SHOW(cudaGraphInstantiate(&executable, clone));
  SHOW(cudaGraphAddNode(&node, clone, nullptr, nullptr, 0, &any));
}

// Each call is made during a capture of its own, whose end tells whether the call spoilt it.
#define CAPTURING(...)                                                                             \
  cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal), status = __VA_ARGS__,               \
      printf("%s -> %d, then %d\n", #__VA_ARGS__, status, cudaStreamEndCapture(stream, &graph))

void captures() {
  int status, onHost[4];
  void *pointer, *pooled;
  cudaArray_t array;
  const cudaChannelFormatDesc channels = cudaCreateChannelDesc<int>();
  const cudaGraphExec_t ready = made(0, [] { count ON(word, 1); });
  DO(cudaMallocAsync(&pooled, 4, stream));
  CAPTURING(cudaGraphLaunch(ready, stream));
  CAPTURING(cudaStreamAddCallback(stream, [](cudaStream_t, cudaError_t, void*) {}, nullptr, 0));
  CAPTURING(cudaMemcpyAsync(onHost, word, 4, cudaMemcpyDefault, stream));
  CAPTURING(cudaMemset(word, 0, 4));
  CAPTURING(cudaMallocHost(&pointer, 4));
  CAPTURING(cudaMallocArray(&array, &channels, 4));
  CAPTURING(cudaHostRegister(onHost, 4, 0));
  CAPTURING(cudaFree(nullptr));
  CAPTURING(cudaFreeAsync(pooled, stream));
  CAPTURING(cudaMemGetInfo(&size, &size));
  CAPTURING(cudaStreamSynchronize(side));
  CAPTURING(cudaStreamQuery(side));
  CAPTURING(cudaEventQuery(event));
  CAPTURING(cudaEventSynchronize(event));
  CAPTURING(cudaStreamWaitEvent(stream, event));
  CAPTURING(cudaLaunchKernel((void*)count, 0, 1, nullptr, 0, stream));
  CAPTURING(cudaDeviceSetLimit(cudaLimitStackSize, 2048));
  CAPTURING(cudaEventRecord(event, stream));
  SHOW(cudaEventQuery(event));
  SHOW(cudaStreamWaitEvent(side, event));
}

int main() {
  word = zeros<int>(64);
  DO(cudaStreamCreate(&stream));
  DO(cudaStreamCreateWithFlags(&side, cudaStreamNonBlocking));
  DO(cudaEventCreate(&event));
  DO(cudaEventRecord(event, side));
  edges();
  updates();
  shapes();
  captures();
  changesFromKernels();
  launchesFromKernels();
}
