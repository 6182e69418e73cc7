#pragma once

#include "device/graph.h"

namespace heddle::device {

class GraphEnvironment;
class Stream;

/// An instantiated graph. Its launches run one after another.
class Executable : public std::enable_shared_from_this<Executable> {
public:
  struct Mismatch {
    cudaGraphExecUpdateResult reason;
    Node* node = nullptr; ///< In the graph that was offered.
  };

  /// Throws `Failure` if `graph` has a cycle.
  Executable(const Graph& graph, uint64_t flags);

  uint64_t flags() const { return flags_; }
  /// Whether kernels may launch it.
  bool isForDevice() const { return (flags_ & cudaGraphInstantiateFlagDeviceLaunch) != 0; }
  void launch(Stream& stream);
  /// A kernel's launch of it. Returns a task that follows its nodes.
  TaskPtr submitIn(GraphEnvironment& environment) const;

  /// Its own copy of a node of the graph that it was made from.
  Node& copyOf(const Node& original);
  /// Gives that copy other work of the same type.
  void setWork(const Node& original, NodeWork work);
  /// Takes the parameters of a graph of the same shape, or else says how it differs.
  std::optional<Mismatch> update(const Graph& graph);

private:
  struct Plan;
  class ConditionalTask;
  class UpdatableTask;
  struct Submission;

  TaskPtr submit(const Submission& submission, TaskPtr start) const;
  void awaitConditionals();

  std::shared_ptr<const Plan> plan_;
  const uint64_t flags_;
  TaskPtr last_; ///< Guarded by `orderMutex`.
};

} // namespace heddle::device
