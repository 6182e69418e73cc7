#pragma once

#include "support/dim3.h"

#include <functional>
#include <random>
#include <string>
#include <vector>

namespace heddle::jit {

/// A random race-free kernel, as PTX and as a model that says what it must leave in memory. It has
/// nested divergent and uniform control flow, early exits, barriers, shuffles, and regular and
/// irregular accesses to global, shared and local memory.
///
/// Its parameters are the input, the output, and a number.
class RandomKernel {
public:
  static constexpr uint32_t inputWords = 1 << 14, outputWordsPerThread = 8;

  explicit RandomKernel(uint64_t seed);

  Dim3 grid, block;
  uint32_t number = 0;
  std::string ptx;

  std::vector<uint32_t> expectedOutput(const std::vector<uint32_t>& input) const;

private:
  struct Model;
  using Lanes = std::vector<bool>;
  /// Runs all threads of a block in lockstep, and clears those that jump away.
  using Step = std::function<void(Model&, Lanes&)>;
  using Operand = unsigned; ///< A register's number.

  struct Where {
    unsigned depth = 0;
    bool isConvergent = true; ///< All threads that have not exited are here together.
    std::string breakLabel, continueLabel;
    bool mayJump = false; ///< Out of the loop, from divergent code.
  };

  unsigned pick(unsigned count) { return random_() % count; }
  Operand fresh() { return registers_++; }
  Operand constant(uint32_t contents, std::vector<Step>& steps);
  void emit(const std::string& line) { ptx += "  " + line + "\n"; }

  Operand binary(unsigned op, Operand a, Operand b, std::vector<Step>& steps);
  Operand expression(bool isUniform, unsigned depth, std::vector<Step>& steps);
  Operand condition(bool isUniform, std::vector<Step>& steps);
  Operand index(uint32_t limit, std::vector<Step>& steps);
  void assign(Operand target, Operand source, std::vector<Step>& steps);
  void branch(const Where& where, std::vector<Step>& steps);
  void loop(const Where& where, std::vector<Step>& steps);
  void jump(const Where& where, std::vector<Step>& steps);
  void access(std::vector<Step>& steps);
  void store(Operand slot, Operand value, std::vector<Step>& steps);
  void exchange(std::vector<Step>& steps);
  void shuffle(std::vector<Step>& steps);
  std::vector<Step> statements(const Where& where);

  std::mt19937_64 random_;
  unsigned registers_, labels_ = 0;
  bool hasExits_ = false, hasShuffles_ = false;
  std::vector<Operand> uniforms_, counters_;
  std::vector<Step> steps_;
};

} // namespace heddle::jit
