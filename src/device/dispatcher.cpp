#include "device/dispatcher.h"

namespace heddle::device {

class Dispatcher::Body : public Task {
public:
  explicit Body(TaskPtr task) : task_(std::move(task)) { shape = task_->shape; }

private:
  void start() override { task_->start(); }
  std::unique_ptr<Suspended> run(uint64_t first, uint64_t count, unsigned worker) override {
    return task_->run(first, count, worker);
  }

  const TaskPtr task_;
};

TaskPtr Dispatcher::bodyOf(TaskPtr task) { return std::make_shared<Body>(std::move(task)); }

} // namespace heddle::device
