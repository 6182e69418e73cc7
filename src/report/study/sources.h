#pragma once

#include "record/profile.h"

#include <map>
#include <span>

namespace heddle::report {

/// A line of source. Without line information it is one of PTX, or else a machine instruction.
struct Place {
  enum class Level : uint8_t { Source, Ptx, Machine };

  Level level = Level::Source;
  std::string file; ///< Of source.
  uint32_t line = 0;

  /// Such as "app.cu:12" or "PTX line 40".
  std::string name() const;
  auto operator<=>(const Place&) const = default;
};

/// Source files, each read when it is first asked for.
class SourceFiles {
public:
  /// Gives the text for a name, which is then not read.
  void add(const std::string& path, std::string text);
  /// Lines count from 1. One that is missing is empty.
  std::string_view line(const std::string& path, uint32_t number);

private:
  struct File {
    std::string text;
    std::vector<std::string_view> lines;
  };

  std::map<std::string, File> files_;
};

/// The lines of a run's source files and PTX.
class Sources {
public:
  explicit Sources(const record::Profile& profile) : profile_(profile) {}

  std::string_view source(const std::string& path, uint32_t line) {
    return files_.line(path, line);
  }
  std::string_view ptx(const record::Kernel& kernel, uint32_t line);

private:
  const record::Profile& profile_;
  SourceFiles files_;
  std::map<uint32_t, std::vector<std::string_view>> modules_;
};

/// The line to show for each instruction: the innermost that is not in the toolkit's headers.
struct Origin {
  Place place;
  uint32_t ptxLine = 0;
};
std::vector<Origin> originsOf(const record::Kernel& kernel);

/// Without its guard, as in "FFMA.SAT" or "div.rn.f32".
std::string_view mnemonicOf(std::string_view instruction);
/// Whether NVIDIA's code calls one of its assembler's own routines, such as a division's.
bool callsHelper(const record::Instruction& instruction);

} // namespace heddle::report
