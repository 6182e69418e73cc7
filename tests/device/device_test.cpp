#include "device/heap.h"
#include "device/pool.h"
#include "device/scheduler.h"
#include "device/system.h"
#include "device/transfer.h"

#include <gtest/gtest.h>

#include <sys/mman.h>
#include <xmmintrin.h>

#include <algorithm>
#include <random>
#include <thread>
#include <utility>

namespace heddle::device {
namespace {

constexpr uint64_t megabyte = 1 << 20;

template <class Action>
cudaError_t statusOf(Action action) {
  try {
    action();
    return cudaSuccess;
  } catch (const Failure& failure) {
    return failure.code;
  }
}

TEST(Arena, KeepsRandomAllocationsApartAndGivesEverythingBack) {
  Arena arena(1024 * megabyte);
  EXPECT_EQ(arena.base() % (1ULL << 32), 0);
  std::mt19937_64 random(1);
  std::map<uint64_t, uint64_t> live;
  for (int step = 0; step < 3000; step++) {
    if (live.size() > random() % 200) {
      const auto victim = std::next(live.begin(), static_cast<long>(random() % live.size()));
      arena.free(victim->first, victim->second, MemoryKind::Device);
      live.erase(victim);
      continue;
    }
    const uint64_t bytes = 1 + random() % (8 * megabyte >> random() % 16);
    const uint64_t address = arena.allocate(bytes, MemoryKind::Device, ~0ULL).value();
    ASSERT_EQ(address % (bytes > megabyte ? Arena::pageBytes : Arena::alignment), 0);
    const auto [placed, isNew] = live.emplace(address, bytes);
    ASSERT_TRUE(isNew);
    ASSERT_TRUE(std::next(placed) == live.end() || address + bytes <= std::next(placed)->first);
    ASSERT_TRUE(placed == live.begin() ||
                std::prev(placed)->first + std::prev(placed)->second <= address);
  }
  for (const auto& [address, bytes] : live) arena.free(address, bytes, MemoryKind::Device);
  EXPECT_EQ(arena.usedBytes(MemoryKind::Device), Arena::pageBytes);
}

TEST(Memory, IsCommittedOnlyAsItIsTouched) {
  Memory memory(1, 4096 * megabyte);
  const uint64_t bytes = 1024 * megabyte, address = memory.allocate({.bytes = bytes});
  *pointerTo<char>(address + bytes / 2) = 1;
  std::vector<unsigned char> pages(bytes / 4096);
  ASSERT_EQ(mincore(pointerTo(address), bytes, pages.data()), 0);
  EXPECT_LE(std::ranges::count(pages, 1), Arena::pageBytes / 4096);
  EXPECT_EQ(memory.freeBytes(0), 3 * bytes);
  EXPECT_EQ(statusOf([&] { memory.allocate({.bytes = 3 * bytes + 1}); }),
            cudaErrorMemoryAllocation);
}

TEST(Memory, IsReachedByWholePagesOfItsOwnDeviceAndItsPeers) {
  Memory memory(2, 64 * megabyte);
  const auto reaches = [&](unsigned device, uint64_t address, bool forWriting = true) {
    return memory.reachMap(device)->find(address, forWriting).has_value();
  };
  const uint64_t small = memory.allocate({.bytes = 1});
  const uint64_t large = memory.allocate({.bytes = 3 * megabyte});
  const uint64_t pinned = memory.allocate({.bytes = 1, .kind = MemoryKind::Pinned});
  EXPECT_EQ(memory.reachMap(0)->find(large, true)->begin, small);
  EXPECT_EQ(memory.reachMap(0)->find(large, true)->end, pinned + Arena::pageBytes);
  EXPECT_FALSE(reaches(0, small - 1));
  EXPECT_TRUE(reaches(1, pinned));
  EXPECT_FALSE(reaches(1, small));
  memory.setPeerAccess(1, 0, true);
  EXPECT_TRUE(reaches(1, small));
  memory.release(large);
  EXPECT_FALSE(reaches(0, large));

  const uint64_t host = addressOf(&memory);
  EXPECT_FALSE(reaches(0, host, false));
  memory.adopt(
      {.address = host, .bytes = 8, .origin = Allocation::Origin::Registered, .isWritable = false});
  EXPECT_TRUE(reaches(0, host, false));
  EXPECT_FALSE(reaches(0, host));
}

TEST(Heap, AlignsReusesAndRefusesStrangers) {
  Heap heap(0, 4096);
  const uint64_t first = heap.allocate(1), aligned = heap.allocate(8, 1024);
  EXPECT_EQ(aligned % 1024, 0);
  EXPECT_EQ(heap.allocate(4096), 0);
  EXPECT_FALSE(heap.free(first + 8));
  EXPECT_TRUE(heap.free(first) && heap.free(aligned));
  EXPECT_FALSE(heap.free(first));
  EXPECT_EQ(heap.allocate(4096), first);
}

/// A part is tried again and again until `step` returns true for it.
class Parts : public Task {
public:
  Parts(Shape wanted, std::function<bool(uint64_t)> step) : step_(std::move(step)) {
    shape = wanted;
  }

private:
  struct Retry : Suspended {
    Retry(Parts& task, uint64_t part) : task(task), part(part) {}
    bool resume(unsigned) override { return task.step_(part); }
    Parts& task;
    uint64_t part;
  };

  std::unique_ptr<Suspended> run(uint64_t first, uint64_t count, unsigned) override {
    for (uint64_t part = first; part < first + count; part++)
      if (!step_(part)) return std::make_unique<Retry>(*this, part);
    return nullptr;
  }

  std::function<bool(uint64_t)> step_;
};

class Scheduling : public testing::TestWithParam<unsigned> {
protected:
  TaskPtr submit(Task::Shape shape, std::function<bool(uint64_t)> step,
                 const std::vector<TaskPtr>& after = {}) {
    auto task = std::make_shared<Parts>(shape, std::move(step));
    scheduler.submit(task, after);
    return task;
  }

  Scheduler scheduler{GetParam()};
};

TEST_P(Scheduling, RunsEachPartOnceAndAfterItsDependencies) {
  std::mt19937 random(2);
  std::vector<TaskPtr> tasks{nullptr};
  std::atomic<uint64_t> sum = 0, early = 0;
  uint64_t expected = 0;
  for (int i = 0; i < 2000; i++) {
    const uint64_t parts = random() % 300 >> random() % 8;
    const std::vector after{tasks[random() % tasks.size()], tasks.back()};
    const auto step = [&, after](uint64_t part) {
      early += (after[0] && !after[0]->isDone()) || (after[1] && !after[1]->isDone());
      sum += part + 1;
      return true;
    };
    tasks.push_back(submit({.parts = parts}, step, after));
    expected += parts * (parts + 1) / 2;
    if (random() % 50 == 0) scheduler.wait(tasks.back());
  }
  scheduler.wait(tasks.back());
  EXPECT_EQ(sum, expected);
  EXPECT_EQ(early, 0);
}

TEST_P(Scheduling, HoldsAllResidentPartsAtOnceWithoutTheHostsHelp) {
  constexpr uint64_t parts = 501;
  std::vector<char> hasArrived(parts);
  std::atomic<uint64_t> arrivals = 0;
  const TaskPtr barrier = submit({.parts = parts, .residentParts = parts}, [&](uint64_t part) {
    arrivals += !std::exchange(hasArrived[part], true);
    return arrivals == parts;
  });
  while (!barrier->isDone()) std::this_thread::yield();
  EXPECT_EQ(arrivals, parts);
}

TEST_P(Scheduling, StartsNoMorePartsThanAreResidentAndRunsOtherTasksMeanwhile) {
  std::atomic<bool> isOpen = false;
  std::atomic<uint64_t> highest = 0;
  const TaskPtr waiter = submit({.parts = 10000, .residentParts = 12}, [&](uint64_t part) {
    if (!isOpen && part > highest) highest = part;
    return isOpen.load();
  });
  for (int i = 0; i < 20; i++) scheduler.wait(submit({.parts = 5}, [](uint64_t) { return true; }));
  EXPECT_LT(highest, 12);
  submit({.parts = 1}, [&](uint64_t) { return isOpen = true; });
  scheduler.wait(waiter);
}

TEST_P(Scheduling, KeepsTheHostsRoundingModeFromParts) {
  const unsigned saved = _mm_getcsr(), odd = saved | _MM_ROUND_UP | _MM_FLUSH_ZERO_ON;
  std::atomic<unsigned> seen = 0;
  _mm_setcsr(odd);
  scheduler.wait(submit({.parts = 64}, [&](uint64_t) { return seen |= _mm_getcsr(); }));
  const unsigned after = _mm_getcsr();
  _mm_setcsr(saved);
  EXPECT_EQ(seen & ~_MM_EXCEPT_MASK, _MM_MASK_MASK);
  EXPECT_EQ(after & ~_MM_EXCEPT_MASK, odd & ~_MM_EXCEPT_MASK);
}

INSTANTIATE_TEST_SUITE_P(Workers, Scheduling, testing::Values(1, 3));

TEST(Scheduler, SharesATaskThatWasThoughtBriefOnceItTurnsOutLong) {
  Scheduler scheduler(2);
  std::atomic<uint64_t> partTime = 1;
  std::atomic<std::thread::id> first;
  std::atomic<bool> isShared = false;
  std::atomic<int> runs = 0;
  const auto task =
      std::make_shared<Parts>(Task::Shape{.parts = 8, .partTime = &partTime}, [&](uint64_t) {
        std::thread::id earlier;
        if (first.compare_exchange_strong(earlier, std::this_thread::get_id())) {
          std::this_thread::sleep_for(std::chrono::milliseconds(1));
        } else {
          if (earlier != std::this_thread::get_id()) isShared = true;
          while (!isShared) std::this_thread::yield();
        }
        return ++runs != 0;
      });
  scheduler.submit(task, {});
  scheduler.wait(task);
  EXPECT_EQ(runs, 8);
  EXPECT_GT(partTime, 1);
}

TEST(Scheduler, RunsUrgentTasksFirst) {
  Scheduler scheduler(1);
  std::atomic<bool> isOpen = false;
  const TaskPtr gate = std::make_shared<Parts>(Task::Shape{.parts = 1, .residentParts = 1},
                                               [&](uint64_t) { return isOpen.load(); });
  scheduler.submit(gate, {});
  std::vector<int> order;
  std::vector<TaskPtr> tasks;
  for (const int priority : {0, -2, -1}) {
    const auto step = [&order, priority](uint64_t) { return order.push_back(priority), true; };
    tasks.push_back(std::make_shared<Parts>(Task::Shape{.parts = 1, .priority = priority}, step));
    scheduler.submit(tasks.back(), {&gate, 1});
  }
  isOpen = true;
  for (const TaskPtr& task : tasks) scheduler.wait(task);
  EXPECT_EQ(order, (std::vector{-2, -1, 0}));
}

class Streams : public testing::Test {
protected:
  ~Streams() override {
    isOpen = true;
    context.reset();
  }

  std::shared_ptr<Stream> heldStream() {
    auto stream = context.makeStream(Stream::Kind::NonBlocking);
    stream->enqueue(Poll{[this](const Task&) { return isOpen.load(); }});
    return stream;
  }

  Context& context = System::get().device(0).primaryContext();
  std::atomic<bool> isOpen = false;
};

TEST_F(Streams, ShareFreedPoolMemoryOnlyOnceTheFreeHasHappened) {
  const auto pool = std::make_shared<Pool>(0);
  const auto held = heldStream(), other = context.makeStream(Stream::Kind::NonBlocking);
  const uint64_t first = pool->allocate(1000, *held);
  pool->free(*System::get().memory().find(first), held.get());
  EXPECT_NE(pool->allocate(1000, *other), first);
  pool->setAttribute(cudaMemPoolAttrReleaseThreshold, ~0ULL);
  isOpen = true;
  held->synchronize();
  EXPECT_EQ(pool->allocate(1000, *other), first);
}

TEST_F(Streams, SkipWorkAfterAFaultWhichShowsOnceTheHostWaits) {
  const Buffer word(0, 4);
  *pointerTo<uint32_t>(word.address()) = 1;
  const auto stream = heldStream();
  stream->enqueue(Fill{{word.address()}, {4}, 2, 4});
  EXPECT_TRUE(context.raise(cudaErrorIllegalAddress));
  EXPECT_FALSE(context.raise(cudaErrorAssert));
  EXPECT_EQ(context.stickyError(), cudaSuccess);
  EXPECT_EQ(statusOf([&] { stream->synchronize(); }), cudaErrorIllegalAddress);
  EXPECT_EQ(context.stickyError(), cudaErrorIllegalAddress);
  EXPECT_EQ(*pointerTo<uint32_t>(word.address()), 1);
}

TEST_F(Streams, CopyLargeUnalignedBlocksExactly) {
  const uint64_t bytes = 32 * megabyte + 77;
  const Buffer from(0, bytes + 3), to(0, bytes + 6);
  Stream& stream = *context.legacyStream();
  transfer(stream, Fill{{from.address()}, {bytes + 3}, 0x04030201, 4}, true);
  transfer(stream, Copy{{to.address() + 5}, {from.address() + 2}, {bytes}}, true);
  stream.synchronize();
  const auto *source = pointerTo<char>(from.address()), *target = pointerTo<char>(to.address());
  EXPECT_TRUE(std::equal(source + 2, source + 2 + bytes, target + 5));
  EXPECT_EQ(source[bytes + 2], 4);
  EXPECT_EQ(target[4] | target[bytes + 5], 0);
}

} // namespace
} // namespace heddle::device
