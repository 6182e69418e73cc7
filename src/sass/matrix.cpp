// Tensor-core instructions, whose fragments are laid out as those of PTX's `mma`.
#include "ir/matrix.h"
#include "sass/statement.h"

namespace heddle::sass {
namespace {

using arch::OpClass;
using ir::MatrixForm;
using ir::Op;
using ir::Type;

Value wholeWarp() { return immediate(~0U); }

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

void multiply(Statement& s, ir::Operation operation, Type bType) {
  MatrixForm form = takeShape(s);
  if (s.take("SP")) form.style = ir::MatrixStyle::SparseMma;
  form.bType = bType;
  form.cType = operation.type;
  operation.op = Op::MatrixMultiply;
  operation.detail = asDetail(form);
  const ir::MultiplyFragments fragments(operation);
  const Token d = s.token();
  Values sources{wholeWarp()};
  for (const ir::Fragment& fragment : {fragments.a, fragments.b, fragments.c})
    for (const Value value : s.vector(fragment.registers(), fragment.registerBits()))
      sources.push_back(value);
  if (form.style == ir::MatrixStyle::SparseMma) {
    sources.push_back(s.integer());
    operation.index = s.number();
  }
  const std::vector<uint8_t> resultBits(fragments.d.registers(), fragments.d.registerBits());
  s.write(d, s.emit(operation, resultBits, std::move(sources)));
}

void multiplyHalves(Statement& s) {
  using enum Type;
  const Type sum = s.require<Type>({{"F16", F16}, {"F32", F32}});
  const Type factor = s.take<Type>({{"BF16", BF16}, {"TF32", TF32}}).value_or(F16);
  multiply(s, {.type = sum, .sourceType = factor}, factor);
}

void multiplyIntegers(Statement& s) {
  using enum Type;
  const auto factor = [&] {
    return s.require<Type>({{"U8", U8}, {"S8", S8}, {"U4", U4}, {"S4", S4}});
  };
  const Type a = factor(), b = factor();
  multiply(s, {.type = S32, .sourceType = a, .saturate = s.take("SAT")}, b);
}

void multiplyDoubles(Statement& s) {
  using enum ir::Rounding;
  const auto rounding =
      s.take<ir::Rounding>({{"RZ", Zero}, {"RM", Down}, {"RP", Up}}).value_or(Default);
  multiply(s, {.type = Type::F64, .sourceType = Type::F64, .rounding = rounding}, Type::F64);
}

void multiplyBits(Statement& s) {
  using enum ir::MatrixProduct;
  s.allow({"POPC"});
  const auto product = s.require<ir::MatrixProduct>({{"AND", And}, {"XOR", Xor}});
  multiply(s, {.type = Type::S32, .sourceType = Type::B1, .mode = asMode(product)}, Type::B1);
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
                    {wholeWarp(), s.flatAddress(ir::Space::Shared)}));
}

void storeTiles(Statement& s) {
  Values sources{wholeWarp(), s.flatAddress(ir::Space::Shared)};
  for (const Value tile : s.vector(takeTileCount(s))) sources.push_back(tile);
  s.emit(takeTileMove(s, Op::TileStore), {}, std::move(sources));
}

void transpose(Statement& s) {
  s.allow({"16", "MT88"});
  const Token d = s.token();
  s.write(
      d, s.compute({.op = Op::MatrixTranspose, .type = Type::B16}, 32, {wholeWarp(), s.integer()}));
}

constexpr Handler handlers[] = {
    {"HMMA", multiplyHalves, OpClass::Matrix},  {"IMMA", multiplyIntegers, OpClass::Matrix},
    {"DMMA", multiplyDoubles, OpClass::Matrix}, {"BMMA", multiplyBits, OpClass::Matrix},
    {"LDSM", loadTiles, OpClass::Shared},       {"STSM", storeTiles, OpClass::Shared},
    {"MOVM", transpose, OpClass::Shuffle},
};

} // namespace

std::span<const Handler> matrixHandlers() { return handlers; }

} // namespace heddle::sass
