#pragma once

#include "assembler/body.h"
#include "ir/analysis/traversal.h"

#include <array>
#include <span>

namespace heddle::assembler {

/// A number of general registers, and of predicates.
using Pressure = std::array<int, 2>;

/// The instructions of one block between its phis and its terminator, numbered in their order, with
/// what each must follow. It tracks the register pressure as they are issued in some other order.
class Dependences {
public:
  Dependences(const Body& body, ir::BlockId block, const ir::Liveness& liveness);

  std::span<const ir::Instruction> instructions;
  ir::Graph before, after;

  /// The clocks between the issue of `from` and that of `to`, which follows it.
  uint32_t latency(uint32_t from, uint32_t to) const;

  void restart();
  bool isIssued(uint32_t node) const { return waitingFor_[node] < 0; }
  bool isReady(uint32_t node) const { return waitingFor_[node] == 0; }
  /// How issuing `node` now would change the pressure.
  Pressure growth(uint32_t node) const;
  void issue(uint32_t node);
  const Pressure& pressure() const { return pressure_; }

private:
  struct Live {
    int readers = 0; ///< One more if it is wanted after the block.
    uint32_t maker = ~0U;
    bool isPredicate = false;
    std::vector<uint32_t> users;
  };

  void addEdge(uint32_t from, uint32_t to);
  void orderEffects();
  void endOldValuesFirst(const Live& old, uint32_t maker);

  const Body& body_;
  std::vector<Live> values_;
  ir::Graph reads_; ///< By node, positions in `values_`.
  std::vector<Pressure> writes_;
  Pressure atEntry_{}, pressure_{};
  std::vector<int> waitingFor_, readersLeft_;
};

} // namespace heddle::assembler
