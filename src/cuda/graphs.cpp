// The shape of graphs, and their executables. Every edge is a full dependency, which is always
// enough: the data that would weaken one is only kept to be read back.
#include "cuda/graphs.h"

#include "cuda/entry.h"
#include "cuda/registration.h"
#include "support/files.h"

#include <algorithm>
#include <thread>

namespace heddle::cuda {

using device::Executable;
using device::Graph;
using device::Node;

std::shared_ptr<Graph> graphOf(cudaGraph_t handle) {
  return lookUp<Graph>(handle, cudaErrorInvalidValue);
}

Node& nodeOf(cudaGraphNode_t handle) { return *lookUp<Node>(handle, cudaErrorInvalidValue); }

std::vector<Node*> nodesOf(const cudaGraphNode_t* handles, size_t count) {
  require(handles || count == 0);
  std::vector<Node*> nodes;
  for (const cudaGraphNode_t handle : std::span(handles, count)) nodes.push_back(&nodeOf(handle));
  return nodes;
}

std::shared_ptr<Executable> executableOf(cudaGraphExec_t handle) {
  return lookUp<Executable>(handle, cudaErrorInvalidValue);
}

cudaGraph_t handleOf(const std::shared_ptr<Graph>& graph) { return publish<cudaGraph_t>(graph); }

cudaGraphNode_t handleOf(Node& node) { return publish<cudaGraphNode_t>(node.shared_from_this()); }

namespace {

void retireNode(Node& node) {
  for (const auto& child : node.children()) retireGraph(*child);
  retire(&node);
}

/// Answers a query for a list: with its length if there is no buffer, else with what fits.
void list(const std::vector<Node*>& nodes, cudaGraphNode_t* buffer, size_t* count) {
  const size_t room = in(count);
  *count = buffer ? std::min(room, nodes.size()) : nodes.size();
  if (!buffer) return;
  for (size_t i = 0; i < room; i++) buffer[i] = i < *count ? handleOf(*nodes[i]) : nullptr;
}

/// The same for edges, of which the caller may ask for either end.
struct Edges {
  void add(Node& from, Node& to) {
    sources.push_back(&from);
    targets.push_back(&to);
  }

  void listIn(cudaGraphNode_t* from, cudaGraphNode_t* to, cudaGraphEdgeData* data,
              size_t* count) const {
    size_t room = in(count);
    if (data) std::fill_n(data, room, cudaGraphEdgeData{});
    for (size_t i = 0; (from || to) && i < std::min(room, sources.size()); i++) {
      const auto found = targets[i]->edgeData.find(sources[i]);
      if (found == targets[i]->edgeData.end()) continue;
      require(data != nullptr, cudaErrorLossyQuery);
      data[i] = found->second;
    }
    if (from && to) list(sources, from, &room);
    list(to ? targets : sources, to ? to : from, count);
  }

  std::vector<Node*> sources, targets;
};

template <class Test>
std::vector<Node*> nodesWhere(const Graph& graph, Test test) {
  std::vector<Node*> nodes;
  for (const auto& node : graph.nodes())
    if (test(*node)) nodes.push_back(node.get());
  return nodes;
}

template <class Change>
void changeEdges(cudaGraph_t handle, const cudaGraphNode_t* from, const cudaGraphNode_t* to,
                 size_t count, Change change) {
  Graph& graph = *graphOf(handle);
  const std::vector<Node*> sources = nodesOf(from, count), targets = nodesOf(to, count);
  for (size_t i = 0; i < count; i++) change(graph, *sources[i], *targets[i], i);
}

Node& switchable(cudaGraphExec_t executable, cudaGraphNode_t original) {
  Node& node = executableOf(executable)->copyOf(nodeOf(original));
  require(node.type() <= cudaGraphNodeTypeMemset);
  return node;
}

std::string dotLabel(Node& node) {
  if (const auto* launch = node.as<device::Launch>()) return launch->function->declaration().name;
  constexpr const char* names[] = {"KERNEL",    "MEMCPY",     "MEMSET",       "HOST",       "GRAPH",
                                   "EMPTY",     "EVENT_WAIT", "EVENT_RECORD", "",           "",
                                   "MEM_ALLOC", "MEM_FREE",   "BATCH_MEM_OP", "CONDITIONAL"};
  return names[node.type()];
}

/// The program's references to a user object. The graphs that retain it share the same pointer.
struct UserObject {
  UserObject(cudaHostFn_t destroy, void* data, unsigned references)
      : destroy(destroy), data(data), references(references) {}
  UserObject(const UserObject&) = delete;
  UserObject& operator=(const UserObject&) = delete;
  // The last reference may go with any lock held.
  ~UserObject() { std::thread(destroy, data).detach(); }

  const cudaHostFn_t destroy;
  void* const data;
  std::atomic<int64_t> references;
};

} // namespace

void retireGraph(const Graph& graph) {
  for (const auto& node : graph.nodes()) retireNode(*node);
  for (const auto& condition : graph.conditions) retire(pointerTo(condition->value.address()));
  retire(&graph);
}

namespace api {

void cudaGraphCreate(cudaGraph_t* graph, unsigned flags) {
  system();
  require(graph && flags == 0);
  *graph = handleOf(std::make_shared<Graph>());
}

void cudaGraphDestroy(cudaGraph_t handle) {
  const auto graph = graphOf(handle);
  require(!graph->isOwnedByNode);
  require(!graph->isBeingCaptured, cudaErrorIllegalState);
  retireGraph(*graph);
}

void cudaGraphClone(cudaGraph_t* clone, cudaGraph_t handle) {
  const auto graph = graphOf(handle);
  require(clone != nullptr);
  require(!graph->isUnique(), cudaErrorNotSupported);
  *clone = handleOf(graph->clone());
}

void cudaGraphNodeFindInClone(cudaGraphNode_t* found, cudaGraphNode_t original, cudaGraph_t clone) {
  out(found) = handleOf(out(graphOf(clone)->findClone(nodeOf(original))));
}

void cudaGraphDestroyNode(cudaGraphNode_t handle) {
  const auto node = nodeOf(handle).shared_from_this();
  node->graph.remove(*node);
  retireNode(*node);
}

void cudaGraphNodeGetType(cudaGraphNode_t node, cudaGraphNodeType* type) {
  out(type) = nodeOf(node).type();
}

void cudaGraphGetNodes(cudaGraph_t graph, cudaGraphNode_t* nodes, size_t* count) {
  require(!nodes || in(count) > 0);
  list(nodesWhere(*graphOf(graph), [](const Node&) { return true; }), nodes, count);
}

void cudaGraphGetRootNodes(cudaGraph_t graph, cudaGraphNode_t* nodes, size_t* count) {
  const auto isRoot = [](const Node& node) { return node.dependencies.empty(); };
  list(nodesWhere(*graphOf(graph), isRoot), nodes, count);
}

void cudaGraphGetEdges(cudaGraph_t graph, cudaGraphNode_t* from, cudaGraphNode_t* to,
                       cudaGraphEdgeData* data, size_t* count) {
  require(!from == !to);
  Edges edges;
  for (const auto& node : graphOf(graph)->nodes())
    for (Node* dependency : node->dependencies) edges.add(*dependency, *node);
  edges.listIn(from, to, data, count);
}

void cudaGraphNodeGetDependencies(cudaGraphNode_t handle, cudaGraphNode_t* nodes,
                                  cudaGraphEdgeData* data, size_t* count) {
  Node& node = nodeOf(handle);
  Edges edges;
  for (Node* dependency : node.dependencies) edges.add(*dependency, node);
  edges.listIn(nodes, nullptr, data, count);
}

void cudaGraphNodeGetDependentNodes(cudaGraphNode_t handle, cudaGraphNode_t* nodes,
                                    cudaGraphEdgeData* data, size_t* count) {
  Node& node = nodeOf(handle);
  Edges edges;
  for (const auto& other : node.graph.nodes())
    if (std::ranges::count(other->dependencies, &node) > 0) edges.add(node, *other);
  edges.listIn(nullptr, nodes, data, count);
}

void cudaGraphAddDependencies(cudaGraph_t handle, const cudaGraphNode_t* from,
                              const cudaGraphNode_t* to, const cudaGraphEdgeData* data,
                              size_t count) {
  changeEdges(handle, from, to, count, [&](Graph& graph, Node& source, Node& target, size_t i) {
    graph.addEdge(source, target, data ? data[i] : cudaGraphEdgeData{});
  });
}

void cudaGraphRemoveDependencies(cudaGraph_t handle, const cudaGraphNode_t* from,
                                 const cudaGraphNode_t* to, const cudaGraphEdgeData* /*data*/,
                                 size_t count) {
  changeEdges(handle, from, to, count, [](Graph& graph, Node& source, Node& target, size_t) {
    graph.removeEdge(source, target);
  });
}

void cudaGraphDebugDotPrint(cudaGraph_t graph, const char* path, unsigned /*flags*/) {
  std::string text = "digraph dot {\n";
  for (const auto& node : graphOf(graph)->nodes()) {
    text += fmt::format("n{} [label=\"{}\"];\n", node->id, dotLabel(*node));
    for (const Node* dependency : node->dependencies)
      text += fmt::format("n{} -> n{};\n", dependency->id, node->id);
  }
  require(replaceFile(&in(path), text + "}\n", 0666), cudaErrorOperatingSystem);
}

void cudaGraphInstantiate(cudaGraphExec_t* handle, cudaGraph_t source, unsigned long long flags) {
  const device::Context& context = currentContext();
  const auto graph = graphOf(source);
  require(handle && flags < 2 * cudaGraphInstantiateFlagUseNodePriority &&
          !(flags & cudaGraphInstantiateFlagUpload));
  require(graph->executable.expired() || !graph->isUnique(), cudaErrorNotSupported);
  const auto executable = std::make_shared<Executable>(*graph, flags);
  graph->executable = executable;
  *handle = publish<cudaGraphExec_t>(executable, {&context});
}

void cudaGraphInstantiateWithParams(cudaGraphExec_t* handle, cudaGraph_t graph,
                                    cudaGraphInstantiateParams* parameters) {
  out(parameters).errNode_out = nullptr;
  parameters->result_out = cudaGraphInstantiateError;
  api::cudaGraphInstantiate(handle, graph, parameters->flags & ~cudaGraphInstantiateFlagUpload);
  parameters->result_out = cudaGraphInstantiateSuccess;
}

void cudaGraphExecDestroy(cudaGraphExec_t handle) {
  executableOf(handle);
  retire(handle);
}

void cudaGraphExecGetFlags(cudaGraphExec_t handle, unsigned long long* flags) {
  out(flags) = executableOf(handle)->flags();
}

void cudaGraphLaunch(cudaGraphExec_t handle, cudaStream_t stream) {
  const auto queue = streamOf(stream);
  executableOf(handle)->launch(*queue);
}

/// Instantiating has already compiled the kernels, which leaves nothing to upload.
void cudaGraphUpload(cudaGraphExec_t handle, cudaStream_t stream) {
  executableOf(handle);
  streamOf(stream);
}

void cudaGraphExecUpdate(cudaGraphExec_t handle, cudaGraph_t graph,
                         cudaGraphExecUpdateResultInfo* info) {
  out(info) = {};
  const auto mismatch = executableOf(handle)->update(*graphOf(graph));
  if (!mismatch) return;
  *info = {mismatch->reason, mismatch->node ? handleOf(*mismatch->node) : nullptr};
  refuse(cudaErrorGraphExecUpdateFailure);
}

void cudaGraphNodeSetEnabled(cudaGraphExec_t executable, cudaGraphNode_t node, unsigned isEnabled) {
  switchable(executable, node).isEnabled = isEnabled;
}

void cudaGraphNodeGetEnabled(cudaGraphExec_t executable, cudaGraphNode_t node,
                             unsigned* isEnabled) {
  out(isEnabled) = switchable(executable, node).isEnabled;
}

void cudaUserObjectCreate(cudaUserObject_t* handle, void* data, cudaHostFn_t destroy,
                          unsigned references, unsigned flags) {
  require(handle && destroy && references && flags == cudaUserObjectNoDestructorSync);
  *handle = publish<cudaUserObject_t>(std::make_shared<UserObject>(destroy, data, references));
}

void cudaUserObjectRetain(cudaUserObject_t handle, unsigned count) {
  lookUp<UserObject>(handle, cudaErrorInvalidValue)->references += count;
}

void cudaUserObjectRelease(cudaUserObject_t handle, unsigned count) {
  if ((lookUp<UserObject>(handle, cudaErrorInvalidValue)->references -= count) <= 0) retire(handle);
}

void cudaGraphRetainUserObject(cudaGraph_t graph, cudaUserObject_t handle, unsigned count,
                               unsigned flags) {
  require(count && flags <= cudaGraphUserObjectMove);
  auto& retained = graphOf(graph)->retained;
  retained.insert(retained.end(), count, lookUp<UserObject>(handle, cudaErrorInvalidValue));
  if (flags) api::cudaUserObjectRelease(handle, count);
}

void cudaGraphReleaseUserObject(cudaGraph_t graph, cudaUserObject_t handle, unsigned count) {
  std::erase_if(graphOf(graph)->retained, [&](const std::shared_ptr<void>& object) {
    const bool isReleased = count > 0 && object.get() == handle;
    count -= isReleased;
    return isReleased;
  });
}

} // namespace api
} // namespace heddle::cuda
