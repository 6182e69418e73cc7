#include "arch/microarchitecture.h"

#include "arch/settings_reader.h"

#include <fmt/core.h>

namespace heddle::arch {
namespace {

using Range = SettingsReader::Range;

constexpr Range delay{0, 1'000'000}, positiveDelay{1, 1'000'000}, interval{1, 1024};
constexpr Range rate{1, 1 << 20}, entries{1, 1 << 16}, ways{1, 256}, cacheBytes{0, 1 << 26};
constexpr Range withinLine{32, 128};

Pipeline readPipeline(SettingsReader& reader) {
  constexpr std::array<std::string_view, 3> policies = {"round_robin", "oldest", "youngest"};
  Pipeline pipeline;
  pipeline.policy = static_cast<Policy>(reader.choice("sm.policy", policies));
  pipeline.issueClocks = reader.number("sm.issue_clocks", interval);
  pipeline.warpIssueClocks = reader.number("sm.warp_issue_clocks", interval);
  pipeline.forwards = reader.flag("sm.forwarding");
  pipeline.forwardingClocks = reader.number("sm.forwarding_clocks", {0, 1024});
  pipeline.replays = reader.flag("sm.replays");
  pipeline.fp64IssuesAlone = reader.flag("sm.fp64_issues_alone");
  pipeline.halfWordClocks = reader.number("sm.half_word_clocks", {0, 64});
  pipeline.specialMultiplies = reader.number("sm.special_multiplies", {0, 4096});
  pipeline.memoryQueue = reader.number("sm.memory_queue", entries);
  pipeline.unitQueue = reader.number("sm.unit_queue", {0, 1024});
  pipeline.memoryIssueClocks = reader.number("sm.memory_issue_clocks", {0, 1024});
  pipeline.operandClocks = reader.number("sm.operand_clocks", {0, 1024});
  pipeline.addressClocks = reader.number("sm.address_clocks", {0, 1024});
  pipeline.addressLatency = reader.number("sm.address_latency", delay);
  pipeline.hasLightLanes = reader.flag("sm.light_lanes");
  pipeline.switchClocks = reader.number("sm.switch_clocks", delay);
  pipeline.warpgroupThroughput = reader.number("sm.warpgroup_throughput", {0, rate.highest});
  pipeline.fenceLatency = reader.number("sm.fence_latency", delay);
  pipeline.guardLatency = reader.number("sm.guard_latency", delay);
  pipeline.instructionBytes = reader.number("isa.instruction_bytes", {4, 32});
  for (size_t unit = 0; unit < unitCount; ++unit)
    pipeline.groups[unit] =
        reader.number(fmt::format("units.{}", name(static_cast<Unit>(unit))), {1, 128});
  return pipeline;
}

Banks readBanks(SettingsReader& reader) {
  Banks banks;
  banks.lanes = reader.number("shared.lanes", {1, 32});
  banks.multicasts = reader.flag("shared.multicast");
  banks.mergesPairs = reader.flag("shared.merges_pairs");
  banks.passClocks = reader.number("shared.pass_clocks", interval);
  banks.conflictLatency = reader.number("shared.conflict_latency", delay);
  banks.replayLatency = reader.number("shared.replay_latency", delay);
  banks.atomicLatency = reader.number("shared.atomic_latency", delay);
  banks.wideLatency = reader.number("shared.wide_latency", delay);
  banks.carriesShuffles = reader.flag("shared.carries_shuffles");
  banks.remoteLatency = reader.number("shared.remote_latency", delay);
  banks.remotePassClocks = reader.numberOr("shared.remote_pass_clocks", interval, banks.passClocks);
  banks.clusterLatency = reader.number("shared.cluster_latency", delay);
  return banks;
}

FirstLevel readFirstLevel(SettingsReader& reader) {
  constexpr std::array<std::string_view, 4> rules = {"strict", "segments", "lines", "sectors"};
  FirstLevel l1;
  l1.coalescing = static_cast<Coalescing>(reader.choice("l1.coalescing", rules));
  l1.bytes = reader.number("l1.size", cacheBytes);
  l1.ways = reader.number("l1.ways", ways);
  l1.fetchBytes = reader.number("l1.fetch_bytes", withinLine);
  l1.passClocks = reader.number("l1.pass_clocks", interval);
  l1.cachesGlobal = reader.flag("l1.caches_global");
  l1.writesBackLocal = reader.flag("l1.writes_back_local");
  l1.allocatesOnWrite = reader.flag("l1.allocates_on_write");
  l1.reads = reader.number("l1.reads", entries);
  l1.writes = reader.number("l1.writes", entries);
  l1.queue = reader.number("l1.queue", {0, entries.highest});
  l1.tagsPerPass = reader.number("l1.tags_per_pass", {0, 32});
  l1.mergedWrites = reader.number("l1.merged_writes", {0, entries.highest});
  l1.spareCarveout = reader.number("l1.spare_carveout", cacheBytes);
  l1.textureBytes = reader.number("texture_cache.size", cacheBytes);
  l1.textureWays = reader.number("texture_cache.ways", ways);
  return l1;
}

Interconnect readInterconnect(SettingsReader& reader) {
  Interconnect links;
  links.smsPerCluster = reader.number("interconnect.sms_per_cluster", {1, 4096});
  links.latency = reader.number("interconnect.latency", positiveDelay);
  links.smBytes = reader.number("interconnect.sm_bytes", rate);
  links.clusterBytes = reader.number("interconnect.cluster_bytes", rate);
  links.headerBytes = reader.number("interconnect.header_bytes", {0, 1024});
  links.smRequestBytes = reader.numberOr("interconnect.sm_request_bytes", rate, links.smBytes);
  links.packsHeaders = reader.flag("interconnect.packs_headers");
  return links;
}

SecondLevel readSecondLevel(SettingsReader& reader) {
  SecondLevel l2;
  l2.textureBytesPerChannel = reader.number("l2.texture_size_per_channel", cacheBytes);
  l2.slicesPerChannel = reader.number("l2.slices_per_channel", {1, 16});
  l2.ways = reader.number("l2.ways", ways);
  l2.fetchBytes = reader.number("l2.fetch_bytes", withinLine);
  l2.latency = reader.number("l2.latency", delay);
  l2.sliceBytes = reader.number("l2.slice_bytes", rate);
  l2.sliceWriteBytes = reader.number("l2.slice_write_bytes", {0, rate.highest});
  if (l2.sliceWriteBytes == 0) l2.sliceWriteBytes = l2.sliceBytes;
  l2.atomicClocks = reader.number("l2.atomic_clocks", interval);
  l2.inputBytes = reader.number("l2.input_bytes", {0, rate.highest});
  l2.tagClocks = reader.number("l2.tag_clocks", {0, 1024});
  l2.multicast = reader.numberOr("l2.multicast", entries, 1);
  l2.integerAtomicPs = reader.number("l2.integer_atomic_ps", delay);
  l2.floatAtomicPs = reader.number("l2.float_atomic_ps", delay);
  l2.gathersWrites = reader.flag("l2.gathers_writes");
  l2.partitions = reader.numberOr("l2.partitions", {1, 8}, 1);
  l2.linkLatency = reader.number("l2.link_latency", delay);
  l2.linkBytes = reader.numberOr("l2.link_bytes", rate, l2.sliceBytes);
  return l2;
}

Dram readDram(SettingsReader& reader) {
  Dram dram;
  dram.channelBits = reader.number("dram.channel_bits", {8, 1 << 16});
  dram.interleaveBytes = reader.number("dram.interleave", {128, 1 << 20});
  dram.isHashed = reader.flag("dram.hashed");
  dram.hashSpanBytes = reader.numberOr("dram.hash_span", {128, 1 << 26}, dram.interleaveBytes);
  dram.staggersRefresh = reader.flag("dram.staggers_refresh");
  dram.banks = reader.number("dram.banks", {1, 1024});
  dram.rowBytes = reader.number("dram.row_bytes", {128, 1 << 20});
  dram.burstBytes = reader.number("dram.burst_bytes", withinLine);
  dram.queue = reader.number("dram.queue", {1, 1024});
  dram.latencyNs = reader.number("dram.latency_ns", delay);
  dram.activateNs = reader.number("dram.activate_ns", delay);
  dram.prechargeNs = reader.number("dram.precharge_ns", delay);
  dram.rowCycleNs = reader.number("dram.row_cycle_ns", delay);
  dram.activateGapNs = reader.number("dram.activate_gap_ns", delay);
  dram.turnaroundNs = reader.number("dram.turnaround_ns", delay);
  dram.refreshNs = reader.number("dram.refresh_ns", delay);
  dram.refreshIntervalNs = reader.number("dram.refresh_interval_ns", positiveDelay);
  dram.eccSpanBytes = reader.number("dram.ecc_span", {0, 1 << 20});
  dram.copyPercent = reader.number("dram.copy_percent", {1, 100});
  return dram;
}

/// Each key is a list with an entry for each level.
std::vector<CacheLevel> readLevels(SettingsReader& reader, const std::string& table) {
  const auto lines = reader.numbers(table + ".lines", {1, 1 << 20});
  const auto list = [&](const char* key, Range range) {
    return reader.numbers(table + key, range, lines.size());
  };
  const auto lineBytes = list(".line_bytes", {32, 1 << 30}), levelWays = list(".ways", ways),
             sms = list(".sms", {0, 4096}), latencies = list(".miss_latency", delay);
  std::vector<CacheLevel> levels;
  for (size_t i = 0; i < lines.size(); ++i)
    levels.push_back({lines[i], lineBytes[i], levelWays[i], sms[i], latencies[i]});
  return levels;
}

Dispatch readDispatch(SettingsReader& reader) {
  Dispatch dispatch;
  dispatch.startClocks = reader.number("launch.start_clocks", delay);
  dispatch.endClocks = reader.number("launch.end_clocks", delay);
  dispatch.blockClocks = reader.number("launch.block_clocks", delay);
  dispatch.megahertz = reader.number("launch.clock_mhz", {0, 100'000});
  dispatch.exitClocks = reader.number("launch.exit_clocks", delay);
  dispatch.codeBytes = reader.number("launch.preloaded_code", cacheBytes);
  dispatch.blockLatency = reader.number("launch.block_latency", delay);
  dispatch.warpClocks = reader.number("launch.warp_clocks", delay);
  dispatch.queues = reader.number("launch.queues", {1, 1024});
  dispatch.signalsTogether = reader.flag("launch.signals_together");
  return dispatch;
}

HostLink readHostLink(SettingsReader& reader) {
  HostLink host;
  host.callNs = reader.number("host.call_ns", positiveDelay);
  host.queueNs = reader.number("host.queue_ns", delay);
  host.syncNs = reader.number("host.sync_ns", delay);
  host.latencyNs = reader.number("host.latency_ns", delay);
  host.pinnedMegabytes = reader.number("host.pinned_mb_per_s", {1, 1 << 24});
  host.pageableMegabytes = reader.number("host.pageable_mb_per_s", {1, 1 << 24});
  return host;
}

} // namespace

Microarchitecture readMicroarchitecture(SettingsReader& reader) {
  return {.pipeline = readPipeline(reader),
          .banks = readBanks(reader),
          .l1 = readFirstLevel(reader),
          .interconnect = readInterconnect(reader),
          .l2 = readSecondLevel(reader),
          .dram = readDram(reader),
          .constantCaches = readLevels(reader, "constant_cache"),
          .instructionCaches = readLevels(reader, "instruction_cache"),
          .tlbs = readLevels(reader, "tlb"),
          .prefetchLines = uint32_t(reader.number("instruction_cache.prefetch", {0, 64})),
          .dispatch = readDispatch(reader),
          .host = readHostLink(reader)};
}

void checkMicroarchitecture(const Chip& chip, const SettingsReader& reader) {
  constexpr uint32_t warpsPerScheduler = 64;
  const Microarchitecture& micro = *chip.micro;
  reader.requirePowerOfTwo("shared.lanes", micro.banks.lanes);
  reader.requirePowerOfTwo("l1.fetch_bytes", micro.l1.fetchBytes);
  reader.requirePowerOfTwo("l2.fetch_bytes", micro.l2.fetchBytes);
  reader.requirePowerOfTwo("dram.interleave", micro.dram.interleaveBytes);
  reader.requirePowerOfTwo("dram.hash_span", micro.dram.hashSpanBytes);
  reader.requirePowerOfTwo("dram.row_bytes", micro.dram.rowBytes);
  reader.requirePowerOfTwo("dram.burst_bytes", micro.dram.burstBytes);
  for (const auto& [table, levels] :
       {std::pair("constant_cache", &micro.constantCaches),
        std::pair("instruction_cache", &micro.instructionCaches), std::pair("tlb", &micro.tlbs)}) {
    if (levels->empty()) reader.refuse(table + std::string(".lines"), "must list a level");
    for (const CacheLevel& level : *levels)
      reader.requirePowerOfTwo(table + std::string(".line_bytes"), level.lineBytes);
  }
  if (chip.sm.warps > warpsPerScheduler * chip.sm.schedulers)
    reader.refuse("sm.warps", "must be at most 64 for each of sm.schedulers");
  if (micro.pipeline.hasLightLanes && micro.pipeline.groups[0] % 2 != 0)
    reader.refuse("units.core", "must be even with sm.light_lanes");
  if (micro.dram.refreshNs >= micro.dram.refreshIntervalNs)
    reader.refuse("dram.refresh_ns", "must be less than dram.refresh_interval_ns");
}

} // namespace heddle::arch
