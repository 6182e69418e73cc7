#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace heddle {

/// Bytes by key, kept between runs. Any number of threads and processes may share a folder.
///
/// Nothing here fails: a damaged entry, or one that another user could have written, is a miss,
/// and a folder that is missing, read-only or full only means that nothing is kept. Entries belong
/// to the build of the binary that wrote them, so keys need no version of Heddle.
class DiskCache {
public:
  /// An empty `folder` keeps nothing. Past `maxBytes`, the least recently used entries go.
  DiskCache(std::string folder, uint64_t maxBytes);

  /// The user's cache: CUDA_CACHE_PATH, else XDG_CACHE_HOME/heddle, else ~/.cache/heddle. Obeys
  /// CUDA_CACHE_DISABLE and CUDA_CACHE_MAXSIZE. A missing home means no cache.
  static DiskCache fromEnvironment();

  /// A key is any bytes, of any length. Start it with a word for the kind of entry.
  std::optional<std::string> get(std::string_view key) const;
  void put(std::string_view key, std::string_view bytes) const;

  const std::string& folder() const { return folder_; }

private:
  void trim() const;

  std::string folder_;
  uint64_t maxBytes_;
};

} // namespace heddle
