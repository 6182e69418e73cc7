#include "check/findings/finding.h"

#include "support/process.h"
#include "support/text.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <map>
#include <utility>

namespace heddle::check {
namespace {

/// The toolkit's and the system's headers.
bool isLibrary(const Frame& frame) {
  constexpr std::array folders{"/targets/", "/bin/../",       "/cuda/include/",
                               "/cuda-1",   "/include/cccl/", "/usr/include/"};
  return frame.file.find("/include/") != std::string::npos &&
         std::ranges::any_of(folders, [&](const char* folder) {
           return frame.file.find(folder) != std::string::npos;
         });
}

std::string nameOf(const Frame& frame) {
  if (frame.offset == 0) return fmt::format("{}:{}", frame.file, frame.line);
  const std::string place = fmt::format("{}+{:#x}", frame.file, frame.offset);
  return frame.function.empty() ? place : fmt::format("{} ({})", place, frame.function);
}

/// Parses "FILE:LINE", perhaps with a remark after it. An unknown line is '?' or 0.
std::optional<Frame> parseLine(std::string_view text) {
  const size_t colon = text.rfind(':');
  if (colon == std::string_view::npos) return std::nullopt;
  Frame frame{std::string(text.substr(0, colon))};
  std::from_chars(text.data() + colon + 1, text.data() + text.size(), frame.line);
  return frame.line != 0 ? std::optional(frame) : std::nullopt;
}

std::vector<Frame> linesOf(const std::string& tool, Frame frame) {
  const std::string answer = runProcess({tool, "--inlines", "--functions", "--demangle",
                                         "--exe=" + frame.file, fmt::format("{:#x}", frame.offset)})
                                 .output;
  // It gives a function and then a line for each frame.
  const std::vector<std::string_view> rows = split(answer, '\n');
  std::vector<Frame> frames;
  for (size_t row = 1; row < rows.size(); row += 2)
    if (const auto line = parseLine(rows[row])) frames.push_back(*line);
  if (!frames.empty()) return frames;
  if (!rows.empty() && rows[0] != "??") frame.function = rows[0];
  return {frame};
}

std::string stackText(const Event& event) {
  std::string text;
  const char* link = "at";
  for (const Frame& frame : event.stack)
    text += fmt::format("\n    {} {}", std::exchange(link, "from"), nameOf(frame));
  return text;
}

} // namespace

std::string_view nameOf(Kind kind) {
  constexpr std::array names{"out-of-bounds",     "use-after-free", "misaligned",  "unwritten-read",
                             "bad-free",          "bad-copy",       "leak",        "race",
                             "stream-race",       "host-race",      "host-access", "unawaited-copy",
                             "divergent-barrier", "wrong-mask",     "deadlock",    "fault"};
  return names.at(static_cast<size_t>(kind));
}

Frame Event::place() const {
  if (stack.empty()) return {"unknown"};
  const auto own = std::ranges::find_if_not(stack, isLibrary);
  return own != stack.end() ? *own : stack.front();
}

void resolveHostFrames(std::span<Finding> findings) {
  const auto tool = findProgram("addr2line");
  if (!tool) return;
  std::map<Frame, std::vector<Frame>> known;
  for (Finding& finding : findings) {
    for (Event& event : finding.events) {
      if (!event.kernel.empty()) continue;
      for (const Frame& frame : std::exchange(event.stack, {})) {
        std::vector<Frame>& lines = known[frame];
        if (lines.empty()) lines = linesOf(*tool, frame);
        event.stack.insert(event.stack.end(), lines.begin(), lines.end());
      }
    }
  }
}

std::vector<Finding> fold(std::vector<Finding> findings) {
  std::vector<Finding> folded;
  std::map<std::tuple<Kind, std::vector<Frame>, std::vector<Frame>>, size_t> positions;
  for (Finding& finding : findings) {
    const bool hasSides = finding.kind == Kind::Race || finding.kind == Kind::StreamRace ||
                          finding.kind == Kind::HostRace;
    const auto [one, other] =
        std::minmax(finding.events.at(0).stack, finding.events.at(hasSides ? 1 : 0).stack);
    const auto [position, isNew] = positions.try_emplace({finding.kind, one, other}, folded.size());
    if (isNew)
      folded.push_back(std::move(finding));
    else
      folded[position->second].count += finding.count;
  }
  return folded;
}

std::string describe(const Event& event) {
  if (event.kernel.empty()) return event.action;
  const auto position = [](Dim3 at) { return fmt::format("({},{},{})", at.x, at.y, at.z); };
  return fmt::format("{} by block {}, thread {} of {}", event.action, position(event.block),
                     position(event.thread), event.kernel);
}

std::string toText(const Finding& finding) {
  std::string text = fmt::format("{}: {}: {}", nameOf(finding.events.at(0).place()),
                                 nameOf(finding.kind), finding.message);
  if (finding.count > 1) text += fmt::format(" ({} times)", finding.count);
  for (const Event& event : finding.events) text += "\n  " + describe(event) + stackText(event);
  return text;
}

} // namespace heddle::check
