#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

// A subcommand is one file in this folder:
//
//   class Dump : public Command {
//     void declare(Arguments& arguments) override {
//       arguments.option("--gpu", gpu, "The board");
//       arguments.required("FILE", file, "A binary");
//     }
//     int run() override { ... }
//     std::string gpu = "h100", file;
//   };
//   const Registration<Dump> registration("dump", "Show the images in a binary");
namespace heddle::cli {

/// Binds a command's arguments to its variables, whose first values are the defaults.
///
/// `names` is "--threads", "-o,--output-file", or a positional argument's name in capitals. A long
/// name given one dash ("-arch"), as in NVIDIA's tools, is accepted with one or two.
class Arguments {
public:
  virtual void flag(const std::string& names, bool& value, const std::string& help) = 0;

  virtual void option(const std::string& names, std::string& value, const std::string& help) = 0;
  virtual void option(const std::string& names, unsigned& value, const std::string& help) = 0;
  virtual void option(const std::string& names, std::optional<unsigned>& value,
                      const std::string& help) = 0;
  /// An option that may be repeated, or all the remaining positional arguments.
  virtual void option(const std::string& names, std::vector<std::string>& values,
                      const std::string& help) = 0;

  virtual void required(const std::string& names, std::string& value, const std::string& help) = 0;
  virtual void required(const std::string& names, unsigned& value, const std::string& help) = 0;

  /// PROGRAM and its arguments, untouched: everything from the first word that is not an option.
  virtual void program(std::vector<std::string>& words) = 0;
  /// Every argument, untouched, for a command that reads them itself.
  virtual void everything(std::vector<std::string>& words) = 0;

protected:
  ~Arguments() = default;
};

class Command {
public:
  virtual ~Command() = default;
  virtual void declare(Arguments& arguments) = 0;
  /// Returns the exit status. An Error thrown from here is printed, and the status is 1.
  virtual int run() = 0;
};

void addCommand(const char* name, const char* summary, std::unique_ptr<Command> command);

template <class ConcreteCommand>
struct Registration {
  Registration(const char* name, const char* summary) {
    addCommand(name, summary, std::make_unique<ConcreteCommand>());
  }
};

} // namespace heddle::cli
