#include "ir/matrix.h"

#include "support/dim3.h"

#include <algorithm>

namespace heddle::ir {
namespace {

/// Volta's shape, in which eight lanes share each of four products.
bool isQuadPair(const Fragment& fragment) {
  return fragment.form.m == 8 && fragment.form.k == 4 && fragment.type != Type::F64;
}

MatrixElement quadPairElement(const Fragment& fragment, unsigned lane, unsigned index) {
  const unsigned product = lane / 4 % 4, half = lane / 16 * 4, member = lane % 4;
  const bool isColumnMajor = fragment.form.isColumnMajor(fragment.role);
  switch (fragment.role) {
  case MatrixRole::A:
    if (isColumnMajor) return {half + index, member, product};
    return {half + member, index, product};
  case MatrixRole::B:
    if (isColumnMajor) return {index, half + member, product};
    return {member, half + index, product};
  default:
    if (fragment.type == Type::F16) return {half + member, index, product};
    return {half + (lane & 1) + (index & 2), (index & 5) + (lane & 2), product};
  }
}

} // namespace

unsigned Fragment::rows() const { return role == MatrixRole::B ? form.k : form.m; }

unsigned Fragment::columns() const {
  if (role != MatrixRole::A) return form.n;
  return form.style == MatrixStyle::SparseMma ? form.k / 2 : form.k;
}

unsigned Fragment::distinctRegisters() const {
  return rows() * columns() / (isQuadPair(*this) ? 8 : warpSize) / elementsPerRegister();
}

unsigned Fragment::registers() const {
  // These have the room that Volta needed.
  const bool isPadded =
      form.style == MatrixStyle::Wmma && type == Type::F16 && role != MatrixRole::Accumulator;
  return isPadded ? 8 : distinctRegisters();
}

// A register holds a tile of eight lines. Four lanes share a line, each with a run of adjacent
// elements. Tiles are stacked in pairs, then go along the lines, then on to further lines.
MatrixElement Fragment::element(unsigned lane, unsigned index) const {
  if (isQuadPair(*this)) return quadPairElement(*this, lane, index);
  const bool isAccumulator = role == MatrixRole::Accumulator;
  // The hardware computes m8n32 as its transpose, in which A and B change places.
  const bool isSwapped = form.m == 8 && form.n == 32;
  const bool linesAreColumns = role == MatrixRole::B || (isAccumulator && isSwapped);
  const unsigned lines = linesAreColumns ? columns() : rows();
  const unsigned length = linesAreColumns ? rows() : columns();

  const unsigned run = isAccumulator ? 2 : elementsPerRegister();
  const unsigned stack = role == MatrixRole::B && !isSwapped ? 1 : std::min(lines / 8, 2U);
  const unsigned tilesAlong = length / (4 * run), tile = index / run;
  const unsigned line = lane / 4 + 8 * (tile % stack + tile / (stack * tilesAlong) * stack);
  const unsigned place = (tile / stack % tilesAlong * 4 + lane % 4) * run + index % run;
  return linesAreColumns ? MatrixElement{place, line} : MatrixElement{line, place};
}

MultiplyFragments::MultiplyFragments(const Operation& operation) {
  const auto form = detailAs<MatrixForm>(operation);
  a = {form, MatrixRole::A, operation.sourceType};
  b = {form, MatrixRole::B, form.bType};
  c = {form, MatrixRole::Accumulator, form.cType};
  d = {form, MatrixRole::Accumulator, operation.type};
}

Fragment movedFragment(const Operation& operation) {
  return {detailAs<MatrixForm>(operation), operation.modeAs<MatrixRole>(), operation.type};
}

// The metadata picks two units from each four. A unit is an element, or a pair of 4-bit elements,
// or half of a tf32.
unsigned metadataLanes(const Fragment& a) {
  return a.columns() * bitsOf(a.type) / std::clamp(bitsOf(a.type), 8U, 16U) / 8;
}

MetadataPlace metadataPlace(const Fragment& a, unsigned selector, unsigned row,
                            unsigned storedColumn) {
  const unsigned bits = bitsOf(a.type), unitBits = std::clamp(bits, 8U, 16U);
  const unsigned unit = storedColumn * bits / unitBits, lowerRow = row / 8;
  MetadataPlace place{.lane = row % 8 * 4 + selector * metadataLanes(a)};
  if (unitBits == 16) {
    place.lane += unit / 8;
    place.bit = lowerRow * 16 + unit % 8 * 2;
  } else {
    place.lane += unit / 16 * 2 + lowerRow;
    place.bit = unit % 16 * 2;
  }
  for (unsigned choice = 0; choice < 4; ++choice)
    place.columns[choice] =
        (unit / 2 * 4 + choice) * unitBits / bits + (bits == 4 ? storedColumn % 2 : 0);
  return place;
}

} // namespace heddle::ir
