#include "cli/cuda_source.h"

#include "sass/tools.h"
#include "support/digest.h"
#include "support/disk_cache.h"
#include "support/environment.h"
#include "support/error.h"
#include "support/files.h"
#include "support/paths.h"
#include "support/process.h"
#include "support/text.h"

#include <algorithm>
#include <filesystem>
#include <iomanip>
#include <sstream>

// Two cache entries make a build. The command's key leads to the list of files that it read, and
// that key with those files' contents leads to the executable.
namespace heddle::cli {
namespace {

namespace fs = std::filesystem;
using Words = std::vector<std::string>;

Words flagsOnFirstLine(std::string_view source) {
  constexpr std::string_view marker = "// nvcc:";
  const std::string_view line = source.substr(0, source.find('\n'));
  const size_t start = line.find(marker);
  if (start == std::string_view::npos) return {};
  std::istringstream text{std::string(line.substr(start + marker.size()))};
  Words flags;
  for (std::string flag; text >> std::quoted(flag);) flags.push_back(flag);
  return flags;
}

Words withTargets(const Words& own, const Words& targetFlags) {
  if (targetFlags.empty()) return own;
  constexpr std::array names{"-arch",      "-code",          "-gencode", "--gpu-architecture",
                             "--gpu-code", "--generate-code"};
  Words flags = targetFlags;
  for (size_t at = 0; at < own.size(); ++at) {
    const std::string name = own[at].substr(0, own[at].find('='));
    if (std::ranges::count(names, name) == 0)
      flags.push_back(own[at]);
    else if (name == own[at])
      ++at; // Its value is the next word.
  }
  return flags;
}

Words withDefaults(const Words& own, arch::Architecture real) {
  Words flags = own;
  const auto addUnless = [&](const std::string& flag,
                             std::initializer_list<std::string_view> rivals) {
    for (const std::string& given : own)
      for (const std::string_view rival : rivals)
        if (given.starts_with(rival)) return;
    flags.push_back(flag);
  };
  addUnless("-arch=" + real.realName(),
            {"-arch", "-gencode", "--gpu-architecture", "--generate-code"});
  addUnless("-lineinfo", {"-G", "--device-debug"});
  addUnless("-O2", {"-O", "--optimize"});
  return flags;
}

/// nvcc pastes its input's path into shell commands, and reads meaning into its start and its end.
/// A path that would not survive that is included from a file in `folder`.
std::string inputFor(const std::string& path, const TemporaryFolder& folder) {
  const std::string whole = fs::absolute(path), resolved = whole + fs::canonical(path).string();
  if (path.ends_with(".cu") && !path.starts_with('-') &&
      resolved.find_first_of("$`\\\"',\n") == std::string::npos)
    return path;
  if (whole.find_first_of("\"\n") != std::string::npos)
    fail("nvcc cannot compile {}: its path has a double quote or a line break", path);
  writeFile(folder / "source.cu", fmt::format("#include \"{}\"\n", whole));
  return folder / "source.cu";
}

/// Everything but the contents of files that decides what is built.
std::string commandKey(const std::string& path, const Words& flags) {
  Words parts = flags;
  parts.push_back(path);
  parts.push_back(fs::current_path());
  const std::string nvcc = sass::findTool("nvcc").value_or("");
  parts.push_back(nvcc + fileStamp(nvcc));
  for (const char* name : {"NVCC_PREPEND_FLAGS", "NVCC_APPEND_FLAGS", "NVCC_CCBIN", "CPATH",
                           "CPLUS_INCLUDE_PATH", "LIBRARY_PATH"})
    parts.push_back(environmentVariable(name).value_or(""));
  return "cu " + join(parts, std::string_view("\0", 1));
}

/// `inputs` has a path on each line. There is no key if one of them cannot be read.
std::optional<std::string> contentsKey(std::string key, std::string_view inputs) {
  for (const std::string_view path : split(inputs, '\n')) {
    const std::optional<std::string> contents = tryReadFile(std::string(path));
    if (!contents) return std::nullopt;
    key += digest(*contents);
  }
  return key;
}

/// The prerequisites of the make rule that `heddle cc` writes, which has one on each line.
Words prerequisites(std::string_view rule) {
  Words paths;
  for (std::string_view line : split(rule.substr(rule.find(" : ") + 2), '\n')) {
    if (line.ends_with('\\')) line.remove_suffix(1);
    std::string path(trim(line));
    for (const char* escape : {"\\ ", "\\#", "$$"})
      for (size_t at = 0; (at = path.find(escape, at)) != std::string::npos; ++at)
        path.erase(at, 1);
    if (!path.empty()) paths.push_back(std::move(path));
  }
  return paths;
}

/// If so, the compiler may have read something other than what is there now.
bool changedSince(const Words& paths, fs::file_time_type start) {
  return std::ranges::any_of(paths, [&](const std::string& path) {
    std::error_code missing;
    const fs::file_time_type changed = fs::last_write_time(path, missing);
    return changed > start && changed <= fs::file_time_type::clock::now();
  });
}

} // namespace

std::string buildCudaSource(const std::string& path, arch::Architecture real,
                            const Words& targetFlags) {
  const Words flags =
      withDefaults(withTargets(flagsOnFirstLine(readFile(path)), targetFlags), real);
  // nvcc lists the headers of one input only, so a build from several is never kept.
  const bool severalInputs =
      std::ranges::any_of(flags, [](const std::string& flag) { return fs::is_regular_file(flag); });
  const DiskCache cache = severalInputs ? DiskCache("", 0) : DiskCache::fromEnvironment();
  const std::string listKey = commandKey(path, flags);
  if (const std::optional<std::string> inputs = cache.get(listKey))
    if (const std::optional<std::string> key = contentsKey(listKey, *inputs))
      if (std::optional<std::string> executable = cache.get(*key)) return std::move(*executable);

  const TemporaryFolder folder;
  Words command{ownFile(), "cc", inputFor(path, folder), "-o", folder / "program"};
  command.insert(command.end(), {"-MD", "-MF", folder / "rule"});
  command.insert(command.end(), flags.begin(), flags.end());
  const fs::file_time_type start = fs::last_write_time(folder.path());
  const ProcessResult result = runProcess(command, {.captureErrors = false});
  fmt::print(stderr, "{}", result.output); // Stdout is the program's.
  if (result.status != 0) fail("cannot build {} for {}", path, real.realName());

  std::string executable = readFile(folder / "program");
  Words paths = prerequisites(readFile(folder / "rule"));
  std::erase_if(paths, [&](const std::string& input) { return input.starts_with(folder.path()); });
  const std::string inputs = join(paths, "\n");
  const std::optional<std::string> key = contentsKey(listKey, inputs);
  if (key && !paths.empty() && !changedSince(paths, start)) {
    cache.put(listKey, inputs);
    cache.put(*key, executable);
  }
  return executable;
}

} // namespace heddle::cli
