#pragma once

#include <fmt/core.h>

namespace heddle {

/// Writes "heddle: TEXT" and a newline to stderr in one piece, so that threads do not interleave.
/// Everything Heddle tells the user outside a command's own output goes through here.
void sayText(std::string_view text);

template <class... Args>
void say(fmt::format_string<Args...> format, Args&&... args) {
  sayText(fmt::vformat(format, fmt::make_format_args(args...)));
}

} // namespace heddle
