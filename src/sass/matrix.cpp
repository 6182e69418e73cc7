// Tensor-core instructions, whose fragments are laid out as those of PTX's `mma`.
#include "ir/matrix.h"

#include "ir/async.h"
#include "sass/statement.h"
#include "support/text.h"

#include <fmt/core.h>

namespace heddle::sass {
namespace {

using arch::OpClass;
using ir::MatrixForm;
using ir::Op;
using ir::Type;

MatrixForm takeShape(Statement& s) {
  MatrixForm form = s.require<MatrixForm>({{"884", {8, 8, 4}},
                                           {"8x8x4", {8, 8, 4}},
                                           {"8816", {8, 8, 16}},
                                           {"8832", {8, 8, 32}},
                                           {"88128", {8, 8, 128}},
                                           {"1684", {16, 8, 4}},
                                           {"16x8x4", {16, 8, 4}},
                                           {"1688", {16, 8, 8}},
                                           {"16x8x8", {16, 8, 8}},
                                           {"16816", {16, 8, 16}},
                                           {"16x8x16", {16, 8, 16}},
                                           {"16832", {16, 8, 32}},
                                           {"16864", {16, 8, 64}},
                                           {"168128", {16, 8, 128}},
                                           {"168256", {16, 8, 256}}});
  form.setColumnMajor(ir::MatrixRole::B);
  return form;
}

/// The types of a product, which the opcode's first letter and its modifiers give.
struct Product {
  ir::Operation operation;
  Type bType = Type::None;

  explicit Product(Statement& s) {
    using enum Type;
    using enum ir::Rounding;
    Type &sum = operation.type, &factor = operation.sourceType;
    const auto takeByte = [&] {
      return s.require<Type>(
          {{"U8", U8}, {"S8", S8}, {"U4", U4}, {"S4", S4}, {"E4M3", E4M3}, {"E5M2", E5M2}});
    };
    switch (s.line.mnemonic[0]) {
    case 'H':
      sum = takeFloatSum(s);
      factor = bType = s.take<Type>({{"BF16", BF16}, {"TF32", TF32}}).value_or(F16);
      break;
    case 'D':
      sum = factor = bType = F64;
      operation.rounding =
          s.take<ir::Rounding>({{"RZ", Zero}, {"RM", Down}, {"RP", Up}}).value_or(Default);
      break;
    case 'B':
      s.allow({"POPC"});
      sum = S32;
      factor = bType = B1;
      operation.mode = asMode(s.require<ir::MatrixProduct>(
          {{"AND", ir::MatrixProduct::And}, {"XOR", ir::MatrixProduct::Xor}}));
      break;
    default:
      factor = takeByte();
      bType = takeByte();
      sum = isFloat(factor) ? takeFloatSum(s) : S32;
      operation.saturate = s.take("SAT");
    }
  }

  static Type takeFloatSum(Statement& s) {
    return s.require<Type>({{"F16", Type::F16}, {"F32", Type::F32}});
  }

  ir::MultiplyFragments describe(Op op, MatrixForm form) {
    form.bType = bType;
    if (form.cType == Type::None) form.cType = operation.type;
    operation.op = op;
    operation.detail = asDetail(form);
    return ir::MultiplyFragments(operation);
  }
};

void append(Values& sources, const Values& more) {
  sources.insert(sources.end(), more.begin(), more.end());
}

/// Turing's m8n8k4 on halves takes several steps, each of which gives two registers of the result
/// from the two of C that it needs.
void multiplyStep(Statement& s, Product product, MatrixForm form, unsigned step) {
  form.cType = Product::takeFloatSum(s);
  form.columnMajorRoles = 0;
  const Token d = s.token();
  Values sources{wholeWarp};
  for (const ir::MatrixRole role : {ir::MatrixRole::A, ir::MatrixRole::B}) {
    if (Token(s.peek()).suffix == "COL") form.setColumnMajor(role);
    append(sources, s.vector(2));
  }
  const ir::MultiplyFragments fragments = product.describe(Op::MatrixMultiply, form);
  const Values c = s.vector(2);
  for (unsigned index = 0; index < fragments.c.registers(); ++index)
    sources.push_back(c[index % 2]);
  const Values sums = s.emit(product.operation, std::vector<uint8_t>(fragments.d.registers(), 32),
                             std::move(sources));
  const size_t first = size_t{2} * step;
  if (first >= sums.size()) Statement::unknownForm();
  s.write(d, Values{sums[first], sums[first + 1]});
}

void multiply(Statement& s) {
  Product product(s);
  MatrixForm form = takeShape(s);
  if (const auto step = s.take<unsigned>({{"STEP0", 0}, {"STEP1", 1}, {"STEP2", 2}, {"STEP3", 3}}))
    return multiplyStep(s, product, form, *step);
  if (s.take("SP")) form.style = ir::MatrixStyle::SparseMma;
  const ir::MultiplyFragments fragments = product.describe(Op::MatrixMultiply, form);
  const Token d = s.token();
  Values sources{wholeWarp};
  for (const ir::Fragment& fragment : {fragments.a, fragments.b, fragments.c})
    append(sources, s.vector(fragment.registers(), fragment.registerBits()));
  if (form.style == ir::MatrixStyle::SparseMma) {
    sources.push_back(s.integer());
    product.operation.index = s.number();
  }
  const std::vector<uint8_t> resultBits(fragments.d.registers(), fragments.d.registerBits());
  s.write(d, s.emit(product.operation, resultBits, std::move(sources)));
}

/// The products of m16n8 that each warp of a group does side by side.
unsigned takePieces(Statement& s, unsigned k) {
  constexpr unsigned mostPieces = 32;
  for (unsigned pieces = 1; pieces <= mostPieces; ++pieces)
    if (s.take(fmt::format("64x{}x{}", 8 * pieces, k))) return pieces;
  Statement::unknownForm();
}

void multiplyInGroup(Statement& s, const Token& d) {
  Product product(s);
  const bool isSparse = s.take("SP");
  const auto k = static_cast<uint16_t>((isSparse ? 512 : 256) / bitsOf(product.bType));
  MatrixForm form{16, 8, k, isSparse ? ir::MatrixStyle::SparseMma : ir::MatrixStyle::Mma};
  const unsigned pieces = takePieces(s, k);

  // `gdesc[UR4]` names A's descriptor and then B's, and has their options after it.
  Values sources{wholeWarp};
  const bool isShared = s.peek().starts_with("gdesc");
  const Token a = isShared ? Token(between(s.peek(), "[", "]")) : s.token();
  for (unsigned word = 0; word < (isShared ? 1 : 4); ++word)
    sources.push_back(s.read(a, isShared ? 64 : 32, word));
  const std::string_view descriptors = s.word();
  sources.push_back(s.read(Token(between(descriptors, "[", "]")), 64, 2));
  bool negates = a.negated, transposesB = false;
  for (const std::string_view option : split(descriptors, '.')) {
    if (option == "negA" || option == "negB")
      negates = !negates;
    else if (option == "tnspA")
      form.setColumnMajor(ir::MatrixRole::A);
    else if (option == "tnspB")
      transposesB = true;
    else if (!option.starts_with("gdesc["))
      Statement::unknownForm();
  }
  if (!transposesB) form.setColumnMajor(ir::MatrixRole::B);

  const unsigned sums = pieces * product.describe(Op::WarpgroupMultiply, form).d.registers();
  const Values c = s.vector(sums);
  const Value addsC = s.atPredicate() ? s.predicate() : immediate(1, 1);
  if (isSparse) sources.push_back(s.integer());
  sources.push_back(addsC);
  append(sources, c);
  const int64_t selector = parseInteger(s.peek()) ? s.number() : 0;
  product.operation.index = 2 * selector + (negates ? 1 : 0);
  s.write(d, s.emit(product.operation, std::vector<uint8_t>(sums, 32), std::move(sources)));
}

/// The last product of a group closes it. An empty group is closed by one that has no result.
void warpgroupMultiply(Statement& s) {
  const Token d = s.token();
  if (d.name == "RZ" && s.take("64x8x16") && s.take("F16")) {
    while (s.remaining() > 1) s.word();
  } else {
    multiplyInGroup(s, d);
  }
  if (s.peek() != "gsb0") return;
  s.word();
  s.emit({.op = Op::AsyncCommit, .mode = asMode(ir::AsyncGroup::Products)}, {}, {});
}

/// ARRIVE orders accesses to registers, whose order here is that of their values.
void awaitWarpgroup(Statement& s) {
  if (s.take("ARRIVE")) return;
  if (!s.take("DEPBAR") || !s.take("LE") || s.word() != "gsb0") Statement::unknownForm();
  s.emit({.op = Op::AsyncWait,
          .mode = asMode(ir::AsyncGroup::Products),
          .detail = static_cast<uint64_t>(s.number())},
         {}, {});
}

ir::Operation takeTileMove(Statement& s, Op op) {
  s.allow({"16"});
  return {.op = op,
          .type = Type::B16,
          .mode = s.require<uint8_t>({{"M88", 0}, {"MT88", 1}}),
          .space = ir::Space::Shared};
}

unsigned takeTileCount(Statement& s) { return s.take<unsigned>({{"2", 2}, {"4", 4}}).value_or(1); }

void loadTiles(Statement& s) {
  const Token d = s.token();
  s.write(d, s.emit(takeTileMove(s, Op::TileLoad), std::vector<uint8_t>(takeTileCount(s), 32),
                    {wholeWarp, s.flatAddress(ir::Space::Shared)}));
}

void storeTiles(Statement& s) {
  Values sources{wholeWarp, s.flatAddress(ir::Space::Shared)};
  append(sources, s.vector(takeTileCount(s)));
  s.emit(takeTileMove(s, Op::TileStore), {}, std::move(sources));
}

void transpose(Statement& s) {
  s.allow({"16", "MT88"});
  const Token d = s.token();
  s.write(d,
          s.compute({.op = Op::MatrixTranspose, .type = Type::B16}, 32, {wholeWarp, s.integer()}));
}

constexpr Handler handlers[] = {
    {"HMMA", multiply, OpClass::Matrix},           {"QMMA", multiply, OpClass::Matrix},
    {"IMMA", multiply, OpClass::Matrix},           {"DMMA", multiply, OpClass::Matrix},
    {"BMMA", multiply, OpClass::Matrix},           {"HGMMA", warpgroupMultiply, OpClass::Matrix},
    {"QGMMA", warpgroupMultiply, OpClass::Matrix}, {"IGMMA", warpgroupMultiply, OpClass::Matrix},
    {"BGMMA", warpgroupMultiply, OpClass::Matrix}, {"WARPGROUP", awaitWarpgroup, OpClass::Move},
    {"LDSM", loadTiles, OpClass::Shared},          {"STSM", storeTiles, OpClass::Shared},
    {"MOVM", transpose, OpClass::Shuffle},
};

} // namespace

std::span<const Handler> matrixHandlers() { return handlers; }

} // namespace heddle::sass
