#pragma once

#include "arch/architecture.h"

#include <vector>

namespace heddle::cc {

using Words = std::vector<std::string>;

/// One pass of the device compiler, and what is kept of it.
struct Target {
  arch::Architecture ptx; ///< The virtual architecture.
  bool keepsPtx = false;
  std::vector<arch::Architecture> cubins;
};

/// nvcc's arguments, with the architectures taken out.
struct CommandLine {
  std::vector<Target> targets; ///< Lowest first, and never empty.
  Words others;
  /// Set if nvcc alone builds something that Heddle can run: the arguments to give it.
  std::optional<Words> forNvccAlone;

  /// Whether `others` has the option with this short or long name.
  bool has(std::string_view shortName, std::string_view longName) const;
  /// Its last value.
  std::optional<std::string> value(std::string_view shortName, std::string_view longName) const;
};

/// Throws `Error` for an architecture that does not exist or a pair that does not fit.
CommandLine readCommandLine(const Words& arguments);

} // namespace heddle::cc
