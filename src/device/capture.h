#pragma once

#include "device/event.h"
#include "device/graph.h"
#include "device/stream.h"

#include <thread>

namespace heddle::device {

/// The recording of one or more streams' work into a graph. Safe on any thread.
class Capture : public std::enable_shared_from_this<Capture> {
public:
  using Frontier = std::vector<Node*>;

  static void begin(Stream& origin, cudaStreamCaptureMode mode, std::shared_ptr<Graph> graph,
                    const Frontier& frontier);
  /// Ends it for all its streams, even when it then throws `Failure` because it is not whole.
  static std::shared_ptr<Graph> end(Stream& origin);

  /// What the next node of a capturing stream will depend on. It stays valid until that changes.
  static const Frontier& frontier(Stream& stream);
  static void changeFrontier(Stream& stream, const Frontier& nodes, bool keepsOld);

  /// Sets how strict `refuseUnsafeCall` is with the calling thread, and returns the old mode.
  static cudaStreamCaptureMode exchangeMode(cudaStreamCaptureMode mode);
  /// For calls that act at once, such as cudaMalloc, and that a capture would therefore miss.
  static void refuseUnsafeCall();
  static void refuseSynchronization(const Context& context);

  /// Use `begin`.
  Capture(Stream& origin, cudaStreamCaptureMode mode, std::shared_ptr<Graph> graph);

  uint64_t id() const { return id_; }
  const std::shared_ptr<Graph>& graph() const { return graph_; }
  /// `None` once it has ended.
  cudaStreamCaptureStatus status() const { return status_; }
  /// Invalidates it, and throws `error`.
  [[noreturn]] void spoil(cudaError_t error);

  // For streams, which call these with `orderMutex` locked.
  void add(Stream& stream, NodeWork work);
  Event::Recording place(const Stream& stream);
  void join(Stream& stream, const Frontier& nodes);
  void abandon(Stream& stream);

private:
  void requireValid() const;
  void extend(Stream& stream, const Frontier& nodes, bool keepsOld = true) const;
  bool isJoined() const;
  void close();

  const uint64_t id_;
  const cudaStreamCaptureMode mode_;
  const std::thread::id thread_ = std::this_thread::get_id();
  const std::shared_ptr<Graph> graph_;
  std::atomic<cudaStreamCaptureStatus> status_ = cudaStreamCaptureStatusActive;
  std::vector<std::shared_ptr<Stream>> streams_; ///< The origin first.
};

} // namespace heddle::device
