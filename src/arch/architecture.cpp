#include "arch/architecture.h"

#include "support/error.h"

#include <algorithm>
#include <array>
#include <charconv>

namespace heddle::arch {
namespace {

using Variant = Architecture::Variant;

constexpr std::array<unsigned, 24> versions = {10, 11, 12, 13, 20, 21, 30, 32, 35, 37, 50, 52,
                                               53, 60, 61, 62, 70, 72, 75, 80, 86, 87, 89, 90};

/// The one real architecture that adds no PTX feature, and the one with a feature set of its own.
constexpr unsigned onlyReal = 21, withSpecificFeatures = 90;

constexpr std::string_view realPrefix = "sm_", virtualPrefix = "compute_";

std::string spell(std::string_view prefix, Architecture architecture) {
  constexpr std::array<std::string_view, 3> suffixes = {"", "f", "a"};
  return fmt::format("{}{}{}", prefix, architecture.version,
                     suffixes[static_cast<size_t>(architecture.variant)]);
}

Architecture parseImplemented(std::string_view name, std::string_view prefix) {
  const bool isVirtual = prefix == virtualPrefix;
  const auto parsed = parseArchitecture(name);
  if (parsed && name.starts_with(prefix) && isImplemented(*parsed)) {
    if (isVirtual && parsed->version == onlyReal)
      fail("there is no virtual architecture compute_21: only sm_21 exists, and it is built from "
           "compute_20");
    return *parsed;
  }
  std::string known;
  for (const unsigned version : versions)
    if (!isVirtual || version != onlyReal) known += spell(prefix, {version}) + ", ";
  fail("'{}' is not a {} architecture that Heddle implements; those are {}{}", name,
       isVirtual ? "virtual" : "real", known,
       spell(prefix, {withSpecificFeatures, Variant::Specific}));
}

bool variantAllows(Architecture code, Architecture device) {
  switch (code.variant) {
  case Variant::Portable: return true;
  case Variant::Family: return code.majorVersion() == device.majorVersion();
  case Variant::Specific: return code.version == device.version;
  }
  return false;
}

} // namespace

std::string Architecture::realName() const { return spell(realPrefix, *this); }
std::string Architecture::virtualName() const { return spell(virtualPrefix, *this); }
std::string Architecture::capability() const {
  return fmt::format("{}.{}", majorVersion(), minorVersion());
}

std::span<const unsigned> realVersions() { return versions; }

bool isImplemented(Architecture architecture) {
  if (architecture.variant != Variant::Portable)
    return architecture == Architecture{withSpecificFeatures, Variant::Specific};
  return std::ranges::binary_search(versions, architecture.version);
}

std::optional<Architecture> parseArchitecture(std::string_view name) {
  if (!name.starts_with(realPrefix) && !name.starts_with(virtualPrefix)) return std::nullopt;
  name.remove_prefix(name.find('_') + 1);
  Architecture result;
  if (name.ends_with('a') || name.ends_with('f')) {
    result.variant = name.back() == 'a' ? Variant::Specific : Variant::Family;
    name.remove_suffix(1);
  }
  const auto [end, error] = std::from_chars(name.begin(), name.end(), result.version);
  if (error != std::errc{} || end != name.end() || result.version < 10) return std::nullopt;
  return result;
}

Architecture parseReal(std::string_view name) { return parseImplemented(name, realPrefix); }
Architecture parseVirtual(std::string_view name) { return parseImplemented(name, virtualPrefix); }

Architecture virtualOf(Architecture real) {
  return real.version == onlyReal ? Architecture{20} : real;
}

bool implements(Architecture real, Architecture ptx) {
  return ptx.version <= real.version && variantAllows(ptx, real);
}

bool runsOn(Architecture cubin, Architecture device) {
  return cubin.majorVersion() == device.majorVersion() && implements(device, cubin);
}

} // namespace heddle::arch
