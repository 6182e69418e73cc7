#pragma once

#include <cstdint>
#include <string_view>

namespace heddle::ir {

// name, spelling, bits, kind
#define HEDDLE_TYPES(X)                                                                            \
  X(None, "", 0, Bits)                                                                             \
  X(Pred, "pred", 1, Bits) X(B1, "b1", 1, Bits) X(B8, "b8", 8, Bits) X(B16, "b16", 16, Bits)       \
      X(B32, "b32", 32, Bits) X(B64, "b64", 64, Bits) X(B128, "b128", 128, Bits)                   \
          X(U4, "u4", 4, Unsigned) X(U8, "u8", 8, Unsigned) X(U16, "u16", 16, Unsigned)            \
              X(U32, "u32", 32, Unsigned) X(U64, "u64", 64, Unsigned) X(S4, "s4", 4, Signed)       \
                  X(S8, "s8", 8, Signed) X(S16, "s16", 16, Signed) X(S32, "s32", 32, Signed)       \
                      X(S64, "s64", 64, Signed) X(E4M3, "e4m3", 8, Float)                          \
                          X(E5M2, "e5m2", 8, Float) X(F16, "f16", 16, Float)                       \
                              X(BF16, "bf16", 16, Float) X(F16x2, "f16x2", 32, Float)              \
                                  X(BF16x2, "bf16x2", 32, Float) X(TF32, "tf32", 32, Float)        \
                                      X(F32, "f32", 32, Float) X(F64, "f64", 64, Float)

/// How an op reads its operands. Values themselves are untyped bits.
enum class Type : uint8_t {
#define X(name, spelling, bits, kind) name,
  HEDDLE_TYPES(X)
#undef X
};

enum class TypeKind : uint8_t { Bits, Unsigned, Signed, Float };

struct TypeInfo {
  std::string_view name;
  unsigned bits;
  TypeKind kind;
};

inline constexpr TypeInfo typeTable[] = {
#define X(name, spelling, bits, kind) {spelling, bits, TypeKind::kind},
    HEDDLE_TYPES(X)
#undef X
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
