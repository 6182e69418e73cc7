#pragma once

#include <string>
#include <vector>

namespace heddle::cli {

/// A command as its `--help` describes it.
struct CommandHelp {
  struct Argument {
    std::vector<std::string> names; ///< With their dashes, or the one name of a positional.
    std::string help, defaultValue;
    bool takesValue = false, isRequired = false;

    bool isOption() const { return names.front().starts_with('-'); }
  };

  std::string name, summary;
  std::vector<Argument> arguments;
};

/// For `heddle --generate KIND`: the man page, or a shell's completions. Throws `Error`.
std::string generate(std::string_view kind, const std::vector<CommandHelp>& commands);

} // namespace heddle::cli
