// Special registers.
#include "sass/statement.h"
#include "support/error.h"

#include <algorithm>

namespace heddle::sass {
namespace {

using arch::OpClass;
using ir::Op;
using ir::Type;

Value timer(Statement& s, ir::Timer which) {
  return s.compute({.op = Op::Clock, .type = Type::U64, .mode = asMode(which)}, 64, {});
}

Value specialValue(Statement& s, std::string_view name) {
  using enum ir::SpecialRegister;
  using Named = std::pair<std::string_view, ir::SpecialRegister>;
  static constexpr Named plain[] = {
      {"SR_TID.X", ThreadX},  {"SR_TID.Y", ThreadY},  {"SR_TID.Z", ThreadZ},
      {"SR_CTAID.X", BlockX}, {"SR_CTAID.Y", BlockY}, {"SR_CTAID.Z", BlockZ},
      {"SR_LANEID", Lane},    {"SR_VIRTUALSMID", Sm}, {"SR_CgaCtaId", ClusterRank}};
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
  if (name == "SR_VIRTCFG") return s.binary(Op::Shl, s.special(WarpsPerSm), immediate(8));
  if (name == "SR_SMEMSZ")
    return s.binary(Op::Add, s.special(TotalSharedSize),
                    immediate(s.setting.object.reservedSharedBytes()));
  if (name == "SRZ" || name.starts_with("SR_PM")) return immediate(0, 64); // No counter runs.
  // Code built with -G checks its stack against this. Here the access beyond it faults instead.
  if (name == "SR_LMEMHIOFF") return immediate(0);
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
    {"S2R", readSpecial, OpClass::Shuffle},
    {"S2UR", readSpecial, OpClass::Shuffle},
    {"CS2R", readSpecial, OpClass::Move},
};

} // namespace

std::span<const Handler> specialHandlers() { return handlers; }

} // namespace heddle::sass
