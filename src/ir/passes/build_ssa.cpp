#include "ir/analysis/dominators.h"
#include "ir/builder.h"
#include "ir/edit.h"
#include "ir/passes/passes.h"

#include <algorithm>
#include <utility>

namespace heddle::ir {
namespace {

/// Finding an edge among a block's predecessors is a search, and passes do that for every edge.
constexpr size_t fanInLimit = 256;

/// Leads the edges from `sources` to `join` through a tree of new blocks, and returns its top.
std::vector<BlockId> funnel(Function& function, std::vector<BlockId> sources, BlockId join) {
  while (sources.size() > fanInLimit) {
    std::vector<BlockId> funnels;
    for (size_t i = 0; i < sources.size(); ++i) {
      if (i % fanInLimit == 0) {
        const Instruction jump = makeJump(function.blocks[sources[i]].terminator().location);
        function.blocks[funnels.emplace_back(function.newBlock())] = {{jump}, {join}};
      }
      std::ranges::replace(function.blocks[sources[i]].successors, join, funnels.back());
      function.blocks[funnels.back()].predecessors.push_back(sources[i]);
    }
    sources = std::move(funnels);
  }
  return sources;
}

/// The blocks are sorted and have no phis. Back edges stay apart from the others, so that each loop
/// keeps its header. Returns whether it added any block.
bool limitFanIn(Function& function) {
  const size_t blockCount = function.blocks.size();
  for (BlockId join = 0; join < blockCount; ++join) {
    if (function.blocks[join].predecessors.size() <= fanInLimit) continue;
    std::vector<BlockId> entries, latches;
    for (const BlockId from : function.blocks[join].predecessors)
      (from < join ? entries : latches).push_back(from);
    entries = funnel(function, std::move(entries), join);
    std::ranges::copy(funnel(function, std::move(latches), join), std::back_inserter(entries));
    function.blocks[join].predecessors = std::move(entries);
  }
  return function.blocks.size() != blockCount;
}

Graph dominanceFrontiers(const Function& function, const DominatorTree& dominators) {
  Graph frontiers(function.blocks.size());
  for (BlockId join = 0; join < function.blocks.size(); ++join) {
    for (BlockId at : function.blocks[join].predecessors) {
      for (; at != dominators.parent(join); at = dominators.parent(at)) {
        if (!frontiers[at].empty() && frontiers[at].back() == join) break;
        frontiers[at].push_back(join);
      }
    }
  }
  return frontiers;
}

/// The construction of Cytron et al., except that a phi gets its sources only once it is known to
/// be read. They are looked up in a history of each register's names along the renaming walk.
class SsaBuilder {
public:
  explicit SsaBuilder(Function& function)
      : function_(function), dominators_(DominatorTree::dominators(function)),
        registers_(function.valueCount()), candidates_(function.blocks.size()),
        endTime_(function.blocks.size()) {}

  void run() {
    findAssignments();
    placeCandidates();
    for (const Value parameter : function_.parameters) assign(parameter);
    std::vector<size_t> scopes;
    depthFirst(
        0, [&](BlockId block) -> auto& { return dominators_.children(block); },
        [&](BlockId block, BlockId) {
          scopes.push_back(shadowed_.size());
          rename(block);
          return true;
        },
        [&](BlockId) {
          for (; shadowed_.size() > scopes.back(); shadowed_.pop_back())
            setName(shadowed_.back().first, shadowed_.back().second);
          scopes.pop_back();
        });
    insertPhis();
  }

private:
  struct Register {
    Value name;                     ///< Its current one; none before the first assignment.
    BlockId lastAssigned = noBlock; ///< While finding assignments.
    bool crossesBlocks = false;
    bool isNameTaken = false; ///< The first assignment keeps the register's own number.
    std::vector<std::pair<uint32_t, Value>> history; ///< (time, name), if it crosses blocks.
  };
  struct Candidate {
    Value variable;
    BlockId block = noBlock;
  };

  void findAssignments() {
    for (BlockId block = 0; block < function_.blocks.size(); ++block) {
      const auto read = [&](Value value) {
        if (registers_[value.id].lastAssigned != block) registers_[value.id].crossesBlocks = true;
      };
      for (const Instruction& instruction : function_.blocks[block].instructions) {
        instruction.forEachUse(read);
        for (const Value result : instruction.results) {
          if (instruction.guard) read(result);
          if (std::exchange(registers_[result.id].lastAssigned, block) != block)
            assignments_.emplace_back(result, block);
        }
      }
    }
    std::erase_if(assignments_,
                  [&](auto site) { return !registers_[site.first.id].crossesBlocks; });
    std::ranges::sort(assignments_);
  }

  void placeCandidates() {
    const Graph frontiers = dominanceFrontiers(function_, dominators_);
    std::vector<BlockId> work;
    for (const auto& [variable, block] : assignments_) {
      for (work.push_back(block); !work.empty();) {
        const BlockId from = work.back();
        work.pop_back();
        for (const BlockId join : frontiers[from]) {
          if (!candidates_[join].empty() && candidates_[join].back() == variable) continue;
          candidates_[join].push_back(variable);
          work.push_back(join);
        }
      }
    }
  }

  void setName(Value variable, Value name) {
    Register& state = registers_[variable.id];
    state.name = name;
    if (state.crossesBlocks) state.history.emplace_back(time_, name);
  }

  Value assign(Value variable, bool isPhi = false) {
    Register& state = registers_[variable.id];
    const bool keepsNumber = !isPhi && !std::exchange(state.isNameTaken, true);
    const Value name = keepsNumber ? variable : function_.newValue(function_.bits(variable));
    if (state.crossesBlocks) shadowed_.emplace_back(variable, state.name);
    setName(variable, name);
    return name;
  }

  /// Notes that `name` is read, which makes it a real phi if it is a candidate.
  Value use(Value variable, Value name) {
    if (!name) return function_.constant(function_.bits(variable), 0);
    if (name.id < unread_.size() && unread_[name.id].block != noBlock)
      phis_.emplace_back(name, std::exchange(unread_[name.id], {}));
    return name;
  }

  Value read(Value variable) {
    return function_.isConstant(variable) ? variable : use(variable, registers_[variable.id].name);
  }

  void rename(BlockId block) {
    for (const Value variable : candidates_[block]) {
      const Value name = assign(variable, true);
      unread_.resize(name.id + 1);
      unread_[name.id] = {variable, block};
    }
    std::vector<Instruction>& output = function_.blocks[block].instructions;
    std::vector<Instruction> input = std::exchange(output, {});
    output.reserve(input.size());
    for (Instruction& instruction : input) {
      instruction.forEachUse([&](Value& value) { value = read(value); });
      if (instruction.guard && !instruction.results.empty()) {
        renameGuarded(std::move(instruction), output);
        continue;
      }
      for (Value& result : instruction.results) result = assign(result);
      output.push_back(std::move(instruction));
    }
    endTime_[block] = time_++;
  }

  void renameGuarded(Instruction instruction, std::vector<Instruction>& output) {
    Builder builder(function_, output);
    builder.location = instruction.location;
    const Value guard = instruction.guard;
    const std::vector<Value> variables = instruction.results;
    for (Value& result : instruction.results) result = function_.newValue(function_.bits(result));
    const std::vector<Value> fresh = instruction.results;
    if (isPure(instruction.op)) instruction.guard = {};
    output.push_back(std::move(instruction));
    for (size_t i = 0; i < variables.size(); ++i) {
      const Value old = read(variables[i]);
      builder.append({.op = Op::Select, .type = integerType(function_.bits(old))},
                     {assign(variables[i])}, {guard, fresh[i], old});
    }
  }

  Value nameAtEnd(Value variable, BlockId block) const {
    const auto& history = registers_[variable.id].history;
    const auto after =
        std::ranges::upper_bound(history, endTime_[block], {}, &std::pair<uint32_t, Value>::first);
    return after == history.begin() ? Value{} : std::prev(after)->second;
  }

  void insertPhis() {
    std::vector<std::vector<Instruction>> lists(function_.blocks.size());
    for (size_t next = 0; next < phis_.size(); ++next) { // The list grows.
      const auto [name, phi] = phis_[next];
      std::vector<Value> sources;
      for (const BlockId from : function_.blocks[phi.block].predecessors)
        sources.push_back(use(phi.variable, nameAtEnd(phi.variable, from)));
      lists[phi.block].push_back(makePhi(function_, name, std::move(sources)));
    }
    for (BlockId block = 0; block < lists.size(); ++block)
      prepend(function_.blocks[block], std::move(lists[block]));
  }

  Function& function_;
  const DominatorTree dominators_;
  std::vector<Register> registers_;
  std::vector<std::pair<Value, BlockId>> assignments_;
  std::vector<std::vector<Value>> candidates_;    ///< By block, the registers that may need a phi.
  std::vector<Candidate> unread_;                 ///< By name.
  std::vector<std::pair<Value, Candidate>> phis_; ///< Those that are read, with their names.
  std::vector<std::pair<Value, Value>> shadowed_; ///< (register, earlier name)
  std::vector<uint32_t> endTime_;
  uint32_t time_ = 0;
};

} // namespace

void buildSsa(Function& function) {
  sortBlocks(function);
  if (limitFanIn(function)) sortBlocks(function);
  SsaBuilder(function).run();
}

} // namespace heddle::ir
