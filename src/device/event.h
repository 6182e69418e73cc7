#pragma once

#include "device/operation.h"

namespace heddle::device {

class Capture;
class Node;

/// A task that notes when its turn came.
class Timestamp : public Task {
public:
  /// Valid once the task is done.
  std::chrono::steady_clock::time_point time;

private:
  void start() override { time = std::chrono::steady_clock::now(); }
};

/// Names the point of a stream at which it was last recorded. Safe on any thread.
class Event {
public:
  /// A task, or a place in a capture, or neither if there has been no recording.
  struct Recording {
    std::shared_ptr<Timestamp> task;
    std::shared_ptr<Capture> capture;
    std::vector<Node*> frontier; ///< Valid until the capture ends.
  };

  /// The state of an event that processes share.
  struct Counters {
    std::atomic<uint64_t> recorded, happened;
  };

  Event(Context& context, unsigned flags) : context_(context), flags_(flags) {}

  Context& context() const { return context_; }
  unsigned flags() const { return flags_; }

  Recording recording() const;
  void setRecording(Recording recording);

  /// From now on, any process that has `counters` may record the event or wait for it.
  void share(std::shared_ptr<Counters> counters);
  std::shared_ptr<Counters> counters() const;

  /// These throw the context's sticky error.
  void synchronize() const;
  bool hasHappened() const;
  float millisecondsSince(const Event& start) const;

private:
  std::shared_ptr<Timestamp> task() const;

  Context& context_;
  const unsigned flags_;
  mutable std::mutex mutex_;
  Recording recording_;
  std::shared_ptr<Counters> counters_;
};

} // namespace heddle::device
