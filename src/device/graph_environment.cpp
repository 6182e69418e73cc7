#include "device/graph_environment.h"

#include "device/executable.h"
#include "device/system.h"

#include <utility>

namespace heddle::device {

GraphEnvironment::GraphEnvironment(std::shared_ptr<Executable> graph, GraphEnvironment* parent)
    : parent_(parent), current_(std::move(graph)) {
  shape = {.parts = 1, .isInGraph = true};
}

uint64_t GraphEnvironment::currentGraph() const {
  return current_->isForDevice() ? addressOf(current_.get()) : 0;
}

void GraphEnvironment::launch(std::shared_ptr<Executable> graph, Mode mode) {
  GraphEnvironment& owner = mode == Mode::Sibling && parent_ ? *parent_ : *this;
  const std::lock_guard lock(owner.mutex_);
  (mode == Mode::Tail ? owner.newTails_ : owner.children_).push_back(std::move(graph));
}

TaskPtr GraphEnvironment::finish() {
  // No kernel that could add to the lists is running now.
  if (!children_.empty()) return startChildren(std::exchange(children_, {}));
  tails_.insert(tails_.begin(), newTails_.begin(), newTails_.end());
  newTails_.clear();
  // Letting go also keeps a graph and its last launch from holding each other.
  current_ = nullptr;
  if (tails_.empty()) return nullptr;
  current_ = std::move(tails_.front());
  tails_.pop_front();
  return current_->submitIn(*this);
}

TaskPtr GraphEnvironment::startChildren(const Graphs& graphs) {
  Dispatcher& scheduler = System::get().scheduler();
  std::vector<TaskPtr> started;
  for (const auto& graph : graphs) {
    const auto child = std::make_shared<GraphEnvironment>(graph, this);
    child->shape = shape;
    scheduler.submit(child, std::array{graph->submitIn(*child)});
    started.push_back(child);
  }
  TaskPtr all = std::make_shared<Task>();
  scheduler.submit(all, started);
  return all;
}

} // namespace heddle::device
