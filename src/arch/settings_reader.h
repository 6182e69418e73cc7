#pragma once

#include "arch/settings.h"

#include <set>

namespace heddle::arch {

/// Turns settings into checked values. Every error names the key and where it was set.
class SettingsReader {
public:
  struct Range {
    uint64_t lowest = 0, highest = 0;
  };

  /// `subject` stands for the whole description in messages.
  SettingsReader(const Settings& settings, std::string subject)
      : settings_(settings), subject_(std::move(subject)) {}

  /// A number may be left out if 0 is in its range, and may be a size such as "48 KB".
  uint64_t number(const std::string& key, Range range);
  uint64_t numberOr(const std::string& key, Range range, uint64_t ifUnset);
  /// With a `count`, exactly that many.
  std::vector<uint32_t> numbers(const std::string& key, Range range, size_t count = 0);
  bool flag(const std::string& key);
  std::string text(const std::string& key);
  /// The position of the value among `names`.
  size_t choice(const std::string& key, std::span<const std::string_view> names);

  /// Refuses keys that nothing has read, and then those that were needed and not set.
  void finish() const;
  void requirePowerOfTwo(std::string_view key, uint32_t value) const;
  /// Refuses the value of `key`, which `reason` follows in the message.
  [[noreturn]] void refuse(std::string_view key, std::string_view reason) const;

private:
  const Setting* find(const std::string& key, bool isRequired);
  uint64_t parseNumber(const std::string& key, std::string_view item, Range range) const;

  const Settings& settings_;
  std::string subject_;
  std::set<std::string, std::less<>> known_;
  std::string firstMissing_;
};

} // namespace heddle::arch
