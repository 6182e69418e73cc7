#pragma once

#include "support/descriptor.h"

#include <optional>
#include <string>
#include <string_view>

namespace heddle {

/// The bytes of a file or pipe. Throws Error, naming the path and the cause.
std::string readFile(const std::string& path, uint64_t maxBytes = Descriptor::maxFileSize);
/// The same, with nothing in place of the error.
std::optional<std::string> tryReadFile(const std::string& path);

/// Gives `path` these bytes atomically: a reader, or a kill half-way, finds the old file or the new
/// one. A link, pipe or device (/dev/stdout) is written through instead. Throws Error.
void writeFile(const std::string& path, std::string_view bytes);

/// Throws the Error that `writeFile` would, if that is already plain. It changes nothing.
void requireWritable(const std::string& path);

/// Puts a new file in the place of whatever `path` names, atomically. Returns false and sets errno
/// on failure. Until it is whole the file's name is `path` plus a suffix.
bool replaceFile(const std::string& path, std::string_view bytes, unsigned permissions);

/// Text that changes when the file does (its size and time of change); empty if it is missing.
std::string fileStamp(const std::string& path);

/// A private folder under TMPDIR, removed with its contents on destruction or an interrupt.
class TemporaryFolder {
public:
  TemporaryFolder();
  TemporaryFolder(const TemporaryFolder&) = delete;
  TemporaryFolder& operator=(const TemporaryFolder&) = delete;
  ~TemporaryFolder();

  const std::string& path() const { return path_; }
  std::string operator/(std::string_view name) const { return path_ + '/' + std::string(name); }

private:
  std::string path_;
};

} // namespace heddle
