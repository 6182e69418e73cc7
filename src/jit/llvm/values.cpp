// Constants, arithmetic, comparisons and casts.
#include "jit/llvm/builder.h"

#include <llvm-c/Core.h>

#include <algorithm>

namespace heddle::jit {
namespace {

bool isFloat(Val a) { return a.type().kind == HostType::Float; }

Val binary(LLVMOpcode opcode, Val a, Val b) {
  const unsigned lanes = std::max(a.lanes(), b.lanes());
  Builder& builder = a.builder();
  return {builder,
          LLVMBuildBinOp(builder.raw(), opcode, splat(a, lanes).raw(), splat(b, lanes).raw(), "")};
}

/// `a`, with as many lanes as an op on both would have.
Val beside(Val a, Val b) { return splat(a, std::max(a.lanes(), b.lanes())); }

/// A commutative op that gives the other operand for `identity`, and `absorbing` for `absorbing`.
Val commutative(LLVMOpcode opcode, Val a, Val b, int64_t identity,
                std::optional<int64_t> absorbing = {}) {
  for (const auto& [known, other] : {std::pair{b, a}, std::pair{a, b}}) {
    const std::optional<int64_t> contents = known.constant();
    if (contents == identity) return beside(other, known);
    if (contents && contents == absorbing) return beside(known, other);
  }
  return binary(opcode, a, b);
}

Val shift(LLVMOpcode opcode, Val a, Val count) {
  if (count.constant() == 0) return beside(a, count);
  return binary(opcode, a, resize(count, a.bits()));
}

Val compare(LLVMIntPredicate integer, LLVMRealPredicate real, Val a, Val b) {
  Builder& builder = a.builder();
  LLVMValueRef left = beside(a, b).raw();
  LLVMValueRef right = beside(b, a).raw();
  return {builder, isFloat(a) ? LLVMBuildFCmp(builder.raw(), real, left, right, "")
                              : LLVMBuildICmp(builder.raw(), integer, left, right, "")};
}

Val cast(LLVMOpcode opcode, Val a, HostType type) {
  Builder& builder = a.builder();
  return {builder, LLVMBuildCast(builder.raw(), opcode, a.raw(), builder.rawType(type), "")};
}

bool areConstant(Val a, Val b) { return LLVMIsConstant(a.raw()) && LLVMIsConstant(b.raw()); }

std::optional<int64_t> scalarConstant(LLVMValueRef value) {
  if (!value || !LLVMIsAConstantInt(value) || LLVMGetIntTypeWidth(LLVMTypeOf(value)) > 64)
    return {};
  return LLVMConstIntGetSExtValue(value);
}

} // namespace

HostType Val::type() const {
  LLVMTypeRef type = LLVMTypeOf(value_);
  unsigned lanes = 1;
  if (LLVMGetTypeKind(type) == LLVMVectorTypeKind) {
    lanes = LLVMGetVectorSize(type);
    type = LLVMGetElementType(type);
  }
  switch (LLVMGetTypeKind(type)) {
  case LLVMIntegerTypeKind: return HostType::integer(LLVMGetIntTypeWidth(type), lanes);
  case LLVMHalfTypeKind: return HostType::floating(16, lanes);
  case LLVMFloatTypeKind: return HostType::floating(32, lanes);
  case LLVMDoubleTypeKind: return HostType::floating(64, lanes);
  case LLVMFP128TypeKind: return HostType::floating(128, lanes);
  case LLVMPointerTypeKind: return HostType::pointer(lanes);
  default: return {};
  }
}

std::optional<int64_t> Val::constant() const {
  if (lanes() == 1) return scalarConstant(value_);
  const auto contents = constantLanes();
  if (!contents || std::ranges::count(*contents, contents->front()) != std::ssize(*contents))
    return {};
  return contents->front();
}

std::optional<std::vector<int64_t>> Val::constantLanes() const {
  if (!LLVMIsConstant(value_)) return {};
  std::vector<int64_t> contents(lanes());
  for (unsigned lane = 0; lane < contents.size(); ++lane) {
    const auto element =
        scalarConstant(contents.size() == 1 ? value_ : LLVMGetAggregateElement(value_, lane));
    if (!element) return {};
    contents[lane] = *element;
  }
  return contents;
}

Val Val::like(int64_t contents) const {
  if (isFloat(*this)) return likeFloat(static_cast<double>(contents));
  return builder_->integer(bits(), contents, lanes());
}

Val Val::likeFloat(double contents) const {
  LLVMTypeRef element = builder_->rawType(HostType::floating(bits()));
  return splat({*builder_, LLVMConstReal(element, contents)}, lanes());
}

Val Val::tag(std::string_view fact) const {
  LLVMContextRef context = builder_->context();
  if (LLVMIsAInstruction(value_))
    LLVMSetMetadata(value_, builder_->metadataKind(fact),
                    LLVMMetadataAsValue(context, LLVMMDNodeInContext2(context, nullptr, 0)));
  return *this;
}

bool Val::hasTag(std::string_view fact) const {
  return LLVMIsAInstruction(value_) && LLVMGetMetadata(value_, builder_->metadataKind(fact));
}

Val operator+(Val a, Val b) {
  return isFloat(a) ? binary(LLVMFAdd, a, b) : commutative(LLVMAdd, a, b, 0);
}

Val operator-(Val a, Val b) {
  if (b.constant() == 0) return beside(a, b);
  return binary(isFloat(a) ? LLVMFSub : LLVMSub, a, b);
}

Val operator*(Val a, Val b) {
  return isFloat(a) ? binary(LLVMFMul, a, b) : commutative(LLVMMul, a, b, 1, 0);
}

Val operator&(Val a, Val b) { return commutative(LLVMAnd, a, b, -1, 0); }
Val operator|(Val a, Val b) { return commutative(LLVMOr, a, b, 0, -1); }
Val operator^(Val a, Val b) { return commutative(LLVMXor, a, b, 0); }
Val operator<<(Val a, Val b) { return shift(LLVMShl, a, b); }
Val operator>>(Val a, Val b) { return shift(LLVMLShr, a, b); }
Val operator~(Val a) { return a ^ -1; }

Val operator-(Val a) {
  if (!isFloat(a)) return a.like(0) - a;
  return {a.builder(), LLVMBuildFNeg(a.builder().raw(), a.raw(), "")};
}

Val shiftRight(Val a, Val count, bool isSigned) {
  return shift(isSigned ? LLVMAShr : LLVMLShr, a, count);
}

Val divide(Val a, Val b, bool isSigned) {
  if (isFloat(a)) return binary(LLVMFDiv, a, b);
  return binary(isSigned ? LLVMSDiv : LLVMUDiv, a, b);
}

Val remainder(Val a, Val b, bool isSigned) { return binary(isSigned ? LLVMSRem : LLVMURem, a, b); }

Val minimum(Val a, Val b, bool isSigned) {
  if (areConstant(a, b)) return select(less(a, b, isSigned), a, b);
  return a.builder().intrinsic(isSigned ? "llvm.smin" : "llvm.umin", {a, b});
}

Val maximum(Val a, Val b, bool isSigned) {
  if (areConstant(a, b)) return select(less(a, b, isSigned), b, a);
  return a.builder().intrinsic(isSigned ? "llvm.smax" : "llvm.umax", {a, b});
}

Val equal(Val a, Val b) { return compare(LLVMIntEQ, LLVMRealOEQ, a, b); }
Val notEqual(Val a, Val b) { return compare(LLVMIntNE, LLVMRealUNE, a, b); }

Val less(Val a, Val b, bool isSigned) {
  return compare(isSigned ? LLVMIntSLT : LLVMIntULT, LLVMRealOLT, a, b);
}

Val lessEqual(Val a, Val b, bool isSigned) {
  return compare(isSigned ? LLVMIntSLE : LLVMIntULE, LLVMRealOLE, a, b);
}

Val withoutFloatCast(Val a) {
  if (!LLVMIsABitCastInst(a.raw())) return a;
  const Val source(a.builder(), LLVMGetOperand(a.raw(), 0));
  return source.type() == HostType::floating(a.bits(), a.lanes()) ? source : a;
}

Val isNan(Val a) { return compare(LLVMIntNE, LLVMRealUNO, a, a); }

Val fenced(Val a) { return a.builder().intrinsic("llvm.arithmetic.fence", {a}); }

Val select(Val condition, Val a, Val b) {
  const unsigned lanes = std::max({condition.lanes(), a.lanes(), b.lanes()});
  if (const auto known = condition.constant()) return splat(*known != 0 ? a : b, lanes);
  if (a.raw() == b.raw()) return splat(a, lanes);
  Builder& builder = a.builder();
  LLVMValueRef choice = LLVMBuildSelect(builder.raw(), condition.raw(), splat(a, lanes).raw(),
                                        splat(b, lanes).raw(), "");
  // Or else LLVM may make a branch of it.
  if (lanes == 1 && LLVMIsASelectInst(choice))
    LLVMSetMetadata(choice, builder.metadataKind("unpredictable"),
                    LLVMMDNodeInContext(builder.context(), nullptr, 0));
  return {builder, choice};
}

Val resize(Val a, unsigned bits, bool isSigned) {
  if (a.bits() == bits) return a;
  const LLVMOpcode extension = isSigned ? LLVMSExt : LLVMZExt;
  return cast(bits < a.bits() ? LLVMTrunc : extension, a, HostType::integer(bits, a.lanes()));
}

Val bitcast(Val a, HostType type) {
  if (a.type() == type) return a;
  if (type.kind == HostType::Pointer) return cast(LLVMIntToPtr, a, type);
  return cast(a.type().kind == HostType::Pointer ? LLVMPtrToInt : LLVMBitCast, a, type);
}

Val asFloat(Val a) { return bitcast(a, HostType::floating(a.bits(), a.lanes())); }
Val asInteger(Val a) { return bitcast(a, HostType::integer(a.bits(), a.lanes())); }

Val resizeFloat(Val a, unsigned bits) {
  if (a.bits() == bits) return a;
  return cast(bits < a.bits() ? LLVMFPTrunc : LLVMFPExt, a, HostType::floating(bits, a.lanes()));
}

Val integerToFloat(Val a, unsigned bits, bool isSigned) {
  return cast(isSigned ? LLVMSIToFP : LLVMUIToFP, a, HostType::floating(bits, a.lanes()));
}

Val floatToInteger(Val a, unsigned bits, bool isSigned) {
  return cast(isSigned ? LLVMFPToSI : LLVMFPToUI, a, HostType::integer(bits, a.lanes()));
}

} // namespace heddle::jit
