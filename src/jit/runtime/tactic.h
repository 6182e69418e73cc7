#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <string_view>

namespace heddle::jit {

/// Ways to run the block form. All give right results. Which is quickest depends on the data and
/// on the host, so the `Tuner` finds out by trial.
enum class Tactic : uint8_t {
  Plain,
  Streaming,  ///< Stores of whole vectors go past the caches, and so need not read memory first.
  Scalar,     ///< One thread at a time, for sparse lanes that each chase addresses of their own.
  Branchless, ///< The same, but taking both sides of short branches that the data decides.
  Exclusive,  ///< No other worker runs atomics meanwhile, so these need no lock prefix.
};

inline constexpr std::array<std::string_view, 5> tacticNames{"plain", "streaming", "scalar",
                                                             "branchless", "exclusive"};

/// These each have a copy of the code to themselves, their *twin*.
inline constexpr std::array scalarTactics{Tactic::Scalar, Tactic::Branchless};
constexpr bool isScalar(Tactic tactic) { return std::ranges::count(scalarTactics, tactic) != 0; }

/// A set of tactics, which always holds the plain one.
class Tactics {
public:
  bool has(Tactic tactic) const { return (bits_ & bit(tactic)) != 0; }
  void add(Tactic tactic) { bits_ |= bit(tactic); }
  void remove(Tactic tactic) { bits_ &= ~bit(tactic); }
  bool offersChoice() const { return bits_ != bit(Tactic::Plain); }

private:
  static constexpr uint8_t bit(Tactic tactic) { return 1U << static_cast<unsigned>(tactic); }

  uint8_t bits_ = bit(Tactic::Plain);
};

} // namespace heddle::jit
