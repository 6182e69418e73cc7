#include "cc/compile.h"
#include "cli/command.h"

namespace heddle::cli {
namespace {

class Cc : public Command {
  void declare(Arguments& arguments) override { arguments.everything(arguments_); }
  int run() override { return cc::compile(arguments_); }

  std::vector<std::string> arguments_;
};

const Registration<Cc> registration("cc", "nvcc, also for the architectures that it has dropped");

} // namespace
} // namespace heddle::cli
