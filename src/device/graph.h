#pragma once

#include "device/memory.h"
#include "device/operation.h"

#include <any>
#include <span>

namespace heddle::device {

class Event;
class Graph;
class GraphMemory;

struct EventRecord {
  std::shared_ptr<Event> event;
};
struct EventWait {
  std::shared_ptr<Event> event;
};
struct Subgraph {
  std::shared_ptr<Graph> graph;
};

/// The value that a conditional node tests. Kernels set it by its address.
struct Condition {
  Condition(unsigned device, std::optional<uint32_t> initial)
      : value(device, sizeof(uint32_t)), initial(initial) {}

  const Buffer value;
  const std::optional<uint32_t> initial; ///< Restored at each launch.
  bool hasNode = false;
};
struct Conditional {
  cudaGraphConditionalNodeType type;
  std::shared_ptr<Condition> condition;
  std::vector<std::shared_ptr<Graph>> bodies;
};

struct Allocate {
  std::shared_ptr<GraphMemory> memory;
};
struct Free {
  std::shared_ptr<GraphMemory> memory;
};

struct NodeWork {
  std::variant<Operation, EventRecord, EventWait, Subgraph, Conditional, Allocate, Free> what;
  /// The parameters that it was made from, for the API to give back.
  std::any source;
};

class Node : public std::enable_shared_from_this<Node> {
public:
  Node(Graph& graph, Context& context, NodeWork work);

  cudaGraphNodeType type() const;
  /// Its work, if that is a `T` or an operation that is.
  template <class T>
  T* as() {
    if constexpr (std::is_convertible_v<T, Operation>)
      return std::get_if<T>(std::get_if<Operation>(&work.what));
    else
      return std::get_if<T>(&work.what);
  }
  /// Replaces its work with more of the same type. A kernel keeps its attributes.
  void setWork(NodeWork other);
  /// The graphs that it runs.
  std::span<std::shared_ptr<Graph>> children();

  Graph& graph;
  Context& context;
  const uint64_t id;
  uint64_t originalId = 0; ///< Of the node that it is a clone of.
  NodeWork work;
  std::vector<Node*> dependencies;
  std::map<const Node*, cudaGraphEdgeData> edgeData; ///< Of those that are not plain.
  bool isEnabled = true;
  LaunchHints hints;
};

/// Nodes and the edges between them. As in CUDA, one thread at a time may use a graph.
class Graph : public std::enable_shared_from_this<Graph> {
public:
  const std::vector<std::shared_ptr<Node>>& nodes() const { return nodes_; }

  /// These throw `Failure` for a node of another graph, or an edge that is repeated or missing.
  Node& add(Context& context, NodeWork work, std::span<Node* const> dependencies);
  void addEdge(Node& from, Node& to, const cudaGraphEdgeData& data = {});
  void removeEdge(Node& from, Node& to);
  void remove(Node& node);

  /// Its nodes' own graphs are cloned too.
  std::shared_ptr<Graph> clone() const;
  /// The clone of `original`, in this graph or one inside it.
  Node* findClone(const Node& original) const;
  /// Whether a node of that type is in this graph or one inside it.
  bool contains(cudaGraphNodeType type) const;
  /// Whether `test` holds for a node of this graph or of one inside it.
  bool hasNode(const std::function<bool(Node&)>& test) const;
  /// Whether it has nodes that rule out clones, and more than one executable at a time.
  bool isUnique() const;
  /// The positions of the nodes, each after its dependencies. Throws `Failure` for a cycle.
  std::vector<uint32_t> order() const;
  /// The positions of each node's dependencies.
  std::vector<std::vector<uint32_t>> dependencyPositions() const;

  std::vector<std::shared_ptr<Condition>> conditions;
  /// Objects that live as long as the graph, its clones and its launches.
  std::vector<std::shared_ptr<void>> retained;
  bool isOwnedByNode = false, isBeingCaptured = false;
  std::weak_ptr<void> executable; ///< The last one made from it.

private:
  bool hasMemoryNodes() const;

  std::vector<std::shared_ptr<Node>> nodes_; ///< In the order in which they were added.
};

} // namespace heddle::device
