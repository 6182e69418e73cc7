#pragma once

#include "sass/object.h"

#include <deque>
#include <mutex>

namespace heddle::sass {

/// nvdisasm's text for the code of one cubin, made as it is needed. Safe on any thread.
///
/// The tool takes half a second to start. So a small cubin is listed whole, and a large one a
/// section at a time until that has cost about as much as the whole would.
class Disassembly {
public:
  /// Both outlive it.
  Disassembly(std::string_view cubin, const Object& object);

  /// The rows of a section, which last as long as this does. Throws `Error`.
  std::string_view of(const Object::Section& section);
  /// Whether it still lists one section at a time.
  bool isPartial();
  /// Lists all of it.
  void complete();

private:
  void add(std::string text);
  void addAll();

  const std::string_view cubin_;
  std::mutex mutex_;
  uint64_t sectionsLeft_ = 0; ///< That it may list alone.
  bool isWhole_ = false;
  std::deque<std::string> texts_;
  std::map<std::string_view, std::string_view> sections_; ///< By name.
};

/// The rows of each section of code in nvdisasm's text, by the section's name.
std::map<std::string_view, std::string_view> splitSections(std::string_view text);

} // namespace heddle::sass
