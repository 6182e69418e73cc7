#pragma once

#include <fmt/core.h>

#include <stdexcept>

namespace heddle {

/// Bad or unsupported input. The message is for the user, and names the place and the cause.
class __attribute__((visibility("default"))) Error : public std::runtime_error {
public:
  using std::runtime_error::runtime_error;
};

template <class... Args>
[[noreturn]] void fail(fmt::format_string<Args...> format, Args&&... args) {
  throw Error(fmt::vformat(format, fmt::make_format_args(args...)));
}

} // namespace heddle
