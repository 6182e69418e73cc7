#include "device/operation.h"

#include "device/context.h"
#include "device/deadlock.h"
#include "device/grid.h"
#include "device/transfer.h"

namespace heddle::device {
namespace {

class HostCallTask : public Task {
public:
  HostCallTask(HostCall call, Context& context) : call_(std::move(call)), context_(context) {
    shape = {.parts = 1, .runsUserCode = true};
  }

private:
  std::unique_ptr<Suspended> run(uint64_t, uint64_t, unsigned) override {
    context_.flushOutput();
    call_.call(context_.fault());
    return nullptr;
  }

  const HostCall call_;
  Context& context_;
};

class PollTask : public Task {
public:
  PollTask(Poll poll, Context& context) : poll_(std::move(poll)), context_(context) {
    shape = {.parts = 1, .residentParts = 1};
  }

private:
  struct Retry : Idler {
    explicit Retry(const PollTask& task) : task(task) {}
    bool resume(unsigned) override { return task.isOver(); }
    bool isIdling() const override { return true; }
    bool reportDeadlock(bool) override { return false; }
    const PollTask& task;
  };

  bool isOver() const { return context_.fault() || poll_.isSatisfied(*this); }
  std::unique_ptr<Suspended> run(uint64_t, uint64_t, unsigned) override {
    return isOver() ? nullptr : std::make_unique<Retry>(*this);
  }

  const Poll poll_;
  Context& context_;
};

struct TaskMaker {
  Context& context;

  TaskPtr operator()(Marker) const { return std::make_shared<Task>(); }
  TaskPtr operator()(Copy& copy) const { return makeTask(std::move(copy), context); }
  TaskPtr operator()(Fill& fill) const { return makeTask(fill, context); }
  TaskPtr operator()(Launch& launch) const { return std::make_shared<Grid>(std::move(launch)); }
  TaskPtr operator()(HostCall& call) const {
    return std::make_shared<HostCallTask>(std::move(call), context);
  }
  TaskPtr operator()(Poll& poll) const {
    return std::make_shared<PollTask>(std::move(poll), context);
  }
};

} // namespace

TaskPtr makeTask(Operation operation, Context& context) {
  return std::visit(TaskMaker{context}, operation);
}

} // namespace heddle::device
