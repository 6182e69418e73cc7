#pragma once

#include "device/operation.h"

namespace heddle::device {

class Capture;
class Event;
class Node;
struct NodeWork;

/// Guards the order of all streams and captures.
SpinMutex& orderMutex();

/// A queue of device work, or while it captures, a cursor in a graph. Safe on any thread.
class Stream : public std::enable_shared_from_this<Stream> {
public:
  /// The legacy stream and the blocking streams of a context wait for each other's earlier work.
  enum class Kind : uint8_t { Legacy, Blocking, NonBlocking };

  /// Use `Context::makeStream`.
  Stream(Context& context, Kind kind);

  Context& context() const { return context_; }
  Kind kind() const { return kind_; }
  int priority() const { return priority_; }
  /// Takes the nearest that the device has.
  void setPriority(int priority);
  uint64_t id() const { return id_; }
  bool isDestroyed() const { return isDestroyed_; }

  /// Returns its task, or nothing if it was captured.
  TaskPtr enqueue(Operation operation);
  /// Queues work that cannot be captured.
  void submit(const TaskPtr& task, const TaskPtr& alsoAfter = nullptr);
  /// Queues the tasks that `submitAfter` submits. It is given a task for them to follow, and
  /// returns the last.
  TaskPtr submitGroup(const std::function<TaskPtr(const TaskPtr&)>& submitAfter);

  /// `isExternal` makes a capture add a node for the event, instead of edges.
  void record(const std::shared_ptr<Event>& event, bool isExternal = false);
  void waitFor(const std::shared_ptr<Event>& event, bool isExternal = false);

  /// These throw the context's sticky error.
  void synchronize();
  bool isIdle();

  /// Adds a node to the stream's capture. Returns false if it has none.
  bool capture(NodeWork work);
  /// The capture that this stream is part of, if any.
  std::shared_ptr<Capture> capture() const;

  LaunchHints hints;

private:
  friend class Capture;
  friend class Context;

  bool isBusy() const { return last_ && !last_->isDone(); }
  template <class Visit>
  void visitPartners(Visit visit);
  std::vector<TaskPtr> unfinishedWork();
  void submitLocked(const TaskPtr& task, const TaskPtr& alsoAfter = nullptr);
  void throttle(std::unique_lock<SpinMutex>& lock, uint32_t weight = 1);

  Context& context_;
  const Kind kind_;
  std::atomic<int> priority_ = 0;
  const uint64_t id_;
  std::atomic<bool> isDestroyed_ = false;
  TaskPtr last_;
  TaskPtr checkpoint_; ///< The host waits for this before it runs too far ahead.
  uint32_t sinceCheckpoint_ = 0;
  std::shared_ptr<Capture> capture_;
  std::vector<Node*> frontier_; ///< What the next captured node depends on.
};

} // namespace heddle::device
