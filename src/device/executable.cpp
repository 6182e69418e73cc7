#include "device/executable.h"

#include "device/capture.h"
#include "device/graph_environment.h"
#include "device/graph_memory.h"
#include "device/grid.h"
#include "device/module.h"
#include "device/scheduler.h"
#include "device/system.h"
#include "device/updatable_launch.h"

#include <utility>

namespace heddle::device {
namespace {

/// Only a fill of one row may change its size.
bool changesBox(Node& before, Node& after) {
  const Fill *old = before.as<Fill>(), *offered = after.as<Fill>();
  return old && (old->extent.height != offered->extent.height ||
                 (old->extent.height > 1 && old->extent.width != offered->extent.width));
}

std::optional<Executable::Mismatch> compare(const Graph& old, const Graph& offered) {
  if (old.dependencyPositions() != offered.dependencyPositions())
    return {{cudaGraphExecUpdateErrorTopologyChanged}};
  for (size_t i = 0; i < old.nodes().size(); i++) {
    Node &before = *old.nodes()[i], &after = *offered.nodes()[i];
    if (before.type() != after.type()) return {{cudaGraphExecUpdateErrorNodeTypeChanged, &after}};
    if (before.children().size() != after.children().size() || changesBox(before, after))
      return {{cudaGraphExecUpdateErrorParametersChanged, &after}};
    for (size_t child = 0; child < before.children().size(); child++)
      if (const auto mismatch = compare(*before.children()[child], *after.children()[child]))
        return mismatch;
  }
  return std::nullopt;
}

/// Gives each node of `old` the work of its counterpart in a graph of the same shape.
void adoptWork(Graph& old, const Graph& offered) {
  old.conditions = offered.conditions;
  old.retained = offered.retained;
  for (size_t i = 0; i < old.nodes().size(); i++) {
    Node &node = *old.nodes()[i], &source = *offered.nodes()[i];
    const std::vector children(node.children().begin(), node.children().end());
    node.work = source.work;
    for (size_t child = 0; child < children.size(); child++) {
      adoptWork(*children[child], *source.children()[child]);
      node.children()[child] = children[child];
    }
  }
}

/// Calls `visit` for the nodes of a graph and of the graphs inside it.
template <class Visit>
void forEachNode(const Graph& graph, const Visit& visit) {
  for (const auto& node : graph.nodes()) {
    visit(*node);
    for (const auto& child : node->children()) forEachNode(*child, visit);
  }
}

/// Whether the device could run it with no help from the host.
bool staysOnDevice(const Graph& graph) {
  return !graph.hasNode([](Node& node) {
    return node.as<HostCall>() || node.as<EventRecord>() || node.as<EventWait>() ||
           node.as<Allocate>() || node.as<Free>();
  });
}

void validate(const Graph& graph) {
  for (const auto& condition : graph.conditions) require(condition->hasNode);
  for (const auto& node : graph.nodes())
    for (const auto& child : node->children()) {
      require(!node->as<Conditional>() || staysOnDevice(*child));
      validate(*child);
    }
}

/// What the host has set replaces whatever kernels have made of a node.
void showToKernels(Node& node) {
  const auto* launch = node.as<Launch>();
  if (!launch || !launch->updatable) return;
  const std::lock_guard lock(launch->updatable->mutex);
  launch->updatable->launch = *launch;
  launch->updatable->launch.updatable = nullptr;
}

/// Holds what a launch uses until it ends.
struct Ending : Task {
  void start() override { kept.clear(); }

  std::vector<std::shared_ptr<void>> kept;
};

} // namespace

/// A graph, with what each launch would otherwise have to work out.
struct Executable::Plan {
  explicit Plan(std::shared_ptr<Graph> source)
      : graph(std::move(source)), order(graph->order()), dependencies(graph->dependencyPositions()),
        children(order.size()) {
    for (size_t i = 0; i < order.size(); i++)
      for (const auto& child : graph->nodes()[i]->children())
        children[i].push_back(std::make_shared<Plan>(child));
  }

  const std::shared_ptr<Graph> graph;
  const std::vector<uint32_t> order;
  const std::vector<std::vector<uint32_t>> dependencies;
  std::vector<std::vector<std::shared_ptr<const Plan>>> children;
};

/// Turns plans into tasks.
struct Executable::Submission {
  int priority;
  uint64_t stream;
  bool usesNodePriorities;
  GraphEnvironment* environment; ///< Null if no kernel needs one.

  /// Returns a task that follows all of the plan's.
  TaskPtr submit(const Plan& plan, TaskPtr start) const;
  TaskPtr submit(const Plan& plan, uint32_t position, std::vector<TaskPtr> after, Ending&) const;

  TaskPtr submit(TaskPtr task, std::span<const TaskPtr> after,
                 std::optional<int> ownPriority = {}) const {
    task->shape.priority = usesNodePriorities ? ownPriority.value_or(priority) : priority;
    task->shape.stream = stream;
    task->shape.isInGraph = true;
    System::get().scheduler().submit(task, after);
    return task;
  }

  TaskPtr submit(Launch launch, std::span<const TaskPtr> after) const {
    const auto grid = std::make_shared<Grid>(std::move(launch));
    if (environment) grid->setGraphEnvironment(*environment);
    return submit(grid, after, grid->launch().priority);
  }
};

/// Its one part does nothing. Finishing it runs the kernel as earlier ones have left it.
class Executable::UpdatableTask : public Task {
public:
  UpdatableTask(std::shared_ptr<UpdatableLaunch> node, Submission submission)
      : node_(std::move(node)), submission_(submission) {
    shape.parts = 1;
  }

private:
  TaskPtr finish() override {
    const auto node = std::exchange(node_, nullptr);
    if (!node) return nullptr;
    const std::lock_guard lock(node->mutex);
    return node->isEnabled ? submission_.submit(node->launch, {}) : nullptr;
  }

  std::shared_ptr<UpdatableLaunch> node_;
  const Submission submission_;
};

/// Its one part does nothing. Finishing it runs the body that the condition picks.
class Executable::ConditionalTask : public Task {
public:
  ConditionalTask(Node& node, std::vector<std::shared_ptr<const Plan>> bodies,
                  Submission submission)
      : context_(node.context), type_(node.as<Conditional>()->type),
        condition_(node.as<Conditional>()->condition), bodies_(std::move(bodies)),
        submission_(submission) {
    shape.parts = 1;
  }

private:
  TaskPtr finish() override {
    if (context_.fault() || (std::exchange(hasRun_, true) && type_ != cudaGraphCondTypeWhile))
      return nullptr;
    const uint32_t value = *pointerTo<uint32_t>(condition_->value.address());
    const uint32_t body = type_ == cudaGraphCondTypeSwitch ? value : value == 0;
    return body < bodies_.size() ? submission_.submit(*bodies_[body], nullptr) : nullptr;
  }

  Context& context_;
  const cudaGraphConditionalNodeType type_;
  const std::shared_ptr<Condition> condition_;
  const std::vector<std::shared_ptr<const Plan>> bodies_;
  const Submission submission_;
  bool hasRun_ = false;
};

TaskPtr Executable::Submission::submit(const Plan& plan, TaskPtr start) const {
  const auto ending = std::make_shared<Ending>();
  ending->kept = plan.graph->retained;
  std::vector<TaskPtr> tasks(plan.order.size());
  for (const uint32_t position : plan.order) {
    std::vector<TaskPtr> after;
    for (const uint32_t dependency : plan.dependencies[position])
      after.push_back(tasks[dependency]);
    if (after.empty()) after.push_back(start);
    tasks[position] = submit(plan, position, std::move(after), *ending);
  }
  tasks.push_back(std::move(start));
  return submit(ending, tasks);
}

TaskPtr Executable::Submission::submit(const Plan& plan, uint32_t position,
                                       std::vector<TaskPtr> after, Ending& ending) const {
  Node& node = *plan.graph->nodes()[position];
  if (const auto* launch = node.as<Launch>(); launch && node.isEnabled)
    return launch->updatable
               ? submit(std::make_shared<UpdatableTask>(launch->updatable, *this), after)
               : submit(*launch, after);
  if (const auto* operation = std::get_if<Operation>(&node.work.what); operation && node.isEnabled)
    return submit(makeTask(*operation, node.context), after);
  if (const auto* record = node.as<EventRecord>()) {
    const auto timestamp = std::make_shared<Timestamp>();
    submit(timestamp, after);
    record->event->setRecording({timestamp});
    return timestamp;
  }
  if (node.as<Conditional>())
    return submit(std::make_shared<ConditionalTask>(node, plan.children[position], *this), after);

  if (const auto* wait = node.as<EventWait>()) after.push_back(wait->event->recording().task);
  const auto setLive = [&](const std::shared_ptr<GraphMemory>& memory, bool live) {
    memory->setLive(live);
    ending.kept.push_back(memory);
  };
  if (const auto* allocate = node.as<Allocate>()) setLive(allocate->memory, true);
  if (const auto* free = node.as<Free>()) setLive(free->memory, false);
  const TaskPtr marker = submit(std::make_shared<Task>(), after);
  return node.as<Subgraph>() ? submit(*plan.children[position].front(), marker) : marker;
}

Executable::Executable(const Graph& graph, uint64_t flags)
    : plan_(std::make_shared<Plan>(graph.clone())), flags_(flags) {
  validate(graph);
  if (isForDevice())
    require(!graph.nodes().empty() && staysOnDevice(graph) &&
            !(flags & cudaGraphInstantiateFlagAutoFreeOnLaunch));
  forEachNode(*plan_->graph, showToKernels);
}

TaskPtr Executable::submit(const Submission& submission, TaskPtr start) const {
  forEachNode(*plan_->graph, [&](Node& node) {
    const auto* conditional = node.as<Conditional>();
    if (!conditional || !conditional->condition->initial) return;
    const Condition& condition = *conditional->condition;
    const Fill restore{{condition.value.address()}, {4}, *condition.initial, 4};
    start = submission.submit(makeTask(Operation(restore), node.context), {&start, 1});
  });
  return submission.submit(*plan_, start);
}

TaskPtr Executable::submitIn(GraphEnvironment& environment) const {
  return submit({environment.shape.priority, environment.shape.stream, false, &environment},
                nullptr);
}

void Executable::launch(Stream& stream) {
  if (const auto capture = stream.capture()) capture->spoil(cudaErrorStreamCaptureUnsupported);
  bool needsEnvironment = isForDevice();
  forEachNode(*plan_->graph, [&](Node& node) {
    if (const auto* launch = node.as<Launch>())
      needsEnvironment |= launch->function->calls("cudaGraphLaunch");
    if (const auto* allocate = node.as<Allocate>())
      require(!allocate->memory->isLive() || flags_ & cudaGraphInstantiateFlagAutoFreeOnLaunch);
  });

  const auto environment =
      needsEnvironment ? std::make_shared<GraphEnvironment>(shared_from_this()) : nullptr;
  const Submission submission{stream.priority(), stream.id(),
                              (flags_ & cudaGraphInstantiateFlagUseNodePriority) != 0,
                              environment.get()};
  stream.submitGroup([&](const TaskPtr& previous) {
    const TaskPtr start = submission.submit(std::make_shared<Task>(), std::array{previous, last_});
    const TaskPtr end = submit(submission, start);
    return last_ = environment ? submission.submit(environment, {&end, 1}) : end;
  });
}

Node& Executable::copyOf(const Node& original) {
  Node* copy = plan_->graph->findClone(original);
  require(copy != nullptr);
  // A conditional's body is read as it runs, so it must not change under a launch.
  if (copy->graph.isOwnedByNode) awaitConditionals();
  return *copy;
}

void Executable::awaitConditionals() {
  if (!plan_->graph->contains(cudaGraphNodeTypeConditional)) return;
  std::unique_lock lock(orderMutex());
  const TaskPtr last = last_;
  lock.unlock();
  if (last) System::get().scheduler().wait(last);
}

void Executable::setWork(const Node& original, NodeWork work) {
  Node& copy = copyOf(original);
  const auto *old = copy.as<Subgraph>(), *offered = std::get_if<Subgraph>(&work.what);
  if (!old || !offered) {
    copy.setWork(std::move(work));
    return showToKernels(copy);
  }
  require(!compare(*old->graph, *offered->graph));
  adoptWork(*old->graph, *offered->graph);
}

std::optional<Executable::Mismatch> Executable::update(const Graph& graph) {
  if (const auto mismatch = compare(*plan_->graph, graph)) return mismatch;
  awaitConditionals();
  adoptWork(*plan_->graph, graph);
  return std::nullopt;
}

} // namespace heddle::device
