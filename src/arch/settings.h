#pragma once

#include <cstdint>
#include <map>
#include <span>
#include <string>
#include <vector>

namespace heddle::arch {

/// How a figure is known. A user's own file need not say.
enum class Provenance : uint8_t { Unstated, Documented, Measured, Estimated };
std::string_view name(Provenance provenance);

/// One value in a board or chip file.
struct Setting {
  std::vector<std::string> items; ///< The text of the value, or of each element of a list.
  Provenance provenance = Provenance::Unstated;
  std::string file;
  uint32_t line = 0; ///< 0 if it came from the command line.

  std::string place() const;
  std::string text() const;
};

/// By dotted key, such as "ops.fp64.latency".
using Settings = std::map<std::string, Setting, std::less<>>;

/// All that the files say of a board: its chip's settings, under its own, under `overrides`
/// (each `KEY=VALUE`). Keys and values are not checked here. Throws `Error`.
Settings readBoardSettings(std::string_view nameOrPath, std::span<const std::string> overrides);
Settings readChipSettings(std::string_view name);

/// The id of the built-in board, or the stem of the file, that `nameOrPath` means.
std::string boardId(std::string_view nameOrPath);

/// The ids of the built-in boards, in alphabetical order.
std::vector<std::string_view> boardIds();

} // namespace heddle::arch
