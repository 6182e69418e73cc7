#include "device/scheduler.h"

#include "device/observer.h"

#include <algorithm>
#include <utility>

namespace heddle::device {
namespace {

using namespace std::chrono_literals;

constexpr auto shortestNap = 50us, longestNap = 500us;
constexpr unsigned napsBeforeDormant = 20;

thread_local bool runsUserCode = false;

} // namespace

Scheduler::Scheduler(unsigned workers) {
  for (unsigned i = 0; i < workers; i++) workers_.push_back(std::make_unique<Worker>(*this, i));
  try {
    threads_.emplace_back("heddle-callback", [this] { runUserCode(); });
    threads_.emplace_back("heddle-worker", [this] { runStandIn(); });
    for (unsigned i = 1; i < workers; i++)
      threads_.emplace_back("heddle-worker", [this, i] { workers_[i]->serve(nullptr); });
  } catch (...) {
    stop();
    throw;
  }
}

Scheduler::~Scheduler() { stop(); }

void Scheduler::stop() {
  {
    const std::lock_guard lock(mutex_);
    isStopping_ = true;
    epoch_++;
  }
  hasUserCode_.notify_one();
  callStandIn(true);
  for (const auto& worker : workers_) worker->wake();
  threads_.clear();
}

void Scheduler::submit(const TaskPtr& task, std::span<const TaskPtr> after) {
  if (Observer::current) Observer::current->submitted(task, after);
  task->divide(workerCount());
  Aftermath aftermath;
  {
    const std::lock_guard lock(mutex_);
    for (const TaskPtr& earlier : after) follow(task, earlier);
    if (!task->unmetDependencies_ && begin(task, aftermath)) complete(task, aftermath);
  }
  settle(aftermath);
}

void Scheduler::wait(const TaskPtr& task) {
  uint32_t state = Task::Pending;
  if (!isOutstanding(task)) return;
  task->state_.compare_exchange_strong(state, Task::Awaited);

  if (hasRoomForKernels() && askForSeat(*task)) {
    workers_[0]->serve(task.get());
    isSeatTaken_ = false;
    if (seatHasWork()) callStandIn(isHostAsleep());
  } else if (!task->isDone()) {
    sleepingHosts_++;
    hurry();
    while (!task->isDone()) futexWait(task->state_, Task::Awaited);
    sleepingHosts_--;
  }
  if (Observer::current) Observer::current->awaited(*task);
}

// A host that slept here would keep the stand-in in the seat, and pay for a wake-up at each launch.
bool Scheduler::askForSeat(const Task& task) {
  if (takeSeat()) return true;
  constexpr auto patience = 30us;
  const auto deadline = std::chrono::steady_clock::now() + patience;
  askingHosts_++;
  bool isSeated = false;
  while (!isSeated && !task.isDone() && std::chrono::steady_clock::now() < deadline) {
    std::this_thread::yield();
    isSeated = takeSeat();
  }
  askingHosts_--;
  return isSeated;
}

void Scheduler::hurry() {
  if (!isSeatTaken_ && seatHasWork()) callStandIn(true);
}

bool Scheduler::isInUserCode() { return runsUserCode; }

TaskPtr Scheduler::pick(const Worker& worker, uint64_t stream) {
  // Kernels that launch kernels make long queues, which a search for the stream must not walk.
  constexpr unsigned mostCandidates = 16;
  const std::lock_guard lock(mutex_);
  const TaskPtr* first = nullptr;
  unsigned candidates = 0;
  for (const TaskPtr& task : active_) {
    if (task->isFullyClaimed_ || !worker.hasRoomFor(*task)) continue;
    if (!stream || task->shape.stream == stream) return task;
    if (!first) first = &task;
    if (++candidates == mostCandidates) break;
  }
  return first ? *first : nullptr;
}

std::vector<Pulse> Scheduler::pulses() {
  const std::lock_guard lock(mutex_);
  const bool hasWork =
      std::ranges::any_of(active_, [](const TaskPtr& task) { return !task->isFullyClaimed_; });
  std::vector<Pulse> all;
  for (const auto& worker : workers_)
    if (!all.emplace_back(worker->pulse()).hasParkedParts && hasWork) return {};
  return all;
}

void Scheduler::countFinished(const TaskPtr& task, uint64_t parts) {
  if (!parts || task->unfinishedParts_.fetch_sub(parts) != parts) return;
  Aftermath aftermath;
  finish(task, aftermath);
  settle(aftermath);
}

void Scheduler::finish(TaskPtr task, Aftermath& aftermath) {
  while (true) {
    if (Observer::current) Observer::current->finishing(*task);
    const TaskPtr next = task->finish();
    if (Observer::current) Observer::current->finished(*task, next.get());
    const std::lock_guard lock(mutex_);
    if (!std::exchange(task->isFinishing_, true) && !task->shape.runsUserCode)
      active_.erase(std::ranges::find(active_, task));
    if (!next) return complete(std::move(task), aftermath);
    if (follow(task, next)) return;
  }
}

/// Returns whether `task` now waits for `earlier`.
bool Scheduler::follow(const TaskPtr& task, const TaskPtr& earlier) {
  if (!earlier || earlier->isDone()) return false;
  earlier->dependents_.push_back(task);
  task->unmetDependencies_++;
  return true;
}

/// Gives a task its turn. Returns whether that is all it needs.
bool Scheduler::begin(const TaskPtr& task, Aftermath& aftermath) {
  if (task->isFinishing_) {
    aftermath.finishing.push_back(task);
    return false;
  }
  if (Observer::current) Observer::current->started(*task);
  task->start();
  if (!task->shape.parts) return true;
  if (task->shape.runsUserCode) {
    userCode_.push_back(task);
    hasUserCode_.notify_one();
    return false;
  }
  const auto priority = [](const TaskPtr& other) { return other->shape.priority; };
  active_.insert(std::ranges::upper_bound(active_, task->shape.priority, {}, priority), task);

  uint64_t demand = 0;
  for (auto other = active_.begin(); other != active_.end() && demand < workerCount(); ++other)
    demand += (*other)->isBrief_ ? 1 : (*other)->shape.parts;
  aftermath.demand = static_cast<unsigned>(std::min<uint64_t>(demand, workerCount()));
  return false;
}

void Scheduler::complete(TaskPtr task, Aftermath& aftermath) {
  std::vector<TaskPtr> alsoDone;
  while (true) {
    if (Observer::current) Observer::current->completed(*task);
    if (task->state_.exchange(Task::Done) == Task::Awaited) aftermath.awaited.push_back(task);
    for (const TaskPtr& dependent : std::exchange(task->dependents_, {}))
      if (--dependent->unmetDependencies_ == 0 && begin(dependent, aftermath))
        alsoDone.push_back(dependent);
    if (alsoDone.empty()) return;
    task = std::move(alsoDone.back());
    alsoDone.pop_back();
  }
}

void Scheduler::settle(Aftermath& aftermath) {
  while (!aftermath.finishing.empty()) {
    TaskPtr task = std::move(aftermath.finishing.back());
    aftermath.finishing.pop_back();
    finish(std::move(task), aftermath);
  }
  if (aftermath.demand) callWorkers(aftermath.demand);
  for (const TaskPtr& task : aftermath.awaited) {
    workers_[0]->wake();
    if (isHostAsleep()) futexWake(task->state_);
  }
}

void Scheduler::callWorkers(unsigned count) {
  epoch_++;
  for (unsigned i = 0; i < count; i++) workers_[i]->wake();
  if (!isSeatTaken_) callStandIn(isHostAsleep());
}

bool Scheduler::seatHasWork() {
  if (workers_[0]->hasParkedParts()) return true;
  const std::lock_guard lock(mutex_);
  return std::ranges::any_of(active_, [](const TaskPtr& task) { return !task->isFullyClaimed_; });
}

void Scheduler::callStandIn(bool atOnce) {
  uint32_t state = Dormant;
  if (atOnce ? standIn_.exchange(Summoned) != Summoned
             : standIn_ == Dormant && standIn_.compare_exchange_strong(state, Napping))
    futexWake(standIn_);
}

void Scheduler::runStandIn() {
  auto nap = shortestNap;
  unsigned quietNaps = napsBeforeDormant;
  while (true) {
    if (quietNaps == napsBeforeDormant) {
      // Whoever adds work or leaves the seat after the tests below sees the new state.
      uint32_t state = Napping;
      if (standIn_.compare_exchange_strong(state, Dormant) && (isSeatTaken_ || !seatHasWork()))
        futexWait(standIn_, Dormant);
      state = Dormant;
      standIn_.compare_exchange_strong(state, Napping);
      nap = shortestNap;
      quietNaps = 0;
    }
    const uint64_t before = epoch();
    futexWait(standIn_, Napping, nap);
    standIn_ = Napping;
    if (isStopping_) return;

    if (!isSeatTaken_ && seatHasWork() && takeSeat()) {
      workers_[0]->serveWhileBusy();
      isSeatTaken_ = false;
      nap = shortestNap;
      quietNaps = 0;
    } else {
      nap = std::min(2 * nap, longestNap);
      quietNaps = epoch() == before ? quietNaps + 1 : 0;
    }
  }
}

void Scheduler::runUserCode() {
  runsUserCode = true;
  while (true) {
    std::unique_lock lock(mutex_);
    hasUserCode_.wait(lock, [&] { return isStopping_ || !userCode_.empty(); });
    if (isStopping_) return;
    const TaskPtr task = std::move(userCode_.front());
    userCode_.pop_front();
    lock.unlock();
    task->run(0, 1, 0);
    countFinished(task, 1);
  }
}

} // namespace heddle::device
