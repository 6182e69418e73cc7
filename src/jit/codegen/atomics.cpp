#include "jit/codegen/addressing.h"
#include "jit/codegen/memory.h"

namespace heddle::jit {

using ir::AtomicOp;
using ir::Instruction;

namespace {

/// An atomic, applied lane by lane. A block has one host thread, so its shared memory needs no
/// lock.
class AtomicEmitter {
public:
  AtomicEmitter(const Group& group, Values& values, const Instruction& atomic, Val mask)
      : group_(group), builder_(group.builder), values_(values), atomic_(atomic), mask_(mask),
        addressing_(group, values, atomic, mask), elements_(addressing_.elements),
        kind_(atomic.modeAs<AtomicOp>()), type_(HostType::integer(8 * elements_.bytes)) {
    for (size_t index = 1; index < atomic.sources.size(); ++index)
      operands_.push_back(values.narrowest(atomic.sources[index]));
  }

  Vals emit() {
    const bool isUniform = values_.isUniform(atomic_.sources[0]);
    // Where the runtime has no other address to give, a narrow index will do.
    const bool isFixed =
        atomic_.space == ir::Space::Global && addressing_.hasFixedOrigin() && !isUniform;
    const Addressing::Scattered addresses =
        isFixed ? addressing_.scattered(0) : addressing_.plainScattered();
    const Val isSafe =
        atomic_.space == ir::Space::Local ? builder_.integer(1, 0) : addresses.isSafe;
    if (!isFixed) group_.storeScratch(0, addresses.index);
    addressing_.insist(isSafe, isUniform);
    if (isFixed) group_.storeScratch(0, addresses.index);
    for (size_t index = 0; index < operands_.size(); ++index)
      if (operands_[index].lanes() > 1) group_.storeScratch(1 + index, operands_[index]);
    auto pointerOf = [&](Val lane) {
      const Val index = group_.loadScratch(0, HostType::integer(addresses.index.bits()), lane);
      return builder_.offset(addresses.base,
                             resize(index, 64, addresses.isSigned) * addresses.scale);
    };

    auto applyAll = [&](bool isContested) {
      isContested_ = isContested;
      if (isUniform && elements_.count == 1) return applyTogether(pointerOf({}));
      group_.forEachLane(mask_,
                         [&](Val lane) { applyLane(pointerOf(isUniform ? Val{} : lane), lane); });
    };
    const Val isAlone = atomic_.space == ir::Space::Shared   ? builder_.integer(1, 1)
                        : atomic_.scope == ir::Scope::System ? builder_.integer(1, 0)
                                                             : group_.follows(Tactic::Exclusive);
    builder_.ifElse(
        isAlone, [&] { applyAll(false); },
        [&] {
          countLocked(isUniform);
          applyAll(true);
        });

    Vals results;
    for (size_t index = 0; index < atomic_.results.size(); ++index)
      results.push_back(
          group_.loadScratch(resultRow(index), HostType::integer(type_.bits, group_.lanes)));
    return results;
  }

private:
  void countLocked(bool isUniform) const {
    if (group_.follows(Tactic::Exclusive).constant()) return;
    const Val counter = builder_.offset(group_.context, offsetof(Context, lockedUpdates));
    const Access access{.alignment = 8, .aliasClass = AliasClass::Context};
    const Val updates = isUniform ? builder_.integer(64, 1) : resize(countLanes(mask_), 64);
    builder_.store(builder_.load(updates.type(), counter, access) + updates, counter, access);
  }

  unsigned resultRow(size_t element) const { return 1 + operands_.size() + element; }

  Val operand(size_t index, Val lane) const {
    return operands_[index].lanes() > 1 ? group_.loadScratch(1 + index, type_, lane)
                                        : operands_[index];
  }

  Vals operandsOf(unsigned element, Val lane) const {
    Vals operands;
    for (size_t index = element; index < operands_.size(); index += elements_.count)
      operands.push_back(operand(index, lane));
    return operands;
  }

  void report(unsigned element, Val lane, Val old) const {
    if (!atomic_.results.empty()) group_.storeScratch(resultRow(element), old, lane);
  }

  /// Replaces memory by `change` of it, and gives what it held.
  Val update(Val pointer, HostType type, const std::function<Val(Val)>& change) const {
    Access access = addressing_.hostAccess();
    access.isVolatile = isContested_;
    const Variable old(builder_.load(type, pointer, access));
    if (!isContested_) {
      builder_.store(change(old.get()), pointer, access);
      return old.get();
    }
    builder_.doWhile([&] {
      const Val expected = old.get();
      old.set(builder_.compareExchange(pointer, expected, change(expected)));
      return notEqual(old.get(), expected);
    });
    return old.get();
  }

  /// The host's own instruction for the op, if it has one.
  std::optional<Builder::Update> hostUpdate() const {
    if (!isContested_) return std::nullopt;
    switch (kind_) {
    case AtomicOp::Add:
      return isFloat(atomic_.type) ? std::nullopt : std::optional(Builder::Update::Add);
    case AtomicOp::And: return Builder::Update::And;
    case AtomicOp::Or: return Builder::Update::Or;
    case AtomicOp::Xor: return Builder::Update::Xor;
    case AtomicOp::Exchange: return Builder::Update::Exchange;
    default: return std::nullopt;
    }
  }

  Val applyElement(Val pointer, const Vals& operands) const {
    if (const auto native = hostUpdate(); native && operands[0].bits() <= 64)
      return builder_.atomicUpdate(*native, pointer, operands[0]);
    return update(pointer, operands[0].type(),
                  [&](Val old) { return emitAtomicUpdate(atomic_, old, operands); });
  }

  void applyLane(Val pointer, Val lane) const {
    if (elements_.count == 2 &&
        (kind_ == AtomicOp::Exchange || kind_ == AtomicOp::CompareSwap)) { // b128
      Vals operands = operandsOf(0, lane);
      const Vals high = operandsOf(1, lane);
      for (size_t index = 0; index < operands.size(); ++index)
        operands[index] = resize(operands[index], 128) | resize(high[index], 128) << 64;
      const Val old = applyElement(pointer, operands);
      report(0, lane, resize(old, 64));
      report(1, lane, resize(old >> 64, 64));
      return;
    }
    for (unsigned element = 0; element < elements_.count; ++element)
      report(element, lane,
             applyElement(builder_.offset(pointer, int64_t{element} * elements_.bytes),
                          operandsOf(element, lane)));
  }

  /// All lanes have one address, so they need only one update of memory between them.
  void applyTogether(Val pointer) const {
    if (atomic_.results.empty() && kind_ == AtomicOp::Add && !isFloat(atomic_.type)) {
      const Val addends =
          select(mask_, operands_[0], builder_.integer(type_.bits, 0, group_.lanes));
      applyElement(
          pointer,
          {group_.lanes == 1 ? addends : builder_.intrinsic("llvm.vector.reduce.add", {addends})});
      return;
    }
    update(pointer, type_, [&](Val old) {
      const Variable current(old);
      group_.forEachLane(mask_, [&](Val lane) {
        report(0, lane, current.get());
        current.set(emitAtomicUpdate(atomic_, current.get(), operandsOf(0, lane)));
      });
      return current.get();
    });
  }

  const Group& group_;
  Builder& builder_;
  Values& values_;
  const Instruction& atomic_;
  const Val mask_;
  Addressing addressing_;
  const Elements& elements_;
  const AtomicOp kind_;
  const HostType type_;
  Vals operands_;
  bool isContested_ = true; ///< In the code being emitted, other host threads may interfere.
};

} // namespace

Vals emitAtomic(const Group& group, Values& values, const Instruction& atomic, Val mask) {
  return AtomicEmitter(group, values, atomic, mask).emit();
}

} // namespace heddle::jit
