#pragma once

#include "sass/listing.h"

#include <span>

namespace heddle::sass {

using Value = assembler::Operand;
using Values = std::vector<Value>;

constexpr Value immediate(uint64_t contents, unsigned bits = 32) {
  return {Value::Kind::Immediate, static_cast<uint8_t>(bits),
          bits == 64 ? contents : contents & ((1ULL << bits) - 1)};
}
inline bool isZero(Value value) { return value == immediate(0, value.bits); }
inline constexpr Value wholeWarp = immediate(~0U);

/// Registers that the hardware has no name for.
namespace hidden {
/// The lanes that the last WARPSYNC waited for, and the last BRA.DIV.
inline constexpr assembler::Register synced{assembler::File::Uniform, 64};
inline constexpr assembler::Register converged{assembler::File::Uniform, 69};
inline constexpr assembler::Register barrierResult{assembler::File::Uniform, 65};
inline constexpr assembler::Register target{assembler::File::Uniform, 66};
constexpr assembler::Register returnAddress(bool isHigh) {
  return {assembler::File::Uniform, isHigh ? 68U : 67U};
}
/// The lane's own value in the R2UR that set a predicate.
constexpr assembler::Register compared(assembler::Register predicate) {
  return {assembler::File::Uniform, 70 + predicate.index % 8};
}
/// The lanes that passed the BSSY at `address` together.
constexpr assembler::Register parted(uint32_t address) {
  return {assembler::File::Uniform, 78 + address / instructionBytes};
}
} // namespace hidden

/// An operand taken apart, such as `-|R2|.H0_H0`.
struct Token {
  std::string_view name, suffix;
  bool negated = false, inverted = false, absolute = false, reused = false;

  explicit Token(std::string_view text);
  /// Its index is `Register::zero` for RZ, PT and their uniform twins.
  std::optional<assembler::Register> asRegister() const;
};

/// An integer operand whose sign is not yet applied.
struct Term {
  Value value;
  bool negated = false, inverted = false;
};

/// Where an instruction sends its threads.
struct Transfer {
  enum class Kind : uint8_t { None, Jump, Call, Return, Exit };

  Kind kind = Kind::None;
  std::vector<uint32_t> targets; ///< Addresses. Those of a return are known only to its callers.
  bool isComputed = false;       ///< The instruction leaves the address in `hidden::target`.
};

/// What surrounds an instruction.
struct Setting {
  const Object& object;
  const Listing& listing;
  uint32_t kernel = 0;
  std::optional<assembler::Register> members; ///< Where the lanes of its collectives are named.
  bool polls = false;                         ///< It may be a load that waits for another warp.
};

/// Builds one machine instruction from a line. A handler takes its modifiers by name and its
/// operands in order, and any that it leaves is an error.
class Statement {
public:
  template <class T>
  using Choices = std::initializer_list<std::pair<std::string_view, T>>;
  struct Address {
    Value base;
    int64_t offset = 0;
  };

  Statement(const Line& line, const Setting& setting);
  void finish() const;

  const Line& line;
  const Setting& setting;
  assembler::Instruction instruction;
  Transfer transfer;

  // Modifiers.
  bool take(std::string_view modifier);
  /// Of the choices, the one that comes first in the line.
  template <class T>
  std::optional<T> take(Choices<T> choices) {
    for (const std::string_view modifier : modifiers_)
      for (const auto& [name, value] : choices)
        if (name == modifier && take(name)) return value;
    return std::nullopt;
  }
  template <class T>
  T require(Choices<T> choices) {
    const std::optional<T> choice = take(choices);
    if (!choice) unknownForm();
    return *choice;
  }
  /// Takes those that change no result.
  void allow(std::initializer_list<std::string_view> modifiers);
  [[noreturn]] static void unknownForm();

  // Operands.
  size_t remaining() const { return line.operands.size() - next_; }
  std::string_view peek() const { return remaining() != 0 ? line.operands[next_] : ""; }
  std::string_view word();
  void skipOperands() { next_ = line.operands.size(); }
  bool atPredicate() const;
  Token token() { return Token(word()); }
  /// PT if the next operand is no predicate.
  Token optionalPredicate() { return atPredicate() ? token() : Token("PT"); }
  int64_t number();
  uint32_t addressOf(std::string_view label) const {
    return setting.listing.addressOf(label, line);
  }
  /// The bits of a register, constant or integer, without its sign or suffix.
  Value read(const Token& token, unsigned bits = 32, unsigned skippedWords = 0);
  Value read(assembler::Register name, unsigned bits = 32);
  Term term(unsigned bits = 32);
  Value resolve(const Term& term);
  Value integer(unsigned bits = 32) { return resolve(term(bits)); }
  Value predicate();
  /// Gives the guard as a value, and has all lanes execute the instruction.
  Value takeGuard();
  /// `count` values in consecutive registers.
  Values vector(unsigned count, unsigned bits = 32);
  Address address(ir::Space space);
  /// The same, with its offset added.
  Value flatAddress(ir::Space space);
  /// The registers and numbers between an operand's brackets, added up.
  Address sum(std::string_view terms, unsigned bits);

  void write(const Token& target, Value value, unsigned skippedWords = 0);
  void write(const Token& target, const Values& values);
  void write(assembler::Register name, Value value);

  // Steps.
  Values emit(const ir::Operation& operation, const std::vector<uint8_t>& resultBits,
              Values sources);
  Value compute(const ir::Operation& operation, unsigned bits, Values sources);
  /// An integer op whose result is as wide as `a`.
  Value binary(ir::Op op, Value a, Value b, bool isSigned = false);
  Value compare(ir::Comparison comparison, Value a, Value b, bool isSigned = false);
  Value select(Value predicate, Value a, Value b);
  Value invert(Value a);
  Value resize(Value a, unsigned bits, bool isSigned = false);
  Value pack(Value low, Value high);
  /// Part `index` of a value cut into parts of `bits` bits.
  Value part(Value whole, unsigned bits, unsigned index);
  Value special(ir::SpecialRegister which, uint32_t index = 0);

private:
  std::vector<std::string_view> modifiers_;
  size_t next_ = 0;
  uint64_t wires_ = 0;
};

struct Handler {
  std::string_view opcode;
  void (*lift)(Statement&);
  arch::OpClass opClass;
};

std::span<const Handler> integerHandlers();
std::span<const Handler> floatHandlers();
std::span<const Handler> memoryHandlers();
std::span<const Handler> asyncHandlers();
std::span<const Handler> controlHandlers();
std::span<const Handler> warpHandlers();
std::span<const Handler> specialHandlers();
std::span<const Handler> matrixHandlers();
std::span<const Handler> textureHandlers();

/// Has the opcode's handler build the statement. One that is another with U before it shares that
/// one's handler.
void handle(Statement& s);

Value activeLanes(Statement& s);
/// The steps from here on happen in one lane, as a uniform instruction's effect happens once.
void onceForWarp(Statement& s);

/// Takes the modifier that says how a comparison is combined with a predicate.
ir::Op takeCombination(Statement& s);
/// Takes the comparison, which for floats may be one that a NaN satisfies.
ir::Comparison takeComparison(Statement& s);

/// Reads `c[bank][place]`.
Value readConstant(Statement& s, std::string_view operand, unsigned bits,
                   unsigned skippedBytes = 0);
Value readConstant(Statement& s, int64_t bankNumber, Statement::Address place, unsigned bits);
/// The same as two words, which are more often separate numbers than one.
Values readConstantPair(Statement& s, std::string_view operand);
/// Reads `32@lo(symbol + n)` or `32@hi(...)`.
Value readRelocation(Statement& s, std::string_view operand);
/// The shared address at which the code's own addresses start.
Value sharedOrigin(Statement& s);
/// The generic address of the start of shared or local memory.
Value windowStart(Statement& s, ir::Space space);

} // namespace heddle::sass
