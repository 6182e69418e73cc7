// Branches, calls and what steers a warp's lanes.
#include "sass/statement.h"
#include "support/error.h"
#include "support/text.h"

#include <algorithm>
#include <set>

namespace heddle::sass {
namespace {

using arch::OpClass;
using ir::Op;
using Kind = Transfer::Kind;

std::string_view takeLabel(Statement& s) {
  const std::string_view label = between(s.word(), "`(", ")");
  if (label.empty()) Statement::unknownForm();
  return label;
}

uint32_t sectionStart(const Statement& s) { return s.line.address - s.line.offset; }

void computeTarget(Statement& s, Kind kind, uint32_t base) {
  s.transfer.kind = kind;
  s.transfer.isComputed = true;
  s.write(hidden::target, s.binary(Op::Add, s.integer(), immediate(base)));
}

/// Whether the guard is the answer of an R2UR, as to which lanes' masks differ from the first's.
bool asksIfMasksAgree(const Statement& s) {
  if (!s.instruction.guard) return false;
  const std::string_view name = Token(s.line.guard).name;
  for (uint32_t address = s.line.address; address > sectionStart(s);) {
    const Line earlier = s.setting.listing.at(address -= instructionBytes);
    const auto first =
        std::span(earlier.operands).first(std::min<size_t>(earlier.operands.size(), 2));
    if (std::ranges::count(first, name) != 0) return earlier.opcode() == "R2UR";
  }
  return false;
}

/// Before sm_80 only the slow side of a BRA.DIV has the mask, which it passes to a WARPSYNC.
bool waitsForWholeWarp(const Listing& listing, uint32_t address) {
  constexpr unsigned longestSide = 64;
  std::set<std::string_view> whole{"0xffffffff", "-0x1"}; // With the registers that hold that.
  for (unsigned count = 0; count < longestSide; ++count, address += instructionBytes) {
    const Line line = listing.at(address);
    const std::string_view opcode = line.opcode();
    if (line.operands.empty() || opcode == "BRA" || opcode == "RET") break;
    const std::string_view last = line.operands.back();
    if (opcode == "WARPSYNC") return whole.contains(Token(last).name);
    if (opcode == "CALL") {
      if (!line.mnemonic.starts_with("CALL.REL") || !line.operands[0].starts_with('`')) break;
      address = listing.addressOf(between(last, "`(", ")"), line) - instructionBytes;
    } else if ((opcode == "MOV" || line.mnemonic == "IMAD.MOV.U32") && line.guard.empty() &&
               whole.contains(Token(last).name)) {
      whole.insert(line.operands[0]);
    } else {
      whole.erase(line.operands[0]);
    }
  }
  return false;
}

/// Rather than take the slow path for a warp that has parted, its lanes wait for each other.
void awaitMembers(Statement& s, bool hasOwnMasks) {
  Value lanes = s.remaining() > 1 ? s.integer() : wholeWarp;
  if (hasOwnMasks) {
    lanes = s.read(hidden::compared(*s.instruction.guard));
    s.takeGuard();
  }
  s.write(hidden::converged, lanes);
  s.emit({.op = Op::WarpSync}, {}, {lanes});
}

void branch(Statement& s) {
  // A loop that serves a warp's lanes one after another lets each go once it has been served.
  s.allow({"U", "ANY"});
  const bool asksDiverged = s.take("DIV"), asksConverged = s.take("CONV");
  const bool hasOwnMasks = (asksDiverged || asksConverged) && asksIfMasksAgree(s);
  if (asksConverged && hasOwnMasks) return s.skipOperands(); // Its slow side serves any masks.
  Value condition = s.atPredicate() ? s.predicate() : immediate(1, 1);
  if (s.remaining() == 0) Statement::unknownForm();
  const bool asks = asksDiverged || asksConverged, hasMask = s.remaining() > 1;
  const uint32_t target = s.addressOf(between(s.line.operands.back(), "`(", ")"));
  const uint32_t slowSide = asksDiverged ? target : s.line.address + instructionBytes;
  if (asks && !hasMask && !waitsForWholeWarp(s.setting.listing, slowSide)) {
    const auto test = asksDiverged ? ir::Comparison::Ne : ir::Comparison::Eq;
    condition = s.binary(Op::And, condition, s.compare(test, activeLanes(s), wholeWarp));
  } else if (asks) {
    awaitMembers(s, hasOwnMasks);
    if (asksDiverged) return s.skipOperands();
  }
  takeLabel(s);
  if (condition != immediate(1, 1)) s.emit({.op = Op::Branch}, {}, {condition});
  s.transfer = {Kind::Jump, {target}};
}

void branchByTable(Statement& s) {
  const Value place = s.integer();
  const int64_t offset = s.remaining() > 1 ? s.number() : 0;
  s.write(hidden::target,
          s.binary(Op::Add, place, immediate(s.line.address + instructionBytes + offset)));
  s.transfer = {.kind = Kind::Jump, .isComputed = true};
  for (const std::string_view label : split(between(s.word(), "BRANCH_TARGETS", "\""), ','))
    s.transfer.targets.push_back(s.addressOf(trim(label)));
  if (s.transfer.targets.empty()) Statement::unknownForm();
}

void call(Statement& s) {
  s.allow({"NOINC"});
  const bool isRelative = s.require<bool>({{"REL", true}, {"ABS", false}});
  const auto& functions = s.setting.object.functions;
  if (s.peek().starts_with('`')) {
    const std::string_view name = takeLabel(s);
    const auto callee = functions.find(name);
    // A call of a mere label is a long branch.
    s.transfer = callee != functions.end() ? Transfer{Kind::Call, {callee->second.address}}
                                           : Transfer{Kind::Jump, {s.addressOf(name)}};
    return;
  }
  computeTarget(s, Kind::Call, isRelative ? sectionStart(s) : 0);
  if (s.remaining() != 0) s.word();
  // The device functions in a kernel's own section are named $KERNEL$FUNCTION. Nothing points to
  // those of the maths library.
  const std::string ownPrefix = fmt::format("${}$", s.line.section);
  for (const auto& [name, function] : functions)
    if (isRelative ? name.starts_with(ownPrefix) && !name.starts_with(ownPrefix + "__internal_")
                   : function.isAddressTaken)
      s.transfer.targets.push_back(function.address);
}

void giveBack(Statement& s) {
  s.allow({"NODEC"});
  const bool isRelative = s.require<bool>({{"REL", true}, {"ABS", false}});
  computeTarget(s, Kind::Return, isRelative ? sectionStart(s) : 0);
  s.word();
}

void loadAddress(Statement& s) {
  const Token d = s.token();
  s.write(d, immediate(s.remaining() != 0 ? s.addressOf(takeLabel(s)) : s.line.address, 64));
}

void leave(Statement& s) {
  if (s.atPredicate()) s.emit({.op = Op::Branch}, {}, {s.predicate()});
  s.emit({.op = Op::Exit}, {}, {});
  s.transfer.kind = Kind::Exit;
}

void trap(Statement& s) {
  if (!s.take("TRAP")) Statement::unknownForm();
  if (s.remaining() != 0) s.number();
  s.emit({.op = Op::Trap}, {}, {});
  leave(s);
}

/// For what only steers the hardware's own scheduling. The JIT finds where lanes meet again.
void steer(Statement& s) { s.skipOperands(); }

/// This is all that is left of a `__syncwarp()` where the lanes are known to be together.
void keepOrder(Statement& s) {
  steer(s);
  s.emit({.op = Op::WarpSync}, {}, {activeLanes(s)});
}

void converge(Statement& s) {
  s.instruction.flow = assembler::Flow::Converge;
  steer(s);
}

void moveBarrier(Statement& s) {
  s.allow({"32", "CLEAR"});
  if (s.line.text.find("MACTIVE") != std::string_view::npos) Statement::unknownForm();
  if (const Token d = s.token(); d.asRegister()) s.write(d, immediate(0));
  steer(s);
}

void sleep(Statement& s) {
  const Value time = s.integer();
  // A wait for an mbarrier ends early when its phase does, and may always be cut short.
  if (!s.take("SYNCS")) s.emit({.op = Op::Sleep}, {}, {time});
}

/// Registers that a warpgroup asks for are always there.
void resizeRegisters(Statement& s) {
  s.allow({"CTAPOOL", "DEALLOC", "TRY_ALLOC"});
  s.write(s.optionalPredicate(), immediate(1, 1));
  s.number();
}

/// The register for return addresses also serves as scratch.
void moveReturnRegister(Statement& s) {
  s.allow({"32"});
  const auto half = [](const Token& token) { return hidden::returnAddress(token.suffix == "HI"); };
  const Token d = s.token();
  if (d.name == "Rpc")
    s.write(half(d), s.integer());
  else
    s.write(d, s.read(half(s.token())));
}

constexpr Handler handlers[] = {
    {"BRA", branch, OpClass::Branch},
    {"BRX", branchByTable, OpClass::Branch},
    {"BRXU", branchByTable, OpClass::Branch},
    {"CALL", call, OpClass::Branch},
    {"RET", giveBack, OpClass::Branch},
    {"LEPC", loadAddress, OpClass::Move},
    {"EXIT", leave, OpClass::Branch},
    {"BPT", trap, OpClass::Branch},
    {"BSSY", steer, OpClass::Branch},
    {"BREAK", steer, OpClass::Branch},
    {"BSYNC", converge, OpClass::Branch},
    {"BMOV", moveBarrier, OpClass::Branch},
    {"YIELD", steer, OpClass::Branch},
    {"NOP", keepOrder, OpClass::Move},
    {"ENDCOLLECTIVE", steer, OpClass::Branch},
    {"ERRBAR", steer, OpClass::Move},
    {"CGAERRBAR", steer, OpClass::Move},
    // A dependent launch starts only once the one before it has ended.
    {"ACQBULK", steer, OpClass::Move},
    {"PREEXIT", steer, OpClass::Move},
    {"PMTRIG", steer, OpClass::Move},
    {"NANOSLEEP", sleep, OpClass::Branch},
    {"USETMAXREG", resizeRegisters, OpClass::Move},
    {"RPCMOV", moveReturnRegister, OpClass::Move},
};

} // namespace

std::span<const Handler> controlHandlers() { return handlers; }

} // namespace heddle::sass
