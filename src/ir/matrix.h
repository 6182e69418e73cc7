#pragma once

#include "ir/detail.h"

#include <array>

// Which element of a matrix each lane of a warp holds, as on the H100.
namespace heddle::ir {

enum class MatrixRole : uint8_t { A, B, Accumulator };
/// Single-bit matrices count the ones in a logical op of a row and a column.
enum class MatrixProduct : uint8_t { Multiply, And, Xor };
/// The PTX instruction whose fragments these are.
enum class MatrixStyle : uint8_t { Mma, SparseMma, Wmma };

/// D (m x n) = A (m x k) * B (k x n) + C
struct MatrixForm {
  uint8_t m = 0, n = 0;
  uint16_t k = 0;
  MatrixStyle style = MatrixStyle::Mma;
  uint8_t columnMajorRoles = 0; ///< A bit for each role.
  Type bType = Type::None, cType = Type::None;

  bool isColumnMajor(MatrixRole role) const { return (columnMajorRoles >> asMode(role) & 1) != 0; }
  void setColumnMajor(MatrixRole role) { columnMajorRoles |= 1 << asMode(role); }
};

struct MatrixElement {
  unsigned row = 0, column = 0;
  unsigned product = 0; ///< mma.m8n8k4 on halves does four products side by side.

  auto operator<=>(const MatrixElement&) const = default;
};

/// The registers in which each lane holds its share of one matrix.
struct Fragment {
  MatrixForm form;
  MatrixRole role = MatrixRole::A;
  Type type = Type::None;

  unsigned rows() const;
  /// Of a sparse A, those that are stored.
  unsigned columns() const;
  unsigned registerBits() const { return type == Type::F64 ? 64 : 32; }
  unsigned elementsPerRegister() const { return registerBits() / bitsOf(type); }
  /// Later registers repeat the first `distinctRegisters`.
  unsigned registers() const;
  unsigned distinctRegisters() const;
  /// The lane's element `index`, counted from the low bits of its first register.
  MatrixElement element(unsigned lane, unsigned index) const;
};

/// The fragments of an `Op::MatrixMultiply`, in the order of its sources, and its result.
struct MultiplyFragments {
  Fragment a, b, c, d;

  explicit MultiplyFragments(const Operation& operation);
};

/// The fragment that an `Op::FragmentLoad` or `Op::FragmentStore` moves.
Fragment movedFragment(const Operation& operation);

/// The two bits of metadata that place a stored element of a sparse A in its row.
struct MetadataPlace {
  unsigned lane = 0, bit = 0;
  std::array<unsigned, 4> columns{}; ///< What each value of the bits stands for.
};

/// How many lanes of each four supply metadata. The selector says which.
unsigned metadataLanes(const Fragment& a);
MetadataPlace metadataPlace(const Fragment& a, unsigned selector, unsigned row,
                            unsigned storedColumn);

} // namespace heddle::ir
