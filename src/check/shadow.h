#pragma once

#include "support/bits.h"

#include <bit>
#include <cstddef>
#include <span>

namespace heddle::check {

inline constexpr unsigned wordBytes = 4;

/// How an access takes part in races.
enum class Strength : uint8_t {
  Plain,
  Agreed,   ///< A plain store of what another thread had stored.
  Async,    ///< The store of a cp.async.
  Volatile, ///< This and the rest are strong. It includes relaxed, acquire and release accesses.
  Atomic,
  Sum,         ///< An atomic that adds.
  BlockAtomic, ///< One that is atomic only within its block.
};

/// Who touched which bytes of a word, and how.
struct Actor {
  static constexpr uint32_t lastSite = (1 << 15) - 1;
  uint32_t thread : 10, bytes : 4, strength : 3, site : 15;

  bool is(Strength which) const { return strength == static_cast<uint32_t>(which); }
  bool isStrong() const { return strength >= static_cast<uint32_t>(Strength::Volatile); }
  /// Two such accesses never race.
  bool isCoherent() const { return isStrong() && !is(Strength::BlockAtomic); }
  /// Adds to `thread` and `bytes`, in a register.
  Actor with(uint32_t lane, uint32_t mask) const {
    return std::bit_cast<Actor>(std::bit_cast<uint32_t>(*this) | lane | mask << 10);
  }
};

struct Access {
  uint32_t block; ///< Blocks are numbered through all launches, from 1.
  uint32_t time;  ///< See `BlockOrder`.
  Actor actor;
};

/// A read that no later one is known to follow, and another by the same block. The second is taken
/// to be as early as the first, which can only hide a race.
struct Reads {
  Access first;
  Actor second;
};

/// What is remembered of each word of some memory. It starts as zeros, and a large one takes the
/// host's memory only where it is written.
class Shadow {
public:
  /// In `states`, the low four bits say which bytes have been written, and these which of them
  /// belong to no variable.
  static constexpr unsigned outsideShift = 4;

  /// Throws `Error` if the host has no room.
  explicit Shadow(uint64_t bytes);
  Shadow(const Shadow&) = delete;
  Shadow& operator=(const Shadow&) = delete;
  ~Shadow();

  Access* writes;
  Reads* reads;
  uint8_t* states;

private:
  uint64_t size_;
};

/// The bytes of `word` that lie from `begin` to `end`, as a mask.
constexpr uint8_t bytesWithin(uint64_t word, uint64_t begin, uint64_t end) {
  const uint64_t first = word * wordBytes;
  return lowMask(end - first < wordBytes ? end - first : wordBytes) &
         ~lowMask(begin > first ? begin - first : 0);
}

void markWritten(uint8_t* states, uint64_t begin, uint64_t end);

} // namespace heddle::check
