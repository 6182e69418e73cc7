#pragma once

#include "device/task.h"

#include <deque>

namespace heddle::device {

class Executable;

/// What CUDA calls the execution environment of a graph: the graphs that its kernels launch, and
/// theirs in turn. As a task it follows the graph's own nodes, and runs those. Safe on any thread.
class GraphEnvironment : public Task {
public:
  /// In the order of the device's streams for graphs.
  enum class Mode : uint8_t { Tail = 1, FireAndForget, Sibling };

  /// `graph` is the one that is running.
  explicit GraphEnvironment(std::shared_ptr<Executable> graph, GraphEnvironment* parent = nullptr);

  /// What cudaGetCurrentGraphExec returns.
  uint64_t currentGraph() const;
  void launch(std::shared_ptr<Executable> graph, Mode mode);

private:
  using Graphs = std::deque<std::shared_ptr<Executable>>;

  TaskPtr finish() override;
  TaskPtr startChildren(const Graphs& graphs);

  GraphEnvironment* const parent_;
  std::shared_ptr<Executable> current_;
  std::mutex mutex_;
  Graphs children_, newTails_; ///< Those that `current_` has launched.
  /// A tail launch takes the place of the graph before it, so a chain of them does not nest.
  Graphs tails_;
};

} // namespace heddle::device
