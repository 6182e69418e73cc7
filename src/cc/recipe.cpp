#include "cc/recipe.h"

#include "sass/tools.h"
#include "support/error.h"
#include "support/text.h"

#include <algorithm>
#include <utility>

namespace heddle::cc {
namespace {

/// nvcc quotes with double quotes and backslashes only.
Words splitWords(std::string_view text) {
  Words words;
  bool inWord = false, inQuotes = false;
  for (size_t at = 0; at < text.size(); ++at) {
    if (text[at] == ' ' && !inQuotes) {
      inWord = false;
      continue;
    }
    if (!std::exchange(inWord, true)) words.emplace_back();
    const bool escapes = text[at] == '\\' && at + 1 < text.size() &&
                         (!inQuotes || std::string_view("\"\\$`").find(text[at + 1]) != text.npos);
    if (escapes)
      words.back() += text[++at];
    else if (text[at] == '"')
      inQuotes = !inQuotes;
    else
      words.back() += text[at];
  }
  return words;
}

bool isAssignment(std::string_view line) {
  const size_t end = line.find_first_not_of("ABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_");
  return end != 0 && end != std::string_view::npos && line[end] == '=';
}

ProcessOptions streams(Words environment, bool capture) {
  return {std::move(environment), std::nullopt, capture, capture};
}

} // namespace

Step::Step(std::string text) : text_(std::move(text)), words_(splitWords(text_)) {}

std::string_view Step::tool() const {
  if (words_.empty()) return {};
  return std::string_view(words_[0]).substr(words_[0].rfind('/') + 1);
}

bool Step::has(std::string_view word) const { return std::ranges::count(words_, word) != 0; }

std::optional<std::string> Step::value(std::string_view prefix) const {
  for (auto word = words_.rbegin(); word != words_.rend(); ++word)
    if (word->starts_with(prefix)) return word->substr(prefix.size());
  return std::nullopt;
}

std::optional<std::string> Step::after(std::string_view word) const {
  const auto found = std::find(words_.rbegin(), words_.rend(), word);
  if (found == words_.rend() || found == words_.rbegin()) return std::nullopt;
  return *(found - 1);
}

Step Step::replacing(std::string_view from, std::string_view to) const {
  const size_t at = text_.rfind(from);
  if (at == std::string::npos) fail("this nvcc is not supported: no '{}' in `{}`", from, text_);
  return Step(std::string(text_).replace(at, from.size(), to));
}

Recipe::Recipe(const Words& arguments, const std::string& temporaryFolder, bool verbose)
    : environment_{"TMPDIR=" + temporaryFolder}, verbose_(verbose) {
  constexpr std::string_view marker = "#$ ";
  Words dryRun{"--dryrun"};
  dryRun.insert(dryRun.end(), arguments.begin(), arguments.end());
  const ProcessResult result = runNvcc(dryRun, environment_, true);
  fmt::print("{}", result.output);
  for (std::string_view line : split(result.errors, '\n')) {
    if (!line.starts_with(marker)) {
      if (!line.empty()) fmt::print(stderr, "{}\n", line);
      continue;
    }
    line.remove_prefix(marker.size());
    if (isAssignment(line))
      environment_.emplace_back(line);
    else
      steps_.emplace_back(std::string(line));
  }
  if (result.status != 0) throw ToolFailure{result.status};
}

ProcessResult Recipe::start(const Step& step, bool capture) const {
  if (verbose_) fmt::print(stderr, "#$ {}\n", step.text());
  return runProcess({"/bin/sh", "-c", step.text()}, streams(environment_, capture));
}

void Recipe::run(const Step& step) const {
  if (const int status = start(step, false).status; status != 0) throw ToolFailure{status};
}

ProcessResult Recipe::runQuietly(const Step& step) const { return start(step, true); }

ProcessResult runNvcc(Words arguments, Words environment, bool capture) {
  const std::optional<std::string> nvcc = sass::findTool("nvcc");
  if (!nvcc)
    fail("nvcc is not on PATH, and Heddle needs it to compile CUDA C++; install the CUDA toolkit, "
         "or add its bin folder to PATH");
  arguments.insert(arguments.begin(), *nvcc);
  return runProcess(arguments, streams(std::move(environment), capture));
}

} // namespace heddle::cc
