#include "record/journal.h"
#include "support/files.h"
#include "timing/crew.h"
#include "timing/engines.h"
#include "timing/memory/calendar.h"
#include "timing/memory/dram.h"
#include "timing/memory/memory_system.h"
#include "timing/sm/banks.h"
#include "timing/sm/coalescer.h"
#include "timing/sm/parts.h"
#include "timing/sm/warp_scheduler.h"

#include <gmock/gmock.h>

#include <filesystem>

namespace heddle::timing {
namespace {

using arch::Coalescing;
using record::Traffic;
using testing::ElementsAre;
using testing::HasSubstr;

LaneAddresses strided(uint64_t start, uint64_t stride, unsigned bytes = 4) {
  LaneAddresses access{.lanes = ~0U, .bytes = bytes};
  for (unsigned lane = 0; lane < warpSize; ++lane) access.of[lane] = start + lane * stride;
  return access;
}

std::vector<unsigned> transactionBytes(Coalescing rule, const LaneAddresses& access) {
  std::vector<Transaction> transactions;
  coalesce(rule, access, transactions);
  std::vector<unsigned> sizes(transactions.size());
  std::ranges::transform(transactions, sizes.begin(), [](const Transaction& made) {
    return countOf(made.sectors) * sectorBytes;
  });
  return sizes;
}

TEST(Coalescer, FollowsTheGuidesWorkedCase) {
  const LaneAddresses misaligned = strided(132, 4);
  EXPECT_EQ(transactionBytes(Coalescing::Strict, misaligned), std::vector(32, 32U));
  EXPECT_THAT(transactionBytes(Coalescing::Segments, misaligned), ElementsAre(128, 64, 32));
  EXPECT_THAT(transactionBytes(Coalescing::Lines, misaligned), ElementsAre(128, 32));
}

TEST(Coalescer, ServesAlignedWarpsInFewTransactions) {
  EXPECT_THAT(transactionBytes(Coalescing::Strict, strided(0, 4)), ElementsAre(64, 64));
  EXPECT_EQ(transactionBytes(Coalescing::Strict, strided(0, 16, 16)), std::vector(4, 128U));
  EXPECT_EQ(transactionBytes(Coalescing::Strict, strided(0, 2, 2)).size(), 32);
  EXPECT_THAT(transactionBytes(Coalescing::Segments, strided(0, 1, 1)), ElementsAre(32, 32));
  EXPECT_EQ(transactionBytes(Coalescing::Lines, strided(0, 0, 16)), std::vector(4, 32U));
  EXPECT_THAT(transactionBytes(Coalescing::Sectors, strided(0, 0, 16)), ElementsAre(32));
}

TEST(Coalescer, CountsLanesThatMeetAtAnAddress) {
  LaneAddresses access = strided(0, 4);
  access.of[5] = access.of[6] = access.of[7];
  std::vector<Transaction> transactions;
  coalesce(Coalescing::Sectors, access, transactions);
  EXPECT_EQ(countRounds(access, transactions), 2);
  EXPECT_EQ(transactions.at(0).rounds, 3);
  EXPECT_EQ(transactions.at(0).partial, 1);
}

TEST(Banks, FollowEachGenerationsRules) {
  struct Case {
    const char* board;
    unsigned stride, bytes, passes;
  };
  for (const auto [board, stride, bytes, passes] : std::vector<Case>{{"gtx280", 4, 4, 2},
                                                                     {"gtx280", 0, 4, 2},
                                                                     {"gtx280", 64, 4, 32},
                                                                     {"gtx280", 1, 1, 8},
                                                                     {"gtx280", 8, 8, 8},
                                                                     {"gtx480", 1, 1, 1},
                                                                     {"gtx480", 8, 4, 2},
                                                                     {"gtx480", 8, 8, 2},
                                                                     {"gtx480", 132, 4, 1},
                                                                     {"gtx480", 128, 4, 32},
                                                                     {"k20c", 8, 4, 1},
                                                                     {"k20c", 8, 8, 1},
                                                                     {"k20c", 128, 4, 16},
                                                                     {"h100", 16, 16, 4},
                                                                     {"h100", 0, 16, 2}})
    EXPECT_EQ(countPasses(arch::loadBoard(board).chip, strided(0, stride, bytes), false).taken,
              passes)
        << board << ", stride " << stride << ", " << bytes << " bytes";
  EXPECT_EQ(countPasses(arch::loadBoard("h100").chip, strided(0, 0), true).taken, 32);
}

TEST(Cache, ReplacesTheLeastRecentlyUsedLineThatAwaitsNothing) {
  Cache cache;
  cache.resize(3, 3);
  for (const uint32_t key : {1, 2, 3, 1}) cache.claim(key);
  EXPECT_EQ(cache.claim(4).evictedKey, 2);
  cache.find(3)->pending = cache.find(1)->pending = 1;
  cache.find(4);
  const Cache::Place place = cache.claim(5);
  EXPECT_EQ(place.evictedKey, 4);
  place.line->pending = 1;
  EXPECT_EQ(cache.claim(6).line, nullptr);
  cache.clear();
  EXPECT_EQ(cache.find(5), nullptr);
}

TEST(Cache, HasASectorOnceWritesHaveCoveredIt) {
  CacheLine line{};
  const Transaction halves{.sectors = 0b0111, .partial = 0b0011, .bytes = 64};
  line.gather(halves);
  EXPECT_EQ(line.valid, 0b0100);
  line.gather(halves);
  EXPECT_EQ(line.valid, 0b0111);
}

TEST(Parts, StayApartUntilTheCodeJoinsThem) {
  Parts parts;
  const auto enter = [&](uint32_t lanes, Join join) {
    std::vector<uint32_t> found;
    parts.enter(lanes, join);
    parts.forEach(lanes, [&](uint8_t, uint32_t part) { found.push_back(part); });
    return found;
  };
  EXPECT_THAT(enter(0xff, Join::Never), ElementsAre(0xff));
  EXPECT_THAT(enter(0x0f, Join::Never), ElementsAre(0x0f));
  EXPECT_THAT(enter(0xff, Join::Never), ElementsAre(0x0f, 0xf0));
  EXPECT_THAT(enter(0xff, Join::After), ElementsAre(0x0f, 0xf0));
  EXPECT_THAT(enter(0xff, Join::Never), ElementsAre(0xff));
  EXPECT_THAT(enter(~0U, Join::Before), ElementsAre(~0U));
}

TEST(Crew, DoesEveryTaskAndThrowsWhatTheFirstThrew) {
  std::array<int, 50> runs{};
  Crew crew(3, [&](size_t task, uint32_t) {
    if (++runs[task] == 2 && task % 20 == 7) throw std::runtime_error(std::to_string(task));
  });
  crew.begin(runs.size(), true);
  crew.finish(runs.size());
  crew.begin(runs.size(), true);
  EXPECT_THAT([&] { crew.finish(10); },
              testing::ThrowsMessage<std::runtime_error>(testing::StrEq("7")));
  EXPECT_THAT(runs, testing::Each(2));
}

TEST(Calendar, ServesInOrderHoweverFarAhead) {
  const auto calendar = std::make_unique<Calendar>();
  std::array<Packet, 4> packets;
  const std::array<Cycle, 4> due{100'000, 7, 4096 + 7, 7};
  for (uint32_t at = 0; at < 4; ++at) {
    packets[at].sm = at;
    calendar->post(packets[at], due[at]);
  }
  std::vector<uint32_t> order;
  calendar->run(
      never,
      [&](const Packet& packet, Cycle now) {
        EXPECT_EQ(now, due[packet.sm]);
        order.push_back(packet.sm);
      },
      [](const Packet&) {});
  EXPECT_THAT(order, ElementsAre(1, 3, 2, 0));
}

TEST(Dram, ServesAnOpenRowBeforeAnOlderRequest) {
  const std::vector<std::string> oneBank{"dram.banks=1"};
  const arch::Board board = arch::loadBoard("gtx480", oneBank);
  DramChannel channel(board, 0);
  record::TrafficCounts traffic;
  std::array<Packet, 3> packets;
  const std::array<uint64_t, 3> addresses{0, 1 << 20, lineBytes};
  for (uint32_t at = 0; at < 3; ++at) {
    packets[at].sectors = 0xf;
    packets[at].channelLine = addresses[at] / lineBytes;
    packets[at].traffic = &traffic;
    channel.add(packets[at], 1000);
  }
  std::vector<uint64_t> order;
  for (Cycle now = 1000; !channel.isIdle();) {
    const DramChannel::Service service = channel.serve(now);
    order.push_back(service.packet.channelAddress());
    now = service.nextTurn;
  }
  EXPECT_THAT(order, ElementsAre(0, lineBytes, 1 << 20));
  EXPECT_EQ(traffic[Traffic::DramRowHits], 1);
  EXPECT_EQ(traffic[Traffic::DramReadBytes], 3 * lineBytes);
}

/// The share of the peak rate at which a burst of reads, `stride` lines apart, is answered.
double readRate(const char* name, uint64_t stride) {
  constexpr uint32_t count = 4096;
  const arch::Board board = arch::loadBoard(name);
  const auto memory = std::make_unique<MemorySystem>(board);
  record::TrafficCounts traffic;
  std::vector<Packet> packets(count);
  for (uint32_t at = 0; at < count; ++at) {
    packets[at] = Packet{{at * stride, 0xf}};
    packets[at].sm = at % board.smCount;
    packets[at].traffic = &traffic;
    memory->send(packets[at], 0, 0);
  }
  memory->exchange();
  memory->run(0, never);
  const Cycle end =
      std::ranges::max(packets, {}, [](const Packet& packet) -> Cycle { return packet.due; }).due;
  return count * lineBytes / (1e-9 * Clocks(board).nanosecondsOf(end)) / board.bytesPerSecond();
}

TEST(MemorySystem, CampsOnAPartitionUnlessAddressesAreHashed) {
  EXPECT_THAT(readRate("gtx280", 1), testing::AllOf(testing::Gt(0.7), testing::Lt(1)));
  EXPECT_LT(readRate("gtx280", 16), 1.0 / 8);
  EXPECT_GT(readRate("gtx480", 12), 0.5);
}

TEST(WarpScheduler, TakesReadyWarpsByItsPolicy) {
  const auto order = [](arch::Policy policy) {
    WarpScheduler scheduler(0, policy);
    std::array<Warp, 3> warps;
    for (Warp& warp : warps) scheduler.add(warp);
    for (const Warp& warp : warps) scheduler.expect(warp, &warp == &warps[1] ? 0 : 1);
    std::string picks;
    for (Cycle now = 0; now < 4; ++now) {
      scheduler.promote(now, [](Warp&) {});
      const Warp* warp = scheduler.pick(now, [](const Warp&) { return Cycle{0}; });
      picks += std::to_string(warp - warps.data());
      scheduler.expect(*warp, now == 1 ? never : now + 1);
    }
    return picks;
  };
  EXPECT_EQ(order(arch::Policy::RoundRobin), "1201");
  EXPECT_EQ(order(arch::Policy::Oldest), "1100");
  EXPECT_EQ(order(arch::Policy::Youngest), "1122");
}

TEST(Engine, HoldsCommandsBehindOneThatIsNotReadyUnlessItHasMoreQueues) {
  Command waiting{0, false}, ready{1, true};
  for (const uint32_t queues : {1, 32}) {
    Engine engine(queues, 1);
    engine.enqueue(waiting, 0);
    engine.enqueue(ready, 1);
    EXPECT_EQ(engine.start(), queues == 1 ? nullptr : &ready);
  }
}

TEST(Journal, KeepsWhatWasFinishedWhenItsWriterDies) {
  const TemporaryFolder folder;
  record::Journal journal(folder.path());
  const uint32_t kernel = journal.add(record::Kernel{.name = "f()", .instructions = {{"EXIT"}}});
  const std::array<record::InstructionCounters, 1> counters{{{.cyclesCaused = 1ULL << 40}}};
  for (const uint64_t number : {1, 0, 2})
    journal.add({.kernel = kernel, .number = number}, counters);
  const std::filesystem::path path = *std::filesystem::directory_iterator(folder.path());
  std::filesystem::resize_file(path, std::filesystem::file_size(path) - 1);

  const record::Profile profile = record::readJournals(folder.path());
  ASSERT_EQ(profile.launches.size(), 2);
  EXPECT_EQ(profile.launches[0].number, 0);
  EXPECT_EQ(profile.kernels.at(0).instructions.at(0).text, "EXIT");
  EXPECT_EQ(profile.kernels.at(0).counters.at(0).cyclesCaused, 2ULL << 40);
}

} // namespace
} // namespace heddle::timing
