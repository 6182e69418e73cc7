#include "report/study/sources.h"

#include "support/files.h"
#include "support/text.h"

#include <fmt/core.h>
#include <sys/stat.h>

#include <algorithm>

namespace heddle::report {
namespace {

constexpr size_t npos = std::string_view::npos;

/// A binary can name any path as its source, so only a plain file of a sane size is read.
std::string readSource(const std::string& path) {
  constexpr off_t mostBytes = 16 << 20;
  struct stat status{};
  if (stat(path.c_str(), &status) != 0 || !S_ISREG(status.st_mode) || status.st_size > mostBytes)
    return {};
  const std::string text = tryReadFile(path).value_or("");
  return text.starts_with("\xef\xbb\xbf") ? text.substr(3) : text;
}

std::string_view lineAt(std::span<const std::string_view> lines, uint32_t line) {
  const std::string_view text = line - 1 < lines.size() ? lines[line - 1] : "";
  return text.substr(0, text.size() - text.ends_with('\r'));
}

bool isToolkitHeader(std::string_view path) {
  return std::ranges::any_of(
      std::array{"-linux/include/", "/bin/../include/", "/usr/include/", "/site-packages/nvidia/"},
      [path](const char* part) { return path.find(part) != npos; });
}

std::optional<Place> sourceOf(const record::Kernel& kernel, ir::Location location) {
  std::optional<Place> innermost;
  for (size_t depth = 0; depth <= kernel.inlineSites.size(); ++depth) {
    if (location.sourceFile != 0 && location.sourceLine != 0) {
      const Place place{.file = kernel.files.at(location.sourceFile), .line = location.sourceLine};
      if (!isToolkitHeader(place.file)) return place;
      if (!innermost) innermost = place;
    }
    if (location.inlinedAt == 0) break;
    location = kernel.inlineSites.at(location.inlinedAt - 1);
  }
  return innermost;
}

/// Each call has its own copy of a helper, which has no lines, and so takes those of the call.
void placeHelpers(const record::Kernel& kernel, std::vector<Origin>& origins) {
  std::map<uint32_t, uint32_t> callers; // By the routine's first instruction.
  for (uint32_t at = 0; at < kernel.instructions.size(); ++at)
    if (const record::Instruction& call = kernel.instructions[at];
        mnemonicOf(call.text).starts_with("CALL") && call.target > at)
      callers.try_emplace(call.target, at);
  for (auto routine = callers.begin(); routine != callers.end(); ++routine) {
    const auto next = std::next(routine);
    if (callsHelper(kernel.instructions[routine->second]))
      std::fill(origins.begin() + routine->first,
                next == callers.end() ? origins.end() : origins.begin() + next->first,
                origins[routine->second]);
  }
}

} // namespace

std::string Place::name() const {
  if (level == Level::Source) return fmt::format("{}:{}", file.substr(file.rfind('/') + 1), line);
  return fmt::format("{} {}", level == Level::Ptx ? "PTX line" : "instruction", line);
}

void SourceFiles::add(const std::string& path, std::string text) {
  File& file = files_[path];
  file.lines = split(file.text = std::move(text), '\n');
}

std::string_view SourceFiles::line(const std::string& path, uint32_t number) {
  if (!files_.contains(path)) add(path, readSource(path));
  return lineAt(files_[path].lines, number);
}

std::string_view Sources::ptx(const record::Kernel& kernel, uint32_t line) {
  const auto [entry, isNew] = modules_.try_emplace(kernel.ptx);
  if (isNew && kernel.ptx < profile_.ptx.size())
    entry->second = split(profile_.ptx[kernel.ptx], '\n');
  return lineAt(entry->second, line);
}

std::vector<Origin> originsOf(const record::Kernel& kernel) {
  std::vector<Origin> origins;
  for (const record::Instruction& instruction : kernel.instructions) {
    std::optional<Place> place = sourceOf(kernel, instruction.location);
    // What the compiler added belongs with the code before it.
    if (!place && !origins.empty() && origins.back().place.level == Place::Level::Source)
      place = origins.back().place;
    if (!place && instruction.ptxLine != 0) place = {Place::Level::Ptx, {}, instruction.ptxLine};
    origins.push_back({place.value_or(Place{Place::Level::Machine, {}, uint32_t(origins.size())}),
                       instruction.ptxLine});
  }
  if (kernel.isSass) placeHelpers(kernel, origins);
  return origins;
}

std::string_view mnemonicOf(std::string_view instruction) {
  constexpr const char* spaces = " \t";
  instruction = trim(instruction);
  if (instruction.starts_with('@'))
    instruction =
        trim(instruction.substr(std::min(instruction.find_first_of(spaces), instruction.size())));
  return instruction.substr(0, instruction.find_first_of(spaces));
}

bool callsHelper(const record::Instruction& instruction) {
  return instruction.text.find("__cuda_") != npos;
}

} // namespace heddle::report
