#pragma once

#include <cstdint>
#include <string_view>

namespace heddle::ir {

/// How an op reads its operands. Values themselves are untyped bits.
enum class Type : uint8_t {
#define TYPE(name, spelling, bits, kind) name,
#include "ir/types.def"
#undef TYPE
};

enum class TypeKind : uint8_t { Bits, Unsigned, Signed, Float };

struct TypeInfo {
  std::string_view name;
  unsigned bits;
  TypeKind kind;
};

inline constexpr TypeInfo typeTable[] = {
#define TYPE(name, spelling, bits, kind) {spelling, bits, TypeKind::kind},
#include "ir/types.def"
#undef TYPE
};

constexpr const TypeInfo& info(Type type) { return typeTable[static_cast<unsigned>(type)]; }
constexpr unsigned bitsOf(Type type) { return info(type).bits; }
constexpr unsigned bytesOf(Type type) { return bitsOf(type) / 8; }
constexpr bool isSigned(Type type) { return info(type).kind == TypeKind::Signed; }
constexpr bool isFloat(Type type) { return info(type).kind == TypeKind::Float; }

/// The integer type of a value of 1, 8, 16, 32 or 64 bits.
constexpr Type integerType(unsigned bits, bool isSigned = false) {
  switch (bits) {
  case 1: return Type::Pred;
  case 8: return isSigned ? Type::S8 : Type::U8;
  case 16: return isSigned ? Type::S16 : Type::U16;
  case 32: return isSigned ? Type::S32 : Type::U32;
  default: return isSigned ? Type::S64 : Type::U64;
  }
}

} // namespace heddle::ir
