#include "support/descriptor.h"

#include "support/error.h"
#include "support/limits.h"

#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include <array>
#include <cstring>

namespace heddle {

Descriptor::~Descriptor() {
  const int cause = errno;
  if (*this) close(number_);
  errno = cause;
}

Descriptor Descriptor::inMemory(const char* label, std::string_view bytes) {
  Descriptor file(memfd_create(label, MFD_CLOEXEC));
  if (!file || !file.writeAll(bytes)) fail("cannot make a file in memory: {}", strerror(errno));
  file.rewind();
  return file;
}

std::optional<std::string> Descriptor::readAll() const {
  struct stat status{};
  if (fstat(number_, &status) != 0) return std::nullopt;
  const auto expected = static_cast<uint64_t>(status.st_size); // Zero for a pipe.
  const uint64_t maxBytes = S_ISREG(status.st_mode) ? maxFileSize : maxPipeBytes;
  std::string bytes;
  if (expected <= maxBytes) bytes.reserve(expected);
  std::array<char, 16384> piece;
  while (expected <= maxBytes) {
    const ssize_t count = TEMP_FAILURE_RETRY(read(number_, piece.data(), piece.size()));
    if (count < 0) return std::nullopt;
    if (count == 0) return bytes;
    if (bytes.size() + count > maxBytes) break;
    // Doubling all the way would copy as much again as was read.
    if (bytes.size() + count > std::max<size_t>(bytes.capacity(), maxPipeBytes / 16))
      bytes.reserve(std::max(maxPipeBytes, bytes.size() + count));
    bytes.append(piece.data(), count);
  }
  errno = EFBIG;
  return std::nullopt;
}

bool Descriptor::writeAll(std::string_view bytes) const {
  while (!bytes.empty()) {
    const ssize_t count = TEMP_FAILURE_RETRY(write(number_, bytes.data(), bytes.size()));
    if (count < 0) return false;
    bytes.remove_prefix(count);
  }
  return true;
}

void Descriptor::rewind() const { lseek(number_, 0, SEEK_SET); }

} // namespace heddle
