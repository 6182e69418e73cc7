#include "device/context.h"

#include "device/capture.h"
#include "device/heap.h"
#include "device/module.h"
#include "device/observer.h"
#include "device/pool.h"
#include "device/scheduler.h"
#include "device/system.h"
#include "support/bits.h"

#include <algorithm>
#include <cstdio>
#include <utility>

namespace heddle::device {
namespace {

std::atomic<uint64_t> lastId = 0;

} // namespace

Context::Context(Device& device, unsigned flags)
    : flags(flags), device_(device), id_(++lastId),
      legacyStream_(std::make_shared<Stream>(*this, Stream::Kind::Legacy)) {
  restoreLimits();
}

Context::~Context() = default;

std::shared_ptr<Stream> Context::makeStream(Stream::Kind kind, int priority) {
  auto stream = std::make_shared<Stream>(*this, kind);
  stream->setPriority(priority);
  const std::lock_guard lock(orderMutex());
  streams_.push_back(stream);
  stream->last_ = gate_;
  return stream;
}

void Context::destroyStream(Stream& stream) {
  const std::lock_guard lock(orderMutex());
  stream.isDestroyed_ = true;
  if (const auto capture = stream.capture_) capture->abandon(stream);
  std::erase_if(streams_, [](const auto& other) {
    return other->isDestroyed_ && !isOutstanding(other->last_);
  });
}

/// Of the streams that are busy. The caller holds `orderMutex`.
std::vector<TaskPtr> Context::lastTasks() const {
  std::vector<TaskPtr> tasks;
  const auto collect = [&](const Stream& stream) {
    if (isOutstanding(stream.last_)) tasks.push_back(stream.last_);
  };
  collect(*legacyStream_);
  for (const auto& stream : streams_) collect(*stream);
  return tasks;
}

void Context::record(const std::shared_ptr<Event>& event) {
  require(&event->context() == this, cudaErrorInvalidResourceHandle);
  Capture::refuseSynchronization(*this);
  const auto timestamp = std::make_shared<Timestamp>();
  const std::lock_guard lock(orderMutex());
  System::get().scheduler().submit(timestamp, lastTasks());
  event->setRecording({timestamp});
}

void Context::waitFor(const Event& event) {
  Capture::refuseSynchronization(*this);
  const Event::Recording recording = event.recording();
  require(!recording.capture, cudaErrorStreamCaptureUnsupported);
  const auto holdUp = [&](TaskPtr& last) {
    const std::array<TaskPtr, 2> after{std::exchange(last, std::make_shared<Task>()),
                                       recording.task};
    System::get().scheduler().submit(last, after);
  };
  const std::lock_guard lock(orderMutex());
  holdUp(gate_);
  holdUp(legacyStream_->last_);
  for (const auto& stream : streams_) holdUp(stream->last_);
}

std::shared_ptr<Module> Context::module(const std::shared_ptr<Library>& library) {
  const std::lock_guard lock(mutex_);
  if (const auto found = modules_.find(library.get()); found != modules_.end())
    return found->second;
  return modules_.emplace(library.get(), std::make_shared<Module>(*this, library)).first->second;
}

void Context::unload(const Library& library) {
  const std::lock_guard lock(mutex_);
  modules_.erase(&library);
}

void Context::restoreLimits() {
  const arch::Board& board = device_.board();
  limits_[cudaLimitStackSize] = 1024;
  limits_[cudaLimitPrintfFifoSize] = uint64_t{board.smCount} << 16;
  limits_[cudaLimitMallocHeapSize] = 8 << 20;
  limits_[cudaLimitDevRuntimeSyncDepth] = 2;
  limits_[cudaLimitDevRuntimePendingLaunchCount] = 2048;
  limits_[cudaLimitMaxL2FetchGranularity] = 64;
  limits_[cudaLimitPersistingL2CacheSize] = uint64_t{board.memory.persistingL2Bytes} * 3 / 10;
}

uint64_t Context::limit(cudaLimit which) const {
  require(static_cast<size_t>(which) < limits_.size());
  // From 9.0 a kernel cannot wait for its children.
  require(which != cudaLimitDevRuntimeSyncDepth || device_.board().chip.architecture.version < 90,
          cudaErrorUnsupportedLimit);
  return limits_[which];
}

void Context::setLimit(cudaLimit which, uint64_t value) {
  limit(which);
  const arch::Board& board = device_.board();
  const std::lock_guard lock(mutex_);
  switch (which) {
  case cudaLimitStackSize:
    require(value <= board.chip.limits.localBytesPerThread);
    value = roundUp(value, 16);
    break;
  case cudaLimitMallocHeapSize:
    require(!heap_);
    require(value <= board.memory.bytes, cudaErrorMemoryAllocation);
    value = std::max<uint64_t>(value, 4 << 20);
    break;
  case cudaLimitMaxL2FetchGranularity: require(value <= 128); break;
  case cudaLimitPersistingL2CacheSize: require(value <= board.memory.persistingL2Bytes); break;
  default: break;
  }
  limits_[which] = value;
}

Heap& Context::heap() {
  const std::lock_guard lock(mutex_);
  if (!heap_) heap_ = std::make_unique<Heap>(device_.ordinal(), limit(cudaLimitMallocHeapSize));
  return *heap_;
}

void Context::synchronize() {
  Capture::refuseSynchronization(*this);
  drain();
  catchUp();
}

void Context::synchronize(const TaskPtr& task) {
  if (task) System::get().scheduler().wait(task);
  catchUp();
}

void Context::catchUp() {
  flushOutput();
  Pool::trimAll();
  if (const cudaError_t error = fault()) {
    stickyError_ = error;
    refuse(error);
  }
}

void Context::drain() {
  std::unique_lock lock(orderMutex());
  const std::vector<TaskPtr> tasks = lastTasks();
  lock.unlock();
  for (const TaskPtr& task : tasks) System::get().scheduler().wait(task);
}

void Context::reset() {
  drain();
  flushOutput();
  {
    const std::lock_guard lock(orderMutex());
    for (const auto& stream : std::exchange(streams_, {})) {
      stream->isDestroyed_ = true;
      if (const auto capture = stream->capture_) capture->abandon(*stream);
    }
    legacyStream_->last_ = legacyStream_->checkpoint_ = gate_ = nullptr;
  }
  const std::lock_guard lock(mutex_);
  modules_.clear();
  heap_ = nullptr;
  System::get().memory().releaseAllOf(*this);
  restoreLimits();
  cachePreference = cudaFuncCachePreferNone;
  fault_ = stickyError_ = cudaSuccess;
  isActive = false;
}

bool Context::raise(cudaError_t error) {
  cudaError_t none = cudaSuccess;
  return fault_.compare_exchange_strong(none, error);
}

void Context::print(std::string_view text) {
  const std::lock_guard lock(outputMutex_);
  output_ += text;
  hasOutput_ = true;
}

void Context::flushOutput() {
  if (!hasOutput_) return;
  const std::lock_guard lock(outputMutex_);
  std::fwrite(output_.data(), 1, output_.size(), stdout);
  std::fflush(stdout);
  output_.clear();
  hasOutput_ = false;
}

} // namespace heddle::device
