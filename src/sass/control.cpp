// Branches, calls, barriers, warp-level instructions and special registers.
#include "sass/statement.h"
#include "support/error.h"
#include "support/text.h"

#include <algorithm>

namespace heddle::sass {
namespace {

using arch::OpClass;
using assembler::File;
using assembler::Register;
using ir::Op;
using ir::Type;
using Kind = Transfer::Kind;

constexpr uint32_t wholeWarp = ~0U;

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

void synchronise(Statement& s, Value members) {
  s.write(hidden::members, members);
  s.emit({.op = Op::WarpSync}, {}, {members});
}

void branch(Statement& s) {
  s.allow({"U", "ANY"}); // A loop over the lanes' values of a uniform register takes one round.
  const bool asksDiverged = s.take("DIV"), asksConverged = s.take("CONV");
  const Value condition = s.atPredicate() ? s.predicate() : immediate(1, 1);
  // Rather than take the slow path for a warp that has parted, its lanes wait for each other.
  if (asksDiverged || asksConverged)
    synchronise(s, s.remaining() > 1 ? s.integer() : immediate(wholeWarp));
  const uint32_t target = s.setting.listing.addressOf(takeLabel(s));
  if (asksDiverged) return;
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
    s.transfer.targets.push_back(s.setting.listing.addressOf(trim(label)));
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
    s.transfer = callee != functions.end()
                     ? Transfer{Kind::Call, {callee->second.address}}
                     : Transfer{Kind::Jump, {s.setting.listing.addressOf(name)}};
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
  s.write(d,
          immediate(s.remaining() != 0 ? s.setting.listing.addressOf(takeLabel(s)) : s.line.address,
                    64));
}

void leave(Statement& s) {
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
void steer(Statement& s) {
  while (s.remaining() != 0) s.word();
}

void converge(Statement& s) {
  s.instruction.flow = assembler::Flow::Converge;
  steer(s);
}

void moveBarrier(Statement& s) {
  s.allow({"32", "CLEAR"});
  if (const Token d = s.token(); d.asRegister()) s.write(d, immediate(0));
  steer(s);
}

void sleep(Statement& s) { s.emit({.op = Op::Sleep}, {}, {s.integer()}); }

void blockBarrier(Statement& s) {
  using enum ir::BarrierMode;
  s.allow({"DEFER_BLOCKING", "RED"});
  const auto mode = s.require<ir::BarrierMode>(
      {{"SYNC", Sync}, {"ARV", Arrive}, {"POPC", Count}, {"AND", All}, {"OR", Any}});
  Values sources{s.integer()};
  const bool sharesRegister = s.remaining() != 0 && s.peek() == s.line.operands[0] &&
                              sources[0].kind == Value::Kind::Source;
  sources.push_back(s.remaining() == 0 || s.atPredicate() ? immediate(0) : s.integer());
  if (sharesRegister)
    sources[1] = s.binary(Op::And, s.binary(Op::Shr, sources[1], immediate(4)), immediate(0xfff));
  if (sources[0].kind != Value::Kind::Immediate)
    sources[0] = s.binary(Op::And, sources[0], immediate(0xf));
  const ir::Operation barrier{.op = Op::Barrier, .mode = asMode(mode)};
  if (mode == Sync || mode == Arrive) {
    s.emit(barrier, {}, std::move(sources));
    return;
  }
  sources.push_back(s.predicate());
  s.write(hidden::barrierResult, s.compute(barrier, mode == Count ? 32 : 1, std::move(sources)));
}

void barrierResult(Statement& s) {
  if (!s.take("RESULT")) Statement::unknownForm();
  s.write(s.token(), s.read(hidden::barrierResult));
  s.write(s.optionalPredicate(), s.read(hidden::barrierResult, 1));
}

void warpSync(Statement& s) {
  s.allow({"EXCLUSIVE"});
  synchronise(s, s.take("ALL") ? immediate(wholeWarp) : s.integer());
  if (s.take("COLLECTIVE")) takeLabel(s);
}

/// A collective names no lanes: it takes those that have just met, or else those that are running.
Value members(Statement& s) {
  if (s.setting.followsSync && !s.instruction.guard) return s.read(hidden::members);
  return s.compute({.op = Op::ActiveMask, .type = Type::B32}, 32, {});
}

void shuffle(Statement& s) {
  using enum ir::ShuffleMode;
  const auto mode =
      s.require<ir::ShuffleMode>({{"UP", Up}, {"DOWN", Down}, {"BFLY", Butterfly}, {"IDX", Index}});
  const Token p = s.token(), d = s.token();
  const Values results = s.emit({.op = Op::Shuffle, .type = Type::B32, .mode = asMode(mode)},
                                {32, 1}, {members(s), s.integer(), s.integer(), s.integer()});
  s.write(d, results[0]);
  s.write(p, results[1]);
}

void vote(Statement& s) {
  using enum ir::VoteMode;
  const auto mode = s.require<ir::VoteMode>({{"ALL", All}, {"ANY", Any}, {"EQ", Uniform}});
  const Token d = s.atPredicate() ? Token("RZ") : s.token(), p = s.token();
  const Value a = s.predicate();
  if (a == immediate(1, 1)) {
    s.write(d, s.compute({.op = Op::ActiveMask, .type = Type::B32}, 32, {}));
    return s.write(p, a);
  }
  const Values sources{members(s), a};
  if (!d.name.ends_with('Z'))
    s.write(d, s.compute({.op = Op::Vote, .type = Type::B32, .mode = asMode(Ballot)}, 32, sources));
  if (!p.name.ends_with('T'))
    s.write(p, s.compute({.op = Op::Vote, .type = Type::Pred, .mode = asMode(mode)}, 1, sources));
}

void match(Statement& s) {
  const Type type = s.take("U64") ? Type::B64 : Type::B32;
  const bool isAll = s.require<bool>({{"ALL", true}, {"ANY", false}});
  const Token p = s.optionalPredicate(), d = s.token();
  const Values sources{members(s), s.integer(bitsOf(type))};
  if (!isAll) return s.write(d, s.compute({.op = Op::MatchAny, .type = type}, 32, sources));
  const Values results = s.emit({.op = Op::MatchAll, .type = type}, {32, 1}, sources);
  s.write(d, results[0]);
  s.write(p, results[1]);
}

void reduce(Statement& s) {
  using enum ir::AtomicOp;
  const auto op =
      s.take<ir::AtomicOp>({{"SUM", Add}, {"MIN", Min}, {"MAX", Max}, {"OR", Or}, {"XOR", Xor}})
          .value_or(And);
  const Type type = s.take("S32") ? Type::S32 : Type::U32;
  const Token d = s.token();
  s.write(d, s.compute({.op = Op::WarpReduce, .type = type, .mode = asMode(op)}, 32,
                       {members(s), s.integer()}));
}

Value timer(Statement& s, ir::Timer which) {
  return s.compute({.op = Op::Clock, .type = Type::U64, .mode = asMode(which)}, 64, {});
}

Value specialValue(Statement& s, std::string_view name) {
  using enum ir::SpecialRegister;
  using Named = std::pair<std::string_view, ir::SpecialRegister>;
  static constexpr Named plain[] = {{"SR_TID.X", ThreadX},  {"SR_TID.Y", ThreadY},
                                    {"SR_TID.Z", ThreadZ},  {"SR_CTAID.X", BlockX},
                                    {"SR_CTAID.Y", BlockY}, {"SR_CTAID.Z", BlockZ},
                                    {"SR_LANEID", Lane},    {"SR_VIRTUALSMID", Sm}};
  if (const Named* found = std::ranges::find(plain, name, &Named::first); found != std::end(plain))
    return s.special(found->second);
  const auto fromLane = [&](uint32_t bits) {
    return s.binary(Op::Shl, immediate(bits), s.special(Lane));
  };
  if (name == "SR_EQMASK") return fromLane(1);
  if (name == "SR_GEMASK") return fromLane(~0U);
  if (name == "SR_GTMASK") return fromLane(~1U);
  if (name == "SR_LTMASK") return s.invert(fromLane(~0U));
  if (name == "SR_LEMASK") return s.invert(fromLane(~1U));
  if (name == "SR_VIRTID") return s.binary(Op::Shl, s.special(Warp), immediate(8));
  // Each block addresses its shared memory as the first of a cluster does.
  if (name == "SRZ" || name == "SR_CgaCtaId") return immediate(0, 64);
  if (name == "SR_SWINHI") return s.part(windowStart(s, ir::Space::Shared), 32, 1);
  if (name == "SR_CLOCKLO") return timer(s, ir::Timer::Cycles);
  if (name == "SR_CLOCKHI") return s.part(timer(s, ir::Timer::Cycles), 32, 1);
  if (name == "SR_GLOBALTIMERLO") return timer(s, ir::Timer::Nanoseconds);
  if (name == "SR_GLOBALTIMERHI") return s.part(timer(s, ir::Timer::Nanoseconds), 32, 1);
  fail("the special register {} is unknown", name);
}

void readSpecial(Statement& s) {
  const unsigned bits = s.line.opcode() == "CS2R" && !s.take("32") ? 64 : 32;
  const Token d = s.token();
  s.write(d, s.resize(specialValue(s, s.word()), bits));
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
    {"NOP", steer, OpClass::Move},
    {"ENDCOLLECTIVE", steer, OpClass::Branch},
    {"ERRBAR", steer, OpClass::Move},
    {"CGAERRBAR", steer, OpClass::Move},
    // A dependent launch starts only once the one before it has ended.
    {"ACQBULK", steer, OpClass::Move},
    {"PREEXIT", steer, OpClass::Move},
    {"NANOSLEEP", sleep, OpClass::Branch},
    {"BAR", blockBarrier, OpClass::Barrier},
    {"B2R", barrierResult, OpClass::Shuffle},
    {"WARPSYNC", warpSync, OpClass::Branch},
    {"SHFL", shuffle, OpClass::Shuffle},
    {"VOTE", vote, OpClass::Logic},
    {"VOTEU", vote, OpClass::Logic},
    {"MATCH", match, OpClass::Shuffle},
    {"REDUX", reduce, OpClass::Shuffle},
    {"S2R", readSpecial, OpClass::Shuffle},
    {"S2UR", readSpecial, OpClass::Shuffle},
    {"CS2R", readSpecial, OpClass::Move},
};

} // namespace

void callExternal(Statement& s, uint32_t index) {
  constexpr Register first{File::General, 4};
  const ir::Declaration& callee = s.setting.object.module.functions[index];
  if (callee.parameterBits.empty()) fail("it calls {}, which nothing defines", callee.name);
  Values arguments;
  Register next = first;
  for (const uint8_t bits : callee.parameterBits) {
    if (bits == 64) next.index += next.index % 2;
    arguments.push_back(s.read(next, bits));
    next.index += bits / 32;
  }
  for (const Value result :
       s.emit({.op = Op::Call, .index = index}, callee.resultBits, std::move(arguments)))
    s.write(first, result);
}

std::span<const Handler> controlHandlers() { return handlers; }

} // namespace heddle::sass
