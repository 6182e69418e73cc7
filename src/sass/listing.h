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

/// The disassembly of an object. It throws `Error` for text that it does not understand.
class Listing {
public:
  /// Adds the source files that `text` names to the object's module.
  Listing(std::string text, Object& object);
  Listing(const Listing&) = delete;
  Listing& operator=(const Listing&) = delete;

  /// Splits the instruction at an address into its parts.
  Line at(uint32_t address) const;
  uint32_t addressOf(std::string_view label) const;

private:
  struct Entry {
    std::string_view text, section;
    uint32_t offset = 0;
    uint64_t low = 0, high = 0;
    ir::Location location;
    bool isLabelled = false;
  };

  std::string text_;
  std::map<uint32_t, Entry> entries_;
  std::map<std::string_view, uint32_t> labels_;
};

/// A decimal or hexadecimal integer, perhaps negative; nothing if `text` is anything else.
std::optional<int64_t> parseInteger(std::string_view text);
/// What lies between the first `open` and the last `close`; empty if either is missing.
std::string_view between(std::string_view text, std::string_view open, std::string_view close);

} // namespace heddle::sass
