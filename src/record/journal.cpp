#include "record/journal.h"

#include "ir/fields.h"
#include "support/digest.h"
#include "support/error.h"
#include "support/files.h"
#include "support/packing.h"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <chrono>
#include <cstring>
#include <filesystem>
#include <set>

// A journal is read only by the build that wrote it. It is a series of entries, each a tag and its
// records.
namespace heddle::arch {
HEDDLE_FIELDS(Occupancy, blocks, warps, blocksAllowed, registers, sharedBytes)
} // namespace heddle::arch

namespace heddle::record {

template <class Self>
  requires requires(Self tally) { tally.values; }
auto fieldsOf(Self& tally) {
  return std::tie(tally.values);
}
HEDDLE_FIELDS(InstructionCounters, counts, states, cyclesCaused)
HEDDLE_FIELDS(Instruction, text, opClass, kind, function, location, target, ptxLine)
HEDDLE_FIELDS(Kernel, name, symbol, isSass, virtualTarget, realTarget, ptx, registers,
              staticSharedBytes, stackBytes, functions, files, inlineSites, instructions, counters)
HEDDLE_FIELDS(Issue::Wait, state, cycles)
HEDDLE_FIELDS(Issue, cycle, done, block, instruction, lanes, warp, scheduler, unit, group,
              busyCycles, waits)
HEDDLE_FIELDS(Launch, kernel, number, device, stream, grid, block, dynamicSharedBytes, occupancy,
              wasFlushed, submitted, start, end, smActiveCycles, states, counts, traffic,
              unitCycles, dataPathCycles, channelBytes, firstIssue, pipeline)
HEDDLE_FIELDS(Transfer, direction, isPageable, device, engine, stream, bytes, submitted, start, end)

namespace {

enum class Entry : uint8_t { Kernel, Ptx, Launch, Transfer, UntimedLaunch };

/// A later process's work follows that of the earlier ones.
void addJournal(std::string_view bytes, Profile& profile) {
  const auto firstKernel = static_cast<uint32_t>(profile.kernels.size());
  const auto firstPtx = static_cast<uint32_t>(profile.ptx.size());
  const auto firstLaunch = std::ssize(profile.launches);
  uint64_t origin = 0;
  for (const Launch& launch : profile.launches) origin = std::max(origin, launch.end);
  for (const Transfer& transfer : profile.transfers) origin = std::max(origin, transfer.end);
  const auto shifted = [origin](auto work) {
    for (uint64_t* time : {&work.submitted, &work.start, &work.end}) *time += origin;
    return work;
  };

  // An entry is cut short if its writer died in the middle of it.
  for (Unpacker reader{bytes}; !reader.rest.empty() && !reader.isCutShort;) {
    switch (reader.read<Entry>()) {
    case Entry::Kernel:
      if (auto kernel = reader.read<Kernel>(); !reader.isCutShort) {
        kernel.counters.resize(kernel.instructions.size());
        kernel.ptx += firstPtx;
        profile.kernels.push_back(std::move(kernel));
      }
      break;
    case Entry::Ptx: profile.ptx.push_back(reader.read<std::string>()); break;
    case Entry::Launch: {
      auto launch = shifted(reader.read<Launch>());
      const auto counters = reader.read<std::vector<InstructionCounters>>();
      if (reader.isCutShort) break;
      Kernel& kernel = profile.kernels.at(launch.kernel += firstKernel);
      for (size_t at = 0; at < counters.size(); ++at) kernel.counters.at(at) += counters[at];
      profile.launches.push_back(std::move(launch));
      break;
    }
    case Entry::Transfer:
      if (const auto transfer = reader.read<Transfer>(); !reader.isCutShort)
        profile.transfers.push_back(shifted(transfer));
      break;
    case Entry::UntimedLaunch: ++profile.untimedLaunches; break;
    }
  }
  std::ranges::sort(profile.launches.begin() + firstLaunch, profile.launches.end(), {},
                    &Launch::number);
}

/// Journals sort by name in the order in which they were begun.
std::string newName() {
  return fmt::format("{:020}-{}", std::chrono::steady_clock::now().time_since_epoch().count(),
                     getpid());
}

} // namespace

Journal::Journal(const std::string& folder)
    : path_(folder + '/' + newName()),
      file_(open(path_.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600)) {
  if (!file_) fail("cannot create {}: {}", path_, std::strerror(errno));
}

void Journal::write(std::string_view bytes) {
  if (!file_.writeAll(bytes)) fail("cannot write {}: {}", path_, std::strerror(errno));
}

uint32_t Journal::add(const Kernel& kernel) {
  write(pack(Entry::Kernel, kernel));
  return kernels_++;
}

uint32_t Journal::addPtx(const std::string& text) {
  const std::string key = digest(text);
  const size_t number = std::ranges::find(ptxDigests_, key) - ptxDigests_.begin();
  if (number == ptxDigests_.size()) {
    write(pack(Entry::Ptx, text));
    ptxDigests_.push_back(key);
  }
  return number;
}

void Journal::add(const Launch& launch, std::span<const InstructionCounters> counters) {
  write(pack(Entry::Launch, launch, counters));
}

void Journal::add(const Transfer& transfer) { write(pack(Entry::Transfer, transfer)); }

void Journal::addUntimedLaunch() { write(pack(Entry::UntimedLaunch)); }

Profile readJournals(const std::string& folder) {
  const std::set<std::filesystem::path> paths(std::filesystem::directory_iterator(folder), {});
  Profile profile;
  for (const std::filesystem::path& path : paths) addJournal(readFile(path), profile);
  return profile;
}

} // namespace heddle::record
