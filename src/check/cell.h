#pragma once

#include "support/bits.h"

#include <bit>

namespace heddle::check {

inline constexpr unsigned wordBytes = 4;
inline constexpr uint32_t wholeWord = lowMask(wordBytes);

/// A point in a block's life; see `Timeline`. It is a multiple of `tick`, so that it compares with
/// the bits of a `Cell`.
using Time = uint64_t;
inline constexpr Time tick = 1ULL << 31, never = ~Time{0};

/// What a quick look must know about an access. Its site has the rest.
enum class Manner : uint8_t {
  Plain,
  Agreed,   ///< A plain store of what another thread had stored.
  Async,    ///< The store of an asynchronous copy.
  Coherent, ///< Two such accesses never race.
};

/// When, where and by which thread some bytes of a word were accessed. Zero is no access.
struct Cell {
  static constexpr uint32_t siteCount = 1 << 15;

  uint64_t bits = 0;

  static Cell of(Time time, uint32_t site, Manner manner, uint32_t thread) {
    return {time | site << 16 | static_cast<uint32_t>(manner) << 14 | thread};
  }
  uint32_t thread() const { return bits & lowMask(10); }
  uint32_t bytes() const { return bits >> 10 & wholeWord; } ///< A mask.
  bool is(Manner manner) const { return (bits >> 14 & 3) == static_cast<uint32_t>(manner); }
  uint32_t site() const { return bits >> 16 & (siteCount - 1); }
  bool isBefore(Time time) const { return bits < time; }

  /// Of the thread `lanes` further on, and these bytes.
  Cell with(uint32_t lanes, uint32_t mask) const {
    return {((bits & ~uint64_t{wholeWord << 10}) | mask << 10) + lanes};
  }
  /// Of a plain one.
  Cell agreed() const { return {bits | static_cast<uint32_t>(Manner::Agreed) << 14}; }
};

} // namespace heddle::check
