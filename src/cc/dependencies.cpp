#include "cc/dependencies.h"

#include "support/error.h"
#include "support/text.h"

#include <iomanip>
#include <sstream>
#include <utility>

namespace heddle::cc {
namespace {

std::string escapeForMake(std::string_view path) {
  std::string escaped;
  for (const char c : path) {
    if (c == ' ' || c == '#') escaped += '\\';
    if (c == '$') escaped += '$';
    escaped += c;
  }
  return escaped;
}

} // namespace

void Dependencies::scan(std::string_view preprocessed) {
  const bool skipsSystem = line_.has("-MM", "--generate-nonsystem-dependencies") ||
                           line_.has("-MMD", "--generate-nonsystem-dependencies-with-compile");
  // A line marker is `# LINE "FILE" FLAGS`. Flag 1 enters a file, and flag 3 marks a system header.
  for (const std::string_view text : split(preprocessed, '\n')) {
    if (!text.starts_with("# 1 \"") && !text.starts_with("# 0 \"")) continue;
    std::istringstream marker{std::string(text.substr(text.find('"')))};
    std::string file, flags;
    std::getline(marker >> std::quoted(file), flags);
    const bool isRead = files_.empty() || (flags.starts_with(" 1") && !file.starts_with('<'));
    if (!isRead || (skipsSystem && flags.find('3') != std::string::npos)) continue;
    if (seen_.insert(file).second) files_.push_back(file);
  }
}

std::string Dependencies::takeRule() {
  Words files;
  for (const std::string& file : std::exchange(files_, {})) files.push_back(escapeForMake(file));
  seen_.clear();

  const std::string& source = files.at(0);
  const std::string name = source.substr(source.rfind('/') + 1);
  std::string target = name.substr(0, name.rfind('.')) + ".o";
  const bool compiles = !line_.has("-M", "--generate-dependencies") &&
                        !line_.has("-MM", "--generate-nonsystem-dependencies");
  if (const auto folder = line_.value("-odir", "--output-directory"))
    target = escapeForMake(*folder) + '/' + target;
  if (const auto output = line_.value("-o", "--output-file"); output && compiles)
    target = escapeForMake(*output);
  target = line_.value("-MT", "--dependency-target-name").value_or(target);

  std::string rule = fmt::format("{} : {}\n", target, join(files, " \\\n    "));
  if (line_.has("-MP", "--generate-dependency-targets"))
    for (size_t at = 1; at < files.size(); ++at) rule += fmt::format("\n{}:\n", files[at]);
  return rule;
}

} // namespace heddle::cc
