#pragma once

#include "ir/builder.h"
#include "ir/module.h"
#include "ptx/lower/operand.h"
#include "support/error.h"

#include <initializer_list>
#include <optional>
#include <utility>

namespace heddle::ptx {

class Body;

/// A memory operand, in the form that the IR's accesses take.
struct Address {
  ir::Value base; ///< As wide as an address in its space.
  int64_t offset = 0;
};

/// One PTX instruction on its way to IR. Its handler takes the modifiers, reads the operands,
/// computes fresh values with the builder's methods, and writes them to the destinations.
///
/// A handler need not think about these:
/// - The guard is put on every effect and every write.
/// - Writes happen after the handler returns, so a destination may also be a source.
/// - A modifier, operand or selector that the handler left untaken is an error.
/// - On 1.x, ops on F32 flush and `Op::Fma` on F32 truncates its product. Below 1.3, ops on F64
///   are demoted.
class Statement : public ir::Builder {
public:
  Statement(Body& body, ir::Function& function, std::vector<ir::Instruction>& output)
      : Builder(function, output), body(body) {}

  Body& body; ///< The function being read, for the handlers of control flow and memory.

  /// The first word: "cp" for cp.async.ca.
  std::string_view opcode() const { return opcode_; }

  // Modifiers are named without their dot, as in "rn" or "L2::cache_hint". Each method looks at
  // all that are still untaken, and takes the first that fits.

  bool has(std::string_view modifier) const;
  bool take(std::string_view modifier);
  /// The position in `modifiers` of the one taken.
  std::optional<unsigned> takeAny(std::initializer_list<std::string_view> modifiers);
  template <class T>
  std::optional<T> take(std::initializer_list<std::pair<std::string_view, T>> choices) {
    for (const auto& [modifier, meaning] : choices)
      if (take(modifier)) return meaning;
    return std::nullopt;
  }
  /// The same, failing if there is none. `what` is a noun such as "comparison".
  template <class T>
  T require(std::string_view what, std::initializer_list<std::pair<std::string_view, T>> choices) {
    if (const std::optional<T> choice = take(choices)) return *choice;
    missing(what);
  }
  void require(std::string_view modifier);
  /// The untaken modifiers in their order, for those with a pattern, such as "m16n8k8".
  std::span<const std::string_view> modifiers() const { return modifiers_; }

  /// The next type, without taking it, or `Type::None`.
  ir::Type peekType() const;
  /// Takes the next type, which must be one of `allowed` unless that is empty.
  ir::Type takeType(std::initializer_list<ir::Type> allowed = {});
  /// `Space::Generic` if there is none.
  ir::Space takeSpace();
  std::optional<ir::Order> takeOrder();
  std::optional<ir::Scope> takeScope();
  /// The N of .vN, or 1.
  unsigned takeVector();

  size_t operandCount() const { return operands_.size(); }
  /// Fails if there are too few.
  const Operand& operand(size_t index);
  /// The `count` parts of a vector. For 1, the operand may also stand without braces.
  std::span<const Operand> parts(const Operand& operand, size_t count) const;
  /// The two sides of d|p. Where there is no bar, the second is a sink.
  static std::pair<const Operand&, const Operand&> pair(const Operand& operand);
  /// A copy without its selector and minus sign, which the caller then has to honour.
  static Operand bare(Operand operand);

  /// A register, constant, special register or symbol's address, as a value as wide as `type`.
  /// A float constant is converted to a float `type`, and !p is inverted.
  ir::Value read(const Operand& operand, ir::Type type);
  ir::Value read(size_t index, ir::Type type) { return read(operand(index), type); }
  /// The same where the register may be wider than `type`, as in cvt and st.
  ir::Value readLow(const Operand& operand, ir::Type type);
  std::vector<ir::Value> readVector(const Operand& operand, ir::Type type, size_t count);
  /// An operand that must be an integer constant.
  uint64_t immediate(const Operand& operand) const;
  /// An operand in brackets. `space` is that of the access: in `Generic`, a variable's name means
  /// its generic address.
  Address address(const Operand& operand, ir::Space space);
  /// The 64-bit handle of a texture, sampler or surface: a register, or a reference by name.
  ir::Value handle(const Operand& operand);

  /// The register must be as wide as `value`. A sink drops it.
  void write(const Operand& operand, ir::Value value);
  void write(size_t index, ir::Value value) { write(operand(index), value); }
  /// The same where the register may be wider, as in cvt and ld. Extends by the sign of `type`.
  void writeExtended(const Operand& operand, ir::Value value, ir::Type type);
  void writeVector(const Operand& operand, std::span<const ir::Value> values);
  /// A write to a register that no operand names.
  void assign(ir::Value destination, ir::Value value) { writes_.push_back({destination, value}); }
  /// `count` fresh values, to be the results of an instruction.
  std::vector<ir::Value> newValues(size_t count, unsigned bits);

  /// The predicate that add.cc sets and addc reads.
  ir::Value carry();
  void writeCarry(ir::Value value);

  /// The module's virtual architecture, as 10 * major + minor.
  unsigned target() const;
  /// The module's PTX version, in the same form.
  unsigned version() const;
  /// States the lowest target that has this form. The highest so stated counts.
  void needs(unsigned target) { needed_ = target > needed_ ? target : needed_; }
  /// States that the form exists only on a target such as sm_90a.
  void needsSpecific(unsigned target) { specific_ = target; }

  /// Fails, naming the file, the line and the instruction.
  template <class... Args>
  [[noreturn]] void fail(fmt::format_string<Args...> format, Args&&... args) const {
    failWith(fmt::vformat(format, fmt::make_format_args(args...)));
  }
  /// Fails for a form that is valid PTX, but that Heddle does not have.
  [[noreturn]] void unsupported() const;

private:
  friend class Body;

  struct Write {
    ir::Value destination, value;
  };

  [[noreturn]] void failWith(const std::string& cause) const;
  [[noreturn]] void missing(std::string_view what) const;

  std::string_view spelling_, opcode_;
  std::vector<std::string_view> modifiers_;
  std::span<const Operand> operands_;
  size_t operandsTaken_ = 0;
  std::vector<Write> writes_;
  unsigned needed_ = 0, specific_ = 0;
};

/// What marks the handle of a reference in a register. Texture ops ignore a handle's upper word.
constexpr uint64_t referenceTag(ir::Variable::Kind kind) {
  return uint64_t{1} << (60 + ir::asMode(kind));
}
/// Whether a variable in `inner` has an address in `outer`.
constexpr bool holds(ir::Space outer, ir::Space inner) {
  return outer == inner || (outer == ir::Space::Cluster && inner == ir::Space::Shared);
}
ir::Value toCluster(Statement& statement, ir::Value generic);
/// An operand in brackets, with its offset added.
ir::Value wholeAddress(Statement& statement, size_t operand, ir::Space space);
/// Gives the base for a load, store or atomic whose space is set, and completes its offset and
/// space.
ir::Value placeAccess(Statement& statement, const Operand& operand, ir::Operation& access);

} // namespace heddle::ptx
