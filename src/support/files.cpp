#include "support/files.h"

#include "support/error.h"
#include "support/limits.h"

#include <fcntl.h>
#include <sys/random.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cstring>
#include <filesystem>

namespace heddle {

std::optional<std::string> tryReadFile(const std::string& path) {
  const Descriptor file(open(path.c_str(), O_RDONLY | O_CLOEXEC));
  return file ? file.readAll() : std::nullopt;
}

std::string readFile(const std::string& path, uint64_t maxBytes) {
  std::error_code unknown;
  if (const uint64_t size = std::filesystem::file_size(path, unknown); !unknown && size > maxBytes)
    fail("cannot read {}: it is too large, past the limit of {} MB", path, maxBytes >> 20);
  std::optional<std::string> bytes = tryReadFile(path);
  if (!bytes && errno == EFBIG)
    fail("cannot read {}: it is past the limit of {} MB for a pipe", path, maxPipeBytes >> 20);
  if (!bytes) fail("cannot read {}: {}", path, strerror(errno));
  return std::move(*bytes);
}

bool replaceFile(const std::string& path, std::string_view bytes, unsigned permissions) {
  uint64_t unique = 0;
  if (getrandom(&unique, sizeof unique, 0) < 0) return false;
  const std::string draft = fmt::format("{}.{:x}", path, unique);
  const Descriptor file(open(draft.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, permissions));
  if (!file) return false;
  if (file.writeAll(bytes) && rename(draft.c_str(), path.c_str()) == 0) return true;
  const int cause = errno;
  unlink(draft.c_str());
  errno = cause;
  return false;
}

void writeFile(const std::string& path, std::string_view bytes) {
  struct stat status{};
  const bool exists = lstat(path.c_str(), &status) == 0;
  bool written = false;
  if (exists && !S_ISREG(status.st_mode)) {
    const Descriptor file(open(path.c_str(), O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0666));
    written = file && file.writeAll(bytes);
  } else {
    written = replaceFile(path, bytes, exists ? status.st_mode & ACCESSPERMS : DEFFILEMODE);
  }
  if (!written) fail("cannot write {}: {}", path, strerror(errno));
}

void requireWritable(const std::string& path) {
  std::error_code ignored;
  const auto status = std::filesystem::symlink_status(path, ignored);
  if (std::filesystem::is_directory(path, ignored)) fail("cannot write {}: it is a folder", path);
  const bool isInPlace = std::filesystem::exists(path, ignored) && !is_regular_file(status);
  const std::string needed =
      isInPlace ? path : (std::filesystem::path(path).parent_path() / ".").string();
  if (access(needed.c_str(), W_OK) != 0) fail("cannot write {}: {}", path, strerror(errno));
}

std::string fileStamp(const std::string& path) {
  struct stat status{};
  if (stat(path.c_str(), &status) != 0) return {};
  return fmt::format("{} {}.{}", status.st_size, status.st_mtim.tv_sec, status.st_mtim.tv_nsec);
}

} // namespace heddle
