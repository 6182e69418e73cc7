#pragma once

#include "arch/board.h"
#include "timing/prefetch.h"

#include <algorithm>
#include <cmath>

namespace heddle::timing {

/// The model's one clock counts SM clocks.
using Cycle = uint64_t;
inline constexpr Cycle never = 1ULL << 52;

/// Fractions of a cycle, in which the other clock domains and uneven rates are exact enough.
using Tick = uint64_t;
inline constexpr Tick ticksPerCycle = 1024;
constexpr Tick ticksOf(Cycle cycles) { return cycles * ticksPerCycle; }
constexpr Cycle cycleOf(Tick ticks) { return ticks / ticksPerCycle; }

/// Converts the times of a board's other clock domains.
class Clocks {
public:
  explicit Clocks(const arch::Board& board) : clocks_(board.clocks) {}

  Tick l2(double clocks) const { return nanoseconds(1e3 * clocks / clocks_.l2Megahertz); }
  Tick nanoseconds(double time) const {
    return std::llround(time * clocks_.smMegahertz * ticksPerCycle / 1e3);
  }
  Tick transfer(double bytes, double bytesPerSecond) const {
    return nanoseconds(1e9 * bytes / bytesPerSecond);
  }
  double nanosecondsOf(Cycle cycles) const { return 1e3 * double(cycles) / clocks_.smMegahertz; }

private:
  arch::Board::Clocks clocks_;
};

/// Something that serves one user at a time, in order of arrival.
class Port {
public:
  /// Returns the cycle in which this user's turn ends.
  Cycle take(Cycle now, Tick duration) {
    freeAt_ = std::max(freeAt_, ticksOf(now)) + duration;
    return cycleOf(freeAt_);
  }
  /// Puts off those who wait by a turn that someone else has had in their midst.
  void delay(Cycle now, Tick duration) {
    if (isBusy(now)) freeAt_ += duration;
  }
  bool isBusy(Cycle now) const { return freeAt_ > ticksOf(now); }
  Cycle freeAt() const { return cycleOf(freeAt_); }

private:
  Tick freeAt_ = 0;
};

} // namespace heddle::timing
