// NVIDIA's functions share registers and keep return addresses in them, under no one convention.
// So a call is a jump to a copy of the callee, and a return is a jump back.
#include "sass/translate.h"

#include "sass/externals.h"
#include "sass/shortcuts.h"

#include <algorithm>
#include <deque>

namespace heddle::sass {
namespace {

using assembler::Flow;
using assembler::Instruction;
using Kind = Transfer::Kind;

/// A function that would come to more instructions with its callees is not copied for each call.
constexpr uint64_t mostCopied = 2000;
/// The stack of a kernel whose needs the cubin cannot state.
constexpr uint32_t openStackBytes = 16 << 10;

/// Whether it moves the stack pointer by the contents of a register, as `alloca` does.
bool allocatesStack(const Lifted& lifted) {
  const std::vector<assembler::Register>& sources = lifted.instruction.sources;
  return lifted.instruction.results == std::vector{stackPointer} && sources.size() > 1 &&
         std::ranges::count(sources, stackPointer) == 1;
}

struct Callee {
  Routine routine;
  uint64_t expandedSize = 0; ///< Past `mostCopied` if it can reach a recursion.
  bool isMeasured = false;
};

/// An address in one copy of a routine.
using Place = std::pair<size_t, uint32_t>;

struct Copy {
  const Routine* routine;
  std::vector<Place> returns;
  std::map<std::pair<uint32_t, uint32_t>, size_t> callees; ///< By call and target.
};

class Translator {
public:
  Translator(const Object& object, const Listing& listing, uint32_t kernel, Purpose purpose)
      : setting_{object, listing, kernel}, purpose_(purpose) {
    for (const auto& [name, function] : object.functions)
      if (function.external) externals_[function.address] = *function.external;
  }

  assembler::Code run() {
    const Object& object = setting_.object;
    const Object::Kernel& kernel = object.kernels.at(setting_.kernel);
    const uint32_t entry =
        object.functions.at(object.module.functions[setting_.kernel].name).address;
    code_ = {
        .usage = kernel.usage, .frameAlignment = 16, .sharedVariables = {kernel.sharedVariable}};
    copies_.push_back({&calleeAt(entry).routine});
    for (size_t copy = 0; copy < copies_.size(); ++copy) copyCallees(copy);
    for (size_t copy = 0; copy < copies_.size(); ++copy)
      for (const auto& [address, lifted] : *copies_[copy].routine) layOut(copy, lifted);
    for (const auto& [position, place] : branches_)
      code_.instructions[position].target = positions_.at(place);
    if (hasOpenStack_) growStack();
    return std::move(code_);
  }

private:
  void growStack() {
    code_.usage.stackBytes += openStackBytes;
    for (Instruction& instruction : code_.instructions)
      for (assembler::Step& step : instruction.steps)
        if (step.operation.op == ir::Op::FrameAddress) step.operation.offset += openStackBytes;
  }

  const Callee& calleeAt(uint32_t entry) {
    const auto [found, isNew] = callees_.try_emplace(entry);
    Callee& callee = found->second;
    hasOpenStack_ |= !isNew && !callee.isMeasured;
    if (!isNew) return callee;
    callee.routine = liftRoutine(setting_, entry);
    if (purpose_ == Purpose::Running) takeShortcuts(callee.routine, setting_);
    keepLanesTogether(callee.routine, setting_);
    callee.expandedSize = mostCopied + 1; // What a recursive call sees.
    uint64_t size = callee.routine.size();
    for (const auto& [address, lifted] : callee.routine) {
      hasOpenStack_ |= allocatesStack(lifted);
      for (const uint32_t target : lifted.transfer.targets) {
        if (lifted.transfer.kind != Kind::Call || externals_.contains(target)) continue;
        hasOpenStack_ |= lifted.transfer.isComputed;
        size += calleeAt(target).expandedSize;
      }
    }
    callee.expandedSize = std::min(size, mostCopied + 1);
    callee.isMeasured = true;
    return callee;
  }

  /// The callers of a shared copy are shared too, so an address tells its returns apart.
  void copyCallees(size_t caller) {
    for (const auto& [address, lifted] : *copies_[caller].routine) {
      if (lifted.transfer.kind != Kind::Call) continue;
      for (const uint32_t target : lifted.transfer.targets) {
        if (externals_.contains(target)) continue;
        const auto& [routine, expandedSize, isMeasured] = callees_.at(target);
        size_t callee = copies_.size();
        if (expandedSize > mostCopied)
          callee = sharedCopies_.try_emplace(target, callee).first->second;
        if (callee == copies_.size()) copies_.push_back({&routine});
        copies_[callee].returns.emplace_back(caller, lifted.next());
        copies_[caller].callees[{address, target}] = callee;
      }
    }
  }

  /// An instruction that the hardware does not have, under the guard of `original`.
  Instruction extra(const Lifted& original, const std::function<void(Statement&)>& steps) const {
    Instruction instruction = build(original.line, setting_, steps).instruction;
    instruction.opClass = arch::OpClass::Branch;
    instruction.control = {};
    instruction.issues = 0;
    return instruction;
  }

  Instruction targetTest(const Lifted& original, ir::Comparison comparison, uint32_t target) const {
    return extra(original, [&](Statement& s) {
      s.emit({.op = ir::Op::Branch}, {},
             {s.compare(comparison, s.read(hidden::target), immediate(target))});
    });
  }

  void jump(Instruction instruction, Place place) {
    instruction.flow = Flow::Branch;
    branches_.emplace_back(code_.instructions.size(), place);
    code_.instructions.push_back(std::move(instruction));
  }

  void callHost(const Lifted& call, uint32_t target) {
    code_.instructions.push_back(
        extra(call, [&](Statement& s) { callExternal(s, externals_.at(target)); }));
  }

  /// Tests for each place that a transfer may lead to.
  void dispatch(const Lifted& lifted, const std::vector<Place>& places, Place next) {
    code_.instructions.push_back(lifted.instruction);
    const bool isCall = lifted.transfer.kind == Kind::Call;
    for (const Place& place : places) {
      const bool isOnlyOneLeft = &place == &places.back() && !isCall;
      jump(isOnlyOneLeft ? extra(lifted, [](Statement&) {})
                         : targetTest(lifted, ir::Comparison::Eq, place.second),
           place);
    }
    if (!isCall && !places.empty()) return;
    for (const uint32_t target : lifted.transfer.targets) {
      if (!externals_.contains(target)) continue;
      const size_t test = code_.instructions.size();
      code_.instructions.push_back(targetTest(lifted, ir::Comparison::Ne, target));
      callHost(lifted, target);
      jump(extra(lifted, [](Statement&) {}), next);
      code_.instructions[test].flow = Flow::Branch;
      code_.instructions[test].target = code_.instructions.size();
    }
    code_.instructions.push_back(extra(lifted, [](Statement& s) {
      s.emit({.op = ir::Op::Trap}, {}, {});
      s.emit({.op = ir::Op::Exit}, {}, {});
    }));
  }

  void layOut(size_t copy, const Lifted& lifted) {
    const Transfer& transfer = lifted.transfer;
    const uint32_t address = lifted.line.address;
    positions_[{copy, address}] = code_.instructions.size();
    if (transfer.kind == Kind::None || transfer.kind == Kind::Exit)
      return code_.instructions.push_back(lifted.instruction);

    std::vector<Place> places;
    if (transfer.kind == Kind::Return) places = copies_[copy].returns;
    for (const uint32_t target : transfer.targets)
      if (!externals_.contains(target))
        places.emplace_back(
            transfer.kind == Kind::Call ? copies_[copy].callees.at({address, target}) : copy,
            target);

    if (places.size() == 1 && (!transfer.isComputed || transfer.kind != Kind::Call)) {
      jump(lifted.instruction, places[0]);
    } else if (transfer.kind == Kind::Call && places.empty() && transfer.targets.size() == 1) {
      callHost(lifted, transfer.targets[0]);
      code_.instructions.back().control = lifted.line.control;
      code_.instructions.back().issues = 1;
    } else {
      dispatch(lifted, places, {copy, lifted.next()});
    }
  }

  const Setting setting_;
  const Purpose purpose_;
  std::map<uint32_t, uint32_t> externals_; ///< From an address to a place in the module.
  std::map<uint32_t, Callee> callees_;
  std::deque<Copy> copies_;
  std::map<uint32_t, size_t> sharedCopies_;
  std::map<Place, uint32_t> positions_;
  std::vector<std::pair<size_t, Place>> branches_;
  bool hasOpenStack_ = false; ///< It recurses, calls through pointers or allocates.
  assembler::Code code_;
};

} // namespace

assembler::Code translate(const Object& object, const Listing& listing, uint32_t kernel,
                          Purpose purpose) {
  return Translator(object, listing, kernel, purpose).run();
}

} // namespace heddle::sass
