#pragma once

#include "arch/chip.h"
#include "ir/instruction.h"

#include <optional>
#include <string>

// Heddle's machine code. An instruction is one timing record over zero or more IR ops.
namespace heddle::assembler {

enum class File : uint8_t {
  General,   ///< 32 bits. A 64-bit operand names two, and a narrower result is zero-extended.
  Predicate, ///< 1 bit.
  Argument,  ///< The words of a call that go on the stack.
  Spill,     ///< Only while assembling: finished code has local loads and stores instead.
  Uniform,   ///< NVIDIA's code keeps one of these for a warp, which runs as one for each thread.
  UniformPredicate,
};

struct Register {
  static constexpr uint32_t zero = ~0U; ///< The index of the general register that reads as 0.

  File file = File::General;
  uint32_t index = 0;

  auto operator<=>(const Register&) const = default;
};

struct Operand {
  enum class Kind : uint8_t {
    Source,    ///< `value` is a position in `Instruction::sources`; 64 bits take the next too.
    Result,    ///< Likewise in `Instruction::results`.
    Temporary, ///< `value` numbers a wire inside the instruction.
    Immediate,
  };

  Kind kind = Kind::Immediate;
  uint8_t bits = 32;
  uint64_t value = 0;

  bool operator==(const Operand&) const = default;
};

/// One IR op of an instruction. Its `index`, if it names a variable or function, is the module's.
struct Step {
  ir::Operation operation;
  std::vector<Operand> results, sources;

  bool operator==(const Step&) const = default;
};

/// An instruction without its registers. All sources are read before any result is written.
struct Form {
  std::string mnemonic;
  arch::OpClass opClass = arch::OpClass::Move;
  uint8_t issues = 1; ///< More for one that stands for several, such as a whole `wmma`.
  bool negatesGuard = false;
  std::vector<Step> steps;

  bool operator==(const Form&) const = default;
};

/// How the hardware is told of dependences, on chips with `Isa::stallCounts`.
struct Control {
  static constexpr uint8_t scoreboards = 6, none = 7;

  uint8_t stall = 1; ///< Clocks until the warp's next instruction; 0 issues both at once.
  uint8_t writeScoreboard = none; ///< Counts this instruction until its results are written,
  uint8_t readScoreboard = none;  ///< or until its sources are read.
  uint8_t waitMask = 0;           ///< The scoreboards that must be clear before it issues.
  bool yields = false;            ///< The scheduler should prefer another warp next.
  uint8_t reuseMask = 0;          ///< The `sources` that stay in the reuse cache.
};

/// What an instruction does to the program counter. Calls, returns and exits are steps.
enum class Flow : uint8_t {
  Next,
  Branch,   ///< To `target`; if its last step is an `Op::Branch`, only where that holds.
  Diverge,  ///< Lanes that part from here on meet again at `target`.
  Converge, ///< They do so here.
};

struct Instruction : Form {
  std::vector<Register> results, sources;
  std::optional<Register> guard;
  Flow flow = Flow::Next;
  uint32_t target = 0; ///< A position in `Code::instructions`.
  Control control;
  ir::Location location;
  std::string text; ///< Of NVIDIA's code, as its disassembler prints it.
};

/// What a function takes from an SM. Sizes are in bytes.
struct Usage {
  uint32_t registers = 0;
  uint32_t stackBytes = 0;                          ///< Local variables and spills, per thread.
  uint32_t spillStoreBytes = 0, spillLoadBytes = 0; ///< Summed over the instructions.
  uint32_t sharedBytes = 0;                         ///< Static.
  uint32_t parameterBytes = 0;                      ///< Of constant bank 0.
  uint32_t barriers = 0;
};

/// The machine code of a kernel or device function.
struct Code {
  std::vector<Instruction> instructions; ///< None if it is external or inlined everywhere.
  Usage usage;                           ///< Without its callees'.
  uint32_t frameAlignment = 1;
  std::vector<uint32_t> callees;         ///< The functions that it may call.
  std::vector<uint32_t> sharedVariables; ///< Those whose layout a kernel's addresses assume.
  std::vector<ir::Location> inlineSites;
};

/// The calling convention: arguments and results are split into 32-bit words, which go here. The
/// caller saves every other register.
inline constexpr uint32_t argumentRegisters = 4;
constexpr Register argumentWord(uint32_t position) {
  // R0 is the assembler's own scratch register.
  return position < argumentRegisters ? Register{File::General, 1 + position}
                                      : Register{File::Argument, position - argumentRegisters};
}

} // namespace heddle::assembler
