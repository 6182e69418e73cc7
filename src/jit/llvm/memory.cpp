// Stack space, addresses, loads, stores and atomics.
#include "jit/llvm/builder.h"

#include <llvm-c/Core.h>

#include <array>
#include <numeric>

namespace heddle::jit {
namespace {

constexpr unsigned cacheLineBytes = 64;
constexpr LLVMAtomicOrdering sequential = LLVMAtomicOrderingSequentiallyConsistent;

LLVMMetadataRef node(LLVMContextRef context, std::vector<LLVMMetadataRef> operands) {
  return LLVMMDNodeInContext2(context, operands.data(), operands.size());
}

void setMetadata(Val instruction, std::string_view kind, LLVMMetadataRef contents) {
  const Builder& builder = instruction.builder();
  LLVMSetMetadata(instruction.raw(), builder.metadataKind(kind),
                  LLVMMetadataAsValue(builder.context(), contents));
}

Val elementAddress(LLVMTypeRef element, Val pointer, Val index) {
  Builder& builder = pointer.builder();
  LLVMValueRef indices = index.raw();
  return {builder, LLVMBuildGEP2(builder.raw(), element, pointer.raw(), &indices, 1, "")};
}

void configure(LLVMValueRef instruction, const Access& access) {
  LLVMSetAlignment(instruction, access.alignment);
  LLVMSetVolatile(instruction, access.isVolatile);
}

/// The same scalar integer, of which the optimiser knows nothing.
Val opaque(Val value) {
  LLVMTypeRef type = LLVMTypeOf(value.raw());
  LLVMTypeRef signature = LLVMFunctionType(type, &type, 1, /*IsVarArg=*/false);
  constexpr std::string_view sameRegister = "=r,0";
  LLVMValueRef nothing =
      LLVMGetInlineAsm(signature, "", 0, sameRegister.data(), sameRegister.size(), false, false,
                       LLVMInlineAsmDialectATT, false);
  LLVMValueRef argument = value.raw();
  Builder& builder = value.builder();
  LLVMValueRef call = LLVMBuildCall2(builder.raw(), signature, nothing, &argument, 1, "");
  constexpr std::string_view touches = "memory"; // With the value 0: none.
  LLVMAddCallSiteAttribute(
      call, LLVMAttributeFunctionIndex,
      LLVMCreateEnumAttribute(builder.context(),
                              LLVMGetEnumAttributeKindForName(touches.data(), touches.size()), 0));
  return {builder, call};
}

/// LLVM's masked accesses cannot be volatile, so compiler fences hold them in place.
Val pinned(Builder& builder, const Access& access, const std::function<Val()>& emit) {
  if (access.isVolatile) builder.fence(false);
  const Val result = emit();
  if (access.isVolatile) builder.fence(false);
  return result;
}

} // namespace

Val Builder::classify(Val instruction, const Access& access) {
  if (access.aliasClass == AliasClass::Any) return instruction;
  // To type-based alias analysis, each class is a type of its own under one root.
  const auto named = [&](const std::string& name) {
    return LLVMMDStringInContext2(context_, name.data(), name.size());
  };
  LLVMMetadataRef zero = LLVMValueAsMetadata(integer(64, 0).raw());
  LLVMMetadataRef type =
      node(context_, {named("class " + std::to_string(static_cast<int>(access.aliasClass))),
                      node(context_, {named("memory")}), zero});
  const bool isInvariant = access.aliasClass == AliasClass::Invariant;
  setMetadata(
      instruction, "tbaa",
      node(context_, {type, type, zero, LLVMValueAsMetadata(integer(64, isInvariant).raw())}));
  if (isInvariant && LLVMIsALoadInst(instruction.raw()))
    setMetadata(instruction, "invariant.load", node(context_, {}));
  return instruction;
}

Val Builder::allocate(HostType type, unsigned count) {
  const Label here = currentLabel();
  const Label entry = LLVMGetEntryBasicBlock(LLVMGetBasicBlockParent(here));
  LLVMPositionBuilderBefore(builder_, LLVMGetBasicBlockTerminator(entry));
  LLVMValueRef space = LLVMBuildAlloca(
      builder_, count == 1 ? rawType(type) : LLVMArrayType2(rawType(type), count), "");
  LLVMSetAlignment(space, count == 1 && type.lanes == 1 ? sizeof(uint64_t) : cacheLineBytes);
  continueAt(here);
  return {*this, space};
}

Val Builder::offset(Val pointer, Val bytes) {
  if (bytes.lanes() == 1 && bytes.constant() == 0) return pointer;
  return elementAddress(rawType(HostType::integer(8)), pointer, bytes);
}

Val Builder::offset(Val pointer, int64_t bytes) { return offset(pointer, integer(64, bytes)); }

Val Builder::load(HostType type, Val pointer, const Access& access) {
  LLVMValueRef load = LLVMBuildLoad2(builder_, rawType(type), pointer.raw(), "");
  configure(load, access);
  return classify({*this, load}, access);
}

void Builder::store(Val value, Val pointer, const Access& access) {
  LLVMValueRef store = LLVMBuildStore(builder_,
                                      (value.lanes() == 1 && access.aliasClass == AliasClass::Global
                                           ? withoutFloatCast(value)
                                           : value)
                                          .raw(),
                                      pointer.raw());
  configure(store, access);
  if (access.isStreaming)
    setMetadata({*this, store}, "nontemporal",
                node(context_, {LLVMValueAsMetadata(integer(32, 1).raw())}));
  classify({*this, store}, access);
}

void Builder::maskedStore(Val value, Val pointer, Val mask, const Access& access) {
  value = splat(value, std::max(value.lanes(), mask.lanes()));
  if (mask.lanes() == 1 || mask.constant()) {
    ifThen(extract(mask, 0U), [&] { store(value, pointer, access); });
    return;
  }
  if (!host_.avx512 && access.isPrivate())
    return store(select(mask, value, load(value.type(), pointer, access)), pointer, access);
  // LLVM 19 would widen the mask with a move that clears its upper bits, and may then spill that
  // move as if it were a plain copy. Lanes from an integer that it cannot see into are safe.
  if (const unsigned lanes = value.lanes(), fewest = 128 / value.bits();
      host_.avx512 && lanes < fewest) {
    std::vector<int> indices(fewest, -1);
    std::iota(indices.begin(), indices.begin() + lanes, 0);
    value = shuffle(value, indices);
    mask =
        bitcast(resize(opaque(resize(maskBits(mask), 32)), fewest), HostType::integer(1, fewest));
  }
  const std::array arguments{value, pointer, integer(32, access.alignment), mask};
  pinned(*this, access, [&] {
    return classify(
        intrinsic("llvm.masked.store", std::array{value.type(), pointer.type()}, arguments),
        access);
  });
}

Val Builder::gather(HostType type, Val base, Val indices, unsigned scale, Val mask,
                    const Access& access) {
  LLVMTypeRef step = LLVMArrayType2(rawType(HostType::integer(8)), scale);
  const Val pointers = elementAddress(step, base, splat(indices, type.lanes));
  const std::array arguments{pointers, integer(32, access.alignment), mask, undefined(type)};
  return pinned(*this, access, [&] {
    return classify(intrinsic("llvm.masked.gather", std::array{type, pointers.type()}, arguments),
                    access);
  });
}

Val Builder::atomicUpdate(Update update, Val pointer, Val value) {
  constexpr std::array opcodes{LLVMAtomicRMWBinOpAdd, LLVMAtomicRMWBinOpAnd, LLVMAtomicRMWBinOpOr,
                               LLVMAtomicRMWBinOpXor, LLVMAtomicRMWBinOpXchg};
  LLVMValueRef old = LLVMBuildAtomicRMW(builder_, opcodes.at(static_cast<size_t>(update)),
                                        pointer.raw(), value.raw(), sequential, false);
  LLVMSetAlignment(old, value.bits() / 8);
  return {*this, old};
}

Val Builder::compareExchange(Val pointer, Val expected, Val desired) {
  LLVMValueRef outcome = LLVMBuildAtomicCmpXchg(builder_, pointer.raw(), expected.raw(),
                                                desired.raw(), sequential, sequential, false);
  LLVMSetAlignment(outcome, expected.bits() / 8);
  return {*this, LLVMBuildExtractValue(builder_, outcome, 0, "")};
}

void Builder::fence(bool acrossThreads) {
  LLVMBuildFence(builder_, sequential, !acrossThreads, "");
}

} // namespace heddle::jit
