#include "device/children.h"

#include "device/observer.h"
#include "device/scheduler.h"
#include "device/system.h"

#include <utility>

namespace heddle::device {
namespace {

// The device-side handles of special streams.
constexpr uint64_t perThreadStream = 2, tailStream = 3, fireAndForgetStream = 4;

TaskPtr submitFor(const Task::Shape& parent, TaskPtr task, std::span<const TaskPtr> after) {
  task->shape.priority = parent.priority;
  task->shape.stream = parent.stream;
  task->shape.isInGraph = true; // It passes through no queue of the host's.
  System::get().scheduler().submit(task, after);
  return task;
}

} // namespace

Children::Key Children::keyOf(const jit::Thread& caller, uint64_t stream) {
  if (stream > perThreadStream) return {stream};
  // Each block has a default stream of its own.
  const Dim3 block = caller.block(), thread = caller.thread();
  if (stream != perThreadStream) return {0, block.x, block.y, block.z};
  return {stream, block.x, block.y, block.z, thread.x, thread.y, thread.z};
}

uint64_t Children::newHandle() {
  const std::lock_guard lock(mutex_);
  return ++lastHandle_;
}

void Children::append(const jit::Thread& caller, uint64_t stream, TaskPtr task, TaskPtr alsoAfter) {
  require(stream <= lastHandle_, cudaErrorInvalidResourceHandle);
  if (stream == tailStream) return tail_.push_back(std::move(task));
  TaskPtr previous =
      stream == fireAndForgetStream ? nullptr : std::exchange(last_[keyOf(caller, stream)], task);
  queued_.push_back({std::move(task), {std::move(previous), std::move(alsoAfter)}});
}

void Children::enqueue(const jit::Thread& caller, uint64_t stream, Operation operation) {
  TaskPtr task = makeTask(std::move(operation), context_);
  const std::lock_guard lock(mutex_);
  append(caller, stream, task, nullptr);
  if (Observer::current && stream != tailStream)
    Observer::current->queuedChild(*task, caller.thread());
}

void Children::record(const jit::Thread& caller, uint64_t event, uint64_t stream) {
  require(stream != tailStream && stream != fireAndForgetStream);
  const std::lock_guard lock(mutex_);
  last_[{event}] = last_[keyOf(caller, stream)];
}

void Children::waitFor(const jit::Thread& caller, uint64_t stream, uint64_t event) {
  require(stream != tailStream && stream != fireAndForgetStream);
  const std::lock_guard lock(mutex_);
  append(caller, stream, std::make_shared<Task>(), last_[{event}]);
}

uint64_t Children::beginLaunch(Launch launch, uint64_t parameterBytes) {
  auto parameters = std::make_unique<Buffer>(context_.device().ordinal(), parameterBytes);
  const uint64_t address = parameters->address();
  const std::lock_guard lock(mutex_);
  pending_[address] = {std::move(launch), parameterBytes, std::move(parameters)};
  return address;
}

Launch Children::endLaunch(uint64_t parameters) {
  const std::lock_guard lock(mutex_);
  const auto pending = pending_.extract(parameters);
  require(!pending.empty());
  const auto* bytes = pointerTo<const std::byte>(parameters);
  Launch launch = std::move(pending.mapped().launch);
  launch.parameters.assign(bytes, bytes + pending.mapped().bytes);
  return launch;
}

cudaError_t Children::lastError(const jit::Thread& caller) {
  const std::lock_guard lock(mutex_);
  const auto found = lastErrors_.find(keyOf(caller, perThreadStream));
  return found == lastErrors_.end() ? cudaSuccess : found->second;
}

void Children::setLastError(const jit::Thread& caller, cudaError_t error) {
  const std::lock_guard lock(mutex_);
  if (error)
    lastErrors_[keyOf(caller, perThreadStream)] = error;
  else
    lastErrors_.erase(keyOf(caller, perThreadStream));
}

void Children::submitQueued(const Task::Shape& parent) {
  std::vector<TaskPtr> all{submitted_};
  for (const Queued& queued : std::exchange(queued_, {}))
    all.push_back(submitFor(parent, queued.task, queued.after));
  submitted_ = submitFor(parent, std::make_shared<Task>(), all);
}

uint64_t Children::start(const Task::Shape& parent) {
  const std::lock_guard lock(mutex_);
  if (flags_.empty() || !queued_.empty()) {
    const uint64_t flag = flags_.emplace_back(context_.device().ordinal(), 4).address();
    *pointerTo<uint32_t>(flag) = 0;
    submitQueued(parent);
    submitted_ =
        submitFor(parent, makeTask(Operation(Fill{{flag}, {4}, 1}), context_), {&submitted_, 1});
  }
  return flags_.back().address();
}

TaskPtr Children::submit(const Task::Shape& parent) {
  submitQueued(parent);
  for (const TaskPtr& task : tail_) submitted_ = submitFor(parent, task, {&submitted_, 1});
  return submitted_;
}

} // namespace heddle::device
