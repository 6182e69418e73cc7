#pragma once

#include "cli/command.h"
#include "support/error.h"
#include "support/files.h"

namespace heddle::cli {

/// The reports of a `Subject` that go to files, each named by an option.
template <class Subject>
class Outputs {
public:
  struct Output {
    const char *option, *help;
    std::string (*format)(Subject);
    std::string path;
  };

  Outputs(std::initializer_list<Output> outputs) : outputs_(outputs) {}

  void declare(Arguments& arguments) {
    for (Output& output : outputs_) arguments.option(output.option, output.path, output.help);
  }
  bool isWanted(std::string_view option) const {
    for (const Output& output : outputs_)
      if (output.option == option) return !output.path.empty();
    return false;
  }
  /// Throws `Error` now for what would otherwise fail after the run.
  void check() const {
    for (const Output& output : outputs_) {
      if (output.path.empty()) continue;
      requireWritable(output.path);
      for (const Output* other = outputs_.data(); other != &output; ++other)
        if (other->path == output.path && !output.path.starts_with("/dev/"))
          fail("{} and {} both name {}", other->option, output.option, output.path);
    }
  }
  void write(Subject subject) const {
    for (const Output& output : outputs_)
      if (!output.path.empty()) writeFile(output.path, output.format(subject));
  }

private:
  std::vector<Output> outputs_;
};

} // namespace heddle::cli
