#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <utility>

namespace heddle {

/// Owns a file descriptor. Failures are left in errno.
class Descriptor {
public:
  /// Takes the result of open() or its like, which may be -1.
  explicit Descriptor(int number) : number_(number) {}
  Descriptor(Descriptor&& other) noexcept : number_(std::exchange(other.number_, -1)) {}
  Descriptor& operator=(Descriptor&&) = delete;
  ~Descriptor();

  /// A nameless file in memory that holds `bytes`, positioned at its start. Throws Error.
  static Descriptor inMemory(const char* label, std::string_view bytes = {});

  explicit operator bool() const { return number_ >= 0; }
  int number() const { return number_; }

  /// Everything from the current position on. Fails with EFBIG past maxFileSize.
  std::optional<std::string> readAll() const;
  bool writeAll(std::string_view bytes) const;
  void rewind() const;

  static constexpr size_t maxFileSize = size_t{2} << 30;

private:
  int number_;
};

} // namespace heddle
