#pragma once

#include "device/stream.h"

#include <array>
#include <map>
#include <string>

namespace heddle::device {

class Device;
class Event;
class Heap;
class Library;
class Module;

/// The streams, modules, limits and sticky error of one user of a device. It is never freed, so a
/// reference to it stays valid. Safe on any thread.
class Context {
public:
  Context(Device& device, unsigned flags);
  ~Context();

  Device& device() const { return device_; }
  uint64_t id() const { return id_; }

  std::shared_ptr<Stream> legacyStream() const { return legacyStream_; }
  std::shared_ptr<Stream> makeStream(Stream::Kind kind, int priority = 0);
  /// Its work goes on, and `synchronize` still waits for it.
  void destroyStream(Stream& stream);

  /// As a stream's, for all the context's streams at once.
  void record(const std::shared_ptr<Event>& event);
  void waitFor(const Event& event);

  /// Loads `library` on first use.
  std::shared_ptr<Module> module(const std::shared_ptr<Library>& library);
  void unload(const Library& library);

  uint64_t limit(cudaLimit which) const;
  void setLimit(cudaLimit which, uint64_t value);
  /// What a kernel's `malloc` draws on.
  Heap& heap();

  /// These wait, print what kernels have printed, and then throw the sticky error.
  void synchronize();
  void synchronize(const TaskPtr& task);
  /// The same without the waiting.
  void catchUp();
  /// Waits for all work, and neither prints nor throws.
  void drain();
  /// Waits for all work, then frees everything and clears the sticky error.
  void reset();

  /// Stops all of the context's work, now and to come. Returns whether this is its first fault.
  bool raise(cudaError_t error);
  cudaError_t fault() const { return fault_.load(std::memory_order_acquire); }
  /// The fault, once the host has synchronised with it. Without that rule a call right after a
  /// launch would race with the kernel, a race that on hardware the call always wins.
  cudaError_t stickyError() const { return stickyError_.load(std::memory_order_relaxed); }

  /// Keeps a finished kernel's output until the host next synchronises.
  void print(std::string_view text);
  void flushOutput();

  /// What the program set, kept to be read back.
  std::atomic<unsigned> flags;
  std::atomic<cudaFuncCache> cachePreference = cudaFuncCachePreferNone;
  /// Whether a primary context is in use, or any other is not yet destroyed.
  std::atomic<bool> isActive = false;
  std::atomic<int> attachments = 0; ///< By cuCtxAttach.

private:
  friend class Stream;

  void restoreLimits();
  std::vector<TaskPtr> lastTasks() const;

  Device& device_;
  const uint64_t id_;
  std::atomic<cudaError_t> fault_ = cudaSuccess, stickyError_ = cudaSuccess;
  std::array<std::atomic<uint64_t>, cudaLimitPersistingL2CacheSize + 1> limits_;

  // Guarded by `orderMutex`.
  const std::shared_ptr<Stream> legacyStream_;
  /// All but the legacy stream. A destroyed one stays until its work is done.
  std::vector<std::shared_ptr<Stream>> streams_;
  TaskPtr gate_; ///< What `waitFor` has all streams follow, new ones too.

  std::mutex mutex_;
  std::map<const Library*, std::shared_ptr<Module>> modules_;
  std::unique_ptr<Heap> heap_;

  std::mutex outputMutex_;
  std::string output_;
  std::atomic<bool> hasOutput_ = false;
};

} // namespace heddle::device
