// The module, its types and its functions.
#include "jit/llvm/builder.h"

#include "support/bits.h"
#include "support/error.h"

#include <llvm-c/Core.h>

#include <algorithm>
#include <array>

namespace heddle::jit {
namespace {

LLVMAttributeRef attribute(LLVMContextRef context, std::string_view name,
                           std::string_view value = {}) {
  if (const unsigned kind = LLVMGetEnumAttributeKindForName(name.data(), name.size()))
    return LLVMCreateEnumAttribute(context, kind, 0);
  return LLVMCreateStringAttribute(context, name.data(), name.size(), value.data(), value.size());
}

std::vector<LLVMValueRef> parametersOf(LLVMValueRef function) {
  std::vector<LLVMValueRef> parameters(LLVMCountParams(function));
  LLVMGetParams(function, parameters.data());
  return parameters;
}

LLVMValueRef emitCall(LLVMBuilderRef builder, LLVMValueRef callee,
                      std::vector<LLVMValueRef> arguments) {
  return LLVMBuildCall2(builder, LLVMGlobalGetValueType(callee), callee, arguments.data(),
                        arguments.size(), "");
}

/// The arguments of a rare call, as one structure.
LLVMTypeRef packetFor(LLVMValueRef callee) {
  LLVMTypeRef type = LLVMGlobalGetValueType(callee);
  std::vector<LLVMTypeRef> members(LLVMCountParamTypes(type));
  LLVMGetParamTypes(type, members.data());
  return LLVMStructTypeInContext(LLVMGetTypeContext(type), members.data(), members.size(), false);
}

LLVMAttributeRef byValue(LLVMTypeRef type) {
  constexpr std::string_view name = "byval";
  return LLVMCreateTypeAttribute(LLVMGetTypeContext(type),
                                 LLVMGetEnumAttributeKindForName(name.data(), name.size()), type);
}

} // namespace

Builder::Builder()
    : host_(detectHost()), context_(LLVMContextCreate()),
      module_(LLVMModuleCreateWithNameInContext("kernel", context_)),
      builder_(LLVMCreateBuilderInContext(context_)) {}

Builder::~Builder() {
  LLVMDisposeBuilder(builder_);
  LLVMDisposeModule(module_);
  LLVMContextDispose(context_);
}

LLVMTypeRef Builder::rawType(HostType type) const {
  if (type.lanes > 1) return LLVMVectorType(rawType({type.kind, type.bits}), type.lanes);
  switch (type.kind) {
  case HostType::Integer: return LLVMIntTypeInContext(context_, type.bits);
  case HostType::Pointer: return LLVMPointerTypeInContext(context_, 0);
  case HostType::Float:
    if (type.bits == 16) return LLVMHalfTypeInContext(context_);
    if (type.bits == 128) return LLVMFP128TypeInContext(context_);
    return type.bits == 32 ? LLVMFloatTypeInContext(context_) : LLVMDoubleTypeInContext(context_);
  default: return LLVMVoidTypeInContext(context_);
  }
}

unsigned Builder::metadataKind(std::string_view name) const {
  return LLVMGetMDKindIDInContext(context_, name.data(), name.size());
}

Val Builder::integer(unsigned bits, int64_t contents, unsigned lanes) {
  LLVMValueRef scalar = LLVMConstInt(rawType(HostType::integer(bits)), contents & lowMask(bits),
                                     /*SignExtend=*/bits > 64);
  return splat({*this, scalar}, lanes);
}

Val Builder::integers(unsigned bits, std::span<const int64_t> contents) {
  if (contents.size() == 1) return integer(bits, contents.front());
  std::vector<LLVMValueRef> elements;
  elements.reserve(contents.size());
  for (const int64_t element : contents) elements.push_back(integer(bits, element).raw());
  return {*this, LLVMConstVector(elements.data(), elements.size())};
}

Val Builder::undefined(HostType type) { return {*this, LLVMGetUndef(rawType(type))}; }

LLVMTypeRef Builder::functionType(HostType result, std::span<const HostType> parameters) const {
  std::vector<LLVMTypeRef> types;
  for (const HostType parameter : parameters) types.push_back(rawType(parameter));
  return LLVMFunctionType(rawType(result), types.data(), types.size(), /*IsVarArg=*/false);
}

void Builder::addAttribute(LLVMValueRef function, std::string_view name, std::string_view value) {
  LLVMAddAttributeAtIndex(function, LLVMAttributeFunctionIndex, attribute(context_, name, value));
}

LLVMValueRef Builder::defineFunction(std::string_view name, LLVMTypeRef type) {
  LLVMValueRef function = LLVMAddFunction(module_, std::string(name).c_str(), type);
  addAttribute(function, "nounwind");
  addAttribute(function, "null_pointer_is_valid"); // Host addresses are offsets from null.
  addAttribute(function, "no-stack-arg-probe");
  // Tuning for Intel's CPUs would otherwise split 512-bit vectors in two.
  addAttribute(function, "prefer-vector-width", "512");
  addAttribute(function, "min-legal-vector-width", "512");
  continueAt(LLVMAppendBasicBlockInContext(context_, function, "entry"));
  return function;
}

std::vector<Val> Builder::beginFunction(std::string_view name, HostType result,
                                        std::span<const HostType> parameters) {
  LLVMValueRef function = defineFunction(name, functionType(result, parameters));
  const Label body = newLabel(); // The entry block holds only stack space.
  jump(body);
  continueAt(body);
  std::vector<Val> values;
  for (LLVMValueRef parameter : parametersOf(function)) values.emplace_back(*this, parameter);
  return values;
}

Val Builder::intrinsic(std::string_view name, std::span<const HostType> overloads,
                       std::span<const Val> arguments) {
  const unsigned id = LLVMLookupIntrinsicID(name.data(), name.size());
  if (id == 0) fail("this LLVM has no intrinsic named {}", name);
  std::vector<LLVMTypeRef> types;
  if (LLVMIntrinsicIsOverloaded(id))
    for (const HostType overload : overloads) types.push_back(rawType(overload));
  LLVMValueRef callee = LLVMGetIntrinsicDeclaration(module_, id, types.data(), types.size());

  std::vector<LLVMValueRef> values = parametersOf(callee);
  for (size_t i = 0; i < values.size(); ++i)
    values[i] = splat(arguments[i], Val(*this, values[i]).lanes()).raw();
  return {*this, emitCall(builder_, callee, std::move(values))};
}

Val Builder::intrinsic(std::string_view name, std::initializer_list<Val> arguments) {
  HostType type = arguments.begin()->type();
  for (const Val argument : arguments) type.lanes = std::max(type.lanes, argument.lanes());
  return intrinsic(name, std::array{type}, arguments);
}

LLVMValueRef Builder::thunkFor(LLVMValueRef callee) {
  size_t length = 0;
  const std::string name = std::string(LLVMGetValueName2(callee, &length)) + ".rare";
  if (LLVMValueRef existing = LLVMGetNamedFunction(module_, name.c_str())) return existing;

  const Label caller = currentLabel();
  LLVMValueRef thunk = defineFunction(name, functionType({}, std::array{HostType::pointer()}));
  // The arguments go on the stack, because LLVM's callers expect the registers that carry
  // arguments to be kept too, and its callees do not keep them.
  LLVMTypeRef packet = packetFor(callee);
  LLVMAddAttributeAtIndex(thunk, 1, byValue(packet));
  LLVMSetLinkage(thunk, LLVMInternalLinkage);
  for (const char* trait : {"no_caller_saved_registers", "noinline", "cold"})
    addAttribute(thunk, trait);
  // LLVM's own vzeroupper would come after the registers are restored, and wipe them.
  addAttribute(thunk, "target-features", host_.features + ",-vzeroupper");
  if (host_.avx2) intrinsic("llvm.x86.avx.vzeroupper", {}, {});
  LLVMValueRef contents = LLVMBuildLoad2(builder_, packet, LLVMGetParam(thunk, 0), "");
  std::vector<LLVMValueRef> arguments(LLVMCountParams(callee));
  for (unsigned i = 0; i < arguments.size(); ++i)
    arguments[i] = LLVMBuildExtractValue(builder_, contents, i, "");
  emitCall(builder_, callee, std::move(arguments));
  returnFromFunction();
  continueAt(caller);
  return thunk;
}

Val Builder::call(std::string_view name, HostType result, std::initializer_list<Val> arguments,
                  CallKind kind) {
  std::vector<HostType> types;
  std::vector<LLVMValueRef> values;
  for (const Val argument : arguments) {
    // The C convention has the caller extend what is narrower than an int.
    const bool isNarrow = argument.type().kind == HostType::Integer && argument.bits() < 32;
    const Val passed = isNarrow ? resize(argument, 32) : argument;
    types.push_back(passed.type());
    values.push_back(passed.raw());
  }

  const std::string symbol(name);
  LLVMValueRef callee = LLVMGetNamedFunction(module_, symbol.c_str());
  if (!callee) {
    callee = LLVMAddFunction(module_, symbol.c_str(), functionType(result, types));
    addAttribute(callee, "nounwind");
    addAttribute(callee, "nonlazybind"); // Calls go straight through the table of imports.
  }
  if (kind == CallKind::Plain) return {*this, emitCall(builder_, callee, std::move(values))};

  LLVMTypeRef packet = packetFor(callee);
  // One for the whole function: each call copies it.
  Val& space = packets_[{LLVMGetBasicBlockParent(currentLabel()), packet}];
  if (!space) space = allocate(HostType::integer(64), values.size());
  for (unsigned i = 0; i < values.size(); ++i)
    LLVMBuildStore(builder_, values[i], LLVMBuildStructGEP2(builder_, packet, space.raw(), i, ""));
  LLVMAddCallSiteAttribute(emitCall(builder_, thunkFor(callee), {space.raw()}), 1, byValue(packet));
  return {};
}

void Builder::callOutlined(const std::string& name, Val pointer,
                           const std::function<void(Val)>& define) {
  if (!LLVMGetNamedFunction(module_, name.c_str())) {
    const Label caller = currentLabel();
    define(beginFunction(name, {}, std::array{HostType::pointer()}).front());
    returnFromFunction();
    LLVMSetLinkage(LLVMGetNamedFunction(module_, name.c_str()), LLVMInternalLinkage);
    continueAt(caller);
  }
  call(name, {}, {pointer});
}

Val Builder::scratch() {
  if (!scratch_ || LLVMGetBasicBlockParent(LLVMGetInstructionParent(scratch_.raw())) !=
                       LLVMGetBasicBlockParent(currentLabel()))
    scratch_ = allocate(HostType::integer(8), scratchBytes);
  return scratch_;
}

} // namespace heddle::jit
