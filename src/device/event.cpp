#include "device/event.h"

#include "device/capture.h"
#include "device/observer.h"
#include "device/scheduler.h"
#include "device/system.h"

namespace heddle::device {

Event::Recording Event::recording() const {
  const std::lock_guard lock(mutex_);
  if (!counters_ || counters_->happened >= counters_->recorded) return recording_;
  const Poll poll{[counters = counters_, last = counters_->recorded.load()](const Task&) {
    return counters->happened >= last;
  }};
  const TaskPtr polling = makeTask(poll, context_);
  const auto timestamp = std::make_shared<Timestamp>();
  System::get().scheduler().submit(polling, {});
  System::get().scheduler().submit(timestamp, {&polling, 1});
  return {timestamp};
}

void Event::setRecording(Recording recording) {
  const std::lock_guard lock(mutex_);
  std::swap(recording_, recording);
  if (!counters_ || !recording_.task) return;
  const Poll announce{[counters = counters_, own = ++counters_->recorded](const Task&) {
    uint64_t seen = counters->happened;
    return seen >= own || counters->happened.compare_exchange_strong(seen, own);
  }};
  const TaskPtr recorded = recording_.task;
  System::get().scheduler().submit(makeTask(announce, context_), {&recorded, 1});
}

void Event::share(std::shared_ptr<Counters> counters) {
  const Recording last = recording();
  {
    const std::lock_guard lock(mutex_);
    counters_ = std::move(counters);
  }
  setRecording(last);
}

std::shared_ptr<Event::Counters> Event::counters() const {
  const std::lock_guard lock(mutex_);
  return counters_;
}

std::shared_ptr<Timestamp> Event::task() const {
  const Recording last = recording();
  if (last.capture && last.capture->status() != cudaStreamCaptureStatusNone)
    last.capture->spoil(cudaErrorCapturedEvent);
  require(!last.capture);
  Capture::refuseUnsafeCall();
  return last.task;
}

void Event::synchronize() const { context_.synchronize(task()); }

bool Event::hasHappened() const {
  if (isOutstanding(task())) {
    System::get().scheduler().hurry();
    return false;
  }
  context_.catchUp();
  return true;
}

float Event::millisecondsSince(const Event& start) const {
  const auto from = start.task(), to = task();
  require(from && to && !((flags_ | start.flags_) & cudaEventDisableTiming),
          cudaErrorInvalidResourceHandle);
  require(start.hasHappened() && hasHappened(), cudaErrorNotReady);
  return std::chrono::duration<float, std::milli>(to->time - from->time).count();
}

} // namespace heddle::device
