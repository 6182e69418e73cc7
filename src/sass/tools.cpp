#include "sass/tools.h"

#include "support/digest.h"
#include "support/disk_cache.h"
#include "support/error.h"
#include "support/files.h"
#include "support/paths.h"
#include "support/process.h"
#include "support/text.h"

#include <unistd.h>

namespace heddle::sass {
namespace {

/// Runs a tool on `inputs`. Its answer is the file after -o if the options end so, or else stdout.
std::string runTool(const std::string& name, std::vector<std::string> options,
                    const std::vector<std::string_view>& inputs) {
  const std::string tool = requireTool(name);
  std::string key = fmt::format("{} {} {}", name, fileStamp(tool), join(options, " "));
  for (const std::string_view input : inputs) key += ' ' + digest(input);
  const DiskCache cache = DiskCache::fromEnvironment();
  if (std::optional<std::string> kept = cache.get(key)) return std::move(*kept);

  const TemporaryFolder folder;
  const bool writesFile = options.back() == "-o";
  if (writesFile) options.push_back(folder / "output");
  std::vector words{tool};
  for (const std::string_view input : inputs) {
    words.push_back(folder /
                    fmt::format("input{}.{}", words.size(), name == "ptxas" ? "ptx" : "cubin"));
    writeFile(words.back(), input);
  }
  options.insert(options.begin(), words.begin(), words.end());
  ProcessResult result = runProcess(options, {.environment = {"LD_AUDIT=", "LD_PRELOAD="}});
  if (result.status != 0) fail("{} failed: {}", name, trim(result.errors));
  const std::string answer = writesFile ? readFile(folder / "output") : std::move(result.output);
  cache.put(key, answer);
  return answer;
}

std::string runDisassembler(std::string_view cubin, std::string detail,
                            std::optional<uint32_t> only) {
  std::vector<std::string> options{"-c", "-gi", std::move(detail)};
  if (only) options.push_back(fmt::format("-fun={}", *only));
  return runTool("nvdisasm", std::move(options), {cubin});
}

} // namespace

std::optional<std::string> findTool(const std::string& name) {
  if (auto path = findProgram(name)) return path;
  const std::string nvcc = findProgram("nvcc").value_or("/usr/local/cuda/bin/nvcc");
  const std::string fromSetup = libraryFolder() + "/../../../.deps/";
  for (const std::string& folder : {nvcc.substr(0, nvcc.rfind('/') + 1), libraryFolder() + '/',
                                    fromSetup + "cuda/bin/", fromSetup + name + "/bin/"})
    if (access((folder + name).c_str(), X_OK) == 0) return folder + name;
  return std::nullopt;
}

std::string requireTool(const std::string& name) {
  const std::optional<std::string> tool = findTool(name);
  if (!tool) fail("{} was not found: put the CUDA toolkit's, or conda-forge's, on PATH", name);
  return *tool;
}

std::string disassemble(std::string_view cubin, std::optional<uint32_t> only) {
  return runDisassembler(cubin, "-hex", only);
}

std::string disassembleWithPtxLines(std::string_view cubin, std::optional<uint32_t> only) {
  return runDisassembler(cubin, "-gp", only);
}

std::string assemblePtx(std::string_view ptx, arch::Architecture real, std::string_view options) {
  std::vector<std::string> words{"-arch=" + real.realName()};
  for (const std::string_view word : split(options, ' '))
    if (!word.empty()) words.emplace_back(word);
  words.emplace_back("-o");
  return runTool("ptxas", std::move(words), {ptx});
}

std::string linkCubins(const std::vector<std::string>& cubins, arch::Architecture real) {
  const std::string tool = requireTool("nvlink");
  const std::string toolkit = tool.substr(0, tool.rfind('/')) + "/..";
  return runTool("nvlink",
                 {"-arch=" + real.realName(), "-L" + toolkit + "/lib64", "-L" + toolkit + "/lib",
                  "-lcudadevrt", "-o"},
                 {cubins.begin(), cubins.end()});
}

} // namespace heddle::sass
