#pragma once

#include "cli/command.h"

namespace heddle::cli {

/// Starts a user's program with Heddle in the place of CUDA.
class Launcher {
public:
  /// Declares --gpu, --threads and PROGRAM.
  void declare(Arguments& arguments);

  /// Turns this process into the program, which thereby keeps its streams, signals and exit status.
  /// Returns only if the program cannot be started, with the status that a shell would give.
  int exec();

private:
  std::string gpu_;
  std::optional<unsigned> threads_;
  std::vector<std::string> words_;
};

} // namespace heddle::cli
