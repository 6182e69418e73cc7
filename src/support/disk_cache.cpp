#include "support/disk_cache.h"

#include "support/descriptor.h"
#include "support/digest.h"
#include "support/environment.h"
#include "support/files.h"
#include "support/message.h"
#include "support/paths.h"

#include <fcntl.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <charconv>
#include <filesystem>
#include <vector>

// An entry is the file DIGEST.heddle: the bytes, then a checksum of its name and those bytes.
namespace heddle {
namespace {

namespace fs = std::filesystem;

constexpr unsigned formatVersion = 1;
constexpr uint64_t defaultMaxBytes = uint64_t{256} << 20;
constexpr std::string_view extension = ".heddle";
constexpr size_t digestSize = 32;

std::string entryName(std::string_view key) {
  static const auto* const build = new std::string(fileStamp(ownFile()));
  const std::string identity = fmt::format("{} {} {} ", formatVersion, geteuid(), *build);
  return digest(identity + digest(key)).append(extension);
}

/// Also true of the draft that a killed writer leaves, so those age out like entries.
bool isEntryName(std::string_view name) {
  return name.find_first_not_of("0123456789abcdef") == digestSize &&
         name.substr(digestSize).starts_with(extension);
}

std::string checksum(const std::string& name, std::string_view bytes) {
  return digest(name + digest(bytes));
}

bool isOwnFile(const struct stat& status) {
  return S_ISREG(status.st_mode) && status.st_uid == geteuid();
}

void makePrivateFolders(const fs::path& folder) {
  fs::path partial;
  for (const fs::path& part : folder) mkdir((partial /= part).c_str(), 0700);
}

/// Writing past `ulimit -f` would kill the program.
uint64_t fileSizeLimit() {
  rlimit limit{};
  getrlimit(RLIMIT_FSIZE, &limit);
  return limit.rlim_cur;
}

std::string folderFromEnvironment() {
  if (environmentFlag("CUDA_CACHE_DISABLE")) return {};
  if (auto path = environmentVariable("CUDA_CACHE_PATH")) return *path;
  if (auto path = environmentVariable("XDG_CACHE_HOME"); path && path->starts_with('/'))
    return *path + "/heddle";
  if (auto home = environmentVariable("HOME"); home && access(home->c_str(), F_OK) == 0)
    return *home + "/.cache/heddle";
  return {};
}

uint64_t maxBytesFromEnvironment() {
  const std::optional<std::string> text = environmentVariable("CUDA_CACHE_MAXSIZE");
  if (!text) return defaultMaxBytes;
  uint64_t bytes = 0;
  const auto [end, error] = std::from_chars(text->data(), text->data() + text->size(), bytes);
  if (error == std::errc() && *end == '\0') return bytes;
  static std::atomic_flag told;
  if (!told.test_and_set()) say("ignoring CUDA_CACHE_MAXSIZE={}: not a number of bytes", *text);
  return defaultMaxBytes;
}

} // namespace

DiskCache::DiskCache(std::string folder, uint64_t maxBytes)
    : folder_(std::move(folder)), maxBytes_(maxBytes) {}

DiskCache DiskCache::fromEnvironment() {
  return {folderFromEnvironment(), maxBytesFromEnvironment()};
}

std::optional<std::string> DiskCache::get(std::string_view key) const {
  if (folder_.empty()) return std::nullopt;
  const std::string name = entryName(key);
  const Descriptor file(
      open((folder_ + '/' + name).c_str(), O_RDONLY | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK));
  // Entries are code that will be run, so only this user may have written them.
  struct stat status{};
  if (!file || fstat(file.number(), &status) != 0 || !isOwnFile(status) ||
      (status.st_mode & (S_IWGRP | S_IWOTH)))
    return std::nullopt;

  std::optional<std::string> bytes = file.readAll();
  if (!bytes || bytes->size() < digestSize) return std::nullopt;
  const size_t size = bytes->size() - digestSize;
  if (!bytes->ends_with(checksum(name, {bytes->data(), size}))) return std::nullopt;
  bytes->resize(size);
  futimens(file.number(), nullptr); // Marks it as recently used.
  return bytes;
}

void DiskCache::put(std::string_view key, std::string_view bytes) const {
  if (folder_.empty() || bytes.size() + digestSize > std::min(maxBytes_, fileSizeLimit())) return;
  makePrivateFolders(folder_);
  const std::string name = entryName(key);
  replaceFile(folder_ + '/' + name, std::string(bytes) + checksum(name, bytes), 0600);
  trim();
}

void DiskCache::trim() const {
  struct Entry {
    std::pair<time_t, long> used;
    uint64_t size;
    std::string path;
  };
  std::vector<Entry> entries;
  uint64_t total = 0;
  std::error_code error;
  for (fs::directory_iterator it(folder_, error), end; it != end; it.increment(error)) {
    struct stat status{};
    if (!isEntryName(it->path().filename().native()) || lstat(it->path().c_str(), &status) != 0 ||
        !isOwnFile(status))
      continue;
    entries.push_back(
        {{status.st_mtim.tv_sec, status.st_mtim.tv_nsec}, uint64_t(status.st_size), it->path()});
    total += entries.back().size;
  }
  if (total <= maxBytes_) return;
  std::ranges::sort(entries, {}, &Entry::used);
  for (auto oldest = entries.begin(); total > maxBytes_; ++oldest) {
    unlink(oldest->path.c_str());
    total -= oldest->size;
  }
}

} // namespace heddle
