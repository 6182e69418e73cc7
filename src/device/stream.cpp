#include "device/stream.h"

#include "device/capture.h"
#include "device/event.h"
#include "device/observer.h"
#include "device/scheduler.h"
#include "device/system.h"

#include <algorithm>
#include <utility>

namespace heddle::device {
namespace {

// As on hardware the queue is bounded: the host runs ahead by between one and two such stretches.
constexpr uint32_t tasksPerCheckpoint = 1024, groupWeight = 16;

std::atomic<uint64_t> lastId = 0;

} // namespace

SpinMutex& orderMutex() {
  static constinit SpinMutex mutex;
  return mutex;
}

Stream::Stream(Context& context, Kind kind) : context_(context), kind_(kind), id_(++lastId) {}

void Stream::setPriority(int priority) {
  priority_ = std::clamp(priority, context_.device().greatestPriority(), 0);
}

TaskPtr Stream::enqueue(Operation operation) {
  std::unique_lock lock(orderMutex());
  if (capture_) {
    capture_->add(*this, {std::move(operation)});
    return nullptr;
  }
  const auto* launch = std::get_if<Launch>(&operation);
  const int priority = launch ? launch->priority.value_or(priority_) : priority_.load();
  TaskPtr task = makeTask(std::move(operation), context_);
  task->shape.priority = priority;
  submitLocked(task);
  throttle(lock);
  return task;
}

void Stream::submit(const TaskPtr& task, const TaskPtr& alsoAfter) {
  std::unique_lock lock(orderMutex());
  submitLocked(task, alsoAfter);
  throttle(lock);
}

TaskPtr Stream::submitGroup(const std::function<TaskPtr(const TaskPtr&)>& submitAfter) {
  std::unique_lock lock(orderMutex());
  submitLocked(std::make_shared<Task>());
  TaskPtr last = last_ = submitAfter(last_);
  throttle(lock, groupWeight);
  return last;
}

void Stream::record(const std::shared_ptr<Event>& event, bool isExternal) {
  std::unique_lock lock(orderMutex());
  require(&event->context() == &context_, cudaErrorInvalidResourceHandle);
  require(capture_ || !isExternal, cudaErrorIllegalState);
  if (isExternal) return capture_->add(*this, {EventRecord{event}});
  if (capture_) return event->setRecording(capture_->place(*this));
  const auto timestamp = std::make_shared<Timestamp>();
  submitLocked(timestamp);
  event->setRecording({timestamp});
  throttle(lock);
}

void Stream::waitFor(const std::shared_ptr<Event>& event, bool isExternal) {
  std::unique_lock lock(orderMutex());
  require(capture_ || !isExternal, cudaErrorIllegalState);
  if (isExternal) return capture_->add(*this, {EventWait{event}});
  const Event::Recording recording = event->recording();
  if (recording.capture) return recording.capture->join(*this, recording.frontier);
  if (!recording.task) return;
  if (capture_) capture_->spoil(cudaErrorStreamCaptureIsolation);
  submitLocked(std::make_shared<Task>(), recording.task);
  throttle(lock);
}

void Stream::synchronize() {
  for (const TaskPtr& task : unfinishedWork()) System::get().scheduler().wait(task);
  context_.catchUp();
}

bool Stream::isIdle() {
  if (!unfinishedWork().empty()) {
    System::get().scheduler().hurry();
    return false;
  }
  context_.catchUp();
  return true;
}

bool Stream::capture(NodeWork work) {
  const std::lock_guard lock(orderMutex());
  if (capture_) capture_->add(*this, std::move(work));
  return capture_ != nullptr;
}

std::shared_ptr<Capture> Stream::capture() const {
  const std::lock_guard lock(orderMutex());
  if (kind_ == Kind::Legacy)
    for (const auto& other : context_.streams_)
      require(other->kind_ != Kind::Blocking || !other->capture_, cudaErrorStreamCaptureImplicit);
  return capture_;
}

/// The streams whose earlier work comes before this one's next, apart from itself.
template <class Visit>
void Stream::visitPartners(Visit visit) {
  if (capture_) capture_->spoil(cudaErrorStreamCaptureUnsupported);
  if (kind_ == Kind::Blocking) visit(*context_.legacyStream_);
  if (kind_ != Kind::Legacy) return;
  for (const auto& other : context_.streams_) {
    if (other->kind_ != Kind::Blocking) continue;
    if (other->capture_) other->capture_->spoil(cudaErrorStreamCaptureImplicit);
    visit(*other);
  }
}

std::vector<TaskPtr> Stream::unfinishedWork() {
  const std::lock_guard lock(orderMutex());
  std::vector<TaskPtr> tasks;
  visitPartners([&](const Stream& other) {
    if (kind_ == Kind::Legacy && isOutstanding(other.last_)) tasks.push_back(other.last_);
  });
  if (isOutstanding(last_)) tasks.push_back(last_);
  return tasks;
}

void Stream::submitLocked(const TaskPtr& task, const TaskPtr& alsoAfter) {
  std::vector<TaskPtr> others;
  visitPartners([&](const Stream& other) {
    // An observer is told the whole order, whatever happens to be done by now.
    if (Observer::current || other.isBusy()) others.push_back(other.last_);
  });
  if (alsoAfter) others.push_back(alsoAfter);
  const TaskPtr previous = std::exchange(last_, task);
  if (!others.empty()) others.push_back(previous);
  task->shape.stream = id_;
  System::get().scheduler().submit(task, others.empty() ? std::span(&previous, 1)
                                                        : std::span<const TaskPtr>(others));
}

void Stream::throttle(std::unique_lock<SpinMutex>& lock, uint32_t weight) {
  sinceCheckpoint_ += weight;
  if (sinceCheckpoint_ < tasksPerCheckpoint) return;
  sinceCheckpoint_ = 0;
  const TaskPtr earlier = std::exchange(checkpoint_, last_);
  lock.unlock();
  if (earlier) System::get().scheduler().wait(earlier);
}

} // namespace heddle::device
