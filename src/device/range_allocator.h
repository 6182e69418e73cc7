#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <set>

namespace heddle::device {

/// Hands out pieces of the ranges given to it, by best fit. It never touches the addresses.
class RangeAllocator {
public:
  /// Adds a range, or gives a piece back.
  void give(uint64_t address, uint64_t bytes);
  std::optional<uint64_t> take(uint64_t bytes);

  bool isFree(uint64_t address, uint64_t bytes) const;
  /// Takes a piece that `isFree`.
  void takeAt(uint64_t address, uint64_t bytes);

private:
  void insert(uint64_t address, uint64_t bytes);
  void erase(uint64_t address);

  std::map<uint64_t, uint64_t> bytesAt_;
  std::set<std::pair<uint64_t, uint64_t>> bySize_; ///< Bytes, then address.
};

} // namespace heddle::device
