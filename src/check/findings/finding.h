#pragma once

#include "support/dim3.h"

#include <optional>
#include <span>
#include <string>
#include <vector>

namespace heddle::check {

/// Through these `heddle check` tells the program's runtime where to append its findings, and
/// whether leaks are among them.
inline constexpr const char *journalVariable = "HEDDLE_CHECK",
                            *leaksVariable = "HEDDLE_CHECK_LEAKS";

enum class Kind : uint8_t {
  OutOfBounds,
  UseAfterFree,
  Misaligned,
  UnwrittenRead,
  BadFree,
  BadCopy,
  Leak,
  Race,
  StreamRace,
  HostRace,
  HostAccess,
  UnawaitedCopy,
  DivergentBarrier,
  WrongMask,
  Deadlock,
  Fault,
};
/// Such as "out-of-bounds".
std::string_view nameOf(Kind kind);

/// A line of source, or without one an offset in the host binary `file`.
struct Frame {
  std::string file;
  uint32_t line = 0;
  uint64_t offset = 0;
  std::string function; ///< The one at `offset`, if the binary has its symbol.

  auto operator<=>(const Frame&) const = default;
};

/// Something that a device thread or the host did.
struct Event {
  std::string action;
  std::vector<Frame> stack; ///< Innermost first.
  std::string kernel;       ///< Empty on the host.
  Dim3 block, thread;

  /// The innermost frame in the user's own code.
  Frame place() const;
};

struct Finding {
  Kind kind = Kind::Fault;
  std::string message;
  /// What went wrong, then the other side of a race, then where the memory came from.
  std::vector<Event> events;
  uint64_t count = 1;
};

/// One line of a journal.
std::string journalEntry(const Finding& finding);
/// Leaves out a line that was cut short.
std::vector<Finding> readJournal(std::string_view text);

/// Replaces host offsets by source lines, where addr2line can find them.
void resolveHostFrames(std::span<Finding> findings);
/// Makes one of the findings of one kind at the same lines.
std::vector<Finding> fold(std::vector<Finding> findings);

/// Such as "write of 4 bytes by block (0,0,0), thread (3,0,0) of fill(int*)".
std::string describe(const Event& event);
std::string toText(const Finding& finding);
std::string toJson(std::span<const Finding> findings);
std::string toSarif(std::span<const Finding> findings);

} // namespace heddle::check
