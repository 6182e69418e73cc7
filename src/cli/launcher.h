#pragma once

#include "arch/board.h"
#include "cli/command.h"

namespace heddle::cli {

/// What --gpu defaults to.
std::string defaultGpu();

/// Starts a user's program with Heddle in the place of CUDA.
class Launcher {
public:
  /// Declares --gpu, --threads and PROGRAM.
  void declare(Arguments& arguments);

  /// Turns this process into the program, which thereby keeps its streams, signals and exit status.
  /// Returns only if the program cannot be started, with the status that a shell would give.
  int exec();

  /// Throws `Error` if there is no such board, or a setting is wrong.
  arch::Board board() const { return arch::loadBoard(gpu, settings); }

  bool buildsProgram() const;

  std::string gpu = defaultGpu();
  std::vector<std::string> settings;    ///< Each a `KEY=VALUE` that changes the board.
  std::vector<std::string> targetFlags; ///< If any, a .cu file is built with these.

private:
  std::optional<unsigned> threads_;
  std::vector<std::string> words_;
};

} // namespace heddle::cli
