#pragma once

#include "check/regions.h"

#include <csignal>

namespace heddle::check {

struct Run;

/// Watches the host's own code, by taking away its right to the pages that it must not touch: the
/// device's memory, freed memory, and what it has lent to work that it has not waited for. The
/// device needs those pages too, so while it is busy only those are closed that it has done with. A
/// process has one guard.
class HostGuard {
public:
  explicit HostGuard(Run& run) : run_(run) {}

  // These need the run's lock.
  void closeAll();
  /// Only what is lent, and not in use by the launches that started at these moments.
  void closeBeside(std::span<const Moment> running);
  void open();
  void noteNewRegions() { isStale_ = true; }
  /// Has the next closing look again at what is lent, when the host has learnt of more.
  void reconsider();

  /// How many calls of the API the thread is inside.
  static inline thread_local unsigned callDepth = 0;

private:
  enum class State : uint8_t { Open, Lent, All };

  void close(State state, std::span<const Moment> running);
  static void onFault(int number, siginfo_t* fault, void* context);
  /// Returns false if the fault is none of its making.
  bool explain(uint64_t address, bool isWrite, const void* instruction);
  void report(const Region& region, const Transfer& touch) const;
  void findForbidden();
  void closeLent(Region& region);
  void close(Span span, int rights);
  template <class Work>
  void timed(Work work);

  Run& run_;
  std::vector<Span> forbidden_;
  bool isStale_ = true;
  State state_ = State::Open;
  std::vector<Span> closed_;
  uint64_t openings_ = 1;
  const std::chrono::steady_clock::time_point birth_ = std::chrono::steady_clock::now();
  std::chrono::nanoseconds spent_{};
  struct sigaction programsAction_{};
};

} // namespace heddle::check
