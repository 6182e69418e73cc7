#pragma once

#include "cc/command_line.h"
#include "support/process.h"

namespace heddle::cc {

/// One shell command of nvcc's.
class Step {
public:
  explicit Step(std::string text);

  const std::string& text() const { return text_; }
  const Words& words() const { return words_; }
  /// The program's name, without its folder.
  std::string_view tool() const;
  bool has(std::string_view word) const;
  /// What follows `prefix` in the last word that starts with it.
  std::optional<std::string> value(std::string_view prefix) const;
  /// The word after the last `word`.
  std::optional<std::string> after(std::string_view word) const;

  /// With the last occurrence of `from` in the text changed.
  Step replacing(std::string_view from, std::string_view to) const;

private:
  std::string text_;
  Words words_;
};

/// A tool has failed, and has said why.
struct ToolFailure {
  int status;
};

/// What nvcc would do for some arguments, as `nvcc --dryrun` lists it.
class Recipe {
public:
  /// Intermediate files go in `temporaryFolder`. Throws `ToolFailure` if nvcc refuses.
  Recipe(const Words& arguments, const std::string& temporaryFolder, bool verbose);

  const std::vector<Step>& steps() const { return steps_; }

  /// Throws `ToolFailure`.
  void run(const Step& step) const;
  /// Returns what the step says instead of showing it.
  ProcessResult runQuietly(const Step& step) const;

private:
  ProcessResult start(const Step& step, bool capture) const;

  Words environment_;
  std::vector<Step> steps_;
  bool verbose_;
};

/// Runs nvcc, sharing this process's streams unless `capture` is set.
ProcessResult runNvcc(Words arguments, Words environment = {}, bool capture = false);

} // namespace heddle::cc
