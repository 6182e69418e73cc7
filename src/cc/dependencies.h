#pragma once

#include "cc/command_line.h"

#include <set>

namespace heddle::cc {

/// The make rule of -M and its relatives. nvcc writes it itself, so it is no step to replay.
class Dependencies {
public:
  explicit Dependencies(const CommandLine& line) : line_(line) {}

  /// Notes the files that went into a preprocessor's output.
  void scan(std::string_view preprocessed);
  /// The rule for what has been scanned since the last one.
  std::string takeRule();

private:
  const CommandLine& line_;
  Words files_;
  std::set<std::string, std::less<>> seen_;
};

} // namespace heddle::cc
