#pragma once

#include "sass/object.h"

namespace heddle::sass {

inline constexpr uint32_t instructionBytes = 16;

/// One instruction of nvdisasm's text, which its views point into.
struct Line {
  uint32_t address = 0, offset = 0; ///< The offset is within its section.
  std::string_view section;
  std::string_view text;
  std::string_view guard, mnemonic; ///< Such as "!P0" and "LDG.E.64".
  std::vector<std::string_view> operands;
  uint32_t immediate = 0; ///< From the encoding, since the text drops the payload of a NaN.
  assembler::Control control;
  ir::Location location;
  bool isLabelled = false; ///< Whether anything but the instruction before may lead to it.

  std::string_view opcode() const { return mnemonic.substr(0, mnemonic.find('.')); }
};

/// The instructions of an object, read a section at a time as they are asked for. It is for one
/// thread, and throws `Error` for text that it does not understand.
class Listing {
public:
  /// Gives nvdisasm's rows for a section, which must outlive the listing and its lines.
  using Source = std::function<std::string_view(const Object::Section&)>;

  Listing(const Object& object, Source source);

  /// Splits the instruction at an address into its parts.
  Line at(uint32_t address) const;
  /// Of a function, or of a label in the section of `user`.
  uint32_t addressOf(std::string_view label, const Line& user) const;
  /// What the locations of the lines so far index.
  const std::vector<std::string>& files() const { return files_; }

private:
  struct Entry {
    std::string_view text;
    uint64_t low = 0, high = 0;
    ir::Location location;
    bool isLabelled = false;
  };
  struct Section {
    uint32_t start = 0;
    std::string_view name;
    std::map<uint32_t, Entry> entries;           ///< By offset.
    std::map<std::string_view, uint32_t> labels; ///< Their offsets.
  };

  const Section& sectionAt(uint32_t address) const;
  void read(Section& section, std::string_view rows) const;

  const Object& object_;
  const Source source_;
  mutable std::vector<std::string> files_;
  mutable std::map<uint32_t, Section> sections_;
};

/// The file and line of a row such as `//## File "NAME", line N`.
std::pair<std::string_view, uint32_t> readSourceLine(std::string_view row);
/// A decimal or hexadecimal integer, perhaps negative; nothing if `text` is anything else.
std::optional<int64_t> parseInteger(std::string_view text);
/// What lies between the first `open` and the last `close`; empty if either is missing.
std::string_view between(std::string_view text, std::string_view open, std::string_view close);

} // namespace heddle::sass
