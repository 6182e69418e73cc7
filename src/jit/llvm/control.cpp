// Labels, branches and structured control flow.
#include "jit/llvm/builder.h"

#include <llvm-c/Core.h>

#include <array>

namespace heddle::jit {

Label Builder::newLabel() {
  return LLVMAppendBasicBlockInContext(context_, LLVMGetBasicBlockParent(currentLabel()), "");
}

Label Builder::currentLabel() const { return LLVMGetInsertBlock(builder_); }
void Builder::continueAt(Label label) { LLVMPositionBuilderAtEnd(builder_, label); }
bool Builder::isTerminated() const { return LLVMGetBasicBlockTerminator(currentLabel()); }
void Builder::jump(Label target) { LLVMBuildBr(builder_, target); }
void Builder::unreachable() { LLVMBuildUnreachable(builder_); }

void Builder::returnFromFunction(Val result) {
  if (result)
    LLVMBuildRet(builder_, result.raw());
  else
    LLVMBuildRetVoid(builder_);
}

void Builder::branch(Val condition, Label ifTrue, Label ifFalse, Likelihood likelihood) {
  LLVMValueRef branch = LLVMBuildCondBr(builder_, condition.raw(), ifTrue, ifFalse);
  if (likelihood == Likelihood::Unknown) return;

  const auto weight = [&](Likelihood favoured) { // as for __builtin_expect
    return LLVMValueAsMetadata(integer(32, likelihood == favoured ? 2000 : 1).raw());
  };
  constexpr std::string_view tag = "branch_weights";
  std::array weights{LLVMMDStringInContext2(context_, tag.data(), tag.size()),
                     weight(Likelihood::Likely), weight(Likelihood::Unlikely)};
  LLVMMetadataRef node = LLVMMDNodeInContext2(context_, weights.data(), weights.size());
  LLVMSetMetadata(branch, metadataKind("prof"), LLVMMetadataAsValue(context_, node));
}

void Builder::jumpTable(Val index, std::span<const Label> targets) {
  const Label outOfRange = newLabel();
  LLVMValueRef table = LLVMBuildSwitch(builder_, index.raw(), outOfRange, targets.size());
  for (int64_t i = 0; const Label target : targets)
    LLVMAddCase(table, index.like(i++).raw(), target);
  const Label here = currentLabel();
  continueAt(outOfRange);
  unreachable();
  continueAt(here);
}

void Builder::ifThen(Val condition, const std::function<void()>& then, Likelihood likelihood) {
  ifElse(condition, then, {}, likelihood);
}

void Builder::ifElse(Val condition, const std::function<void()>& then,
                     const std::function<void()>& otherwise, Likelihood likelihood) {
  if (const auto known = condition.constant()) {
    if (const auto& arm = *known != 0 ? then : otherwise) arm();
    if (isTerminated()) continueAt(newLabel());
    return;
  }
  const Label thenLabel = newLabel();
  const Label elseLabel = newLabel();
  const Label after = otherwise ? newLabel() : elseLabel;
  const auto emitArm = [&](Label label, const std::function<void()>& arm) {
    continueAt(label);
    arm();
    if (!isTerminated()) jump(after);
  };
  branch(condition, thenLabel, elseLabel, likelihood);
  emitArm(thenLabel, then);
  if (otherwise) emitArm(elseLabel, otherwise);
  continueAt(after);
}

void Builder::doWhile(const std::function<Val()>& body) {
  const Label top = newLabel();
  jump(top);
  continueAt(top);
  const Val again = body();
  const Label after = newLabel();
  branch(again, top, after);
  continueAt(after);
}

Val Builder::phi(std::span<const std::pair<Val, Label>> incoming) {
  LLVMValueRef phi = LLVMBuildPhi(builder_, LLVMTypeOf(incoming.front().first.raw()), "");
  for (auto [value, label] : incoming) {
    LLVMValueRef source = value.raw();
    LLVMAddIncoming(phi, &source, &label, 1);
  }
  return {*this, phi};
}

} // namespace heddle::jit
