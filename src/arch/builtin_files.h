#pragma once

#include <span>
#include <string_view>

namespace heddle::arch {

struct BuiltinFile {
  std::string_view path; ///< Such as "boards/chips/g80.toml".
  std::string_view text;
};

/// The files under boards/, which the build embeds so that a run opens none of them.
std::span<const BuiltinFile> builtinFiles();

} // namespace heddle::arch
