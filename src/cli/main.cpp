// The command line. This is the only file that includes CLI11, which is slow to compile.
#include "cli/command.h"
#include "cli/manual.h"
#include "support/message.h"

#include <CLI/App.hpp>
#include <CLI/Config.hpp>
#include <CLI/Formatter.hpp>

#include <cstring>
#include <map>

namespace heddle::cli {
namespace {

using Words = std::vector<std::string>;

constexpr int usageStatus = 2;

struct Entry {
  const char* summary;
  std::unique_ptr<Command> command;
};

std::map<std::string, Entry>& commands() {
  static std::map<std::string, Entry> all;
  return all;
}

/// CLI11 alone would take "010" as octal and "-1" as a large number.
std::string checkDecimal(std::string& text) {
  if (text.empty() || text.find_first_not_of("0123456789") != std::string::npos)
    return fmt::format("'{}' is not a whole number", text);
  text.erase(0, std::min(text.find_first_not_of('0'), text.size() - 1));
  return {};
}

class Parser final : public Arguments {
public:
  Parser(const std::string& name, const char* summary) : app_(summary, "heddle " + name) {}

  void flag(const std::string& names, bool& value, const std::string& help) override {
    app_.add_flag(standardNames(names), value, help);
  }
  void option(const std::string& names, std::string& value, const std::string& help) override {
    add(names, value, help)->default_str(value);
  }
  void option(const std::string& names, unsigned& value, const std::string& help) override {
    addNumber(names, help, [&](unsigned number) { value = number; });
  }
  void option(const std::string& names, std::optional<unsigned>& value,
              const std::string& help) override {
    addNumber(names, help, [&](unsigned number) { value = number; });
  }
  void option(const std::string& names, Words& values, const std::string& help) override {
    app_.add_option(standardNames(names), values, help)->allow_extra_args(!names.starts_with('-'));
  }
  void required(const std::string& names, std::string& value, const std::string& help) override {
    add(names, value, help)->required();
  }
  void required(const std::string& names, unsigned& value, const std::string& help) override {
    addNumber(names, help, [&](unsigned number) { value = number; })->required();
  }
  void program(Words& words) override {
    program_ = &words;
    app_.add_option("PROGRAM")
        ->description("An executable, a script or a .cu file, then its own arguments")
        ->required();
  }
  void everything(Words& words) override { everything_ = &words; }

  /// Fills the bound variables. Returns an exit status if the command is not to run.
  std::optional<int> parse(Words words) {
    if (everything_) {
      *everything_ = std::move(words);
      return std::nullopt;
    }
    if (program_) splitOffProgram(words);
    for (std::string& word : words)
      if (oneDashNames_.contains(word.substr(0, word.find('=')))) word.insert(0, 1, '-');
    std::ranges::reverse(words); // The order in which CLI11 takes them.
    try {
      app_.parse(words);
      return std::nullopt;
    } catch (const CLI::Success& request) {
      return app_.exit(request);
    } catch (const CLI::ParseError& error) {
      say("{}; see '{} --help'", error.what(), app_.get_name());
      return usageStatus;
    }
  }

  std::vector<CommandHelp::Argument> describe() const {
    std::vector<CommandHelp::Argument> arguments;
    for (const CLI::Option* option : app_.get_options()) {
      if (option == app_.get_help_ptr()) continue;
      Words names;
      for (const std::string& name : option->get_snames()) names.push_back('-' + name);
      for (const std::string& name : option->get_lnames())
        names.push_back((oneDashNames_.contains('-' + name) ? "-" : "--") + name);
      if (names.empty()) names.push_back(option->get_name());
      arguments.push_back({names, option->get_description(), option->get_default_str(),
                           option->get_items_expected_min() > 0, option->get_required()});
    }
    return arguments;
  }

private:
  CLI::Option* add(const std::string& names, std::string& value, const std::string& help) {
    return app_.add_option(standardNames(names), value, help)->take_last();
  }

  CLI::Option* addNumber(const std::string& names, const std::string& help,
                         const std::function<void(const unsigned&)>& store) {
    return app_.add_option_function(standardNames(names), store, help)
        ->transform(CLI::Validator(checkDecimal, ""))
        ->take_last();
  }

  /// CLI11 wants two dashes before a long name.
  std::string standardNames(const std::string& names) {
    std::set<std::string> standard;
    for (const std::string& name : CLI::detail::split(names, ',')) {
      const bool oneDash = name.size() > 2 && name[0] == '-' && name[1] != '-';
      if (oneDash) oneDashNames_.insert(name);
      standard.insert(oneDash ? '-' + name : name);
    }
    return CLI::detail::join(standard);
  }

  /// Keeps the program's arguments from CLI11, which would read meaning into some.
  void splitOffProgram(Words& words) const {
    auto word = words.begin();
    while (word != words.end() && word->starts_with('-')) {
      if (*word == "--") {
        ++word;
        break;
      }
      const CLI::Option* option =
          app_.get_option_no_throw((oneDashNames_.contains(*word) ? "-" : "") + *word);
      ++word;
      if (option && option->get_items_expected_min() > 0 && word != words.end()) ++word;
    }
    program_->assign(word, words.end());
    if (word != words.end()) words.erase(word + 1, words.end());
  }

  CLI::App app_;
  std::set<std::string> oneDashNames_;
  Words* program_ = nullptr;
  Words* everything_ = nullptr;
};

void printUsage(std::FILE* stream) {
  fmt::print(stream, "Heddle is an NVIDIA GPU in software.\n"
                     "Usage: heddle COMMAND [ARGUMENTS]\n\nCommands:\n");
  for (const auto& [name, entry] : commands())
    fmt::print(stream, "  {:<11}{}\n", name, entry.summary);
  fmt::print(stream, "\n'heddle COMMAND --help' describes one; 'heddle --version' gives the "
                     "version.\n'heddle --generate man|bash|zsh' prints the man page, or a shell's "
                     "completions.\n");
}

std::vector<CommandHelp> describeCommands() {
  std::vector<CommandHelp> all;
  for (const auto& [name, entry] : commands()) {
    Parser parser(name, entry.summary);
    entry.command->declare(parser);
    all.push_back({name, entry.summary, parser.describe()});
  }
  return all;
}

int dispatch(Words words) {
  if (words.empty()) {
    printUsage(stderr);
    return usageStatus;
  }
  if (words[0] == "help" && words.size() == 2) words = {words[1], "--help"};
  const std::string& name = words[0];
  if (name == "help" || name == "--help" || name == "-h") {
    printUsage(stdout);
    return 0;
  }
  if (name == "--version") {
    fmt::print("heddle {}\n", HEDDLE_VERSION);
    return 0;
  }
  if (name == "--generate") {
    fmt::print("{}", generate(words.size() == 2 ? words[1] : "", describeCommands()));
    return 0;
  }
  const auto found = commands().find(name);
  if (found == commands().end()) {
    say("'{}' is not a command; 'heddle --help' lists them", name);
    return usageStatus;
  }
  Command& command = *found->second.command;
  Parser parser(name, found->second.summary);
  command.declare(parser);
  if (const std::optional<int> status = parser.parse({words.begin() + 1, words.end()}))
    return *status;
  return command.run();
}

} // namespace

void addCommand(const char* name, const char* summary, std::unique_ptr<Command> command) {
  commands()[name] = {summary, std::move(command)};
}

} // namespace heddle::cli

int main(int argc, char** argv) {
  try {
    const int status = heddle::cli::dispatch({argv + 1, argv + argc});
    if (std::fflush(stdout) == 0) return status;
    heddle::say("cannot write the output: {}", strerror(errno));
  } catch (const std::bad_alloc&) {
    heddle::sayText("the host is out of memory");
  } catch (const std::exception& error) {
    heddle::sayText(error.what());
  }
  return 1;
}
