#include "device/printf.h"

#include "support/bits.h"

#include <cstdio>

namespace heddle::device {
namespace {

class Formatter {
public:
  Formatter(const jit::Thread& thread, std::string_view format, uint64_t arguments)
      : thread_(thread), rest_(format), arguments_(arguments) {}

  Formatted run() && {
    while (!rest_.empty()) {
      result_.text += take(rest_.find('%'));
      if (!rest_.empty()) convert();
    }
    return std::move(result_);
  }

private:
  std::string_view take(size_t count) {
    const std::string_view taken = rest_.substr(0, count);
    rest_.remove_prefix(taken.size());
    return taken;
  }
  std::string_view takeAnyOf(const char* characters) {
    return take(rest_.find_first_not_of(characters));
  }

  template <class T>
  T next() {
    T value;
    offset_ = roundUp(offset_, sizeof value);
    thread_.read(arguments_ + offset_, &value, sizeof value);
    offset_ += sizeof value;
    result_.arguments++;
    return value;
  }

  /// A width or precision.
  std::string number() {
    if (!rest_.starts_with('*')) return std::string(takeAnyOf("0123456789"));
    take(1);
    return std::to_string(next<int32_t>());
  }

  // As in CUDA, the host's C library does the formatting.
  template <class T>
  void append(const std::string& specification, T value) {
    const int length = std::snprintf(nullptr, 0, specification.c_str(), value);
    if (length <= 0) return;
    const size_t start = result_.text.size();
    result_.text.resize(start + length);
    std::snprintf(result_.text.data() + start, length + 1, specification.c_str(), value);
  }

  void convert() {
    const std::string_view whole = rest_;
    std::string head(take(1));
    head += takeAnyOf("#0- +");
    head += number();
    if (rest_.starts_with('.')) {
      take(1);
      if (const std::string precision = number(); !precision.starts_with('-'))
        head += '.' + precision;
    }
    const std::string_view size = takeAnyOf("hlLjzt"), letter = take(1);
    const char type = letter.empty() ? '\0' : letter.front();
    const auto isOneOf = [&](std::string_view types) { return types.find(type) != types.npos; };

    if (type == '%')
      result_.text += '%';
    else if (isOneOf("diouxX") && !size.empty() && size.front() != 'h')
      append(head + "ll" + type, next<long long>());
    else if (isOneOf("diouxX"))
      append(head.append(size.substr(0, size == "hh" ? 2 : 1)) + type, next<int>());
    else if (isOneOf("eEfFgGaA"))
      append(head + type, next<double>());
    else if (type == 'c')
      append(head + type, next<int>());
    else if (type == 'p')
      append(head + type, next<void*>());
    else if (type == 's')
      append(head + type, text(next<uint64_t>()).c_str());
    else
      result_.text += whole.substr(0, whole.size() - rest_.size());
  }

  std::string text(uint64_t address) const {
    return address ? readText(thread_, address) : "(null)";
  }

  const jit::Thread& thread_;
  std::string_view rest_;
  const uint64_t arguments_;
  uint64_t offset_ = 0;
  Formatted result_;
};

} // namespace

std::string readText(const jit::Thread& thread, uint64_t address) {
  std::string text;
  for (char next = 0; thread.read(address++, &next, 1), next;) text += next;
  return text;
}

Formatted formatPrintf(const jit::Thread& thread, std::string_view format, uint64_t arguments) {
  return Formatter(thread, format, arguments).run();
}

} // namespace heddle::device
