#include "arch/board.h"
#include "arch/occupancy.h"
#include "arch/settings.h"
#include "support/error.h"
#include "support/files.h"

#include <cuda_occupancy.h>
#include <gmock/gmock.h>

namespace heddle::arch {
namespace {

using testing::HasSubstr;
using testing::ThrowsMessage;

Architecture named(std::string_view name) {
  return parseArchitecture(name).value_or(Architecture{});
}

TEST(Architecture, CubinsRunOnLaterMinorVersionsOnly) {
  EXPECT_TRUE(runsOn(named("sm_10"), named("sm_13")));
  EXPECT_TRUE(runsOn(named("sm_90a"), named("sm_90")));
  EXPECT_FALSE(runsOn(named("sm_21"), named("sm_20")));
  EXPECT_FALSE(runsOn(named("sm_13"), named("sm_20")));
}

TEST(Architecture, PtxCompilesUpwardsUnlessItIsSpecific) {
  EXPECT_TRUE(implements(named("sm_90"), named("compute_10")));
  EXPECT_TRUE(implements(named("sm_103"), named("compute_100f")));
  EXPECT_FALSE(implements(named("sm_12"), named("compute_13")));
  EXPECT_FALSE(implements(named("sm_100"), named("compute_90a")));
  EXPECT_FALSE(implements(named("sm_120"), named("compute_100f")));
}

TEST(Architecture, RefusesNamesThatDoNotExist) {
  EXPECT_THAT([] { parseVirtual("compute_21"); }, ThrowsMessage<Error>(HasSubstr("only sm_21")));
  for (const char* name : {"sm_22", "sm_80a", "sm_", "sm_20x", "compute_20", ""})
    EXPECT_THROW(parseReal(name), Error) << name;
}

TEST(Chip, EveryRealArchitectureHasItsReference) {
  for (const unsigned version : realVersions())
    EXPECT_EQ(referenceChip({version}).architecture.version, version);
}

TEST(Board, AllMatchTheirPublishedFigures) {
  struct Row {
    const char* name;
    unsigned version, cores;
    double gigabytesPerSecond;
    unsigned fp64Ratio;
  };
  const std::vector<Row> rows = {
      {"8800 GTX", 10, 128, 86.4, 0},     {"9800-GTX", 11, 128, 70.4, 0},
      {"gt240", 12, 96, 54.4, 0},         {"GTX280", 13, 240, 141.7, 8},
      {"gtx295", 13, 240, 111.9, 8},      {"c1060", 13, 240, 102.4, 8},
      {"gtx480", 20, 480, 177.4, 8},      {"C2050", 20, 448, 144.0, 2},
      {"gtx580", 20, 512, 192.4, 8},      {"gtx460", 21, 336, 86.4, 12},
      {"GTX 560 Ti", 21, 384, 128.3, 12}, {"gtx680", 30, 1536, 192.3, 24},
      {"k20c", 35, 2496, 208.0, 3},       {"gtx980", 52, 2048, 224.4, 32},
      {"gtx1080", 61, 2560, 320.3, 32},   {"v100", 70, 5120, 898.0, 2},
      {"t4", 75, 2560, 320.0, 32},        {"a100", 80, 6912, 1555.2, 2},
      {"rtx4090", 89, 16384, 1008.0, 64}, {"h100", 90, 16896, 3352.3, 2}};
  ASSERT_EQ(rows.size(), boardIds().size());
  for (const Row& row : rows) {
    SCOPED_TRACE(row.name);
    const Board board = loadBoard(row.name);
    EXPECT_EQ(board.chip.architecture.version, row.version);
    EXPECT_EQ(board.smCount * board.chip.sm.cores, row.cores);
    EXPECT_NEAR(board.bytesPerSecond() / 1e9, row.gigabytesPerSecond, 0.1);
    const uint32_t fp64 = board.chip.timing(OpClass::Fp64).throughput;
    EXPECT_EQ(fp64 == 0 ? 0 : board.chip.timing(OpClass::Fp32).throughput / fp64, row.fp64Ratio);
    EXPECT_EQ(board.devices, board.id == "gtx295" ? 2 : 1);
  }
}

TEST(Board, EveryNumberSaysHowItIsKnown) {
  for (const std::string_view id : boardIds())
    for (const auto& [key, setting] : readBoardSettings(id, {})) {
      const bool isNumber = std::isdigit(setting.text()[0]) != 0;
      EXPECT_FALSE(isNumber && setting.provenance == Provenance::Unstated) << id << ' ' << key;
    }
}

TEST(Board, AWrongNameSuggestsTheNearest) {
  EXPECT_THAT([] { loadBoard("GTX 285"); }, ThrowsMessage<Error>(HasSubstr("mean 'gtx280'")));
  EXPECT_THAT([] { loadBoard("no/such.toml"); }, ThrowsMessage<Error>(HasSubstr("no board file")));
}

TEST(Board, OverridesBeatTheBoardAndItsChip) {
  const std::vector<std::string> overrides = {"sm_count=3", "limits.block = 64, 32, 2",
                                              "memory.size=1.5 GB"};
  const Board board = loadBoard("gtx480", overrides);
  EXPECT_EQ(board.smCount, 3);
  EXPECT_THAT(board.chip.limits.block, testing::ElementsAre(64, 32, 2));
  EXPECT_EQ(board.memory.bytes, 3ULL << 29);
}

TEST(BoardFile, StartsFromOthersFoundBesideIt) {
  const TemporaryFolder folder;
  writeFile(folder / "wide.toml", "version = 1\nbase = 'gf110'\nsm.warps = 64\n");
  writeFile(folder / "first.toml", "version = 1\nbase = 'GTX 480'\nchip = 'wide.toml'\n");
  writeFile(folder / "my card.toml", "\xEF\xBB\xBFversion = 1\r\nbase = 'first.toml'\r\n\r\n"
                                     "[measured.clocks]\r\nsm_mhz = 1500.0\r\n");
  const Board board = loadBoard(folder / "my card.toml");
  EXPECT_EQ(board.id, "my card");
  EXPECT_EQ(board.smCount, 15);
  EXPECT_EQ(board.clocks.smMegahertz, 1500);
  EXPECT_EQ(board.chip.name, "WIDE");
  EXPECT_EQ(board.chip.sm.warps, 64);
  EXPECT_EQ(board.chip.timing(OpClass::Fp64).throughput, 4);
}

TEST(BoardFile, MistakesAreRefusedByName) {
  const std::string start = "version = 1\nbase = 'gtx280'\n";
  const std::vector<std::pair<std::string, std::string>> cases = {
      {start + "sm_cuont = 3", "x.toml:3: unknown key 'sm_cuont'; did you mean 'sm_count'?"},
      {start + "[clocks]\nsm_count = 3", "'sm_count' belongs above the first [table]"},
      {start + "sm_count = 0", "x.toml:3: 'sm_count' is '0', and must be from 1 to 4096"},
      {start + "sm_count = 2.5", "must be a whole number"},
      {start + "sm_count = nan", "must be a whole number"},
      {start + "sm_count = 2000-01-01", "'sm_count' must be a number"},
      {start + "sm_count = ", "x.toml:3: "},
      {start + "sm_count = 1\n[measured]\nsm_count = 2", "'sm_count' is set again"},
      {start + "memory.ecc = 3", "'memory.ecc' is '3', and must be one of false, true"},
      {start + "memory.size = '8 GB'", "at most 4 GB"},
      {start + "limits.grid = [1, 2]", "a list of 3 numbers"},
      {start + "sm.warps = 8", "'sm.warps' is '8', and must be at least 16"},
      {start + "architecture = 'sm_22'", "'architecture' is 'sm_22'"},
      {start + "chip = 'gt201'", "x.toml:3: unknown chip 'gt201'; did you mean 'gt200'?"},
      {start + "a.b.c.d.e.f = 1", "nested too deeply"},
      {start + std::string(1 << 20, '#'), "at most 32 KB"},
      {"version = 1\nbase = 'x.toml'", "circle"},
      {"version = 1\nname = 'A'\nchip = 'g80'", "'sm_count' is not set"},
      {"version = 2", "reads version 1"},
      {"", "needs `version = 1`"}};
  const TemporaryFolder folder;
  for (const auto& [text, message] : cases) {
    writeFile(folder / "x.toml", text);
    EXPECT_THAT([&] { loadBoard(folder / "x.toml"); }, ThrowsMessage<Error>(HasSubstr(message)));
  }
}

TEST(Occupancy, FollowsTheRulesOfTeslaAndFermi) {
  struct Row {
    unsigned version;
    BlockDemand demand;
    uint32_t blocks;
    Resource limit;
  };
  const std::vector<Row> rows = {{10, {256, 10}, 3, Resource::Warps},
                                 {10, {256, 11}, 2, Resource::Registers},
                                 {10, {96, 16}, 4, Resource::Registers},
                                 {13, {512, 16}, 2, Resource::Registers},
                                 {13, {512, 17}, 1, Resource::Registers},
                                 {13, {160, 88}, 0, Resource::Registers},
                                 {13, {64, 8, 4097}, 3, Resource::SharedMemory},
                                 {13, {32, 8}, 8, Resource::Blocks},
                                 {20, {256, 20}, 6, Resource::Warps},
                                 {20, {256, 21}, 5, Resource::Registers},
                                 {20, {64, 8, 5000, 1, 0}, 3, Resource::SharedMemory}};
  for (const Row& row : rows) {
    const Occupancy result = occupancy(referenceChip({row.version}), row.demand);
    EXPECT_EQ(result.blocks, row.blocks) << row.version << ' ' << row.demand.registersPerThread;
    EXPECT_TRUE(result.isLimitedBy(row.limit)) << name(row.limit);
  }
  EXPECT_EQ(maxThreadsPerBlock(referenceChip({13}), 88), 128);
  EXPECT_EQ(maxRegistersPerThread(referenceChip({90}), 256, 6), 40);
}

cudaOccResult toolkitOccupancy(const Chip& chip, const BlockDemand& demand) {
  cudaOccDeviceProp device;
  device.computeMajor = static_cast<int>(chip.architecture.majorVersion());
  device.computeMinor = static_cast<int>(chip.architecture.minorVersion());
  device.maxThreadsPerBlock = static_cast<int>(chip.limits.threadsPerBlock);
  device.maxThreadsPerMultiprocessor = static_cast<int>(chip.sm.warps * 32);
  device.regsPerBlock = static_cast<int>(chip.registers.perBlock);
  device.regsPerMultiprocessor = static_cast<int>(chip.registers.perSm);
  device.warpSize = 32;
  device.sharedMemPerBlock = chip.shared.perBlock;
  device.sharedMemPerMultiprocessor = chip.shared.perSm;
  device.sharedMemPerBlockOptin = chip.shared.perBlockOptIn;
  device.reservedSharedMemPerBlock = chip.shared.reservedPerBlock;
  device.numSms = 1;

  cudaOccFuncAttributes kernel;
  kernel.maxThreadsPerBlock = device.maxThreadsPerBlock;
  kernel.numRegs = static_cast<int>(demand.registersPerThread);
  kernel.shmemLimitConfig = FUNC_SHMEM_LIMIT_OPTIN;
  kernel.maxDynamicSharedSizeBytes = chip.shared.perBlockOptIn;
  kernel.numBlockBarriers = static_cast<int>(demand.barriers);

  cudaOccDeviceState state;
  state.carveoutConfig = static_cast<int>(demand.carveoutPercent);
  state.cacheConfig = demand.carveoutPercent == 0    ? CACHE_PREFER_L1
                      : demand.carveoutPercent == 50 ? CACHE_PREFER_EQUAL
                                                     : CACHE_PREFER_SHARED;
  cudaOccResult result{};
  EXPECT_EQ(cudaOccMaxActiveBlocksPerMultiprocessor(&result, &device, &kernel, &state,
                                                    static_cast<int>(demand.threads),
                                                    demand.sharedBytes),
            CUDA_OCC_SUCCESS);
  return result;
}

void expectAsToolkit(const Chip& chip, const BlockDemand& demand) {
  const cudaOccResult expected = toolkitOccupancy(chip, demand);
  const Occupancy result = occupancy(chip, demand);
  const auto summary = [&](auto blocks, auto registers, auto shared, bool byRegisters) {
    return std::array<uint64_t, 4>{uint64_t(blocks), uint64_t(registers), shared, byRegisters};
  };
  EXPECT_EQ(summary(result.blocks, result.registersPerBlock, result.sharedBytesPerBlock,
                    result.blocks == result.blocksAllowed[size_t(Resource::Registers)]),
            summary(expected.activeBlocksPerMultiprocessor, expected.allocatedRegistersPerBlock,
                    expected.allocatedSharedMemPerBlock,
                    expected.activeBlocksPerMultiprocessor == expected.blockLimitRegs))
      << chip.name << ": " << demand.threads << " threads, " << demand.registersPerThread
      << " registers, " << demand.sharedBytes << " bytes, " << demand.carveoutPercent << '%';
}

TEST(Occupancy, AgreesWithTheToolkitFromKepler) {
  for (const std::string_view id : boardIds()) {
    const Chip chip = loadBoard(id).chip;
    if (chip.architecture.version < 30) continue;
    for (const uint32_t threads : {1, 32, 33, 96, 160, 256, 416, 672, 1024, 1025})
      for (const uint32_t registers : {0, 8, 32, 33, 40, 63, 65, 129, 255})
        for (const uint64_t shared : {0, 1, 3000, 8192, 17000, 49152, 49153, 101376, 232448})
          for (const uint32_t percent : {0, 50, 100})
            if (registers <= chip.registers.perThread && !HasFailure())
              expectAsToolkit(chip, {threads, registers, shared, 1 + threads % 7, percent});
  }
}

} // namespace
} // namespace heddle::arch
