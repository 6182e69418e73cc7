#include "device/event.h"

#include "device/capture.h"
#include "device/scheduler.h"
#include "device/system.h"

namespace heddle::device {

Event::Recording Event::recording() const {
  const std::lock_guard lock(mutex_);
  return recording_;
}

void Event::setRecording(Recording recording) {
  const std::lock_guard lock(mutex_);
  std::swap(recording_, recording);
}

std::shared_ptr<Timestamp> Event::task() const {
  const Recording last = recording();
  if (last.capture && last.capture->status() != cudaStreamCaptureStatusNone)
    last.capture->spoil(cudaErrorCapturedEvent);
  require(!last.capture);
  return last.task;
}

void Event::synchronize() const { context_.synchronize(task()); }

bool Event::hasHappened() const {
  if (const auto last = task(); last && !last->isDone()) {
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
