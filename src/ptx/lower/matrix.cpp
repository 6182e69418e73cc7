// wmma, mma, wgmma, ldmatrix, stmatrix and movmatrix.
#include "ir/matrix.h"
#include "ir/async.h"
#include "ptx/lower/arithmetic.h"
#include "ptx/lower/handlers.h"

#include <algorithm>
#include <tuple>

namespace heddle::ptx {
namespace {

using namespace ir;
using enum Type;
using enum MatrixStyle;

/// A shape that exists for multiplicands of a type, from `target` on.
struct Shape {
  MatrixStyle style;
  unsigned m, n, k;
  Type type; ///< See `representative`.
  unsigned target;
};

constexpr Shape shapes[] = {
    {Wmma, 16, 16, 16, F16, 70},      {Wmma, 32, 8, 16, F16, 70},
    {Wmma, 8, 32, 16, F16, 70},       {Wmma, 16, 16, 16, S8, 72},
    {Wmma, 32, 8, 16, S8, 72},        {Wmma, 8, 32, 16, S8, 72},
    {Wmma, 8, 8, 32, S4, 75},         {Wmma, 8, 8, 128, B1, 75},
    {Wmma, 16, 16, 16, BF16, 80},     {Wmma, 32, 8, 16, BF16, 80},
    {Wmma, 8, 32, 16, BF16, 80},      {Wmma, 16, 16, 8, TF32, 80},
    {Wmma, 8, 8, 4, F64, 80},         {Mma, 8, 8, 4, F16, 70},
    {Mma, 16, 8, 8, F16, 75},         {Mma, 16, 8, 16, F16, 80},
    {Mma, 16, 8, 8, BF16, 80},        {Mma, 16, 8, 16, BF16, 80},
    {Mma, 16, 8, 4, TF32, 80},        {Mma, 16, 8, 8, TF32, 80},
    {Mma, 16, 8, 16, E4M3, 89},       {Mma, 16, 8, 32, E4M3, 89},
    {Mma, 8, 8, 4, F64, 80},          {Mma, 16, 8, 4, F64, 90},
    {Mma, 16, 8, 8, F64, 90},         {Mma, 16, 8, 16, F64, 90},
    {Mma, 8, 8, 16, S8, 75},          {Mma, 16, 8, 16, S8, 80},
    {Mma, 16, 8, 32, S8, 80},         {Mma, 8, 8, 32, S4, 75},
    {Mma, 16, 8, 32, S4, 80},         {Mma, 16, 8, 64, S4, 80},
    {Mma, 8, 8, 128, B1, 75},         {Mma, 16, 8, 128, B1, 80},
    {Mma, 16, 8, 256, B1, 80},        {SparseMma, 16, 8, 16, F16, 80},
    {SparseMma, 16, 8, 32, F16, 80},  {SparseMma, 16, 8, 16, BF16, 80},
    {SparseMma, 16, 8, 32, BF16, 80}, {SparseMma, 16, 8, 8, TF32, 80},
    {SparseMma, 16, 8, 16, TF32, 80}, {SparseMma, 16, 8, 64, E4M3, 89},
    {SparseMma, 16, 8, 32, S8, 80},   {SparseMma, 16, 8, 64, S8, 80},
    {SparseMma, 16, 8, 64, S4, 80},   {SparseMma, 16, 8, 128, S4, 80},
};

/// One type for each set whose members may be multiplied with each other.
Type representative(Type type) {
  switch (type) {
  case U8: return S8;
  case U4: return S4;
  case E5M2: return E4M3;
  default: return type;
  }
}

bool accumulatesIn(Type multiplicand, Type sum) {
  if (sum == F16) return multiplicand == F16 || representative(multiplicand) == E4M3;
  return sum == (multiplicand == F64 ? F64 : isFloat(multiplicand) ? F32 : S32);
}

/// Checks that the fragment exists, and states the target that it needs.
void checkFragment(Statement& s, const Fragment& fragment) {
  const MatrixForm& form = fragment.form;
  const Shape* found = std::ranges::find_if(shapes, [&](const Shape& shape) {
    return shape.style == form.style && shape.m == form.m && shape.n == form.n &&
           shape.k == form.k &&
           (fragment.role == MatrixRole::Accumulator ? accumulatesIn(shape.type, fragment.type)
                                                     : shape.type == representative(fragment.type));
  });
  if (found == std::end(shapes))
    s.fail("the shape m{}n{}k{} has no .{} form", form.m, form.n, form.k, info(fragment.type).name);
  s.needs(found->target);
}

void takeWarpWide(Statement& s) {
  s.require("sync");
  s.take("aligned");
}

MatrixForm takeForm(Statement& s, MatrixStyle style) {
  takeWarpWide(s);
  for (const Shape& shape : shapes)
    if (s.take(fmt::format("m{}n{}k{}", shape.m, shape.n, shape.k)))
      return {static_cast<uint8_t>(shape.m), static_cast<uint8_t>(shape.n),
              static_cast<uint16_t>(shape.k), style};
  s.fail("the shape is missing or unknown");
}

/// Takes the first of the layouts that remain.
void takeLayout(Statement& s, MatrixForm& form, MatrixRole role) {
  const auto found = std::ranges::find_if(
      s.modifiers(), [](std::string_view word) { return word == "row" || word == "col"; });
  if (found == s.modifiers().end()) s.fail("a layout, .row or .col, is missing");
  const std::string_view layout = *found;
  s.take(layout);
  if (layout == "col") form.setColumnMajor(role);
}

/// Only some forms let lines of A and B run across k.
void requireLinesAlongK(Statement& s, const Fragment& fragment) {
  if (fragment.form.isColumnMajor(fragment.role) != (fragment.role == MatrixRole::B))
    s.fail("this form needs a row-major A and a column-major B");
}

std::vector<Value> wholeWarp(Statement& s) { return {s.constant(32, ~0U)}; }

void appendRegisters(Statement& s, std::vector<Value>& sources, size_t operand, unsigned count,
                     unsigned bits = 32) {
  for (const Value value : s.readVector(s.operand(operand), bits == 64 ? B64 : B32, count))
    sources.push_back(value);
}

void appendFragment(Statement& s, std::vector<Value>& sources, size_t operand,
                    const Fragment& fragment) {
  appendRegisters(s, sources, operand, fragment.registers(), fragment.registerBits());
}

/// Appends the instruction, with its results going to the first operand.
void produce(Statement& s, const Operation& operation, std::vector<Value> sources, unsigned count,
             unsigned bits = 32) {
  const std::vector<Value> results = s.newValues(count, bits);
  s.append(operation, results, std::move(sources));
  s.writeVector(s.operand(0), results);
}

/// Takes the modifiers that say how to multiply and add.
void takeArithmetic(Statement& s, Operation& operation) {
  operation.saturate = operation.type == S32 && s.take("satfinite");
  if (operation.type == F64) operation.rounding = takeRounding(s).value_or(Rounding::Nearest);
  if (operation.sourceType != B1) return;
  const auto product = s.require<MatrixProduct>(
      "logical operation", {{"and", MatrixProduct::And}, {"xor", MatrixProduct::Xor}});
  s.require("popc");
  if (product == MatrixProduct::And) s.needs(80);
  operation.mode = asMode(product);
}

Operation takeMultiply(Statement& s, MatrixStyle style) {
  Operation operation{.op = Op::MatrixMultiply};
  MatrixForm form = takeForm(s, style);
  takeLayout(s, form, MatrixRole::A);
  takeLayout(s, form, MatrixRole::B);
  operation.type = s.takeType({F16, F32, F64, S32});
  const Type second = s.takeType();
  if (style == Wmma && s.peekType() == None) {
    std::tie(operation.sourceType, form.bType, form.cType) = std::tuple(F16, F16, second);
  } else {
    operation.sourceType = second;
    form.bType = s.takeType();
    form.cType = s.takeType();
  }
  operation.detail = asDetail(form);

  takeArithmetic(s, operation);
  return operation;
}

void checkTypes(Statement& s, const Operation& operation) {
  const auto [a, b, c, d] = MultiplyFragments(operation);
  checkFragment(s, a);
  if (representative(a.type) != representative(b.type) || !accumulatesIn(a.type, c.type) ||
      !accumulatesIn(a.type, d.type))
    s.fail("the types of the matrices do not go together");
}

uint32_t readSelector(Statement& s, size_t operand, const Fragment& a) {
  const uint64_t selector = s.immediate(s.operand(operand));
  if (selector >= 4 / metadataLanes(a)) s.fail("the sparsity selector is out of range");
  return selector;
}

void lowerMultiply(Statement& s, MatrixStyle style) {
  Operation operation = takeMultiply(s, style);
  const auto [a, b, c, d] = MultiplyFragments(operation);
  checkTypes(s, operation);
  const bool hasAnyLayout = style == Wmma ? bitsOf(a.type) >= 8 : a.form.k == 4 && a.type == F16;
  if (!hasAnyLayout) {
    requireLinesAlongK(s, a);
    requireLinesAlongK(s, b);
  }

  std::vector<Value> sources = wholeWarp(s);
  appendFragment(s, sources, 1, a);
  appendFragment(s, sources, 2, b);
  appendFragment(s, sources, 3, c);
  if (style == SparseMma) {
    sources.push_back(s.read(4, B32));
    operation.index = readSelector(s, 5, a);
  }
  produce(s, operation, std::move(sources), d.registers(), d.registerBits());
}

void lowerMma(Statement& s) {
  lowerMultiply(s, s.takeAny({"sp", "sp::ordered_metadata"}) ? SparseMma : Mma);
}

/// An operand that must be one of two constants. Gives whether it is the second.
bool readChoice(Statement& s, size_t operand, int64_t first, int64_t second) {
  const auto value = static_cast<int64_t>(s.immediate(s.operand(operand)));
  if (value != first && value != second)
    s.fail("operand {} must be {} or {}", operand + 1, first, second);
  return value == second;
}

void lowerWarpgroupMultiply(Statement& s) {
  const bool isSparse = s.take("sp");
  Operation operation{.op = Op::WarpgroupMultiply,
                      .type = s.takeType({F16, F32, S32}),
                      .sourceType = s.takeType({F16, BF16, TF32, E4M3, E5M2, S8, U8, B1})};
  const unsigned bits = bitsOf(operation.sourceType);
  MatrixForm form{16,
                  8,
                  static_cast<uint16_t>((isSparse ? 512 : 256) / bits),
                  isSparse ? SparseMma : Mma,
                  0,
                  s.takeType(),
                  operation.type};
  unsigned pieces = 1;
  while (!s.take(fmt::format("m64n{}k{}", 8 * pieces, form.k)))
    if (++pieces > 32) s.fail("the shape is missing or unknown");
  takeArithmetic(s, operation);

  std::vector<Value> sources = wholeWarp(s);
  const bool isShared = !s.operand(1).is(Operand::Kind::Vector);
  appendRegisters(s, sources, 1, isShared ? 1 : 4, isShared ? 64 : 32);
  sources.push_back(s.read(2, B64));
  size_t next = isSparse ? 5 : 3;
  if (isSparse) sources.push_back(s.read(3, B32));
  sources.push_back(s.read(next++, Pred));
  const auto readFlag = [&](int64_t off, int64_t on) { return readChoice(s, next++, off, on); };
  for (unsigned factor = 0; factor < 2 && isFloat(operation.type); ++factor)
    operation.index ^= readFlag(1, -1) ? 1 : 0;
  if (bits == 16 && isShared && readFlag(0, 1)) form.setColumnMajor(MatrixRole::A);
  if (bits != 16 || !readFlag(0, 1)) form.setColumnMajor(MatrixRole::B);
  operation.detail = asDetail(form);
  checkTypes(s, operation);
  if (isSparse) operation.index += 2 * readSelector(s, 4, MultiplyFragments(operation).a);

  const unsigned sums = pieces * MultiplyFragments(operation).d.registers();
  appendRegisters(s, sources, 0, sums);
  produce(s, operation, std::move(sources), sums);
}

void lowerWgmma(Statement& s) {
  s.needsSpecific(90);
  takeWarpWide(s);
  if (s.take("mma_async"))
    lowerWarpgroupMultiply(s);
  else if (!lowerGroup(s, AsyncGroup::Products))
    s.require("fence"); // The order of register accesses is that of their values.
}

/// Reads an address into `sources` and `operation`, whose space is set.
void appendAddress(Statement& s, Operation& operation, std::vector<Value>& sources,
                   size_t operand) {
  const Address address = s.address(s.operand(operand), operation.space);
  operation.offset = address.offset;
  sources.push_back(address.base);
}

void lowerFragmentMove(Statement& s, bool isStore) {
  using enum MatrixRole;
  const auto role = isStore
                        ? s.require<MatrixRole>("matrix", {{"d", Accumulator}})
                        : s.require<MatrixRole>("matrix", {{"a", A}, {"b", B}, {"c", Accumulator}});
  MatrixForm form = takeForm(s, Wmma);
  takeLayout(s, form, role);
  Operation operation{.op = isStore ? Op::FragmentStore : Op::FragmentLoad,
                      .type = s.takeType(),
                      .mode = asMode(role),
                      .space = s.takeSpace(),
                      .detail = asDetail(form)};
  const Fragment fragment = movedFragment(operation);
  checkFragment(s, fragment);
  if (bitsOf(fragment.type) < 8) requireLinesAlongK(s, fragment);
  if (operation.space > Space::Shared) s.fail("a matrix must be in global or shared memory");

  std::vector<Value> sources = wholeWarp(s);
  appendAddress(s, operation, sources, isStore ? 0 : 1);
  const unsigned denseStride = form.isColumnMajor(role) ? fragment.rows() : fragment.columns();
  sources.push_back(s.operandCount() > 2 ? s.read(2, B32) : s.constant(32, denseStride));
  if (!isStore)
    return produce(s, operation, std::move(sources), fragment.registers(), fragment.registerBits());
  appendFragment(s, sources, 1, fragment);
  s.append(operation, {}, std::move(sources));
}

void lowerWmma(Statement& s) {
  if (s.take("mma")) return lowerMultiply(s, Wmma);
  lowerFragmentMove(s, s.require<bool>("operation", {{"load", false}, {"store", true}}));
}

void takeTile(Statement& s) {
  takeWarpWide(s);
  if (!s.take("m8n8")) s.unsupported();
  s.takeType({B16});
}

void lowerTileMove(Statement& s) {
  const bool isStore = s.opcode() == "stmatrix";
  takeTile(s);
  const auto tiles = s.require<unsigned>("number of matrices", {{"x1", 1}, {"x2", 2}, {"x4", 4}});
  Operation operation{.op = isStore ? Op::TileStore : Op::TileLoad,
                      .mode = s.take("trans"),
                      .space = takeSharedOrGeneric(s)};
  std::vector<Value> sources = wholeWarp(s);
  appendAddress(s, operation, sources, isStore ? 0 : 1);
  if (!isStore) return produce(s, operation, std::move(sources), tiles);
  appendRegisters(s, sources, 1, tiles);
  s.append(operation, {}, std::move(sources));
}

void lowerMovmatrix(Statement& s) {
  takeTile(s);
  s.require("trans");
  std::vector<Value> sources = wholeWarp(s);
  appendRegisters(s, sources, 1, 1);
  produce(s, {.op = Op::MatrixTranspose}, std::move(sources), 1);
}

constexpr Handler handlers[] = {
    {"wmma", lowerWmma, 70},           {"mma", lowerMma, 70},
    {"ldmatrix", lowerTileMove, 75},   {"stmatrix", lowerTileMove, 90},
    {"movmatrix", lowerMovmatrix, 75}, {"wgmma", lowerWgmma, 90},
};

} // namespace

std::span<const Handler> matrixHandlers() { return handlers; }

} // namespace heddle::ptx
