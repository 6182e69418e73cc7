#pragma once

#include "support/dim3.h"

#include <string>

// How reports write numbers and lay out text.
namespace heddle::report {

/// 0 if `whole` is.
inline double ratio(double part, double whole) { return whole == 0 ? 0 : part / whole; }

/// Rounded to a whole number, as in "12,345".
std::string grouped(double number);
/// As in "1 block" and "2,048 blocks".
std::string counted(double number, std::string_view noun);
/// Three digits and an SI prefix, as in "45.1 GB/s" for a `unit` of "B/s".
std::string scaled(double number, std::string_view unit);
std::string percent(double part, double whole = 1);
std::string duration(double seconds);
std::string shape(Dim3 size);

/// Without the control characters that a terminal would act on, and cut to `width` characters.
std::string printable(std::string_view text, size_t width = std::string::npos);
/// `lead` and then `text`, in lines that fit a terminal and are indented to the end of `lead`.
std::string paragraph(std::string_view lead, std::string_view text);

} // namespace heddle::report
