#pragma once

#include "arch/chip.h"

// What only the timing model needs to know of a chip. docs/boards.md describes each key. Sizes are
// in bytes, and a time is in SM clocks unless its name or its group says otherwise.
namespace heddle::arch {

class SettingsReader;

/// Which ready warp a scheduler takes. The last two stay with one warp while it can issue.
enum class Policy : uint8_t { RoundRobin, Oldest, Youngest };

/// How the lanes of a global access become transactions.
enum class Coalescing : uint8_t {
  Strict,   ///< 1.0: a half-warp in perfect order, or else one for each lane.
  Segments, ///< 1.2: the segments that a half-warp touches, shrunk to fit.
  Lines,    ///< 2.0: the lines touched by as many lanes as make 128 bytes.
  Sectors,  ///< 5.0: the lines that the warp touches.
};

struct Pipeline {
  Policy policy = Policy::RoundRobin;
  uint32_t issueClocks = 0;     ///< From one issue of a scheduler to its next,
  uint32_t warpIssueClocks = 0; ///< and to that of the same warp.
  bool forwards = false;
  uint32_t forwardingClocks = 0; ///< What forwarding saves.
  bool replays = false;          ///< Each further pass of an access takes an issue slot.
  bool fp64IssuesAlone = false;
  uint32_t specialMultiplies = 0;   ///< FP32 multiplies a clock on the special-function units.
  uint32_t halfWordClocks = 0;      ///< Added to a multiply that picks a part of a register.
  uint32_t memoryQueue = 0;         ///< Accesses that may wait for the load/store unit.
  uint32_t unitQueue = 0;           ///< Instructions that may wait for a unit of uneven latency.
  uint32_t memoryIssueClocks = 0;   ///< What an access takes to leave its scheduler, at least,
  uint32_t operandClocks = 0;       ///< and for each register that it reads.
  uint32_t addressClocks = 0;       ///< Of a pass through the SM's address unit, if it has one,
  uint32_t addressLatency = 0;      ///< and what each further pass adds to the result's latency.
  bool hasLightLanes = false;       ///< Half of the core's lane groups do nothing but FP32.
  uint32_t switchClocks = 0;        ///< For a part of a divided warp to give way to another.
  uint32_t warpgroupThroughput = 0; ///< Multiply-adds of 16 bits a clock, for `wgmma`.
  uint32_t fenceLatency = 0;
  uint32_t guardLatency = 0; ///< Until a new predicate can guard an instruction or a branch.
  uint32_t instructionBytes = 0;
  std::array<uint32_t, unitCount> groups{}; ///< Of lanes, that work on different instructions.
};

struct Banks {
  uint32_t lanes = 0;       ///< Served in one pass, at most.
  bool multicasts = false;  ///< A pass can broadcast any number of words, not just one.
  bool mergesPairs = false; ///< Lanes that read in pairs halve the passes of a wide load.
  uint32_t passClocks = 0;
  uint32_t conflictLatency = 0, replayLatency = 0;  ///< Added once, and for each further pass.
  uint32_t atomicLatency = 0;                       ///< For each further lane on one address.
  uint32_t wideLatency = 0;                         ///< For each further pass of a wide access.
  bool carriesShuffles = false;                     ///< They queue with accesses, and take a pass.
  uint32_t remoteLatency = 0, remotePassClocks = 0; ///< In another block of the cluster.
  uint32_t clusterLatency = 0;                      ///< What a cluster's barrier adds to a block's.
};

struct FirstLevel {
  Coalescing coalescing = Coalescing::Sectors;
  uint32_t bytes = 0; ///< With the shared memory that is carved out of it; 0 if there is no L1.
  uint32_t ways = 0, fetchBytes = 0, passClocks = 0;
  bool cachesGlobal = false, writesBackLocal = false, allocatesOnWrite = false;
  uint32_t reads = 0, writes = 0; ///< Transactions that an SM may have under way.
  uint32_t queue = 0; ///< Accesses that may wait for it after they have read their registers.
  /// Lines looked up in one pass. If set, data moves in a later stage with shared memory's banks.
  uint32_t tagsPerPass = 0;
  uint32_t mergedWrites = 0;  ///< That may join the write before them, if that is under way.
  uint32_t spareCarveout = 0; ///< At most this much shared memory beyond what blocks need.
  uint32_t textureBytes = 0, textureWays = 0; ///< With none, textures use the L1 cache.
};

/// Times and rates are in L2 clocks.
struct Interconnect {
  uint32_t smsPerCluster = 0;
  uint32_t latency = 0;                   ///< Each way.
  uint32_t smBytes = 0, clusterBytes = 0; ///< A clock, each way.
  uint32_t smRequestBytes = 0;            ///< In place of `smBytes`, towards the L2 cache.
  uint32_t headerBytes = 0;               ///< What a request costs beside its data.
  /// Only a request without data, or with byte masks, then pays for a header.
  bool packsHeaders = false;
};

/// Times and rates are in L2 clocks.
struct SecondLevel {
  uint32_t textureBytesPerChannel = 0; ///< Where only textures are cached.
  uint32_t slicesPerChannel = 0, ways = 0, fetchBytes = 0;
  uint32_t latency = 0, sliceBytes = 0, sliceWriteBytes = 0, atomicClocks = 0;
  uint32_t inputBytes = 0; ///< Of requests from SMs, for a slice; 0 for no limit.
  uint32_t tagClocks = 0;  ///< For each request.
  uint32_t multicast = 0;  ///< Reads of the same sectors that a busy slice serves as one.
  /// Between two atomics on one address.
  uint32_t integerAtomicPs = 0, floatAtomicPs = 0;
  bool gathersWrites = false; ///< It fills a partly written sector only once it has to.
  uint32_t partitions = 0, linkLatency = 0, linkBytes = 0; ///< The link's are for one slice.
};

struct Dram {
  uint32_t channelBits = 0, interleaveBytes = 0;
  bool isHashed = false;
  uint32_t hashSpanBytes = 0; ///< Less than this is spread at random, and not evenly.
  bool staggersRefresh = false;
  uint32_t banks = 0, rowBytes = 0, burstBytes = 0, queue = 0;
  uint32_t latencyNs = 0; ///< Of a read from an open row, through the controller.
  uint32_t activateNs = 0, prechargeNs = 0, rowCycleNs = 0, activateGapNs = 0, turnaroundNs = 0;
  uint32_t refreshNs = 0, refreshIntervalNs = 0;
  uint32_t eccSpanBytes =
      0;                    ///< What one burst of check bits covers; 0 if they have their own pins.
  uint32_t copyPercent = 0; ///< Of the peak rate, for the copy engines' work within the device.
};

/// One of a series of read-only caches, nearest first. A TLB's line is a page.
struct CacheLevel {
  uint32_t lines = 0, lineBytes = 0, ways = 0;
  uint32_t sms = 0;         ///< That share one; 0 for all.
  uint32_t missLatency = 0; ///< What going on to the next level adds.
};

struct Dispatch {
  uint32_t startClocks = 0, endClocks = 0; ///< Before a launch's first block, and after its last.
  uint32_t blockClocks = 0;                ///< Between two blocks, over the whole chip.
  uint32_t megahertz = 0;                  ///< Of the clock that counts those; 0 for the SM's.
  uint32_t exitClocks = 0;                 ///< From a warp's last issue until it has left.
  uint32_t codeBytes = 0; ///< Of its start, that a launch finds in the shared instruction caches.
  uint32_t blockLatency = 0, warpClocks = 0; ///< Until a block's first warp, and between warps.
  uint32_t queues = 0;                       ///< That the streams share, for each engine.
  bool signalsTogether = false; ///< Kernels issued back to back report their end as one.
};

struct HostLink {
  uint32_t callNs = 0;    ///< That the host spends on queueing one piece of work,
  uint32_t queueNs = 0;   ///< until the device sees it,
  uint32_t syncNs = 0;    ///< and from its end until a waiting host goes on.
  uint32_t latencyNs = 0; ///< Of a round trip over the bus.
  uint32_t pinnedMegabytes = 0, pageableMegabytes = 0; ///< A second, each way.
};

struct Microarchitecture {
  Pipeline pipeline;
  Banks banks;
  FirstLevel l1;
  Interconnect interconnect;
  SecondLevel l2;
  Dram dram;
  std::vector<CacheLevel> constantCaches, instructionCaches, tlbs;
  uint32_t prefetchLines = 0; ///< Of instructions.
  Dispatch dispatch;
  HostLink host;
};

Microarchitecture readMicroarchitecture(SettingsReader& reader);
/// Refuses values that are each possible but contradict one another, or the rest of the chip.
void checkMicroarchitecture(const Chip& chip, const SettingsReader& reader);

} // namespace heddle::arch
