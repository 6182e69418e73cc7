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
  for (Node* dependency : dependencies) addEdge(*dependency, *node);
  for (const auto& child : node->children()) child->isOwnedByNode = true;
  return *nodes_.emplace_back(std::move(node));
}

void Graph::addEdge(Node& from, Node& to) {
  require(&from.graph == this && &to.graph == this && &from != &to &&
          std::ranges::count(to.dependencies, &from) == 0);
  to.dependencies.push_back(&from);
}

void Graph::removeEdge(Node& from, Node& to) {
  require(&to.graph == this && std::erase(to.dependencies, &from) > 0);
}

void Graph::remove(Node& node) {
  require(!isBeingCaptured, cudaErrorIllegalState);
  for (const auto& other : nodes_) std::erase(other->dependencies, &node);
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
  for (size_t i = 0; i < positions.size(); i++)
    for (const uint32_t position : positions[i])
      copy->nodes_[i]->dependencies.push_back(copy->nodes_[position].get());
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

bool Graph::contains(cudaGraphNodeType type) const {
  return std::ranges::any_of(nodes_, [&](const auto& node) {
    return node->type() == type || std::ranges::any_of(node->children(), [&](const auto& child) {
             return child->contains(type);
           });
  });
}

bool Graph::isUnique() const {
  return contains(cudaGraphNodeTypeMemAlloc) || contains(cudaGraphNodeTypeMemFree) ||
         contains(cudaGraphNodeTypeConditional);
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
