#pragma once

#include "jit/llvm/host.h"

#include <llvm-c/Types.h>

#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <span>
#include <string_view>
#include <vector>

// A thin layer over LLVM's C API, whose headers are light. Everything here works alike on scalars
// and vectors, and a scalar operand beside a vector one is splatted. Constants fold.
namespace heddle::jit {

class Builder;

/// A scalar or vector type.
struct HostType {
  enum Kind : uint8_t { Void, Integer, Float, Pointer };
  Kind kind = Void;
  unsigned bits = 0;
  unsigned lanes = 1; ///< 1 is a scalar.

  static HostType integer(unsigned bits, unsigned lanes = 1) { return {Integer, bits, lanes}; }
  static HostType floating(unsigned bits, unsigned lanes = 1) { return {Float, bits, lanes}; }
  static HostType pointer(unsigned lanes = 1) { return {Pointer, 64, lanes}; }
  bool operator==(const HostType&) const = default;
};

/// A value in the code being built.
class Val {
public:
  Val() = default;
  Val(Builder& builder, LLVMValueRef value) : builder_(&builder), value_(value) {}

  explicit operator bool() const { return value_ != nullptr; }
  LLVMValueRef raw() const { return value_; }
  Builder& builder() const { return *builder_; }
  HostType type() const;
  unsigned bits() const { return type().bits; }
  unsigned lanes() const { return type().lanes; }
  /// The sign-extended contents of an integer constant, or of a splat of one.
  std::optional<int64_t> constant() const;
  /// Likewise for each lane, if all are constant.
  std::optional<std::vector<int64_t>> constantLanes() const;
  /// A constant of this value's type.
  Val like(int64_t contents) const;
  Val likeFloat(double contents) const;
  /// Notes a fact about this value, for whoever emits its uses.
  Val tag(std::string_view fact) const;
  bool hasTag(std::string_view fact) const;

private:
  Builder* builder_ = nullptr;
  LLVMValueRef value_ = nullptr;
};

// These choose the integer or float instruction by type. Integer identities (x + 0, x * 1, x * 0,
// x & ones, x & 0, x | 0, x | ones) fold. Floats never contract or reassociate.
Val operator+(Val a, Val b);
Val operator-(Val a, Val b);
Val operator*(Val a, Val b);
Val operator&(Val a, Val b);
Val operator|(Val a, Val b);
Val operator^(Val a, Val b);
Val operator<<(Val a, Val b);
Val operator>>(Val a, Val b); ///< Logical.
Val operator~(Val a);
Val operator-(Val a);
inline Val operator+(Val a, int64_t b) { return a + a.like(b); }
inline Val operator-(Val a, int64_t b) { return a - a.like(b); }
inline Val operator*(Val a, int64_t b) { return a * a.like(b); }
inline Val operator&(Val a, int64_t b) { return a & a.like(b); }
inline Val operator|(Val a, int64_t b) { return a | a.like(b); }
inline Val operator^(Val a, int64_t b) { return a ^ a.like(b); }
inline Val operator<<(Val a, int64_t b) { return a << a.like(b); }
inline Val operator>>(Val a, int64_t b) { return a >> a.like(b); }
Val shiftRight(Val a, Val count, bool isSigned);
Val divide(Val a, Val b, bool isSigned = false);
Val remainder(Val a, Val b, bool isSigned = false);
Val minimum(Val a, Val b, bool isSigned = false); ///< Integers only.
Val maximum(Val a, Val b, bool isSigned = false);

// Float comparisons are false on NaN, except `notEqual`.
Val equal(Val a, Val b);
Val notEqual(Val a, Val b);
Val less(Val a, Val b, bool isSigned = false);
Val lessEqual(Val a, Val b, bool isSigned = false);
Val select(Val condition, Val a, Val b);

/// Truncates or extends each lane of an integer.
Val resize(Val a, unsigned bits, bool isSigned = false);
/// The same bits as another type of equal size; also between integers and pointers.
Val bitcast(Val a, HostType type);
Val asFloat(Val a);
Val asInteger(Val a);
/// The float that `a` is `asInteger` of, or else `a` itself.
Val withoutFloatCast(Val a);
/// These round to nearest even. `floatToInteger` truncates, and needs a result that is in range.
Val resizeFloat(Val a, unsigned bits);
Val integerToFloat(Val a, unsigned bits, bool isSigned);
Val floatToInteger(Val a, unsigned bits, bool isSigned);
Val isNan(Val a);
/// The float `a`, with nothing that LLVM knows of how it was made.
Val fenced(Val a);

/// Gives `a` itself if it already has that many lanes.
Val splat(Val a, unsigned lanes);
/// The scalar that `a` is a splat of, or else `a` itself.
Val withoutSplat(Val a);
Val extract(Val vector, Val lane);
Val extract(Val vector, unsigned lane); ///< A scalar is its own every lane.
Val insert(Val vector, Val element, unsigned lane);
/// Lanes of `a` by index, with -1 for any. One index gives a scalar; a scalar counts as one lane.
Val shuffle(Val a, std::span<const int> indices);
Val slice(Val a, unsigned first, unsigned lanes);
/// Joins scalars, or vectors of equal type, end to end.
Val concatenate(std::span<const Val> parts);
/// Lane `i` of a mask as bit `i` of an integer with as many bits as the mask has lanes.
Val maskBits(Val mask);
Val anyLane(Val mask);
/// As a 32-bit integer.
Val countLanes(Val mask);

using Label = LLVMBasicBlockRef;

enum class Likelihood : uint8_t { Unknown, Likely, Unlikely };

/// Accesses of different classes never overlap; `Any` may overlap all. `Invariant` never changes.
enum class AliasClass : uint8_t { Any, Invariant, Global, Shared, Local, Slots, Context, Scratch };

struct Access {
  unsigned alignment = 1;
  AliasClass aliasClass = AliasClass::Any;
  bool isVolatile = false;
  bool isStreaming = false; ///< A store that goes past the caches.

  /// No other host thread can write near it.
  bool isPrivate() const { return aliasClass > AliasClass::Global; }
};

/// Builds one LLVM module.
class Builder {
public:
  Builder();
  ~Builder();
  Builder(const Builder&) = delete;
  Builder& operator=(const Builder&) = delete;

  const HostFeatures& host() const { return host_; }
  LLVMModuleRef module() const { return module_; }
  LLVMBuilderRef raw() const { return builder_; }
  LLVMContextRef context() const { return context_; }
  LLVMTypeRef rawType(HostType type) const;
  unsigned metadataKind(std::string_view name) const;

  Val integer(unsigned bits, int64_t contents, unsigned lanes = 1);
  Val integers(unsigned bits, std::span<const int64_t> contents);
  Val undefined(HostType type);

  /// Starts an exported C function and returns its parameters. Faults unwind through it by
  /// `longjmp`, so it needs no unwind tables.
  std::vector<Val> beginFunction(std::string_view name, HostType result,
                                 std::span<const HostType> parameters);
  void returnFromFunction(Val result = {});

  Label newLabel();
  Label currentLabel() const;
  void continueAt(Label label);
  void jump(Label target);
  void branch(Val condition, Label ifTrue, Label ifFalse, Likelihood likelihood = {});
  /// Goes to `targets[index]`; `index` is in range.
  void jumpTable(Val index, std::span<const Label> targets);
  void unreachable();
  /// A constant condition emits only its own arm. An arm may end with a terminator of its own.
  void ifThen(Val condition, const std::function<void()>& then, Likelihood likelihood = {});
  void ifElse(Val condition, const std::function<void()>& then,
              const std::function<void()>& otherwise, Likelihood likelihood = {});
  /// Runs `body` until the condition that it returns is false.
  void doWhile(const std::function<Val()>& body);
  Val phi(std::span<const std::pair<Val, Label>> incoming);

  /// Stack space in the current function's entry block.
  Val allocate(HostType type, unsigned count = 1);
  /// `pointer` plus a signed number of bytes; either may be a vector.
  Val offset(Val pointer, Val bytes);
  Val offset(Val pointer, int64_t bytes);
  Val load(HostType type, Val pointer, const Access& access = {});
  void store(Val value, Val pointer, const Access& access = {});
  /// A plain store under a constant full mask.
  void maskedStore(Val value, Val pointer, Val mask, const Access& access = {});
  /// Lane `i` comes from `base + indices[i] * scale`, with the indices signed.
  Val gather(HostType type, Val base, Val indices, unsigned scale, Val mask,
             const Access& access = {});
  /// Sequentially consistent, on scalar integers. Each gives the old contents.
  enum class Update : uint8_t { Add, And, Or, Xor, Exchange };
  Val atomicUpdate(Update update, Val pointer, Val value);
  Val compareExchange(Val pointer, Val expected, Val desired);
  /// Without `acrossThreads` it only stops the compiler from moving accesses.
  void fence(bool acrossThreads);

  /// An LLVM intrinsic by its base name, such as "llvm.fma", with the types it is overloaded on.
  Val intrinsic(std::string_view name, std::span<const HostType> overloads,
                std::span<const Val> arguments);
  /// One that is overloaded on the type of its first argument alone.
  Val intrinsic(std::string_view name, std::initializer_list<Val> arguments);

  enum class CallKind : uint8_t {
    Plain,
    /// Goes through a thunk that keeps every register, so hot code around it spills nothing.
    /// It has no result.
    Rare,
  };
  /// Calls the C function that the loader binds to `name`.
  Val call(std::string_view name, HostType result, std::initializer_list<Val> arguments,
           CallKind kind = {});
  /// Calls a function of this module that takes one pointer. Its first call runs `define`.
  void callOutlined(const std::string& name, Val pointer, const std::function<void(Val)>& define);
  /// Stack space for the operands of such a call: the same throughout the current function.
  Val scratch();
  static constexpr unsigned scratchBytes = 8192;

private:
  LLVMTypeRef functionType(HostType result, std::span<const HostType> parameters) const;
  LLVMValueRef defineFunction(std::string_view name, LLVMTypeRef type);
  LLVMValueRef thunkFor(LLVMValueRef callee);
  void addAttribute(LLVMValueRef function, std::string_view name, std::string_view value = {});
  bool isTerminated() const;
  /// Gives a memory instruction its alias class.
  Val classify(Val instruction, const Access& access);

  HostFeatures host_;
  LLVMContextRef context_;
  LLVMModuleRef module_;
  LLVMBuilderRef builder_;
  std::map<std::pair<LLVMValueRef, LLVMTypeRef>, Val> packets_;
  Val scratch_;
};

/// A mutable local of the code being built, which LLVM turns into SSA values.
class Variable {
public:
  Variable() = default;
  Variable(Builder& builder, HostType type) : type_(type), address_(builder.allocate(type)) {}
  /// One that lives at `address`, where other functions can reach it.
  Variable(Val address, HostType type) : type_(type), address_(address) {}
  explicit Variable(Val initial) : Variable(initial.builder(), initial.type()) { set(initial); }

  explicit operator bool() const { return static_cast<bool>(address_); }
  HostType type() const { return type_; }
  Val get() const { return address_.builder().load(type_, address_); }
  void set(Val value) const { address_.builder().store(splat(value, type_.lanes), address_); }

private:
  HostType type_;
  Val address_;
};

} // namespace heddle::jit
