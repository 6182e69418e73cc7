#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>

namespace heddle::arch {

/// A compute capability. As a virtual architecture (`compute_XY`) it is a set of PTX features, and
/// as a real one (`sm_XY`) a machine code.
struct Architecture {
  enum class Variant : uint8_t {
    Portable,
    Family,   ///< The `f` suffix: later members of the same major version only.
    Specific, ///< The `a` suffix: this version only.
  };

  unsigned version = 0; ///< 10 * major + minor
  Variant variant = Variant::Portable;

  constexpr unsigned majorVersion() const { return version / 10; }
  constexpr unsigned minorVersion() const { return version % 10; }
  std::string realName() const;    ///< Such as "sm_90a".
  std::string virtualName() const; ///< Such as "compute_90a".
  std::string capability() const;  ///< Such as "9.0".

  auto operator<=>(const Architecture&) const = default;
};

/// nvcc 13 has dropped the architectures below this one.
inline constexpr Architecture lowestInNvcc{75};

/// The versions of the real architectures that Heddle assembles for, lowest first.
std::span<const unsigned> realVersions();
bool isImplemented(Architecture architecture);

/// Reads `sm_XY` or `compute_XY` for any version, as a PTX `.target` may spell it.
std::optional<Architecture> parseArchitecture(std::string_view name);
/// These read a user's `sm_XY` or `compute_XY`, and throw `Error` unless Heddle implements it.
Architecture parseReal(std::string_view name);
Architecture parseVirtual(std::string_view name);

/// The virtual architecture that goes with `real`: its namesake, or `compute_20` for `sm_21`.
Architecture virtualOf(Architecture real);

/// Whether PTX for the virtual architecture `ptx` can be assembled for `real`.
bool implements(Architecture real, Architecture ptx);
/// Whether machine code for `cubin` runs on a device whose real architecture is `device`.
bool runsOn(Architecture cubin, Architecture device);

} // namespace heddle::arch
