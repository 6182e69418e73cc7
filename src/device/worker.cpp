#include "device/worker.h"

#include "device/scheduler.h"
#include "support/bits.h"

#include <unistd.h>

#include <algorithm>
#include <thread>

namespace heddle::device {
namespace {

using namespace std::chrono_literals;

// Waking a thread takes tens of microseconds, so an idle worker stays awake for a few times that.
// After the first stretch it gives way to any thread that wants its CPU.
constexpr auto greedySpin = 20us, politeSpin = 200us;
// Below this, handing out a chunk costs more than finishing together gains.
constexpr auto shortestChunk = 2us, longestAlone = 10us;

template <class Test>
bool spinUntil(Test test, std::chrono::microseconds limit) {
  using Clock = std::chrono::steady_clock;
  const auto start = Clock::now();
  for (Clock::duration spent{}; spent < limit; spent = Clock::now() - start) {
    for (int i = 0; i < 16; i++) {
      if (test()) return true;
      relaxCpu();
    }
    if (spent > greedySpin) std::this_thread::yield();
  }
  return false;
}

} // namespace

void Worker::serve(const Task* awaited) {
  const DefaultFloatMode floatMode;
  while (true) {
    const uint64_t epoch = scheduler_.epoch();
    if (awaited ? awaited->isDone() : scheduler_.isStopping()) return;
    if (!step(awaited, epoch)) rest(awaited, epoch);
  }
}

void Worker::serveWhileBusy() {
  const DefaultFloatMode floatMode;
  while (!scheduler_.isStopping()) {
    const uint64_t epoch = scheduler_.epoch();
    const bool wasBusy = step(nullptr, epoch);
    if (scheduler_.isSeatWanted()) return;
    if (wasBusy) continue;
    const auto limit = scheduler_.isHostAsleep() ? politeSpin : greedySpin;
    if (!spinUntil([&] { return hasNews(nullptr, epoch); }, limit)) return;
  }
}

void Worker::wake() {
  if (state_ != Awake && state_.exchange(Awake) == Asleep) futexWake(state_);
}

bool Worker::hasRoomFor(const Task& task) const {
  if (!task.shape.residentParts) return true;
  // Equal limits spread a grid whose blocks all wait for each other over all the workers.
  const uint64_t resident = std::min(task.shape.parts, task.shape.residentParts);
  return parkedCount(task) < ceilDiv(resident, scheduler_.workerCount());
}

bool Worker::step(const Task* awaited, uint64_t epoch) {
  const bool hadParked = !parked_.empty();
  const bool finishedSome = hadParked && resumeParked();
  const TaskPtr task = scheduler_.pick(*this, awaited ? awaited->shape.stream : 0);
  if (task || finishedSome) {
    count(moves_, 1);
    if (task) runParts(task, awaited, epoch);
    count(moves_, 1);
    stalledSince_ = idleSince_ = {};
  } else if (hadParked && isIdling()) {
    idle();
  } else if (hadParked) {
    count(moves_, 2);
    idleSince_ = {};
    backOff();
  }
  return task || hadParked;
}

bool Worker::resumeParked() {
  bool finishedSome = false;
  for (Parked& parked : parked_) {
    const size_t finished =
        std::erase_if(parked.parts, [&](const auto& part) { return part->resume(index_); });
    scheduler_.countFinished(parked.task, finished);
    finishedSome |= finished > 0;
  }
  if (finishedSome) {
    std::erase_if(parked_, [](const Parked& parked) { return parked.parts.empty(); });
    hasParkedParts_ = !parked_.empty();
  }
  return finishedSome;
}

void Worker::runParts(const TaskPtr& task, const Task* awaited, uint64_t epoch) {
  // The parked parts double before they are tried again, which keeps the retries linear in them.
  size_t mayPark = std::max<size_t>(1, parkedCount(*task));
  uint64_t finished = 0, worthwhile = 1;
  const bool isChunked = !task->shares_.empty();
  const auto start = isChunked ? Clock::now() : Clock::time_point{};
  Clock::duration spent{};
  // A brief task stays hidden from the other workers unless it turns out long.
  bool isHidden = task->isBrief_ && task->isBrief_.exchange(false);
  if (isHidden) task->isFullyClaimed_ = true;
  do {
    const Task::Chunk chunk = task->claim(index_, worthwhile);
    if (!chunk.count) break;
    if (auto part = task->run(chunk.first, chunk.count, index_)) {
      park(task, std::move(part));
      if (--mayPark == 0 || !hasRoomFor(*task)) break;
      continue;
    }
    finished += chunk.count;
    if (!isChunked) continue;
    spent = Clock::now() - start + 1ns;
    worthwhile = 1 + finished * shortestChunk / spent;
    if (isHidden && spent > longestAlone) {
      isHidden = task->isFullyClaimed_ = false;
      scheduler_.callWorkers(scheduler_.workerCount());
    }
  } while (isHidden || !hasNews(awaited, epoch));
  if (isChunked && finished && task->shape.partTime)
    task->shape.partTime->store(1 + spent / 1ns / finished, std::memory_order_relaxed);
  scheduler_.countFinished(task, finished);
}

void Worker::park(const TaskPtr& task, std::unique_ptr<Task::Suspended> part) {
  auto parked = std::ranges::find(parked_, task, &Parked::task);
  if (parked == parked_.end()) parked = parked_.insert(parked, {task, {}});
  parked->parts.push_back(std::move(part));
  hasParkedParts_ = true;
}

size_t Worker::parkedCount(const Task& task) const {
  for (const Parked& parked : parked_)
    if (parked.task.get() == &task) return parked.parts.size();
  return 0;
}

// Parts that wait for the host look just like parts that pass barrier after barrier, so the pauses
// have to be cheap for those: mostly a yield, and in a long stall a short sleep now and then.
void Worker::backOff() {
  const auto now = Clock::now();
  if (stalledSince_ == Clock::time_point{}) stalledSince_ = lastPause_ = now;
  if (now - stalledSince_ < greedySpin) return;
  if (now - lastPause_ < 5ms) return std::this_thread::yield();
  std::this_thread::sleep_for(20us);
  lastPause_ = now;
}

bool Worker::isIdling() const {
  return std::ranges::all_of(parked_, [](const Parked& parked) {
    return std::ranges::all_of(parked.parts, [](const auto& part) {
      const auto* idler = dynamic_cast<const Idler*>(part.get());
      return idler && idler->isIdling();
    });
  });
}

void Worker::idle() {
  const auto now = Clock::now();
  if (idleSince_ == Clock::time_point{}) idleSince_ = now;
  if (now - idleSince_ < 2ms)
    backOff();
  else
    std::this_thread::sleep_for(std::min<Clock::duration>((now - idleSince_) / 32, 1ms));

  count(idleRounds_, 1);
  if (!deadlockWatch_.isDue()) return;
  thread_ = gettid();
  if (!deadlockWatch_.isDeadlocked(scheduler_.pulses())) return;
  for (const Parked& parked : parked_)
    for (const auto& part : parked.parts)
      if (static_cast<Idler&>(*part).reportDeadlock(!parked.task->isFullyClaimed_)) return;
}

bool Worker::hasNews(const Task* awaited, uint64_t epoch) const {
  return scheduler_.epoch() != epoch || (awaited && awaited->isDone());
}

// It waits to be called, and so leaves a task that needs only one worker to the host.
void Worker::rest(const Task* awaited, uint64_t epoch) {
  uint32_t state = state_ = Spinning;
  if (!hasNews(awaited, epoch) && !spinUntil([&] { return state_ == Awake; }, politeSpin) &&
      state_.compare_exchange_strong(state, Asleep))
    futexWait(state_, Asleep);
  state_ = Awake;
}

} // namespace heddle::device
