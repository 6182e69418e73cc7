#include "profile/timeline.h"

#include "arch/microarchitecture.h"
#include "device/event.h"
#include "device/module.h"
#include "device/scheduler.h"
#include "device/system.h"
#include "device/transfer.h"
#include "profile/gpus.h"
#include "profile/launches.h"
#include "support/message.h"

#include <thread>
#include <unordered_map>

namespace heddle::profile {
namespace {

using namespace std::chrono_literals;
using device::Task;
using device::TaskPtr;
using timing::Cycle;
using timing::never;
using Direction = record::Transfer::Direction;
using WallClock = std::chrono::steady_clock;

/// A host that makes no call for this long may be watching memory, so the device goes on without
/// it.
constexpr auto hostSilence = 2s;
/// Untimed work that may itself be waiting holds up simulated time for no longer than this.
constexpr auto outsidePatience = 1s;

thread_local bool isSimulator = false;

bool waitsForChildren(const Work& work) {
  return work.launch && work.launch->launch().function->calls("cudaDeviceSynchronize");
}

bool isOnDevice(const std::optional<device::Allocation>& allocation) {
  return allocation && allocation->kind != device::MemoryKind::Pinned;
}

record::Transfer describe(const device::Movement& movement) {
  const bool to = isOnDevice(movement.to), from = isOnDevice(movement.from);
  Direction direction = to ? Direction::ToDevice : from ? Direction::ToHost : Direction::OnHost;
  if (to && from)
    direction =
        movement.to->device == movement.from->device ? Direction::OnDevice : Direction::Peer;
  if (to && movement.isFill) direction = Direction::Fill;
  return {.direction = direction,
          .isPageable = !movement.to || (!movement.from && !movement.isFill),
          .device = movement.context.device().ordinal(),
          .bytes = movement.bytes};
}

/// Puts the host's calls and the device's work on one simulated clock.
///
/// The host's time moves on by a fixed step with each piece of work that it queues, and otherwise
/// only when it waits. The device is simulated on a thread of its own, and only as far as the host
/// waits for it, so all that could happen before then is known and the result never varies.
class Timeline final : public device::Dispatcher {
public:
  Timeline(device::System& system, device::Scheduler& workers, record::Options options);

  void submit(const TaskPtr& task, std::span<const TaskPtr> after) override;
  void wait(const TaskPtr& task) override;
  void hurry() override;
  void drain();

private:
  /// Work that the workers run, in no simulated time.
  struct Outside {
    Work* work;
    TaskPtr body;
    WallClock::time_point deadline;
  };
  using Lock = std::unique_lock<std::mutex>;

  Cycle cycles(uint32_t nanoseconds) const {
    return timing::cycleOf(clocks_.nanoseconds(nanoseconds));
  }
  Lock enter();
  template <class Done>
  void demand(Lock& lock, Done done);
  void route(Work& work, std::span<const TaskPtr> after);
  void follow(Work& work, const TaskPtr& earlier);

  // On the simulator's thread.
  void simulate();
  bool isWanted() const;
  Cycle nextTimer() const { return timers_.empty() ? never : timers_.begin()->first; }
  Cycle nextEvent() const { return std::min(nextTimer(), gpus_.nextEvent()); }
  void step();
  void endLaunches(const std::vector<Gpus::Ending>& endings);
  template <class Action>
  auto unlocked(Action action);
  void at(Cycle cycle, std::function<void()> action) { timers_.emplace(cycle, std::move(action)); }
  void satisfy(Work& work);
  void startCommands(timing::Engine& engine);
  void startLaunch(Work& work);
  void runOutside(Work& work);
  bool collectOutside();
  void end(Work& work);
  void conclude(Work& work);

  device::Scheduler& workers_;
  const device::Memory& memory_;
  const arch::Board& board_;
  const arch::HostLink& host_;
  const timing::Clocks clocks_;
  const record::Options options_;
  record::Journal journal_;
  Launches launches_;
  Gpus gpus_;

  std::mutex mutex_;
  std::atomic<int> entering_ = 0; ///< Threads that want the lock, to which the simulator gives way.
  std::condition_variable hasDemand_, hasProgress_;
  std::vector<std::function<bool()>> demands_;
  uint64_t calls_ = 0;
  bool runsAlone_ = false; ///< The host has gone silent.

  Cycle hostTime_ = 0, now_ = 0;
  std::unordered_map<const Task*, Work> pending_;
  std::multimap<Cycle, std::function<void()>> timers_;
  std::vector<Outside> outside_;
  std::vector<std::vector<timing::Engine>> engines_; ///< Of each device.
  std::map<uint64_t, uint64_t> streams_;             ///< From ids to numbers in order of first use.
  uint64_t sequence_ = 0, launchCount_ = 0;
  std::shared_ptr<Work::Signal> openSignal_;

  Lock* simulatorLock_ = nullptr;
  std::optional<Thread> thread_;
};

Timeline::Timeline(device::System& system, device::Scheduler& workers, record::Options options)
    : workers_(workers), memory_(system.memory()), board_(system.board()),
      host_(board_.chip.micro->host), clocks_(board_), options_(std::move(options)),
      journal_(options_.folder), launches_(system, options_, journal_),
      gpus_(board_, system.deviceCount(), options_, workers.workerCount()),
      engines_(system.deviceCount(), timing::enginesOf(board_)) {
  thread_.emplace("heddle-timing", [this] { simulate(); });
}

// The host's side.

Timeline::Lock Timeline::enter() {
  ++entering_;
  Lock lock(mutex_);
  --entering_;
  if (!isSimulator) {
    ++calls_;
    runsAlone_ = false;
  }
  return lock;
}

template <class Done>
void Timeline::demand(Lock& lock, Done done) {
  if (pending_.empty() || done()) return;
  bool isMet = false;
  demands_.emplace_back([&] { return isMet = pending_.empty() || done(); });
  hasDemand_.notify_one();
  hasProgress_.wait(lock, [&] { return isMet; });
}

void Timeline::wait(const TaskPtr& task) {
  Lock lock = enter();
  if (task->isDone()) return;
  demand(lock, [&] { return task->isDone(); });
  hostTime_ = std::max(hostTime_, now_ + cycles(host_.syncNs));
}

void Timeline::hurry() {
  Lock lock = enter();
  demand(lock, [this, until = hostTime_ += cycles(host_.callNs)] { return nextEvent() > until; });
  if (!outside_.empty()) hasDemand_.notify_one();
}

void Timeline::drain() {
  Lock lock = enter();
  demand(lock, [this] { return nextEvent() == never; });
}

void Timeline::submit(const TaskPtr& task, std::span<const TaskPtr> after) {
  const Lock lock = enter();
  // A kernel's children and a graph's nodes cost the host nothing, and pass no stream's queue.
  const bool isFromStream = !isSimulator && !task->shape.isInGraph;
  if (isFromStream) hostTime_ += cycles(host_.callNs);
  Work& work = pending_[task.get()];
  work.task = task;
  work.sequence = sequence_++;
  work.submitted = isSimulator ? now_ : hostTime_;
  work.stream = streams_.try_emplace(task->shape.stream, streams_.size()).first->second;
  work.isQueued = isFromStream;
  for (const TaskPtr& earlier : after) follow(work, earlier);
  route(work, after);
  ++work.unmet;
  at(work.submitted + cycles(host_.queueNs), [this, &work] { satisfy(work); });
  if (pending_.size() == 1) hasDemand_.notify_one();
}

void Timeline::follow(Work& work, const TaskPtr& earlier) {
  if (const auto found = pending_.find(earlier.get()); found != pending_.end()) {
    found->second.dependents.push_back(&work);
    ++work.unmet;
  }
}

/// Gives a launch or a transfer to its engine.
void Timeline::route(Work& work, std::span<const TaskPtr> after) {
  std::shared_ptr<Work::Signal> signal = std::exchange(openSignal_, nullptr);
  work.launch = dynamic_cast<device::Grid*>(work.task.get());
  if (work.launch) {
    work.engine = engines_[work.launch->context().device().ordinal()].data();
    work.launchNumber = launchCount_++;
    work.isChosen = launches_.choose(*work.launch);
  } else if (const auto movement = movementOf(*work.task)) {
    record::Transfer& transfer = work.transfer.emplace(describe(*movement));
    transfer.engine = timing::engineFor(board_, transfer.direction);
    transfer.stream = work.stream;
    transfer.submitted = work.submitted;
    work.engine = &engines_[transfer.device][transfer.engine];
    if (isOnDevice(movement->to) && movement->to->device == transfer.device)
      work.writesAt = movement->address - memory_.base(transfer.device);
    work.needsWholeEngine = board_.copyEngines == 0;
  }
  if (!work.engine || !work.isQueued) return;
  work.engine->enqueue(work, work.stream);

  if (!work.launch || !board_.chip.micro->dispatch.signalsTogether) return;
  const auto isInSignal = [&](const TaskPtr& task) {
    const auto found = pending_.find(task.get());
    return found != pending_.end() && found->second.signal == signal;
  };
  if (!signal || signal->ended == signal->members.size() ||
      signal->members.front()->engine != work.engine || std::ranges::any_of(after, isInSignal))
    signal = std::make_shared<Work::Signal>();
  signal->members.push_back(&work);
  work.signal = openSignal_ = std::move(signal);
}

// The simulator's side.

template <class Action>
auto Timeline::unlocked(Action action) {
  const auto relock = [](Lock* lock) { lock->lock(); };
  simulatorLock_->unlock();
  const std::unique_ptr<Lock, decltype(relock)> restorer(simulatorLock_);
  return action();
}

bool Timeline::isWanted() const { return !pending_.empty() && (runsAlone_ || !demands_.empty()); }

void Timeline::simulate() try {
  const device::DefaultFloatMode floatMode;
  isSimulator = true;
  Lock lock(mutex_);
  simulatorLock_ = &lock;
  for (uint64_t steps = 1;; ++steps) {
    if (std::erase_if(demands_, [](const auto& done) { return done(); }) != 0) {
      gpus_.clearProgress();
      hasProgress_.notify_all();
    }
    if (!outside_.empty() && collectOutside()) continue;
    if (isWanted()) {
      step();
      if (steps % 256 == 0)
        endLaunches(gpus_.watch(now_, !demands_.empty() && timers_.empty() && outside_.empty()));
      while (entering_ != 0) unlocked(std::this_thread::yield);
    } else if (pending_.empty()) {
      hasDemand_.wait(lock);
    } else if (const uint64_t before = calls_;
               hasDemand_.wait_for(lock, hostSilence) == std::cv_status::timeout) {
      runsAlone_ = calls_ == before && compilingHosts == 0;
    }
  }
} catch (const std::exception& error) {
  say("the timing model has stopped: {}", error.what());
  std::_Exit(1);
}

void Timeline::step() {
  const Cycle next = nextEvent();
  if (next == never) return unlocked([] { std::this_thread::sleep_for(1ms); });
  now_ = std::max(now_, next);
  if (const auto first = timers_.begin(); first != timers_.end() && first->first <= now_)
    return timers_.extract(first).mapped()();
  const Cycle until = std::min(nextTimer(), gpus_.reach(now_));
  endLaunches(gpus_.run(now_, until));
  now_ = until;
}

void Timeline::endLaunches(const std::vector<Gpus::Ending>& endings) {
  for (const Gpus::Ending ending : endings)
    at(ending.isWhole ? ending.work->grid->record.end : now_, [this, ending] {
      if (ending.isWhole) journal_.add(ending.work->grid->record, ending.work->grid->counters);
      end(*ending.work);
    });
}

void Timeline::satisfy(Work& work) {
  if (--work.unmet != 0) return;
  if (work.isFinishing) return at(now_, [this, &work] { conclude(work); });
  work.isReady = true;
  if (!work.engine) return at(now_, [this, &work] { runOutside(work); });
  if (!work.isQueued) work.engine->enqueueAlone(work);
  startCommands(*work.engine);
}

void Timeline::startCommands(timing::Engine& engine) {
  while (timing::Command* command = engine.start()) {
    Work& work = static_cast<Work&>(*command);
    if (work.launch) {
      at(now_, [this, &work] { startLaunch(work); });
      continue;
    }
    work.transfer->start = now_;
    work.transfer->end = now_ + timing::durationOf(board_, *work.transfer);
    at(work.transfer->end, [this, &work] {
      journal_.add(*work.transfer);
      gpus_.noteTransfer(work);
      runOutside(work);
    });
  }
}

void Timeline::startLaunch(Work& work) {
  if (work.launch->context().fault() != cudaSuccess) return end(work);
  if (work.isChosen) work.grid = launches_.prepare(*work.launch);
  if (work.grid) return gpus_.start(work, now_);
  journal_.addUntimedLaunch();
  if (waitsForChildren(work)) {
    // It gives way to them, as on the card.
    work.engine->done(work);
    startCommands(*std::exchange(work.engine, nullptr));
  }
  runOutside(work);
}

void Timeline::runOutside(Work& work) {
  const TaskPtr body = bodyOf(work.task);
  const bool mayWait = body->shape.residentParts != 0 || body->shape.runsUserCode;
  if (body->shape.runsUserCode) gpus_.clearProgress();
  unlocked([&] {
    workers_.submit(body, {});
    mayWait ? workers_.hurry() : workers_.wait(body);
  });
  const auto patience = waitsForChildren(work) ? 0s : outsidePatience;
  if (mayWait) return outside_.push_back({&work, body, WallClock::now() + patience});
  end(work);
}

/// Returns whether simulated time has to stand still for now.
bool Timeline::collectOutside() {
  const auto done =
      std::ranges::find_if(outside_, [](const Outside& outside) { return outside.body->isDone(); });
  if (done != outside_.end()) {
    Work& work = *done->work;
    outside_.erase(done);
    end(work);
    return true;
  }
  if (WallClock::now() >= outside_.back().deadline) return false;
  unlocked([] { std::this_thread::sleep_for(20us); });
  return true;
}

/// The task has run.
void Timeline::end(Work& work) {
  if (work.engine) {
    work.engine->done(work);
    startCommands(*work.engine);
  }
  if (!work.signal) return conclude(work);
  const std::shared_ptr<Work::Signal> signal = work.signal;
  if (++signal->ended == signal->members.size())
    for (Work* member : signal->members) conclude(*member);
}

void Timeline::conclude(Work& work) {
  work.isFinishing = true;
  while (const TaskPtr queued = unlocked([&] { return finish(*work.task); })) {
    follow(work, queued);
    if (work.unmet != 0) return;
  }
  if (auto* timestamp = dynamic_cast<device::Timestamp*>(work.task.get()))
    timestamp->time =
        WallClock::time_point(std::chrono::nanoseconds(std::llround(clocks_.nanosecondsOf(now_))));
  if (runsAlone_) hostTime_ = std::max(hostTime_, now_ + cycles(host_.syncNs));
  markDone(*work.task);
  for (Work* dependent : work.dependents) satisfy(*dependent);
  // What the task keeps alive may take the device's locks as it goes.
  auto node = pending_.extract(work.task.get());
  unlocked([&] { node = {}; });
}

Timeline* instance = nullptr;

} // namespace

std::unique_ptr<device::Dispatcher> makeTimeline(device::System& system,
                                                 device::Scheduler& workers) {
  std::optional<record::Options> options = record::Options::fromEnvironment();
  if (!options) return nullptr;
  auto timeline = std::make_unique<Timeline>(system, workers, std::move(*options));
  // Work that the program never waited for is timed too.
  instance = timeline.get();
  std::atexit([] {
    if (!device::System::isForked()) instance->drain();
  });
  return timeline;
}

} // namespace heddle::profile
