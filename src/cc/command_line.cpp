#include "cc/command_line.h"

#include "arch/board.h"
#include "support/error.h"
#include "support/text.h"

#include <algorithm>
#include <map>

namespace heddle::cc {
namespace {

using arch::Architecture;

/// Options whose value is another tool's option, and may look like one of nvcc's.
constexpr std::array<std::string_view, 12> forwarding = {
    "-Xcompiler", "--compiler-options", "-Xlinker",  "--linker-options",
    "-Xptxas",    "--ptxas-options",    "-Xnvlink",  "--nvlink-options",
    "-Xarchive",  "--archive-options",  "-run-args", "--run-args"};

/// If `words[at]` is the option, returns its value and moves `at` to its last word.
std::optional<std::string> takeValue(const Words& words, size_t& at, std::string_view shortName,
                                     std::string_view longName) {
  const std::string& word = words[at];
  const std::string_view name = std::string_view(word).substr(0, word.find('='));
  if (name != shortName && name != longName) return std::nullopt;
  if (name.size() < word.size()) return word.substr(name.size() + 1);
  if (++at == words.size()) fail("{} needs a value", name);
  return words[at];
}

/// An architecture later than Heddle's is left for nvcc to judge.
Architecture parse(std::string_view name, Architecture (*parseImplemented)(std::string_view)) {
  const auto parsed = arch::parseArchitecture(name);
  const bool isLater = parsed && *parsed > arch::lowestInNvcc && !isImplemented(*parsed);
  return isLater ? *parsed : parseImplemented(name);
}

/// An -arch with its -code options, or a -gencode.
struct Pair {
  std::string architecture;
  Words codes;

  void addCodes(std::string list) {
    std::erase_if(list,
                  [](char c) { return std::string_view("[]\"'\\ ").find(c) != std::string::npos; });
    for (const std::string_view code : split(list, ',')) codes.emplace_back(code);
  }
};

Pair readGencode(const std::string& value) {
  Pair items, pair;
  items.addCodes(value);
  for (const std::string& item : items.codes) {
    if (item.starts_with("arch="))
      pair.architecture = item.substr(item.find('=') + 1);
    else if (item.starts_with("code=") || !pair.codes.empty())
      pair.codes.push_back(item.substr(item.find('=') + 1));
  }
  if (pair.architecture.empty() || pair.codes.empty())
    fail("-gencode takes arch=compute_XY,code=sm_XY, and not '{}'", value);
  return pair;
}

class Targets {
public:
  void add(const Pair& pair) {
    if (pair.architecture.empty()) fail("-code needs an -arch, such as -arch=compute_20");
    if (pair.architecture == "all" || pair.architecture == "all-major")
      return addAll(pair.architecture == "all-major");

    const bool isReal = !pair.architecture.starts_with("compute_");
    const Architecture named =
        parse(pair.architecture, isReal ? arch::parseReal : arch::parseVirtual);
    Target& target = at(virtualOf(named));
    if (pair.codes.empty()) {
      target.keepsPtx = true;
      if (isReal) addCubin(target, named);
    }
    for (const std::string& code : pair.codes) addCode(target, code);
  }

  std::vector<Target> list() const {
    std::vector<Target> targets;
    for (const auto& [ptx, target] : targets_) targets.push_back(target);
    return targets;
  }

private:
  Target& at(Architecture ptx) { return targets_.try_emplace(ptx, Target{ptx}).first->second; }

  static void addCode(Target& target, const std::string& code) {
    if (code.starts_with("lto_")) {
      target.keepsPtx = true;
    } else if (code.starts_with("compute_")) {
      if (parse(code, arch::parseVirtual) != target.ptx)
        fail("code={} does not go with arch={}: the PTX that is kept is that of arch", code,
             target.ptx.virtualName());
      target.keepsPtx = true;
    } else {
      addCubin(target, parse(code, arch::parseReal));
    }
  }

  static void addCubin(Target& target, Architecture real) {
    if (!implements(real, target.ptx))
      fail("{} does not implement {}: a real architecture needs every feature of the virtual one",
           real.realName(), target.ptx.virtualName());
    if (!isImplemented(real) && target.ptx < arch::lowestInNvcc)
      fail("{} is assembled by nvcc, which takes {} and later, and not {}", real.realName(),
           arch::lowestInNvcc.virtualName(), target.ptx.virtualName());
    if (std::ranges::count(target.cubins, real) == 0) target.cubins.push_back(real);
  }

  /// As in nvcc, "all" leaves out what nvcc has dropped.
  void addAll(bool majorOnly) {
    for (const unsigned version : arch::realVersions()) {
      const Architecture real{version};
      if (real == arch::lowestInNvcc ||
          (real > arch::lowestInNvcc && (!majorOnly || real.minorVersion() == 0)))
        addCubin(at(real), real);
    }
    at({arch::realVersions().back()}).keepsPtx = true;
  }

  std::map<Architecture, Target> targets_;
};

/// Heddle runs the PTX beside NVIDIA's cubins, so without PTX a target needs Heddle's assembler.
bool nvccSuffices(const Target& target, bool onlyCubin) {
  return !isImplemented(target.ptx) ||
         (target.ptx >= arch::lowestInNvcc && target.keepsPtx && !onlyCubin);
}

} // namespace

bool CommandLine::has(std::string_view shortName, std::string_view longName) const {
  return std::ranges::count(others, shortName) + std::ranges::count(others, longName) != 0;
}

std::optional<std::string> CommandLine::value(std::string_view shortName,
                                              std::string_view longName) const {
  std::optional<std::string> last;
  for (size_t at = 0; at < others.size(); ++at)
    if (auto found = takeValue(others, at, shortName, longName)) last = std::move(found);
  return last;
}

CommandLine readCommandLine(const Words& arguments) {
  CommandLine line;
  std::vector<Pair> archs;
  Targets targets;
  Words asGiven;
  for (size_t at = 0; at < arguments.size(); ++at) {
    if (auto name = takeValue(arguments, at, "-arch", "--gpu-architecture")) {
      if (name == "native") name = arch::loadBoard(arch::defaultBoard).chip.architecture.realName();
      if (archs.empty() || !archs.back().architecture.empty()) archs.emplace_back();
      archs.back().architecture = *name;
      asGiven.push_back("-arch=" + *name);
    } else if (const auto codes = takeValue(arguments, at, "-code", "--gpu-code")) {
      if (archs.empty()) archs.emplace_back();
      archs.back().addCodes(*codes);
      asGiven.push_back("-code=" + *codes);
    } else if (const auto pair = takeValue(arguments, at, "-gencode", "--generate-code")) {
      targets.add(readGencode(*pair));
      asGiven.push_back("-gencode=" + *pair);
    } else {
      if (std::ranges::count(forwarding, arguments[at]) != 0 && at + 1 < arguments.size()) {
        line.others.push_back(arguments[at] + '=' + arguments[at + 1]);
        ++at;
      } else {
        line.others.push_back(arguments[at]);
      }
    }
  }
  for (const Pair& pair : archs) targets.add(pair);
  if (asGiven.empty()) targets.add({arch::lowestInNvcc.realName()});
  line.targets = targets.list();

  const bool onlyCubin = line.has("-cubin", "--cubin");
  const bool onlyPtx = line.has("-ptx", "--ptx");
  if ((onlyCubin || onlyPtx) && line.targets.size() > 1)
    fail("-cubin and -ptx take one virtual architecture");
  if (onlyCubin && line.targets[0].cubins.size() != 1)
    fail("-cubin takes one real architecture, as in -arch=sm_20");

  // nvcc would keep only the last of several -arch options.
  if (archs.size() <= 1 && std::ranges::all_of(line.targets, [&](const Target& target) {
        return nvccSuffices(target, onlyCubin);
      })) {
    asGiven.insert(asGiven.end(), line.others.begin(), line.others.end());
    line.forNvccAlone = std::move(asGiven);
  }
  return line;
}

} // namespace heddle::cc
