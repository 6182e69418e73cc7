#include "jit/plan/machine_idioms.h"

#include "ir/analysis/definitions.h"
#include "ir/arithmetic.h"
#include "ir/edit.h"
#include "ir/passes/passes.h"

#include <algorithm>
#include <bit>
#include <limits>
#include <utility>

namespace heddle::jit {
namespace {

using ir::Instruction;
using ir::Op;
using ir::Value;

/// In which threads a value can change what the kernel does.
struct Demand {
  bool isAny = false;
  Value predicate; ///< If there is one, only in those where it is `holds`.
  bool holds = true;

  bool operator==(const Demand&) const = default;
};
constexpr Demand always{true};

/// A guarded write keeps the register's old contents elsewhere, which SSA makes a select of. Where
/// they are never seen, that only hides an address's strides and carries dead values round loops.
class UnseenSides {
public:
  explicit UnseenSides(ir::Function& function)
      : function_(function), definitions_(function), demands_(function.valueCount()) {}

  void drop() {
    for (const ir::Block& block : function_.blocks)
      for (const Instruction& instruction : block.instructions)
        if (!ir::isRemovable(instruction) || isAccess(instruction.op)) passOn(instruction, always);
    while (!pending_.empty()) {
      const Value value = pending_.back();
      pending_.pop_back();
      if (const Instruction* definition = definitions_.of(value))
        passOn(*definition, demands_[value.id]);
    }

    std::vector<Value> replacements(function_.valueCount());
    for (const ir::Block& block : function_.blocks)
      for (const Instruction& instruction : block.instructions)
        if (instruction.op == Op::Select)
          replacements[instruction.result().id] =
              onlySide(instruction, demands_[instruction.result().id]);
    ir::replaceUses(function_, replacements);
  }

private:
  Demand where(Value predicate, bool holds) const {
    const Instruction* negation = definitions_.of(predicate);
    if (negation && negation->op == Op::Xor && function_.constantOf(negation->sources[1]) == 1)
      return where(negation->sources[0], !holds);
    return {true, predicate, holds};
  }

  Value onlySide(const Instruction& select, Demand demand) const {
    if (demand == where(select.sources[0], true)) return select.sources[1];
    return demand == where(select.sources[0], false) ? select.sources[2] : Value{};
  }

  void add(Value value, Demand demand) {
    Demand& known = demands_[value.id];
    if (known == demand || known == always) return;
    known = known.isAny ? always : demand;
    pending_.push_back(value);
  }

  /// From an instruction's results to its operands. Past a phi, a predicate may be another round's.
  void passOn(const Instruction& instruction, Demand demand) {
    const std::vector<Value>& sources = instruction.sources;
    if (instruction.op == Op::Select) {
      if (const Value side = onlySide(instruction, demand)) return add(side, demand);
      add(sources[0], demand);
      for (const bool holds : {true, false})
        add(sources[holds ? 1 : 2], demand == always ? where(sources[0], holds) : demand);
      return;
    }
    if (instruction.guard) add(instruction.guard, always);
    if (!isPure(instruction.op))
      demand =
          isAccess(instruction.op) && instruction.guard ? where(instruction.guard, true) : always;
    for (const Value source : sources) add(source, demand);
  }

  ir::Function& function_;
  const ir::Definitions definitions_;
  std::vector<Demand> demands_;
  std::vector<Value> pending_;
};

std::vector<std::vector<Instruction*>> usersOf(ir::Function& function) {
  std::vector<std::vector<Instruction*>> users(function.valueCount());
  for (ir::Block& block : function.blocks)
    for (Instruction& instruction : block.instructions)
      instruction.forEachUse([&](Value value) { users[value.id].push_back(&instruction); });
  return users;
}

/// Gives each plain access elements as wide as the values that it moves.
class Retyper {
public:
  explicit Retyper(ir::Function& function)
      : function_(function), definitions_(function), users_(usersOf(function)) {}

  void run() {
    for (ir::Block& block : function_.blocks) {
      for (Instruction& access : block.instructions) {
        if (!isAccess(access.op) || access.order != ir::Order::Weak ||
            access.space == ir::Space::Param)
          continue;
        const unsigned bits = bitsOf(access.type);
        if (access.op == Op::Load && bits == 32) joinResults(access);
        if (access.op == Op::Store && bits == 32) joinSources(access);
        // Another block might see half of what a GPU moves at once.
        if (bits != 64 || access.space != ir::Space::Shared) continue;
        if (access.op == Op::Load) splitResults(access);
        if (access.op == Op::Store) splitSources(access);
      }
    }
    for (ir::Block& block : function_.blocks)
      std::erase_if(block.instructions, [](const Instruction& instruction) {
        return isPure(instruction.op) && instruction.results.empty();
      });
  }

private:
  /// Its one user, if that is `op` between one value and two.
  Instruction* soleUser(Value value, Op op) const {
    const std::vector<Instruction*>& users = users_[value.id];
    const bool matches = users.size() == 1 && users[0]->op == op &&
                         users[0]->sources.size() + users[0]->results.size() == 3;
    return matches ? users[0] : nullptr;
  }

  /// The load gives the results of these users itself.
  static void absorb(Instruction& load, const std::vector<Instruction*>& users, unsigned bits) {
    load.type = ir::integerType(bits);
    load.results.clear();
    for (Instruction* user : users)
      for (const Value result : std::exchange(user->results, {})) load.results.push_back(result);
  }

  void joinResults(Instruction& load) const {
    std::vector<Instruction*> packs;
    for (size_t at = 0; at + 1 < load.results.size(); at += 2) {
      Instruction* pack = soleUser(load.results[at], Op::Pack);
      if (!pack || pack != soleUser(load.results[at + 1], Op::Pack) ||
          pack->sources[0] != load.results[at])
        return;
      packs.push_back(pack);
    }
    if (2 * packs.size() == load.results.size()) absorb(load, packs, 64);
  }

  void splitResults(Instruction& load) const {
    std::vector<Instruction*> unpacks;
    for (const Value result : load.results)
      if (!unpacks.emplace_back(soleUser(result, Op::Unpack))) return;
    absorb(load, unpacks, 32);
  }

  void joinSources(Instruction& store) const {
    std::vector sources{store.sources[0]};
    for (size_t at = 1; at + 1 < store.sources.size(); at += 2) {
      const Instruction* unpack = definitions_.of(store.sources[at]);
      if (!unpack || unpack->op != Op::Unpack ||
          unpack->results != std::vector{store.sources[at], store.sources[at + 1]})
        return;
      sources.push_back(unpack->sources[0]);
    }
    if (2 * sources.size() != store.sources.size() + 1) return;
    store.type = ir::Type::U64;
    store.sources = std::move(sources);
  }

  void splitSources(Instruction& store) const {
    std::vector sources{store.sources[0]};
    for (const Value whole : std::span(store.sources).subspan(1)) {
      const Instruction* pack = definitions_.of(whole);
      if (!pack || pack->op != Op::Pack || pack->sources.size() != 2 || pack->results.empty())
        return;
      sources.insert(sources.end(), pack->sources.begin(), pack->sources.end());
    }
    store.type = ir::Type::U32;
    store.sources = std::move(sources);
  }

  ir::Function& function_;
  const ir::Definitions definitions_;
  const std::vector<std::vector<Instruction*>> users_;
};

/// The hardware's estimates flush denormals, so code scales such an operand up, and the result
/// back.
struct Scaling {
  Op estimate, undo;
  float by;
};
constexpr Scaling scalings[] = {
    {Op::Rsqrt, Op::FMul, 0x1p12F}, {Op::Sqrt, Op::FMul, 0x1p-12F}, {Op::Log2, Op::FAdd, -24}};

/// Makes each such sequence one estimate that keeps denormals.
void unscaleEstimates(ir::Function& function) {
  const ir::Definitions definitions(function);
  const auto match = [&](Value value, Op op) {
    const Instruction* definition = definitions.of(value);
    return definition && definition->op == op ? definition : nullptr;
  };
  const auto is = [&](Value value, Op op, Value first, float second) {
    const Instruction* definition = match(value, op);
    return definition && definition->type == ir::Type::F32 && !definition->flush &&
           !definition->saturate && definition->sources[0] == first &&
           function.constantOf(definition->sources[1]) == std::bit_cast<uint32_t>(second);
  };
  const auto isNormal = [&](Value predicate, Value value) {
    const Instruction* test = match(predicate, Op::FCompare);
    const Instruction* size = test ? match(test->sources[0], Op::FAbs) : nullptr;
    return size && size->sources[0] == value &&
           test->modeAs<ir::Comparison>() == ir::Comparison::GeU &&
           is(predicate, Op::FCompare, size->result(), std::numeric_limits<float>::min());
  };
  for (ir::Block& block : function.blocks) {
    for (Instruction& choice : block.instructions) {
      for (const Scaling& scaling : scalings) {
        const Instruction* estimate =
            choice.op == Op::Select ? match(choice.sources[1], scaling.estimate) : nullptr;
        const Instruction* scaled = estimate ? match(estimate->sources[0], Op::Select) : nullptr;
        if (!scaled || scaled->sources[0] != choice.sources[0]) continue;
        const Value operand = scaled->sources[1];
        if (!isNormal(choice.sources[0], operand) ||
            !is(scaled->sources[2], Op::FMul, operand, 0x1p24F) ||
            !is(choice.sources[2], scaling.undo, estimate->result(), scaling.by))
          continue;
        static_cast<ir::Operation&>(choice) = *estimate;
        choice.flush = false;
        choice.sources = {operand};
      }
    }
  }
}

/// A value that crosses a barrier goes through memory. So an op that is the last use of several
/// such values moves before it.
void finishBeforeBarriers(ir::Function& function) {
  std::vector<size_t> uses;
  for (const std::vector<Instruction*>& users : usersOf(function)) uses.push_back(users.size());
  // The stretches between the barriers of all blocks are numbered in order.
  std::vector<size_t> stretchOf(function.valueCount());
  size_t first = 1;
  for (ir::Block& block : function.blocks) {
    std::vector<std::vector<Instruction>> stretches(1);
    for (Instruction& instruction : std::exchange(block.instructions, {})) {
      const size_t own = first + stretches.size() - 1;
      const auto endsHere = [&](Value value) {
        return own > first && stretchOf[value.id] == own - 1 && uses[value.id] == 1;
      };
      const bool moves = isPure(instruction.op) && instruction.results.size() == 1 &&
                         std::ranges::count_if(instruction.sources, endsHere) >= 2 &&
                         std::ranges::none_of(instruction.sources, [&](Value value) {
                           return stretchOf[value.id] == own;
                         });
      const bool isBarrier = instruction.op == Op::Barrier;
      for (const Value result : instruction.results) stretchOf[result.id] = own - moves + isBarrier;
      if (isBarrier) stretches.emplace_back();
      stretches.end()[moves ? -2 : -1].push_back(std::move(instruction));
    }
    for (std::vector<Instruction>& stretch : stretches)
      std::ranges::move(stretch, std::back_inserter(block.instructions));
    first += stretches.size();
  }
}

} // namespace

void undoMachineIdioms(ir::Function& function) {
  UnseenSides(function).drop();
  ir::simplify(function);
  Retyper(function).run();
  unscaleEstimates(function);
  ir::removeDeadCode(function);
  finishBeforeBarriers(function);
}

} // namespace heddle::jit
