#include "image/machine_code.h"

#include "assembler/listing.h"
#include "image/device_library.h"
#include "ptx/parse.h"
#include "support/environment.h"
#include "support/error.h"
#include "support/text.h"

#include <algorithm>
#include <charconv>

namespace heddle::image {
namespace {

/// Options without their dashes, with each value as a word of its own.
std::vector<std::string> optionWords(std::string_view options) {
  std::string spaced(options);
  std::ranges::replace(spaced, '=', ' ');
  std::vector<std::string> words;
  for (const std::string_view word : split(spaced, ' '))
    if (!word.empty()) words.emplace_back(word.substr(word.starts_with("--") ? 1 : 0));
  return words;
}

} // namespace

assembler::Options assemblerOptions(arch::Architecture real, std::string_view ptxasOptions) {
  assembler::Options options{real};
  const std::vector<std::string> words = optionWords(ptxasOptions);
  for (size_t at = 1; at < words.size(); ++at) {
    if (words[at - 1] != "-maxrregcount") continue;
    const std::string_view value = words[at];
    if (std::from_chars(value.begin(), value.end(), options.maxRegisters).ptr != value.end())
      fail("--maxrregcount takes a number, and not '{}'", value);
  }
  return options;
}

assembler::Options loadTimeOptions(std::span<const Image* const> ptx, arch::Architecture device) {
  std::string options;
  for (const Image* image : ptx) {
    options.append(image->assemblerOptions) += ' ';
    device.variant = std::max(device.variant, image->architecture.variant);
  }
  return assemblerOptions(device, options);
}

ir::Module assembleIfAsked(ir::Module module) {
  const std::vector<std::string> words =
      optionWords(environmentVariable("HEDDLE_ASSEMBLE").value_or(""));
  if (words.empty()) return module;
  return assembleOnDemand(std::move(module),
                          assemblerOptions(arch::parseReal(words[0]), join(words, " ")));
}

std::string assembleCubin(const ir::Module& module, arch::Architecture real,
                          std::string_view ptxasOptions) {
  const assembler::Cubin cubin = assembler::assemble(module, assemblerOptions(real, ptxasOptions));
  const std::vector<std::string> words = optionWords(ptxasOptions);
  if (std::ranges::count(words, "-v") + std::ranges::count(words, "-verbose") != 0)
    fmt::print(stderr, "{}", resourceReport(cubin));
  return writeCubin(cubin);
}

assembler::Cubin readHeddleCubin(std::string_view bytes) {
  return assembler::readCubin(bytes, "the cubin");
}

ir::Module parseAndLink(std::span<const Image* const> ptx, const std::string& name) {
  std::vector<ir::Module> modules;
  for (const Image* image : ptx)
    modules.push_back(ptx::parse(
        image->contents(),
        ptx.size() == 1 ? name : fmt::format("{} (object {})", name, modules.size() + 1)));
  return linkWithDeviceLibrary(std::move(modules));
}

} // namespace heddle::image
