#include "cli/launcher.h"

namespace heddle::cli {
namespace {

class Run : public Command {
  void declare(Arguments& arguments) override { launcher_.declare(arguments); }
  int run() override { return launcher_.exec(); }

  Launcher launcher_;
};

const Registration<Run> registration("run", "Run a CUDA program on the CPU");

} // namespace
} // namespace heddle::cli
