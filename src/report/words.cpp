#include "report/words.h"

#include "support/text.h"

#include <fmt/core.h>

#include <array>
#include <cmath>

namespace heddle::report {

std::string grouped(double number) {
  std::string digits = fmt::format("{:.0f}", std::max(number, 0.0));
  for (auto at = std::ssize(digits) - 3; at > 0; at -= 3) digits.insert(at, 1, ',');
  return digits;
}

std::string counted(double number, std::string_view noun) {
  const std::string digits = grouped(number);
  const char* plural = digits == "1"                                 ? ""
                       : noun.ends_with("ch") || noun.ends_with('s') ? "es"
                                                                     : "s";
  return fmt::format("{} {}{}", digits, noun, plural);
}

std::string scaled(double number, std::string_view unit) {
  constexpr std::array prefixes{"", "k", "M", "G", "T", "P"};
  size_t step = 0;
  for (; number >= 999.5 && step + 1 < prefixes.size(); number /= 1000) ++step;
  return std::string(trim(fmt::format("{:.3g} {}{}", number, prefixes[step], unit)));
}

std::string percent(double part, double whole) {
  const double value = 100 * ratio(part, whole);
  return fmt::format("{:.{}f}%", value, value > 0 && value < 9.95 ? 1 : 0);
}

std::string duration(double seconds) {
  if (seconds < 1e-3) return fmt::format("{:.2f} us", 1e6 * seconds);
  return seconds < 1 ? fmt::format("{:.3f} ms", 1e3 * seconds) : fmt::format("{:.3f} s", seconds);
}

std::string shape(Dim3 size) {
  if (size.z != 1) return fmt::format("{}x{}x{}", size.x, size.y, size.z);
  return size.y != 1 ? fmt::format("{}x{}", size.x, size.y) : std::to_string(size.x);
}

std::string printable(std::string_view text, size_t width) {
  constexpr std::string_view ellipsis = "...";
  std::string shown;
  for (const unsigned char letter : text) shown += letter < ' ' || letter == 0x7f ? ' ' : letter;
  if (shown.size() <= width) return shown;
  size_t end = width - std::min(width, ellipsis.size());
  while (end > 0 && (shown[end] & 0xc0) == 0x80) --end; // Not within a character of UTF-8.
  return shown.substr(0, end).append(ellipsis);
}

std::string paragraph(std::string_view lead, std::string_view text) {
  constexpr size_t columns = 100;
  const std::string plain = printable(text);
  std::string lines(lead);
  size_t column = lead.size();
  for (const std::string_view word : split(plain, ' ')) {
    if (column > lead.size() && column + 1 + word.size() > columns) {
      lines.append(1, '\n').append(column = lead.size(), ' ');
    } else if (column > lead.size()) {
      lines += ' ';
      ++column;
    }
    lines += word;
    column += word.size();
  }
  return lines + '\n';
}

} // namespace heddle::report
