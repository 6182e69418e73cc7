#pragma once

#include "check/reporter.h"

#include <map>
#include <memory>

namespace heddle::check {

struct Launch;
struct Region;
struct Site;

/// What kernels have taken from their heap. It keeps the states of the heap's shadow in step.
class HeapBlocks {
public:
  /// A thread's call of `malloc` or `free`.
  struct Call {
    std::shared_ptr<const Launch> launch;
    const Site* site = nullptr;
    uint64_t block = 0;
    uint32_t thread = 0;

    Event event(std::string action) const;
  };
  struct Block {
    uint64_t bytes = 0;
    Call origin, release;

    bool isFreed() const { return release.site != nullptr; }
  };

  explicit HeapBlocks(Region& region);

  void add(uint64_t address, uint64_t bytes, Call call);
  /// Returns false unless a live block starts there.
  bool free(uint64_t address, Call call);

  bool isFreed(uint64_t address) const;
  /// As that of a `Region`.
  Finding findingAt(uint64_t address, std::string_view lead, std::vector<Event> events) const;
  void reportLeaks(Reporter& reporter) const;

private:
  const std::pair<const uint64_t, Block>& nearest(uint64_t address) const;

  Region& region_;
  std::map<uint64_t, Block> blocks_;
};

} // namespace heddle::check
