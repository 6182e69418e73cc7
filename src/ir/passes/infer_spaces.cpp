#include "ir/passes/narrow.h"
#include "ir/passes/passes.h"

#include <algorithm>
#include <span>
#include <utility>

namespace heddle::ir {
namespace {

/// What a value would point to, as a generic address.
enum class Origin : uint8_t {
  Unreached,
  Plain,  ///< An index or a global address: made from no address in another space.
  Opaque, ///< Loaded or passed in: an index, or an address in any space.
  Shared,
  Local,
  Const,
  Param,
  Mixed, ///< May hold bits of an address in any space, even once scaled.
};

bool isIndexLike(Origin origin) { return origin <= Origin::Opaque; }

Origin originOf(Space space) {
  switch (space) {
  case Space::Shared: return Origin::Shared;
  case Space::Local: return Origin::Local;
  case Space::Const: return Origin::Const;
  case Space::Param: return Origin::Param;
  case Space::Cluster: return Origin::Mixed;
  default: return Origin::Plain;
  }
}

Space spaceOf(Origin origin) {
  for (const Space space : {Space::Global, Space::Shared, Space::Local, Space::Const, Space::Param})
    if (originOf(space) == origin) return space;
  return Space::Generic;
}

Origin join(Origin a, Origin b) {
  if (a == b || b == Origin::Unreached) return a;
  if (a == Origin::Unreached) return b;
  return isIndexLike(a) && isIndexLike(b) ? Origin::Opaque : Origin::Mixed;
}

/// An optimistic fixed point, so that an address keeps its origin around a loop.
class Origins {
public:
  explicit Origins(const Function& function)
      : function_(function), origins_(function.valueCount()) {
    for (Value value{1}; value.id < origins_.size(); ++value.id)
      if (function.isConstant(value)) origins_[value.id] = Origin::Plain;
    for (const Value parameter : function.parameters) origins_[parameter.id] = Origin::Opaque;

    std::vector<std::vector<const Instruction*>> users(origins_.size());
    std::vector<const Instruction*> work;
    for (const Block& block : function.blocks) {
      for (const Instruction& instruction : block.instructions) {
        work.push_back(&instruction);
        for (const Value source : instruction.sources) users[source.id].push_back(&instruction);
      }
    }
    for (size_t next = 0; next < work.size(); ++next) {
      const Instruction& instruction = *work[next];
      for (const Value result : instruction.results) {
        const Origin origin = join(of(result), evaluate(instruction));
        if (std::exchange(origins_[result.id], origin) != origin)
          work.insert(work.end(), users[result.id].begin(), users[result.id].end());
      }
    }
  }

  Origin of(Value value) const { return origins_[value.id]; }

private:
  Origin joinAll(std::span<const Value> values) const {
    Origin origin = Origin::Unreached;
    for (const Value value : values) origin = join(origin, of(value));
    return origin;
  }

  Origin evaluate(const Instruction& instruction) const {
    const std::span<const Value> sources = instruction.sources;
    switch (instruction.op) {
    case Op::Phi:
    case Op::Move: return joinAll(sources);
    case Op::Select: return joinAll(sources.subspan(1));
    case Op::ToGeneric: return originOf(instruction.space);
    case Op::FromGeneric:
    case Op::RankOf:
    case Op::VariableAddress:
    case Op::Special: return Origin::Plain;
    case Op::Load: return instruction.space == Space::Param ? Origin::Plain : Origin::Opaque;
    case Op::Resize:
      return bitsOf(instruction.type) > bitsOf(instruction.sourceType) ? Origin::Plain
                                                                       : Origin::Mixed;
    case Op::Pack: return Origin::Opaque;
    default: break;
    }
    if (info(instruction.op).family != Family::Integer) return Origin::Opaque;
    const auto isUnreached = [&](Value source) { return of(source) == Origin::Unreached; };
    return std::ranges::any_of(sources, isUnreached) ? Origin::Unreached : compute(instruction);
  }

  Origin compute(const Instruction& instruction) const {
    const Origin all = joinAll(instruction.sources);
    if (instruction.sources.size() != 2) return all == Origin::Plain ? all : Origin::Mixed;
    const Origin a = of(instruction.sources[0]), b = of(instruction.sources[1]);
    const auto constant = function_.constantOf(instruction.sources[1]);
    constexpr uint64_t lowBits = 0xfff; // No more than the alignment of a space's window.
    constexpr unsigned scaleBits = 24;  // A larger scale is building the top of an address.
    switch (instruction.op) {
    case Op::Add: return a == Origin::Plain ? b : b == Origin::Plain ? a : combine(all);
    case Op::Sub: return b == Origin::Plain ? a : combine(all);
    case Op::Mul:
      return scale(all, constant && *constant != 0 && *constant % (1 << scaleBits) == 0);
    case Op::Shl: return scale(a, constant && *constant >= scaleBits);
    case Op::And:
      if (constant && (*constant | lowBits) == ~uint64_t{0} >> (64 - bitsOf(instruction.type)))
        return a;
      return combine(all);
    case Op::Or: return constant && *constant <= lowBits ? a : combine(all);
    default: return all == Origin::Plain ? all : Origin::Mixed;
    }
  }

  static Origin combine(Origin all) { return isIndexLike(all) ? all : Origin::Mixed; }
  static Origin scale(Origin origin, bool isLarge) {
    return isIndexLike(origin) && !isLarge ? Origin::Plain : Origin::Mixed;
  }

  const Function& function_;
  std::vector<Origin> origins_;
};

bool isIdentity(Space space, unsigned bits) {
  return space == Space::Global || (space == Space::Const && bits == 64);
}

/// Whether `instruction` can take its first source as an address in `space`.
bool canUse(const Instruction& instruction, Space space) {
  if (instruction.op == Op::FromGeneric) return space == instruction.space;
  if (!isAccess(instruction.op) || instruction.space != Space::Generic) return false;
  if (space == Space::Global || space == Space::Shared) return true;
  if (space == Space::Local) return instruction.op != Op::Atomic;
  return space != Space::Generic && instruction.op == Op::Load;
}

bool readsGenericAddress(const Instruction& instruction) {
  return instruction.op == Op::FromGeneric || instruction.op == Op::InSpace ||
         (isAccess(instruction.op) && instruction.space == Space::Generic);
}

void makeCopy(const Function& function, Instruction& instruction) {
  const Type type = integerType(function.bits(instruction.result()));
  static_cast<Operation&>(instruction) = {.op = Op::Move, .type = type};
}

template <class Visit>
void forEachInstruction(Function& function, Visit visit) {
  for (Block& block : function.blocks)
    for (Instruction& instruction : block.instructions) visit(instruction);
}

void resolveAddresses(Function& function) {
  const Origins origins(function);
  std::vector<bool> rebased(function.valueCount());
  for (Value value{1}; value.id < rebased.size(); ++value.id) {
    const Space space = spaceOf(origins.of(value));
    rebased[value.id] = space != Space::Generic && !isIdentity(space, function.bits(value));
  }
  std::vector<Value> roots;
  forEachInstruction(function, [&](const Instruction& instruction) {
    if (readsGenericAddress(instruction) && rebased[instruction.sources[0].id])
      roots.push_back(instruction.sources[0]);
  });
  const std::vector<Value> twins = narrowValues(function, std::move(roots), rebased);

  forEachInstruction(function, [&](Instruction& instruction) {
    if (!readsGenericAddress(instruction)) return;
    Value& address = instruction.sources[0];
    const Space space = spaceOf(origins.of(address));
    if (instruction.op == Op::InSpace && (space == Space::Shared || space == Space::Local)) {
      address = function.constant(
          1, space == (isShared(instruction.space) ? Space::Shared : instruction.space));
      makeCopy(function, instruction);
    } else if (canUse(instruction, space)) {
      if (rebased[address.id]) address = twins[address.id];
      if (instruction.op == Op::FromGeneric)
        makeCopy(function, instruction);
      else
        instruction.space = space;
    }
  });
}

} // namespace

void inferSpaces(Function& function) {
  bool hasWork = false;
  forEachInstruction(function, [&](const Instruction& instruction) {
    const bool isTrivial = instruction.op == Op::FromGeneric && instruction.space == Space::Global;
    hasWork |= readsGenericAddress(instruction) && !isTrivial;
  });
  if (hasWork) resolveAddresses(function);
  forEachInstruction(function, [&](Instruction& instruction) {
    if ((instruction.op == Op::ToGeneric || instruction.op == Op::FromGeneric) &&
        isIdentity(instruction.space, function.bits(instruction.result())))
      makeCopy(function, instruction);
  });
}

} // namespace heddle::ir
