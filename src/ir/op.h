#pragma once

#include <cstdint>
#include <string_view>

namespace heddle::ir {

enum class Op : uint8_t {
#define OP(name, spelling, family, traits) name,
#include "ir/ops/all.def"
#undef OP
};

enum class Family : uint8_t {
  Core,
  Integer,
  Float,
  Transcendental,
  Convert,
  Memory,
  Sync,
  Warp,
  Matrix,
  Texture,
  Async,
  Call,
  Control,
  Region,
};

/// What a pass may do with an op.
enum class Traits : uint8_t {
  None,       ///< Removable when unused, but fixed in place.
  Pure,       ///< A function of its sources that cannot fault: free to move, merge or remove.
  Reads,      ///< Depends on memory and may fault.
  Effect,     ///< Stays, in order.
  Collective, ///< An effect that the lanes of a warp perform together.
  Terminator,
};

struct OpInfo {
  std::string_view name;
  Family family;
  Traits traits;
};

inline constexpr OpInfo opTable[] = {
#define OP(name, spelling, family, traits) {spelling, Family::family, Traits::traits},
#include "ir/ops/all.def"
#undef OP
};

constexpr const OpInfo& info(Op op) { return opTable[static_cast<unsigned>(op)]; }
constexpr bool isPure(Op op) { return info(op).traits == Traits::Pure; }
constexpr bool isCollective(Op op) { return info(op).traits == Traits::Collective; }
constexpr bool isTerminator(Op op) { return info(op).traits == Traits::Terminator; }
/// Whether the first source, plus `offset`, is an address in `space`.
constexpr bool isAccess(Op op) { return op == Op::Load || op == Op::Store || op == Op::Atomic; }

} // namespace heddle::ir
