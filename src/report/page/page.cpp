// The page's data. The scripts beside this file draw it.
#include "arch/microarchitecture.h"
#include "report/formats.h"
#include "report/json.h"
#include "report/page/assets.h"
#include "report/study/comparison.h"
#include "report/study/facts.h"
#include "report/study/pipeline.h"

#include <algorithm>
#include <cmath>
#include <set>

namespace heddle::report {
namespace {

using record::Count;
using record::Kind;
using record::Traffic;
using record::WarpState;

/// Listings and pipelines go to the costliest kernels until they have used this much of the page.
constexpr size_t mostDetailBytes = 10 << 20;
constexpr size_t mostPassages = 4000, mostColumns = 400;

Json toJson(const std::vector<Fact>& facts) {
  Json rows = Json::array();
  for (const Fact& fact : facts) rows.push_back(Json::array({fact.label, fact.text}));
  return rows;
}

template <class Subject>
Json findingsOf(const Subject& subject) {
  Json list = Json::array();
  for (const Finding& finding : subject.findings)
    list.emplace_back(toJson(finding))["stake"] = stakeText(subject, finding);
  return list;
}

/// Rows of a line's number and text: the lines in use, and short gaps between them.
template <class TextOf>
Json excerpt(const std::set<uint32_t>& used, uint32_t margin, TextOf textOf) {
  Json rows = Json::array();
  uint32_t next = 1;
  for (const uint32_t line : used)
    for (next = std::max(next, line - std::min(line, margin)); next <= line + margin; ++next)
      rows.push_back(Json::array({next, textOf(next).substr(0, mostColumns)}));
  return rows;
}

Json codeOf(const KernelStudy& study) {
  std::map<std::string, std::set<uint32_t>> sourceLines;
  std::set<uint32_t> ptxLines;
  for (const auto& [place, ptxLine] : study.origins) {
    if (place.level == Place::Level::Source) sourceLines[place.file].insert(place.line);
    if (ptxLine != 0) ptxLines.insert(ptxLine);
  }
  Json files = Json::array(), instructions = Json::array();
  for (const auto& file : sourceLines)
    files.push_back({{"path", file.first}, {"lines", excerpt(file.second, 3, [&](uint32_t line) {
                                              return study.sources.source(file.first, line);
                                            })}});
  for (size_t at = 0; at < study.origins.size(); ++at) {
    const auto& [place, ptxLine] = study.origins[at];
    const bool isSource = place.level == Place::Level::Source;
    instructions.push_back(Json::array(
        {study.kernel.instructions[at].text,
         isSource ? std::distance(sourceLines.begin(), sourceLines.find(place.file)) : -1,
         isSource ? place.line : 0, ptxLine, std::round(10 * study.each(study.costs[at])) / 10,
         std::llround(study.each(study.counts(at)[Count::Executed]))}));
  }
  return {{"files", std::move(files)},
          {"ptx", excerpt(ptxLines, 4,
                          [&](uint32_t line) { return study.sources.ptx(study.kernel, line); })},
          {"instructions", std::move(instructions)}};
}

Json pipelineOf(const KernelStudy& study) {
  std::vector<Passage> passages = passagesOf(study);
  if (passages.empty()) return nullptr;
  // A shorter window keeps the instructions that its warps are waiting to issue.
  const int64_t end = passages[std::min(passages.size(), mostPassages) - 1].read;
  std::erase_if(passages, [end](const Passage& passage) { return passage.waitsFrom > end; });
  Json rows = Json::array();
  for (const Passage& passage : passages) {
    const record::Issue& issue = *passage.issue;
    std::vector<uint32_t> waits;
    for (const record::Issue::Wait& wait : issue.waits)
      waits.insert(waits.end(), {static_cast<uint32_t>(wait.state), wait.cycles});
    rows.push_back(Json::array({passage.waitsFrom, passage.fetch, passage.read, passage.writeBack,
                                issue.instruction, issue.warp, issue.block, issue.scheduler,
                                issue.lanes, issue.unit, issue.group, issue.busyCycles, waits}));
  }
  return {{"first", passages.front().read},
          {"last", end},
          {"busy", std::min(busyClock(passages), end)},
          {"passages", std::move(rows)}};
}

/// Bytes for one launch.
Json memoryOf(const KernelStudy& study) {
  const record::Launch& sum = study.totals.sum;
  const auto wanted = [&](std::initializer_list<Kind> kinds, Count count = Count::BytesWanted) {
    double total = 0;
    for (const Kind kind : kinds) total += sum.of(kind)[count];
    return study.each(total);
  };
  const auto each = [&](Traffic traffic) { return study.each(sum.traffic[traffic]); };
  const auto cache = [&](Traffic hits, Traffic lookups) {
    return Json::array({each(hits), each(lookups)});
  };
  std::vector<double> channels;
  for (const uint64_t bytes : sum.channelBytes) channels.push_back(study.each(bytes));
  return {{"loads", wanted({Kind::GlobalLoad, Kind::LocalLoad})},
          {"stores", wanted({Kind::GlobalStore, Kind::LocalStore, Kind::GlobalAtomic})},
          {"textures", wanted({Kind::Texture})},
          {"sharedLoads", wanted({Kind::SharedLoad}, Count::Passes)},
          {"sharedStores", wanted({Kind::SharedStore, Kind::SharedAtomic}, Count::Passes)},
          {"conflicts",
           wanted({Kind::SharedLoad, Kind::SharedStore, Kind::SharedAtomic}, Count::Conflicts)},
          {"l1", cache(Traffic::L1Hits, Traffic::L1Sectors)},
          {"texture", cache(Traffic::TextureHits, Traffic::TextureSectors)},
          {"constant", cache(Traffic::ConstantHits, Traffic::ConstantLookups)},
          {"l2", cache(Traffic::L2Hits, Traffic::L2Sectors)},
          {"rows", cache(Traffic::DramRowHits, Traffic::DramAccesses)},
          {"linkReads", record::sectorBytes * each(Traffic::ReadSectors)},
          {"linkWrites",
           record::sectorBytes * (each(Traffic::WriteSectors) + each(Traffic::AtomicSectors))},
          {"dramReads", each(Traffic::DramReadBytes)},
          {"dramWrites", each(Traffic::DramWriteBytes)},
          {"host", each(Traffic::HostBytes)},
          {"channels", channels}};
}

/// Warps for each value of one of the block's demands, with the others as they are.
Json occupancyOf(const KernelStudy& study) {
  const arch::Chip& chip = study.board.chip;
  const record::Launch& launch = study.totals.sum;
  const arch::BlockDemand actual{uint32_t(launch.block.volume()), study.kernel.registers,
                                 study.kernel.staticSharedBytes + launch.dynamicSharedBytes};
  const auto curve = [&](const char* name, auto field, uint32_t step, uint32_t last) {
    std::set<uint64_t> values{actual.*field};
    for (uint32_t value = step; value <= last; value += step) values.insert(value);
    Json points = Json::array();
    for (arch::BlockDemand demand = actual; const uint64_t value : values) {
      demand.*field = value;
      points.push_back(Json::array({value, occupancy(chip, demand).warps}));
    }
    return Json{{"name", name}, {"at", actual.*field}, {"points", std::move(points)}};
  };
  const uint32_t shared = std::max(chip.shared.perBlock, chip.shared.perBlockOptIn);
  Json allowed = Json::array();
  for (size_t index = 0; index < arch::resourceCount; ++index)
    if (const uint32_t blocks = launch.occupancy.blocksAllowed[index];
        blocks != arch::Occupancy::unlimited)
      allowed.push_back(Json::array({name(static_cast<arch::Resource>(index)), blocks}));
  return {{"achieved", study.warps()},
          {"warps", launch.occupancy.warps},
          {"blocks", launch.occupancy.blocks},
          {"grid", launch.grid.volume()},
          {"limiter", occupancyLimiter(launch.occupancy)},
          {"allowed", std::move(allowed)},
          {"curves",
           {curve("Threads a block", &arch::BlockDemand::threads, warpSize,
                  chip.limits.threadsPerBlock),
            curve("Registers a thread", &arch::BlockDemand::registersPerThread, 1,
                  chip.registers.perThread),
            curve("Bytes of shared memory a block", &arch::BlockDemand::sharedBytes,
                  std::max(shared / 64, 1U), shared)}}};
}

Json kernelOf(const KernelStudy& study) {
  const record::Launch& sum = study.totals.sum;
  Json loads = Json::array(), operations = Json::array();
  for (const Limit& limit : study.limits)
    if (limit.work != 0)
      loads.push_back(Json::array({limit.name, study.load(limit), limit.isMemory()}));
  for (const Arithmetic& kind : arithmeticOf(study.board, sum))
    operations.push_back(kind.operations);
  Json kernel = summaryOf(study);
  kernel.update({{"shape", launchesOf(study)},
                 {"working", study.totals.workingCycles()},
                 {"advice", lineAdvice(study)},
                 {"findings", findingsOf(study)},
                 {"facts", toJson(factsOf(study))},
                 {"loads", std::move(loads)},
                 {"operations", std::move(operations)},
                 {"dramBytes", dramBytes(sum)},
                 {"states", sum.states.values},
                 {"isSass", study.kernel.isSass},
                 {"memory", memoryOf(study)},
                 {"occupancy", occupancyOf(study)}});
  return kernel;
}

Json boardOf(const arch::Board& board) {
  const arch::Chip& chip = board.chip;
  Json roofs = Json::array(), units = Json::array(), states = Json::array();
  for (const Arithmetic& kind : arithmeticOf(board, {}))
    roofs.push_back(Json::array({kind.name, kind.perSecond}));
  for (size_t unit = 0; unit < arch::unitCount; ++unit)
    units.push_back(
        Json::array({unitName(static_cast<arch::Unit>(unit)), chip.micro->pipeline.groups[unit]}));
  for (size_t index = 0; index < record::warpStateCount; ++index) {
    const auto state = static_cast<WarpState>(index);
    states.push_back(
        {{"name", name(state)}, {"plain", plainName(state)}, {"awaits", awaited(state)}});
  }
  return {{"name", board.name},
          {"hertz", hertzOf(board)},
          {"sms", board.smCount},
          {"warps", chip.sm.warps},
          {"schedulers", chip.sm.schedulers},
          {"bandwidth", board.bytesPerSecond()},
          {"sharedBytes", chip.shared.perSm},
          {"l1Bytes", chip.micro->l1.bytes},
          {"textureBytes", chip.micro->l1.textureBytes},
          {"l2Bytes", board.memory.l2Bytes},
          {"dramBytes", board.memory.bytes},
          {"roofs", std::move(roofs)},
          {"units", std::move(units)},
          {"states", std::move(states)}};
}

/// The costliest kernel comes first.
Json profileOf(const Study& study) {
  std::multimap<double, const KernelStudy*, std::greater<>> ranked;
  for (const KernelStudy& kernel : study.kernels) ranked.emplace(kernel.totals.cycles, &kernel);
  Json kernels = Json::array(), launches = Json::array(), transfers = Json::array();
  size_t detailBytes = 0;
  for (const auto& [cycles, kernel] : ranked) {
    for (const record::Launch* launch : kernel->totals.launches)
      launches.push_back(Json::array(
          {launch->start, launch->cycles(), launch->device, launch->stream, kernels.size()}));
    Json& entry = kernels.emplace_back(kernelOf(*kernel));
    if (detailBytes > mostDetailBytes) continue;
    const Json detail{{"code", codeOf(*kernel)}, {"pipeline", pipelineOf(*kernel)}};
    detailBytes += dump(detail).size();
    entry.update(detail);
  }
  for (const record::Transfer& transfer : study.run.profile.transfers)
    transfers.push_back(Json::array({transfer.start, transfer.end - transfer.start, transfer.device,
                                     transfer.stream, name(transfer.direction), transfer.bytes}));
  return {{"board", boardOf(study.run.board)}, {"facts", toJson(factsOf(study))},
          {"findings", findingsOf(study)},     {"kernels", std::move(kernels)},
          {"launches", std::move(launches)},   {"transfers", std::move(transfers)}};
}

/// With no '<' in it, the data cannot end its element. The scripts make only text of it.
std::string pageWith(const Json& data) {
  std::string safe;
  for (const char letter : dump(data)) letter == '<' ? safe += "\\u003c" : safe += letter;
  const std::map<std::string_view, std::string_view> parts{{"style", assets::style},
                                                           {"licence", assets::chartsLicence},
                                                           {"charts", assets::charts},
                                                           {"scripts", assets::scripts},
                                                           {"data", safe}};
  std::string page;
  std::string_view rest = assets::page;
  for (size_t open = 0; (open = rest.find("{{")) != std::string_view::npos;) {
    const size_t close = rest.find("}}", open);
    page.append(rest.substr(0, open)).append(parts.at(rest.substr(open + 2, close - open - 2)));
    rest.remove_prefix(close + 2);
  }
  return page.append(rest);
}

} // namespace

std::string html(const Study& study) { return pageWith({{"profile", profileOf(study)}}); }

std::string html(const Comparison& comparison) {
  return pageWith({{"comparison", toJson(comparison)}});
}

} // namespace heddle::report
