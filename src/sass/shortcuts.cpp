#include "sass/shortcuts.h"

#include <algorithm>
#include <set>

namespace heddle::sass {
namespace {

using assembler::File;
using assembler::Register;
using ir::Op;
using ir::Type;
using Kind = Transfer::Kind;
using Registers = std::set<Register>;

/// A routine of NVIDIA's library that gives the exact result where a quicker sequence may not.
struct SlowPath {
  std::string_view name;
  Op op;
  bool flushes;
};

constexpr SlowPath slowPaths[] = {
    {"__cuda_sm3x_div_rn_noftz_f32_slowpath", Op::FDiv, false},
    {"__cuda_sm3x_div_rn_ftz_f32_slowpath", Op::FDiv, true},
    {"__cuda_sm20_rcp_rn_f32_slowpath", Op::Rcp, false},
    {"__cuda_sm20_rcp_rn_ftz_f32_slowpath", Op::Rcp, true},
    {"__cuda_sm20_sqrt_rn_f32_slowpath", Op::Sqrt, false},
    {"__cuda_sm20_sqrt_rn_ftz_f32_slowpath", Op::Sqrt, true},
};

/// ptxas chooses a slow path's registers anew for each kernel.
struct Convention {
  std::vector<Register> operands;
  Registers changed; ///< One holds the result, and the caller reads none of the others.
};

/// Follows which of the registers that a routine is given each value comes from.
class ConventionFinder {
public:
  std::optional<Convention> run(const Routine& routine, Op op) {
    for (const auto& [address, lifted] : routine)
      if (!visit(lifted)) return std::nullopt;
    if (saves_ != restores_) return std::nullopt;
    for (const Register name : returnAddress_) given_.erase(name);
    for (const auto& [place, name] : saves_) {
      if (given_.contains(name)) return std::nullopt;
      changed_.erase(name);
    }
    Convention convention{{given_.begin(), given_.end()}, changed_};
    if (given_.size() != (op == Op::FDiv ? 2 : 1) || !estimated_ || estimated_->size() != 1)
      return std::nullopt;
    // The divisor is the one whose reciprocal is estimated.
    if (estimated_->contains(convention.operands.front()))
      std::ranges::reverse(convention.operands);
    return convention;
  }

private:
  bool visit(const Lifted& lifted) {
    const assembler::Instruction& instruction = lifted.instruction;
    const std::string_view opcode = lifted.line.opcode();
    if (lifted.transfer.kind == Kind::Call) return false;
    if (lifted.line.mnemonic == "STL") {
      const Register name = instruction.sources.back();
      const bool isNew = saves_.emplace(lifted.line.operands.front(), name).second;
      return !isNew || !changed_.contains(name);
    }
    if (opcode == "LDL") {
      for (const Register name : instruction.results)
        restores_.emplace(lifted.line.operands.back(), name);
      return true;
    }
    if (instruction.opClass >= arch::OpClass::Constant) return false;

    Registers origins;
    for (const Register name : instruction.sources) {
      if (name.file == File::Uniform) return false;
      if (name.file != File::General) continue;
      if (!changed_.contains(name)) {
        given_.insert(name);
        origins_[name] = {name};
      }
      origins.insert(origins_[name].begin(), origins_[name].end());
    }
    if (opcode == "MUFU" && !estimated_) estimated_ = origins;
    if (opcode == "RET") returnAddress_.insert(origins.begin(), origins.end());
    for (const Register name : instruction.results) {
      if (name.file != File::General) continue;
      changed_.insert(name);
      origins_[name] = origins;
    }
    return true;
  }

  std::map<Register, Registers> origins_;
  Registers given_, changed_, returnAddress_;
  std::optional<Registers> estimated_;
  std::set<std::pair<std::string_view, Register>> saves_, restores_; ///< With their places.
};

bool estimates(const Lifted& lifted) {
  return lifted.line.opcode() == "MUFU" || lifted.line.opcode() == "FCHK";
}

/// Whether the straight code that ends at `end` has an instruction of a quick sequence.
bool estimatesBefore(const Routine& routine, Routine::const_iterator end) {
  while (end != routine.begin() && !end->second.line.isLabelled)
    if (estimates((--end)->second)) return true;
  return false;
}

bool estimatesFrom(const Routine& routine, uint32_t start) {
  for (auto at = routine.find(start); at != routine.end(); ++at) {
    if (estimates(at->second)) return true;
    if (at->second.transfer.kind != Kind::None) break;
  }
  return false;
}

/// Drops the branch that takes the quick sequence in place of a call, which leaves that dead.
void dropQuickPath(Routine& routine, Routine::iterator call) {
  auto at = call;
  do {
    if (at == routine.begin() || at->second.line.isLabelled) return;
  } while ((--at)->second.transfer.kind == Kind::None);
  Lifted& branch = at->second;
  if (branch.line.mnemonic == "BRA" && branch.isConditional() &&
      (estimatesBefore(routine, at) || estimatesFrom(routine, branch.transfer.targets[0])))
    branch = {branch.line, {.location = branch.line.location}};
}

void replaceSlowPaths(Routine& routine, const Setting& setting) {
  std::map<uint32_t, std::optional<Convention>> conventions;
  for (auto at = routine.begin(); at != routine.end(); ++at) {
    Lifted& call = at->second;
    if (call.transfer.kind != Kind::Call || call.transfer.isComputed) continue;
    const std::string_view callee = between(call.line.operands.back(), "`(", ")");
    const SlowPath* path = std::ranges::find_if(
        slowPaths, [&](const SlowPath& known) { return callee.ends_with(known.name); });
    if (path == std::end(slowPaths)) continue;
    const auto [entry, isNew] = conventions.try_emplace(call.transfer.targets[0]);
    if (isNew) entry->second = ConventionFinder().run(liftRoutine(setting, entry->first), path->op);
    const std::optional<Convention>& convention = entry->second;
    if (!convention) continue;

    call = build(call.line, setting, [&](Statement& s) {
      Values operands;
      for (const Register name : convention->operands) operands.push_back(s.read(name));
      const Value result = s.compute({.op = path->op,
                                      .type = Type::F32,
                                      .rounding = ir::Rounding::Nearest,
                                      .flush = path->flushes},
                                     32, std::move(operands));
      for (const Register name : convention->changed) s.write(name, result);
    });
    if (!call.instruction.guard) dropQuickPath(routine, at);
  }
}

/// The type in which an instruction adds to a loaded value, if it does.
Type additionType(const Lifted& lifted) {
  const std::string_view mnemonic = lifted.line.mnemonic;
  if (mnemonic == "FADD") return Type::F32;
  if (mnemonic == "DADD") return Type::F64;
  const bool adds = mnemonic == "IADD3" || mnemonic == "IADD3.X" || mnemonic == "IMAD.X";
  return adds ? Type::U64 : Type::None;
}

/// Shared memory adds floats and 64-bit integers in a loop that loads, adds, and tries to swap. If
/// the load gives zero instead, the sum is the addend, and the swap can add that at once.
void replaceAdditionLoop(Routine& routine, const Setting& setting, Routine::iterator swap) {
  const Line& line = swap->second.line;
  const std::string_view expected = line.operands[line.operands.size() - 2];
  auto load = swap;
  while (load != routine.begin() && !load->second.line.isLabelled) --load;
  const Line& first = load->second.line;
  if (first.opcode() != "LDS" || first.operands[0] != expected || !first.guard.empty()) return;

  const std::vector<Register> loaded = load->second.instruction.results;
  std::set<Type> types;
  for (auto at = std::next(load); at != swap; ++at) {
    const std::vector<Register>& sources = at->second.instruction.sources;
    if (at->second.instruction.guard) return;
    if (std::ranges::find_first_of(sources, loaded) != sources.end())
      types.insert(additionType(at->second));
  }
  if (types.size() != 1 || bitsOf(*types.begin()) != 32 * loaded.size()) return;

  const Type type = *types.begin();
  const unsigned bits = bitsOf(type);
  load->second = build(first, setting, [&](Statement& s) {
    s.write(s.token(), immediate(isFloat(type) ? 1ULL << (bits - 1) : 0, bits));
  });
  swap->second = build(line, setting, [&](Statement& s) {
    const Token p = s.optionalPredicate(), d = s.peek().ends_with(']') ? Token("RZ") : s.token();
    const Value address = s.flatAddress(ir::Space::Shared);
    const Token old = s.token();
    s.write(old, s.compute({.op = Op::Atomic,
                            .type = type,
                            .mode = asMode(ir::AtomicOp::Add),
                            .space = ir::Space::Shared,
                            .order = ir::Order::Relaxed},
                           bits, {address, s.integer(bits)}));
    s.write(p, immediate(1, 1));
    s.write(d, immediate(1, bits));
  });
}

} // namespace

void takeShortcuts(Routine& routine, const Setting& setting) {
  replaceSlowPaths(routine, setting);
  for (auto at = routine.begin(); at != routine.end(); ++at)
    if (at->second.line.mnemonic.starts_with("ATOMS.CAST.SPIN"))
      replaceAdditionLoop(routine, setting, at);
}

} // namespace heddle::sass
