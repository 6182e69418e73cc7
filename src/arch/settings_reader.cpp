#include "arch/settings_reader.h"

#include "support/error.h"
#include "support/text.h"

#include <algorithm>
#include <array>
#include <bit>
#include <charconv>
#include <cmath>

namespace heddle::arch {

const Setting* SettingsReader::find(const std::string& key, bool isRequired) {
  known_.insert(key);
  if (const auto found = settings_.find(key); found != settings_.end()) return &found->second;
  if (isRequired && firstMissing_.empty()) firstMissing_ = key;
  return nullptr;
}

uint64_t SettingsReader::parseNumber(const std::string& key, std::string_view item,
                                     Range range) const {
  constexpr std::array<std::string_view, 4> units = {"", "k", "m", "g"};
  double value = 0;
  const auto [end, error] = std::from_chars(item.begin(), item.end(), value);
  std::string suffix = toLower(trim({end, item.end()}));
  if (suffix.size() == 2 && suffix.back() == 'b') suffix.pop_back();
  const auto* const unit = std::ranges::find(units, suffix);
  value = std::ldexp(value, 10 * static_cast<int>(unit - units.begin()));
  if (error != std::errc{} || unit == units.end() || value != std::floor(value))
    refuse(key, "must be a whole number, or a size such as \"48 KB\"");
  if (value < static_cast<double>(range.lowest) || value > static_cast<double>(range.highest))
    refuse(key, fmt::format("must be from {} to {}", range.lowest, range.highest));
  return static_cast<uint64_t>(value);
}

uint64_t SettingsReader::number(const std::string& key, Range range) {
  const Setting* setting = find(key, range.lowest > 0);
  return setting ? parseNumber(key, setting->text(), range) : 0;
}

uint64_t SettingsReader::numberOr(const std::string& key, Range range, uint64_t ifUnset) {
  return find(key, false) ? number(key, range) : ifUnset;
}

std::vector<uint32_t> SettingsReader::numbers(const std::string& key, Range range, size_t count) {
  const Setting* setting = find(key, range.lowest > 0);
  if (!setting) return std::vector<uint32_t>(count);
  if (count != 0 && setting->items.size() != count)
    refuse(key, fmt::format("must be a list of {} numbers", count));
  std::vector<uint32_t> values;
  values.reserve(setting->items.size());
  for (const std::string& item : setting->items) values.push_back(parseNumber(key, item, range));
  return values;
}

bool SettingsReader::flag(const std::string& key) {
  constexpr std::array<std::string_view, 2> names = {"false", "true"};
  return find(key, false) && choice(key, names) == 1;
}

std::string SettingsReader::text(const std::string& key) {
  const Setting* setting = find(key, true);
  return setting ? setting->text() : "";
}

size_t SettingsReader::choice(const std::string& key, std::span<const std::string_view> names) {
  const Setting* setting = find(key, true);
  if (!setting) return 0;
  const auto found = std::ranges::find(names, toLower(setting->text()));
  if (found == names.end()) refuse(key, "must be one of " + join(names, ", "));
  return found - names.begin();
}

void SettingsReader::finish() const {
  for (const auto& [key, setting] : settings_) {
    if (known_.contains(key)) continue;
    // TOML puts a key into the last table above it, which is easy to overlook.
    const std::string last = key.substr(key.rfind('.') + 1);
    if (known_.contains(last) || last == "base")
      fail("{}: unknown key '{}'; '{}' belongs above the first [table]", setting.place(), key,
           last);
    const std::vector<std::string_view> keys(known_.begin(), known_.end());
    fail("{}: unknown key '{}'; did you mean '{}'?", setting.place(), key,
         nearestWord(toLower(key), keys));
  }
  if (!firstMissing_.empty())
    fail("{}: '{}' is not set; set it, or start from another board with `base = \"NAME\"`",
         subject_, firstMissing_);
}

void SettingsReader::requirePowerOfTwo(std::string_view key, uint32_t value) const {
  if (!std::has_single_bit(value)) refuse(key, "must be a power of two");
}

void SettingsReader::refuse(std::string_view key, std::string_view reason) const {
  const auto found = settings_.find(key);
  if (found == settings_.end()) fail("{}: '{}' {}", subject_, key, reason);
  fail("{}: '{}' is '{}', and {}", found->second.place(), key, found->second.text(), reason);
}

} // namespace heddle::arch
