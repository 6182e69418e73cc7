#pragma once

#include "check/findings/finding.h"
#include "support/descriptor.h"

#include <array>
#include <map>
#include <mutex>

namespace heddle::check {

/// A call of the CUDA API, and the host code that made it.
struct HostCall {
  const char* function = "";
  std::array<void*, 16> returnAddresses{};

  /// Of the calling thread.
  static HostCall capture(const char* function);
  /// Of a thread in a signal handler, from the instruction that it was at.
  static HostCall captureAt(const void* instruction);
  Event event(std::string action) const;
  /// The return addresses in one value, so that only the same call counts as a repeat.
  const void* identity() const;
};

/// Appends findings to the journal as they are made, so that they survive a crash. Safe on any
/// thread.
class Reporter {
public:
  /// Throws `Error` if the journal cannot be opened.
  explicit Reporter(const std::string& journal);

  /// A finding of the same kind about the same two things is a repeat, which is only counted.
  template <class Describe>
  void report(Kind kind, const void* one, const void* other, Describe describe) {
    const std::lock_guard lock(mutex_);
    Entry& entry = entries_[{kind, one, other}];
    if (entry.finding.events.empty())
      entry.finding = add(kind, describe());
    else
      entry.repeats++;
  }
  Finding add(Kind kind, Finding finding) const;
  /// Appends the counts of the repeats.
  void flush();

private:
  struct Entry {
    Finding finding;
    uint64_t repeats = 0;
  };

  std::mutex mutex_;
  Descriptor journal_;
  std::map<std::tuple<Kind, const void*, const void*>, Entry> entries_;
};

/// Such as "1 byte".
std::string byteCount(uint64_t bytes);
/// Where `offset` lies in or near `whole`, which has `size` bytes.
std::string describeOffset(int64_t offset, uint64_t size, std::string_view whole);

} // namespace heddle::check
