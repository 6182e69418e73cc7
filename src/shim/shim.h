#pragma once

#include <string>

// The take-over shim: an audit library (rtld-audit(7)) that puts Heddle in the place of NVIDIA's
// runtime and driver, in a program and in every library that it loads.
namespace heddle::shim {

/// The path of one of Heddle's libraries, which lie beside the shim.
std::string ownLibrary(std::string_view name);

/// Like heddle::say, which the shim cannot link.
void say(const std::string& text);

/// Says why the program cannot run, and ends it.
[[noreturn]] void stop(const std::string& text);

} // namespace heddle::shim
