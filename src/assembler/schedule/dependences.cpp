#include "assembler/schedule/dependences.h"

#include "ir/edit.h"

#include <algorithm>
#include <unordered_map>
#include <utility>

namespace heddle::assembler {

using ir::Op;
using ir::Space;
using ir::Value;

namespace {

constexpr uint32_t none = ~0U;
constexpr std::array writableSpaces{Space::Global, Space::Shared, Space::Local};

/// Nothing moves across it: it reads the clock, or takes part in a call.
bool isWall(const Body& body, const ir::Instruction& instruction) {
  const auto isPhysical = [&](Value value) { return body.registerOf(value).has_value(); };
  return instruction.op == Op::Clock || isCall(instruction) ||
         std::ranges::any_of(instruction.results, isPhysical) ||
         std::ranges::any_of(instruction.sources, isPhysical);
}

bool isPlainRead(const ir::Instruction& instruction) {
  return info(instruction.op).traits == ir::Traits::Reads && instruction.order == ir::Order::Weak;
}

bool mayRead(const ir::Instruction& read, Space space) {
  if (read.op != Op::Load) return space == Space::Global;
  return read.cache != ir::CacheHint::ReadOnly &&
         (read.space == space || read.space == Space::Generic);
}

/// Whether reads of `space` must keep to their side of `effect`.
bool divides(const ir::Instruction& effect, Space space) {
  switch (effect.op) {
  case Op::Shuffle:
  case Op::MatrixMultiply: return false;
  case Op::Store:
    return effect.space == space || effect.space == Space::Generic ||
           effect.order != ir::Order::Weak;
  default: return true;
  }
}

} // namespace

Dependences::Dependences(const Body& body, ir::BlockId id, const ir::Liveness& liveness)
    : body_(body) {
  const ir::Block& block = body.function.blocks[id];
  const std::span<const ir::Instruction> phis = phisOf(block);
  instructions =
      std::span(block.instructions).first(block.instructions.size() - 1).subspan(phis.size());
  for (ir::Graph* graph : {&before, &after, &reads_}) graph->resize(instructions.size());
  writes_.resize(instructions.size());

  std::unordered_map<uint32_t, uint32_t> positions;
  const auto find = [&](Value value) -> Live* {
    const bool isPredicate = body.isVirtual(value, File::Predicate);
    if (!isPredicate && !body.isVirtual(value, File::General)) return nullptr;
    const auto [entry, isNew] = positions.try_emplace(value.id, values_.size());
    if (isNew) values_.push_back({.isPredicate = isPredicate});
    return &values_[entry->second];
  };
  for (uint32_t node = 0; node < instructions.size(); ++node) {
    const ir::Instruction& instruction = instructions[node];
    if (Body::isTied(instruction))
      for (const uint32_t user : find(instruction.sources.back())->users) addEdge(user, node);
    instruction.forEachUse([&](Value source) {
      Live* value = find(source);
      if (!value || (!value->users.empty() && value->users.back() == node)) return;
      ++value->readers;
      value->users.push_back(node);
      reads_[node].push_back(value - values_.data());
      addEdge(value->maker, node);
    });
    for (const Value result : instruction.results)
      if (Live* value = find(result)) value->maker = node;
  }
  for (const std::vector<Value>* wanted : {&liveness.out[id], &block.terminator().sources})
    for (const Value source : *wanted)
      if (Live* value = find(source)) ++value->readers;
  for (const Live& value : values_)
    if (value.readers > 0)
      ++(value.maker == none ? atEntry_ : writes_[value.maker])[value.isPredicate];
  orderEffects();

  // A loop's next value can take the register of the last only once that has been read.
  for (const ir::BlockId latch : block.successors) {
    const std::vector<ir::BlockId>& next = body.function.blocks[latch].successors;
    if (next.size() != 1 || next[0] > id) continue;
    const size_t edge = body.function.predecessorIndex(latch, next[0]);
    for (const ir::Instruction& phi : phisOf(body.function.blocks[next[0]])) {
      const auto old = positions.find(phi.result().id),
                 fresh = positions.find(phi.sources[edge].id);
      if (old != positions.end() && fresh != positions.end() &&
          values_[fresh->second].maker != none)
        endOldValuesFirst(values_[old->second], values_[fresh->second].maker);
    }
  }
  restart();
}

void Dependences::addEdge(uint32_t from, uint32_t to) {
  if (from == none || from == to || (!after[from].empty() && after[from].back() == to)) return;
  after[from].push_back(to);
  before[to].push_back(from);
}

void Dependences::orderEffects() {
  struct Memory {
    uint32_t write = none;
    std::vector<uint32_t> reads;
  };
  std::array<Memory, writableSpaces.size()> memories;
  uint32_t wall = none, effect = none;
  for (uint32_t node = 0; node < instructions.size(); ++node) {
    const ir::Instruction& instruction = instructions[node];
    addEdge(wall, node);
    if (isWall(body_, instruction)) {
      for (uint32_t earlier = wall + 1; earlier < node; ++earlier) addEdge(earlier, node);
      wall = node;
    }
    if (isPure(instruction.op)) continue;
    const bool reads = isPlainRead(instruction);
    if (!reads) addEdge(std::exchange(effect, node), node);
    for (size_t i = 0; i < memories.size(); ++i) {
      Memory& memory = memories[i];
      if (reads && mayRead(instruction, writableSpaces[i])) {
        addEdge(memory.write, node);
        memory.reads.push_back(node);
      } else if (!reads && divides(instruction, writableSpaces[i])) {
        for (const uint32_t read : memory.reads) addEdge(read, node);
        memory = {node};
      }
    }
  }
}

/// Adds what edges it can without a cycle, looking only so far for one.
void Dependences::endOldValuesFirst(const Live& old, uint32_t maker) {
  constexpr size_t searchLimit = 64;
  std::vector<uint32_t> followers{maker};
  for (size_t next = 0; next < followers.size(); ++next) {
    for (const uint32_t node : after[followers[next]]) {
      if (followers.size() == searchLimit) return;
      if (std::ranges::count(followers, node) == 0) followers.push_back(node);
    }
  }
  for (const uint32_t user : old.users)
    if (std::ranges::count(followers, user) == 0) addEdge(user, maker);
}

uint32_t Dependences::latency(uint32_t from, uint32_t to) const {
  const auto isMade = [&](uint32_t value) { return values_[value].maker == from; };
  if (std::ranges::none_of(reads_[to], isMade)) return 0;
  return body_.chip.timing(body_.formOf(instructions[from]).opClass).latency;
}

void Dependences::restart() {
  pressure_ = atEntry_;
  waitingFor_.clear();
  readersLeft_.clear();
  for (const std::vector<uint32_t>& earlier : before)
    waitingFor_.push_back(static_cast<int>(earlier.size()));
  for (const Live& value : values_) readersLeft_.push_back(value.readers);
}

Pressure Dependences::growth(uint32_t node) const {
  Pressure change = writes_[node];
  for (const uint32_t value : reads_[node])
    if (readersLeft_[value] == 1) --change[values_[value].isPredicate];
  return change;
}

void Dependences::issue(uint32_t node) {
  const Pressure change = growth(node);
  pressure_ = {pressure_[0] + change[0], pressure_[1] + change[1]};
  for (const uint32_t value : reads_[node]) --readersLeft_[value];
  for (const uint32_t later : after[node]) --waitingFor_[later];
  waitingFor_[node] = -1;
}

} // namespace heddle::assembler
