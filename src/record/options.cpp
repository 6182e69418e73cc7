#include "record/options.h"

#include "support/environment.h"

#include <sstream>

namespace heddle::record {
namespace {

constexpr const char *folderName = "HEDDLE_PROFILE", *kernelName = "HEDDLE_PROFILE_KERNEL",
                     *numbersName = "HEDDLE_PROFILE_OPTIONS";

template <class Self, class Visit>
void forEachNumber(Self& options, Visit visit) {
  auto& [folder, kernel, launchSkip, launchCount, flushesCaches, ideals, pipelineStart,
         pipelineCycles] = options;
  auto& [memory, arithmetic, banks] = ideals;
  [&](auto&... numbers) { (visit(numbers), ...); }(launchSkip, launchCount, flushesCaches, memory,
                                                   arithmetic, banks, pipelineStart,
                                                   pipelineCycles);
}

} // namespace

void Options::exportToEnvironment() const {
  std::string numbers;
  forEachNumber(*this, [&](uint64_t number) { numbers += std::to_string(number) + ' '; });
  setenv(folderName, folder.c_str(), 1);
  setenv(kernelName, kernel.c_str(), 1);
  setenv(numbersName, numbers.c_str(), 1);
}

std::optional<Options> Options::fromEnvironment() {
  const std::optional<std::string> folder = environmentVariable(folderName);
  if (!folder) return std::nullopt;
  Options options{*folder, environmentVariable(kernelName).value_or("")};
  std::istringstream numbers(environmentVariable(numbersName).value_or(""));
  forEachNumber(options, [&](auto& number) { numbers >> number; });
  return options;
}

} // namespace heddle::record
