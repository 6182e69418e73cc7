#include "device/capture.h"

#include "device/context.h"

#include <algorithm>
#include <unordered_set>
#include <utility>

namespace heddle::device {
namespace {

std::atomic<uint64_t> lastId = 0;
thread_local cudaStreamCaptureMode threadMode = cudaStreamCaptureModeGlobal;

/// Spares the calls that check for captures a lock while there are none.
std::atomic<size_t> openCount = 0;

/// Guarded by `orderMutex`.
std::vector<Capture*>& openCaptures() {
  static auto& captures = *new std::vector<Capture*>;
  return captures;
}

void requireMode(cudaStreamCaptureMode mode) {
  require(static_cast<unsigned>(mode) <= cudaStreamCaptureModeRelaxed);
}

} // namespace

Capture::Capture(Stream& origin, cudaStreamCaptureMode mode, std::shared_ptr<Graph> graph)
    : id_(++lastId), mode_(mode), graph_(std::move(graph)), streams_{origin.shared_from_this()} {}

void Capture::begin(Stream& origin, cudaStreamCaptureMode mode, std::shared_ptr<Graph> graph,
                    const Frontier& frontier) {
  requireMode(mode);
  require(origin.kind() != Stream::Kind::Legacy, cudaErrorStreamCaptureUnsupported);
  const std::lock_guard lock(orderMutex());
  require(!origin.capture_, cudaErrorIllegalState);
  const auto capture = std::make_shared<Capture>(origin, mode, std::move(graph));
  capture->extend(origin, frontier);
  capture->graph_->isBeingCaptured = true;
  origin.capture_ = capture;
  openCaptures().push_back(capture.get());
  openCount++;
}

std::shared_ptr<Graph> Capture::end(Stream& origin) {
  const std::lock_guard lock(orderMutex());
  const auto capture = origin.capture_;
  require(capture != nullptr, cudaErrorIllegalState);
  if (capture->streams_.front().get() != &origin) capture->spoil(cudaErrorStreamCaptureUnmatched);
  if (capture->mode_ != cudaStreamCaptureModeRelaxed &&
      capture->thread_ != std::this_thread::get_id())
    capture->spoil(cudaErrorStreamCaptureWrongThread);

  const bool isValid = capture->status_ == cudaStreamCaptureStatusActive;
  const bool isJoined = capture->isJoined();
  capture->close();
  require(isValid, cudaErrorStreamCaptureInvalidated);
  require(isJoined, cudaErrorStreamCaptureUnjoined);
  return capture->graph_;
}

const Capture::Frontier& Capture::frontier(Stream& stream) { return stream.frontier_; }

void Capture::changeFrontier(Stream& stream, const Frontier& nodes, bool keepsOld) {
  const std::lock_guard lock(orderMutex());
  require(stream.capture_ != nullptr, cudaErrorIllegalState);
  stream.capture_->requireValid();
  stream.capture_->extend(stream, nodes, keepsOld);
}

cudaStreamCaptureMode Capture::exchangeMode(cudaStreamCaptureMode mode) {
  requireMode(mode);
  return std::exchange(threadMode, mode);
}

void Capture::refuseUnsafeCall() {
  if (!openCount || threadMode == cudaStreamCaptureModeRelaxed) return;
  const std::lock_guard lock(orderMutex());
  for (Capture* capture : openCaptures()) {
    const bool forbids = capture->thread_ == std::this_thread::get_id()
                             ? capture->mode_ != cudaStreamCaptureModeRelaxed
                             : capture->mode_ == cudaStreamCaptureModeGlobal &&
                                   threadMode == cudaStreamCaptureModeGlobal;
    if (forbids) capture->spoil(cudaErrorStreamCaptureUnsupported);
  }
}

void Capture::refuseSynchronization(const Context& context) {
  if (!openCount) return;
  const std::lock_guard lock(orderMutex());
  for (Capture* capture : openCaptures())
    if (&capture->streams_.front()->context() == &context)
      capture->spoil(cudaErrorStreamCaptureUnsupported);
}

void Capture::spoil(cudaError_t error) {
  auto active = cudaStreamCaptureStatusActive;
  status_.compare_exchange_strong(active, cudaStreamCaptureStatusInvalidated);
  refuse(error);
}

void Capture::add(Stream& stream, NodeWork work) {
  requireValid();
  stream.frontier_ = {&graph_->add(stream.context(), std::move(work), stream.frontier_)};
}

Event::Recording Capture::place(const Stream& stream) {
  requireValid();
  return {nullptr, shared_from_this(), stream.frontier_};
}

void Capture::join(Stream& stream, const Frontier& nodes) {
  require(status_ != cudaStreamCaptureStatusNone);
  requireValid();
  if (stream.kind() == Stream::Kind::Legacy) spoil(cudaErrorStreamCaptureImplicit);
  if (stream.capture_ && stream.capture_.get() != this) spoil(cudaErrorStreamCaptureMerge);
  if (!stream.capture_) streams_.push_back(stream.shared_from_this());
  stream.capture_ = shared_from_this();
  extend(stream, nodes);
}

void Capture::abandon(Stream& stream) {
  if (streams_.front().get() == &stream) close();
}

void Capture::requireValid() const {
  require(status_ == cudaStreamCaptureStatusActive, cudaErrorStreamCaptureInvalidated);
}

void Capture::extend(Stream& stream, const Frontier& nodes, bool keepsOld) const {
  for (const Node* node : nodes) require(&node->graph == graph_.get());
  if (!keepsOld) stream.frontier_.clear();
  for (Node* node : nodes)
    if (std::ranges::count(stream.frontier_, node) == 0) stream.frontier_.push_back(node);
}

/// Whether the origin's work comes after that of every other stream.
bool Capture::isJoined() const {
  std::unordered_set<const Node*> before;
  for (Frontier unseen = streams_.front()->frontier_; !unseen.empty();) {
    const Node* node = unseen.back();
    unseen.pop_back();
    if (before.insert(node).second)
      unseen.insert(unseen.end(), node->dependencies.begin(), node->dependencies.end());
  }
  return std::ranges::all_of(streams_, [&](const auto& stream) {
    return std::ranges::all_of(stream->frontier_,
                               [&](Node* node) { return before.contains(node); });
  });
}

void Capture::close() {
  status_ = cudaStreamCaptureStatusNone;
  graph_->isBeingCaptured = false;
  for (const auto& stream : std::exchange(streams_, {})) {
    stream->capture_ = nullptr;
    stream->frontier_.clear();
  }
  std::erase(openCaptures(), this);
  openCount--;
}

} // namespace heddle::device
