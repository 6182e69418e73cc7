// nvcc:
// Graphs built by hand and by capture: their shape, results, updates and errors.
#include "show.h"

__global__ void append(int* digits, int digit) { *digits = *digits * 10 + digit; }
__global__ void countDown(int* left, int* rounds, cudaGraphConditionalHandle again) {
  ++*rounds;
  cudaGraphSetConditional(again, --*left > 0);
}
__global__ void choose(cudaGraphConditionalHandle handle, int value) {
  cudaGraphSetConditional(handle, value);
}

cudaStream_t stream, side;
int* digits;

void shape(cudaGraph_t graph) {
  size_t count = 0, roots = 0, edges = 0;
  DO(cudaGraphGetNodes(graph, nullptr, &count));
  DO(cudaGraphGetRootNodes(graph, nullptr, &roots));
  DO(cudaGraphGetEdges(graph, nullptr, nullptr, nullptr, &edges));
  std::vector<cudaGraphNode_t> nodes(count);
  DO(cudaGraphGetNodes(graph, nodes.data(), &count));
  printf("%zu roots, %zu edges, types", roots, edges);
  for (cudaGraphNode_t node : nodes) {
    cudaGraphNodeType type;
    DO(cudaGraphNodeGetType(node, &type));
    printf(" %d", type);
  }
  puts("");
}

int run(cudaGraphExec_t executable) {
  DO(cudaMemsetAsync(digits, 0, 4, stream));
  DO(cudaGraphLaunch(executable, stream));
  return fetch(digits);
}

cudaGraph_t captureDigits(std::initializer_list<int> list) {
  cudaGraph_t graph;
  DO(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
  for (int digit : list) append<<<1, 1, 0, stream>>>(digits, digit);
  DO(cudaStreamEndCapture(stream, &graph));
  return graph;
}

void byHand() {
  cudaGraph_t graph, clone;
  cudaGraphExec_t executable;
  cudaGraphNode_t fill, kernel, child, copy, host, empty, found;
  static int result;
  int digit = 2;
  SHOW(cudaGraphCreate(&graph, 1));
  DO(cudaGraphCreate(&graph, 0));
  cudaMemsetParams set = {digits, 0, 1, 3, 1, 1};
  SHOW(cudaGraphAddMemsetNode(&fill, graph, nullptr, 0, &set));
  set.elementSize = 4;
  SHOW(cudaGraphAddMemsetNode(&fill, graph, nullptr, 1, &set));
  DO(cudaGraphAddMemsetNode(&fill, graph, nullptr, 0, &set));
  void* arguments[] = {&digits, &digit};
  cudaKernelNodeParams launch = {(void*)append, 1, 2000, 0, arguments}, readBack;
  SHOW(cudaGraphAddKernelNode(&kernel, graph, &fill, 1, &launch));
  launch.blockDim = 1;
  DO(cudaGraphAddKernelNode(&kernel, graph, &fill, 1, &launch));
  digit = 9;
  DO(cudaGraphKernelNodeGetParams(kernel, &readBack));
  SHOW(readBack.func == launch.func && *(int*)readBack.kernelParams[1] == 2);
  SHOW(cudaGraphKernelNodeGetParams(fill, &readBack));
  DO(cudaGraphAddChildGraphNode(&child, graph, &kernel, 1, captureDigits({3, 4})));
  DO(cudaGraphAddMemcpyNode1D(&copy, graph, &child, 1, &result, digits, 4, cudaMemcpyDefault));
  cudaHostNodeParams call = {[](void* value) { printf("host node %d\n", *(int*)value); }, &result};
  DO(cudaGraphAddHostNode(&host, graph, nullptr, 0, &call));
  DO(cudaGraphAddDependencies(graph, &copy, &host, nullptr, 1));
  SHOW(cudaGraphAddDependencies(graph, &copy, &host, nullptr, 1));
  SHOW(cudaGraphAddDependencies(graph, &copy, &copy, nullptr, 1));
  SHOW(cudaGraphRemoveDependencies(graph, &fill, &host, nullptr, 1));
  DO(cudaGraphAddEmptyNode(&empty, graph, &host, 1));
  shape(graph);
  SHOW(cudaGraphAddDependencies(graph, &empty, &fill, nullptr, 1));
  SHOW(cudaGraphInstantiate(&executable, graph));
  DO(cudaGraphRemoveDependencies(graph, &empty, &fill, nullptr, 1));
  DO(cudaGraphInstantiate(&executable, graph));
  SHOW(run(executable));
  SHOW(cudaGraphExecKernelNodeSetParams(executable, kernel, &launch));
  SHOW(cudaGraphExecKernelNodeSetParams(executable, fill, &launch));
  SHOW(run(executable));
  SHOW(cudaGraphNodeSetEnabled(executable, kernel, 0));
  SHOW(cudaGraphNodeSetEnabled(executable, empty, 0));
  SHOW(run(executable));
  DO(cudaGraphClone(&clone, graph));
  DO(cudaGraphNodeFindInClone(&found, child, clone));
  SHOW(cudaGraphNodeFindInClone(&empty, child, graph));
  SHOW(cudaGraphAddEmptyNode(&empty, graph, &found, 1));
  DO(cudaGraphDestroyNode(found));
  shape(clone);
  DO(cudaGraphDestroy(graph));
  SHOW(run(executable));
  SHOW(cudaGraphLaunch(nullptr, stream));
  SHOW(cudaGraphDestroy(nullptr));
  SHOW(cudaGraphExecDestroy(executable));

  cudaGraphExecUpdateResultInfo info;
  DO(cudaGraphInstantiate(&executable, captureDigits({1, 2})));
  SHOW(cudaGraphExecUpdate(executable, captureDigits({5, 6}), &info));
  SHOW(cudaGraphExecUpdate(executable, captureDigits({7}), &info));
  SHOW(info.result);
  SHOW(run(executable));
}

void byCapture() {
  cudaGraph_t graph;
  cudaGraphExec_t executable;
  cudaEvent_t fork, join;
  cudaStreamCaptureStatus status;
  int* scratch;
  DO(cudaEventCreate(&fork));
  DO(cudaEventCreate(&join));
  SHOW(cudaStreamBeginCapture(nullptr, cudaStreamCaptureModeGlobal));
  SHOW(cudaStreamEndCapture(stream, &graph));
  DO(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
  SHOW(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
  DO(cudaMallocAsync(&scratch, 4, stream));
  DO(cudaEventRecord(fork, stream));
  DO(cudaStreamWaitEvent(side, fork));
  SHOW((cudaStreamIsCapturing(side, &status), status));
  SHOW(cudaStreamIsCapturing(nullptr, &status));
  DO(cudaMemsetAsync(scratch, 0, 4, side));
  append<<<1, 1, 0, side>>>(scratch, 8);
  append<<<1, 1, 0, stream>>>(digits, 1);
  DO(cudaEventRecord(join, side));
  DO(cudaStreamWaitEvent(stream, join));
  DO(cudaMemcpyAsync(digits, scratch, 4, cudaMemcpyDeviceToDevice, stream));
  DO(cudaFreeAsync(scratch, stream));
  append<<<1, 1, 0, stream>>>(digits, 2);
  SHOW(cudaStreamEndCapture(stream, &graph));
  SHOW((cudaStreamIsCapturing(side, &status), status));
  shape(graph);
  DO(cudaGraphInstantiate(&executable, graph));
  SHOW(run(executable));
  SHOW(run(executable));

  // Each of these spoils a capture.
  for (int mistake = 0; mistake < 7; mistake++) {
    int code = 0;
    DO(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
    DO(cudaEventRecord(fork, stream));
    if (mistake == 0) code = cudaStreamSynchronize(stream);
    if (mistake == 1) code = cudaDeviceSynchronize();
    if (mistake == 2) code = cudaMalloc(&scratch, 4);
    if (mistake == 3) code = cudaMemsetAsync(digits, 0, 4, nullptr);
    if (mistake == 4) code = cudaEventQuery(fork);
    if (mistake == 5) code = cudaStreamQuery(stream);
    if (mistake == 6) {
      DO(cudaStreamWaitEvent(side, fork));
      code = cudaMemsetAsync(digits, 0, 4, side);
    }
    DO(cudaStreamIsCapturing(stream, &status));
    int next = cudaMemsetAsync(digits, 0, 4, stream), end = cudaStreamEndCapture(stream, &graph);
    printf("mistake %d -> %d, status %d, next %d, end %d\n", mistake, code, status, next, end);
  }
  DO(cudaStreamBeginCapture(stream, cudaStreamCaptureModeRelaxed));
  SHOW(cudaMalloc(&scratch, 4));
  SHOW(cudaStreamEndCapture(stream, &graph));
}

cudaGraph_t* addConditional(cudaGraph_t graph, cudaGraphNode_t* after,
                            cudaGraphConditionalHandle handle, cudaGraphConditionalNodeType type,
                            unsigned bodies) {
  cudaGraphNodeParams parameters = {cudaGraphNodeTypeConditional};
  parameters.conditional = {handle, type, bodies};
  cudaGraphNode_t node;
  DO(cudaGraphAddNode(&node, graph, after, nullptr, after != nullptr, &parameters));
  return parameters.conditional.phGraph_out;
}

template <class Launch>
void captureInto(cudaGraph_t graph, Launch launch) {
  DO(cudaStreamBeginCaptureToGraph(stream, graph, nullptr, nullptr, 0,
                                   cudaStreamCaptureModeGlobal));
  launch();
  DO(cudaStreamEndCapture(stream, &graph));
}

void conditionals() {
  cudaGraph_t graph;
  cudaGraphExec_t executable;
  cudaGraphConditionalHandle handle;
  int *left = zeros<int>(1), start = 37;
  DO(cudaMemcpy(left, &start, 4, cudaMemcpyDefault));
  DO(cudaGraphCreate(&graph, 0));
  DO(cudaGraphConditionalHandleCreate(&handle, graph, 1, cudaGraphCondAssignDefault));
  captureInto(*addConditional(graph, nullptr, handle, cudaGraphCondTypeWhile, 1),
              [&] { countDown<<<1, 1, 0, stream>>>(left, digits, handle); });
  DO(cudaGraphInstantiate(&executable, graph));
  SHOW(run(executable));
  SHOW(run(executable));

  for (auto type : {cudaGraphCondTypeIf, cudaGraphCondTypeSwitch})
    for (int value = 0; value < 3; value++) {
      DO(cudaGraphCreate(&graph, 0));
      DO(cudaGraphConditionalHandleCreate(&handle, graph));
      captureInto(graph, [&] { choose<<<1, 1, 0, stream>>>(handle, value); });
      cudaGraphNode_t first;
      size_t one = 1;
      DO(cudaGraphGetNodes(graph, &first, &one));
      cudaGraph_t* bodies = addConditional(graph, &first, handle, type, 2);
      for (int body = 0; body < 2; body++)
        captureInto(bodies[body], [&] { append<<<1, 1, 0, stream>>>(digits, body + 1); });
      DO(cudaGraphInstantiate(&executable, graph));
      printf("type %d, value %d -> %d\n", type, value, run(executable));
    }
}

void allocations() {
  cudaGraph_t graph, clone;
  cudaGraphExec_t executable, second;
  cudaGraphNode_t node;
  cudaMemAllocNodeParams request = {};
  request.poolProps.allocType = cudaMemAllocationTypePinned;
  request.poolProps.location = {cudaMemLocationTypeDevice, 0};
  request.bytesize = 100;
  DO(cudaGraphCreate(&graph, 0));
  DO(cudaGraphAddMemAllocNode(&node, graph, nullptr, 0, &request));
  DO(cudaGraphInstantiate(&executable, graph));
  SHOW(cudaGraphInstantiate(&second, graph));
  SHOW(cudaGraphClone(&clone, graph));
  SHOW(cudaGraphLaunch(executable, stream));
  SHOW(cudaGraphLaunch(executable, stream));
  SHOW(cudaFreeAsync(request.dptr, stream));
  SHOW(cudaGraphLaunch(executable, stream));
  DO(cudaGraphExecDestroy(executable));
  DO(cudaGraphDestroy(graph));
  SHOW(cudaMemsetAsync(request.dptr, 1, 100, stream));
  SHOW(fetch((char*)request.dptr));
  SHOW(cudaFree(request.dptr));
}

int main() {
  DO(cudaStreamCreate(&stream));
  DO(cudaStreamCreate(&side));
  digits = zeros<int>(1);
  byHand();
  byCapture();
  conditionals();
  allocations();
}
