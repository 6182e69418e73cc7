#include "sass/listing.h"

#include "support/error.h"
#include "support/text.h"

#include <algorithm>
#include <charconv>
#include <set>
#include <utility>

namespace heddle::sass {
namespace {

constexpr size_t npos = std::string_view::npos;
constexpr uint32_t ownFile = 1; ///< The code itself, whose lines are its instructions.

[[noreturn]] void failAt(uint32_t address) {
  fail("the machine code goes to {:#x}, where there is none", address);
}

uint64_t leadingHex(std::string_view text) {
  uint64_t value = 0;
  if (std::from_chars(text.begin(), text.end(), value, 16).ec != std::errc{})
    fail("nvdisasm printed '{}' in place of a number", text);
  return value;
}

uint64_t encodingOf(std::string_view row) { return leadingHex(between(row, "/* 0x", "*/")); }

/// Bits 105 to 121 of an encoding. The text shows the reuse flags after them on their operands.
assembler::Control controlOf(uint64_t high) {
  const auto field = [&](unsigned first, unsigned bits) {
    return static_cast<uint8_t>(high >> (first - 64) & ((1U << bits) - 1));
  };
  return {.stall = std::max<uint8_t>(field(105, 4), 1),
          .writeScoreboard = field(110, 3),
          .readScoreboard = field(113, 3),
          .waitMask = field(116, 6),
          .yields = field(109, 1) == 0};
}

/// Commas or spaces part operands, except within brackets.
std::vector<std::string_view> splitWords(std::string_view text) {
  std::vector<std::string_view> words;
  size_t start = 0;
  int depth = 0;
  for (size_t at = 0; at <= text.size(); ++at) {
    const char letter = at < text.size() ? text[at] : ' ';
    if (letter == '(' || letter == '[' || letter == '{') ++depth;
    if (letter == ')' || letter == ']' || letter == '}') --depth;
    // A constant may be printed as `c[0x0] [0x8]`.
    if (depth > 0 || (letter != ',' && letter != ' ') ||
        (at > 0 && text.substr(at - 1).starts_with("] [")))
      continue;
    if (at > start) words.push_back(text.substr(start, at - start));
    start = at + 1;
  }
  if (depth != 0) fail("nvdisasm printed '{}', whose brackets do not pair", text);
  return words;
}

ir::Location locationOf(std::string_view row, std::vector<std::string>& files) {
  const auto [name, line] = readSourceLine(row);
  const auto index = static_cast<uint32_t>(std::ranges::find(files, name) - files.begin());
  if (index == files.size()) files.emplace_back(name);
  return {.sourceFile = index, .sourceLine = line};
}

} // namespace

std::optional<int64_t> parseInteger(std::string_view text) {
  const bool isNegative = text.starts_with('-');
  text.remove_prefix(isNegative ? 1 : 0);
  const bool isHex = text.starts_with("0x");
  text.remove_prefix(isHex ? 2 : 0);
  uint64_t value = 0;
  const auto [end, error] = std::from_chars(text.begin(), text.end(), value, isHex ? 16 : 10);
  if (error != std::errc{} || end != text.end()) return std::nullopt;
  return static_cast<int64_t>(isNegative ? -value : value);
}

std::string_view between(std::string_view text, std::string_view open, std::string_view close) {
  const size_t first = text.find(open), last = text.rfind(close);
  if (first == npos || last == npos || last < first + open.size()) return {};
  return text.substr(first + open.size(), last - first - open.size());
}

std::pair<std::string_view, uint32_t> readSourceLine(std::string_view row) {
  row = row.substr(0, row.find(" inlined at \""));
  return {between(row, "\"", "\""), parseInteger(row.substr(row.rfind(' ') + 1)).value_or(0)};
}

Listing::Listing(const Object& object, Source source)
    : object_(object), source_(std::move(source)),
      files_{"", object.architecture.realName() + " machine code"} {}

void Listing::read(Section& section, std::string_view rows) const {
  // The labels that BSSY names, and those that other instructions do.
  std::set<std::string_view> meetings, targets;
  Entry next, *last = nullptr;
  uint32_t end = 0;
  for (std::string_view row : split(rows, '\n')) {
    row = trim(row);
    const bool isBare = row.starts_with("/* 0x");
    if (isBare && last) {
      std::exchange(last, nullptr)->high = encodingOf(row);
    } else if (row.starts_with("/*")) {
      // nvdisasm prints only the encoding of an instruction that it cannot name.
      const uint32_t offset = isBare ? end : leadingHex(row.substr(2));
      next.text = trim(isBare ? between(row, "/*", "*/") : between(row, "*/", ";"));
      next.location.ptxFile = ownFile;
      next.location.ptxLine = offset / instructionBytes + 1;
      next.low = encodingOf(row);
      last = &(section.entries[offset] = next);
      end = offset + instructionBytes;
      if (const std::string_view label = between(next.text, "`(", ")"); !label.empty())
        (next.text.starts_with("BSSY") ? meetings : targets).insert(label);
    } else if (row.starts_with("//## File")) {
      next.location = locationOf(row, files_); // The outermost caller comes last.
    } else if (row.ends_with(':')) {
      section.labels[row.substr(0, row.size() - 1)] = end;
    }
  }
  for (const auto& [label, offset] : section.labels)
    if (const auto entry = section.entries.find(offset); entry != section.entries.end())
      entry->second.isLabelled |= targets.contains(label) || !meetings.contains(label);
}

const Listing::Section& Listing::sectionAt(uint32_t address) const {
  const auto after = object_.sections.upper_bound(address);
  if (after == object_.sections.begin()) failAt(address);
  const auto& [start, declared] = *std::prev(after);
  if (const auto found = sections_.find(start); found != sections_.end()) return found->second;
  Section section{start, std::string_view(declared.name).substr(std::string_view(".text.").size())};
  read(section, source_(declared));
  return sections_[start] = std::move(section);
}

Line Listing::at(uint32_t address) const {
  const Section& section = sectionAt(address);
  const auto found = section.entries.find(address - section.start);
  if (found == section.entries.end()) failAt(address);
  const auto& [offset, entry] = *found;
  Line line{.address = address,
            .offset = offset,
            .section = section.name,
            .text = entry.text,
            .operands = splitWords(entry.text),
            .immediate = static_cast<uint32_t>(entry.low >> 32),
            .control = controlOf(entry.high),
            .location = entry.location,
            .isLabelled = entry.isLabelled};
  const auto takeWord = [&words = line.operands] {
    if (words.empty()) return std::string_view();
    const std::string_view word = words.front();
    words.erase(words.begin());
    return word;
  };
  if (line.text.starts_with('@')) line.guard = takeWord().substr(1);
  line.mnemonic = takeWord();
  return line;
}

uint32_t Listing::addressOf(std::string_view label, const Line& user) const {
  const Section& section = sectionAt(user.address);
  if (const auto found = section.labels.find(label); found != section.labels.end())
    return section.start + found->second;
  const auto function = object_.functions.find(label);
  if (function == object_.functions.end()) fail("nothing defines {}", label);
  return function->second.address;
}

} // namespace heddle::sass
