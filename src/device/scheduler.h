#pragma once

#include "device/dispatcher.h"
#include "device/thread.h"
#include "device/worker.h"

#include <condition_variable>
#include <deque>
#include <span>

namespace heddle::device {

/// Runs tasks in the order of their dependencies, on a fixed number of workers.
///
/// Every worker but the first has a thread of its own. The first is the seat of a host thread that
/// waits: it runs parts itself, so a short launch needs no thread switch, and N workers never keep
/// N + 1 threads busy. While no host thread sits there, a stand-in looks in at short intervals and
/// takes the seat if there is work.
class Scheduler final : public Dispatcher {
public:
  /// Throws `Error` if the threads cannot be started.
  explicit Scheduler(unsigned workers);
  /// Abandons whatever has not run.
  ~Scheduler() override;

  void submit(const TaskPtr& task, std::span<const TaskPtr> after) override;
  void wait(const TaskPtr& task) override;
  /// Has the stand-in start at once.
  void hurry() override;

  unsigned workerCount() const { return static_cast<unsigned>(workers_.size()); }
  /// Whether the calling thread is the one that runs the program's callbacks.
  static bool isInUserCode();

private:
  friend class Worker;
  enum StandIn : uint32_t { Dormant, Napping, Summoned };

  /// What a change under the lock leaves to be done after it.
  struct Aftermath {
    unsigned demand = 0; ///< How many workers could be busy; 0 if there is no new work.
    std::vector<TaskPtr> awaited, finishing;
  };

  /// Changes whenever there is new work.
  uint64_t epoch() const { return epoch_; }
  bool isStopping() const { return isStopping_; }
  bool isHostAsleep() const { return sleepingHosts_ > 0; }
  bool isSeatWanted() const { return askingHosts_ > 0; }
  /// The most urgent task with parts left for `worker`. Those of `stream` go before all others.
  TaskPtr pick(const Worker& worker, uint64_t stream);
  /// Of all the workers. Empty if one of them could start on some parts.
  std::vector<Pulse> pulses();
  void countFinished(const TaskPtr& task, uint64_t parts);
  /// Tells the first `count` workers that there is new work.
  void callWorkers(unsigned count);

  void finish(TaskPtr task, Aftermath& aftermath);
  bool follow(const TaskPtr& task, const TaskPtr& earlier);
  bool begin(const TaskPtr& task, Aftermath& aftermath);
  void complete(TaskPtr task, Aftermath& aftermath);
  void settle(Aftermath& aftermath);
  void stop();

  bool takeSeat() { return !isSeatTaken_ && !isSeatTaken_.exchange(true); }
  /// Gives the stand-in a moment to leave, unless `task` is done first.
  bool askForSeat(const Task& task);
  bool seatHasWork();
  void callStandIn(bool atOnce);
  void runStandIn();
  void runUserCode();

  std::vector<std::unique_ptr<Worker>> workers_;

  alignas(cacheLineBytes) SpinMutex mutex_;
  std::deque<TaskPtr> active_; ///< Those with unfinished parts, most urgent first.
  std::deque<TaskPtr> userCode_;
  std::condition_variable_any hasUserCode_;

  alignas(cacheLineBytes) std::atomic<uint64_t> epoch_ = 0;
  std::atomic<bool> isStopping_ = false;
  alignas(cacheLineBytes) std::atomic<bool> isSeatTaken_ = false;
  std::atomic<uint32_t> standIn_ = Napping;
  std::atomic<int> sleepingHosts_ = 0, askingHosts_ = 0;

  std::deque<Thread> threads_;
};

} // namespace heddle::device
