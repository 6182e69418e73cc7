#include "sass/disassembly.h"

#include "sass/tools.h"
#include "support/error.h"

#include <algorithm>

namespace heddle::sass {
namespace {

/// nvdisasm lists this many bytes of code in the time that it takes to start, and a section costs
/// it as much as so many more.
constexpr uint64_t bytesPerStart = 512 << 10, bytesPerSection = 1 << 10;

} // namespace

std::map<std::string_view, std::string_view> splitSections(std::string_view text) {
  constexpr std::string_view heading = "\t.section\t";
  std::map<std::string_view, std::string_view> sections;
  for (size_t at = text.find(heading); at != std::string_view::npos;) {
    const size_t start = at + heading.size();
    at = text.find(heading, start);
    const std::string_view rows = text.substr(start, at - start);
    sections[rows.substr(0, rows.find(','))] = rows.substr(std::min(rows.find('\n'), rows.size()));
  }
  return sections;
}

Disassembly::Disassembly(std::string_view cubin, const Object& object) : cubin_(cubin) {
  uint64_t work = 0;
  for (const auto& [address, section] : object.sections) work += section.bytes + bytesPerSection;
  sectionsLeft_ = work / bytesPerStart;
}

std::string_view Disassembly::of(const Object::Section& section) {
  const std::scoped_lock lock(mutex_);
  if (!sections_.contains(section.name)) {
    if (sectionsLeft_ == 0 || !section.symbol) {
      addAll();
    } else {
      add(disassemble(cubin_, section.symbol));
      --sectionsLeft_;
    }
  }
  const auto found = sections_.find(section.name);
  if (found == sections_.end()) fail("nvdisasm does not list {}", section.name);
  return found->second;
}

bool Disassembly::isPartial() {
  const std::scoped_lock lock(mutex_);
  return !isWhole_;
}

void Disassembly::complete() {
  const std::scoped_lock lock(mutex_);
  addAll();
}

void Disassembly::add(std::string text) {
  sections_.merge(splitSections(texts_.emplace_back(std::move(text))));
}

void Disassembly::addAll() {
  if (!isWhole_) add(disassemble(cubin_));
  isWhole_ = true;
}

} // namespace heddle::sass
