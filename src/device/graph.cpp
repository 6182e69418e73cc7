#include "device/graph.h"

#include "device/launch.h"

#include <algorithm>
#include <unordered_map>

namespace heddle::device {
namespace {

std::atomic<uint64_t> lastNodeId = 0;

struct TypeOf {
  using Type = cudaGraphNodeType;
  Type operator()(const Operation& operation) const { return std::visit(*this, operation); }
  Type operator()(const Marker&) const { return cudaGraphNodeTypeEmpty; }
  Type operator()(const Copy&) const { return cudaGraphNodeTypeMemcpy; }
  Type operator()(const Fill&) const { return cudaGraphNodeTypeMemset; }
  Type operator()(const Launch&) const { return cudaGraphNodeTypeKernel; }
  Type operator()(const HostCall&) const { return cudaGraphNodeTypeHost; }
  /// Only the driver API has a name for this one: CU_GRAPH_NODE_TYPE_BATCH_MEM_OP.
  Type operator()(const Poll&) const { return static_cast<Type>(cudaGraphNodeTypeMemFree + 1); }
  Type operator()(const EventRecord&) const { return cudaGraphNodeTypeEventRecord; }
  Type operator()(const EventWait&) const { return cudaGraphNodeTypeWaitEvent; }
  Type operator()(const Subgraph&) const { return cudaGraphNodeTypeGraph; }
  Type operator()(const Conditional&) const { return cudaGraphNodeTypeConditional; }
  Type operator()(const Allocate&) const { return cudaGraphNodeTypeMemAlloc; }
  Type operator()(const Free&) const { return cudaGraphNodeTypeMemFree; }
};

bool isUpdatable(Node& node) {
  const Launch* launch = node.as<Launch>();
  return launch && launch->updatable;
}

} // namespace

Node::Node(Graph& graph, Context& context, NodeWork work)
    : graph(graph), context(context), id(++lastNodeId), work(std::move(work)) {}

cudaGraphNodeType Node::type() const { return std::visit(TypeOf{}, work.what); }

void Node::setWork(NodeWork other) {
  require(std::visit(TypeOf{}, other.what) == type() && children().empty());
  if (const Launch* old = as<Launch>()) {
    auto& launch = std::get<Launch>(std::get<Operation>(other.what));
    launch.isCooperative = old->isCooperative;
    launch.cluster = old->cluster;
    launch.priority = old->priority;
    launch.updatable = old->updatable;
    prepare(launch);
  }
  work = std::move(other);
}

std::span<std::shared_ptr<Graph>> Node::children() {
  if (auto* subgraph = as<Subgraph>()) return {&subgraph->graph, 1};
  if (auto* conditional = as<Conditional>()) return conditional->bodies;
  return {};
}

Node& Graph::add(Context& context, NodeWork work, std::span<Node* const> dependencies) {
  auto node = std::make_shared<Node>(*this, context, std::move(work));
  if (const Free* free = node->as<Free>())
    require(!hasNode(
        [&](Node& other) { return other.as<Free>() && other.as<Free>()->memory == free->memory; }));
  for (Node* dependency : dependencies) addEdge(*dependency, *node);
  for (const auto& child : node->children()) child->isOwnedByNode = true;
  return *nodes_.emplace_back(std::move(node));
}

void Graph::addEdge(Node& from, Node& to, const cudaGraphEdgeData& data) {
  require(&from.graph == this && &to.graph == this && &from != &to &&
          std::ranges::count(to.dependencies, &from) == 0);
  require(std::ranges::count(data.reserved, 0) == std::ssize(data.reserved) && data.to_port == 0);
  if (data.type != cudaGraphDependencyTypeDefault || data.from_port != 0) {
    require(from.as<Launch>() && (data.type == cudaGraphDependencyTypeDefault || to.as<Launch>()));
    to.edgeData[&from] = data;
  }
  to.dependencies.push_back(&from);
}

void Graph::removeEdge(Node& from, Node& to) {
  require(!hasMemoryNodes(), cudaErrorNotSupported);
  require(&to.graph == this && std::erase(to.dependencies, &from) > 0);
  to.edgeData.erase(&from);
}

void Graph::remove(Node& node) {
  require(!isBeingCaptured, cudaErrorIllegalState);
  require(!hasMemoryNodes() && !isUpdatable(node), cudaErrorNotSupported);
  for (const auto& other : nodes_) {
    std::erase(other->dependencies, &node);
    other->edgeData.erase(&node);
  }
  std::erase_if(nodes_, [&](const auto& other) { return other.get() == &node; });
}

std::shared_ptr<Graph> Graph::clone() const {
  const auto copy = std::make_shared<Graph>();
  copy->conditions = conditions;
  copy->retained = retained;
  for (const auto& original : nodes_) {
    const auto node = std::make_shared<Node>(*copy, original->context, original->work);
    node->originalId = original->id;
    node->hints = original->hints;
    for (auto& child : node->children()) {
      child = child->clone();
      child->isOwnedByNode = true;
    }
    copy->nodes_.push_back(node);
  }
  const auto positions = dependencyPositions();
  for (size_t i = 0; i < positions.size(); i++) {
    Node& node = *copy->nodes_[i];
    for (const uint32_t position : positions[i]) {
      node.dependencies.push_back(copy->nodes_[position].get());
      const auto data = nodes_[i]->edgeData.find(nodes_[position].get());
      if (data != nodes_[i]->edgeData.end()) node.edgeData[node.dependencies.back()] = data->second;
    }
  }
  return copy;
}

Node* Graph::findClone(const Node& original) const {
  // Nodes are cloned in the order of their ids.
  const auto found = std::ranges::lower_bound(nodes_, original.id, {}, &Node::originalId);
  if (found != nodes_.end() && (*found)->originalId == original.id) return found->get();
  for (const auto& node : nodes_) {
    if (node->originalId == original.id) return node.get();
    for (const auto& child : node->children())
      if (Node* inside = child->findClone(original)) return inside;
  }
  return nullptr;
}

bool Graph::hasNode(const std::function<bool(Node&)>& test) const {
  return std::ranges::any_of(nodes_, [&](const auto& node) {
    return test(*node) || std::ranges::any_of(node->children(), [&](const auto& child) {
             return child->hasNode(test);
           });
  });
}

bool Graph::contains(cudaGraphNodeType type) const {
  return hasNode([&](const Node& node) { return node.type() == type; });
}

bool Graph::hasMemoryNodes() const {
  return contains(cudaGraphNodeTypeMemAlloc) || contains(cudaGraphNodeTypeMemFree);
}

bool Graph::isUnique() const {
  return hasMemoryNodes() || contains(cudaGraphNodeTypeConditional) || hasNode(isUpdatable);
}

std::vector<std::vector<uint32_t>> Graph::dependencyPositions() const {
  std::unordered_map<const Node*, uint32_t> positionOf;
  for (uint32_t i = 0; i < nodes_.size(); i++) positionOf[nodes_[i].get()] = i;
  std::vector<std::vector<uint32_t>> positions(nodes_.size());
  for (size_t i = 0; i < nodes_.size(); i++)
    for (const Node* dependency : nodes_[i]->dependencies)
      positions[i].push_back(positionOf.at(dependency));
  return positions;
}

std::vector<uint32_t> Graph::order() const {
  const auto dependencies = dependencyPositions();
  std::vector<std::vector<uint32_t>> dependents(nodes_.size());
  std::vector<size_t> unmet(nodes_.size());
  std::vector<uint32_t> sorted;
  for (uint32_t i = 0; i < nodes_.size(); i++) {
    for (const uint32_t dependency : dependencies[i]) dependents[dependency].push_back(i);
    unmet[i] = dependencies[i].size();
    if (!unmet[i]) sorted.push_back(i);
  }
  for (size_t next = 0; next < sorted.size(); next++)
    for (const uint32_t dependent : dependents[sorted[next]])
      if (--unmet[dependent] == 0) sorted.push_back(dependent);
  require(sorted.size() == nodes_.size());
  return sorted;
}

} // namespace heddle::device
