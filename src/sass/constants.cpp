// Constant banks and relocations: the operands whose values the driver supplies.
#include "sass/statement.h"
#include "support/error.h"
#include "support/text.h"

#include <algorithm>

namespace heddle::sass {
namespace {

using ir::Op;
using ir::Space;

constexpr int64_t userBank = 3;

/// The fields of bank 0 that moved with sm_90.
struct DriverLayout {
  int64_t environment, userBankAddress, descriptor;
};
constexpr DriverLayout beforeHopper{0x88, 0x50, 0x118}, hopper{0x40, 0xd0, 0x208};

const Object::Kernel& kernelOf(const Statement& s) {
  return s.setting.object.kernels.at(s.setting.kernel);
}

Value variableAddress(Statement& s, uint32_t variable, int64_t offset = 0) {
  const Space space = s.setting.object.module.variables[variable].space;
  const unsigned bits = space == Space::Shared ? 32 : 64;
  const Value start = s.compute(
      {.op = Op::VariableAddress, .type = ir::integerType(bits), .space = space, .index = variable},
      bits, {});
  return s.binary(Op::Add, start, immediate(offset, bits));
}

Value load(Statement& s, Space space, Value base, int64_t offset, unsigned bits) {
  return s.compute(
      {.op = Op::Load, .type = ir::integerType(bits), .space = space, .offset = offset}, bits,
      {base});
}

const Object::Bank& findBank(const Statement& s, int64_t number) {
  const Object& object = s.setting.object;
  const std::string name = fmt::format(".nv.constant{}", number);
  auto bank = object.banks.find(name + '.' + object.module.functions[s.setting.kernel].name);
  if (bank == object.banks.end()) bank = object.banks.find(name);
  if (bank == object.banks.end()) fail("the cubin has no constant bank {}", number);
  return bank->second;
}

std::optional<Value> wideDriverField(Statement& s, const DriverLayout& layout, int64_t offset) {
  if (offset == layout.descriptor) return immediate(0, 64);
  if (offset == layout.userBankAddress) return variableAddress(s, findBank(s, userBank).at(0));
  switch (offset) {
  case 0x18: return windowStart(s, Space::Shared);
  case 0x20: return windowStart(s, Space::Local);
  case 0x30: return s.special(ir::SpecialRegister::GridId);
  default: return std::nullopt;
  }
}

Value driverWord(Statement& s, int64_t offset) {
  using enum ir::SpecialRegister;
  constexpr int64_t environmentBytes = 128;
  const DriverLayout& layout = s.setting.object.architecture.version >= 90 ? hopper : beforeHopper;
  if (const auto wide = wideDriverField(s, layout, offset & ~7))
    return s.part(*wide, 32, offset / 4 % 2);
  if (offset >= layout.environment && offset < layout.environment + environmentBytes)
    return s.special(Environment, (offset - layout.environment) / 4);
  switch (offset) {
  case 0x0: return s.special(BlockSizeX);
  case 0x4: return s.special(BlockSizeY);
  case 0x8: return s.special(BlockSizeZ);
  case 0xc: return s.special(GridSizeX);
  case 0x10: return s.special(GridSizeY);
  case 0x14: return s.special(GridSizeZ);
  case 0x28: // The stack grows down from the end of the frame.
    return s.compute(
        {.op = Op::FrameAddress, .type = ir::Type::U32, .offset = kernelOf(s).usage.stackBytes}, 32,
        {});
  case 0x2c: return s.special(DynamicSharedSize);
  case 0x10c: return s.special(SmCount);
  default: fail("the driver's constant at {:#x} is unknown", offset);
  }
}

/// A word may reach past the last parameter.
Value readParameter(Statement& s, int64_t offset, unsigned bits) {
  const int64_t end = kernelOf(s).usage.parameterBytes;
  if (offset >= end) return immediate(0, bits);
  if (offset + bits / 8 <= end) return load(s, Space::Param, immediate(0), offset, bits);
  const Value low = readParameter(s, offset, bits / 2);
  return s.pack(low, readParameter(s, offset + bits / 16, bits / 2));
}

Value readBankZero(Statement& s, Statement::Address place, unsigned bits) {
  const int64_t offset = place.offset - kernelOf(s).parameterStart;
  if (!isZero(place.base)) return load(s, Space::Param, place.base, offset, bits);
  if (offset >= 0) return readParameter(s, offset, bits);
  const Value low = driverWord(s, place.offset & ~3);
  if (bits == 64) return s.pack(low, driverWord(s, place.offset + 4));
  return s.part(low, bits, place.offset % 4 * 8 / bits);
}

/// The compiler's banks never change, so they hold immediates and addresses.
Value readFixed(Statement& s, const ir::Variable& bank, uint64_t offset, unsigned bits) {
  for (const ir::Relocation& relocation : bank.relocations)
    if (offset - relocation.offset < relocation.bytes)
      return s.part(variableAddress(s, relocation.index, relocation.addend), bits,
                    (offset - relocation.offset) * 8 / bits);
  if (offset + bits / 8 > bank.contents.size()) fail("it reads past the end of its bank");
  uint64_t contents = 0;
  for (unsigned byte = 0; byte < bits / 8; ++byte)
    contents |= uint64_t{bank.contents[offset + byte]} << 8 * byte;
  return immediate(contents, bits);
}

} // namespace

Value sharedOrigin(Statement& s) {
  if (s.setting.object.addressesReservedShared()) return immediate(0);
  return variableAddress(s, kernelOf(s).sharedVariable);
}

Value windowStart(Statement& s, Space space) {
  return s.compute({.op = Op::ToGeneric, .type = ir::Type::U64, .space = space}, 64,
                   {space == Space::Shared ? sharedOrigin(s) : immediate(0)});
}

Value readConstant(Statement& s, std::string_view operand, unsigned bits, unsigned skippedBytes) {
  const std::optional<int64_t> number =
      parseInteger(between(operand.substr(0, operand.find(']') + 1), "[", "]"));
  if (!number) Statement::unknownForm();
  Statement::Address place = s.sum(between(operand.substr(operand.rfind('[')), "[", "]"), 32);
  place.offset += skippedBytes;
  return readConstant(s, *number, place, bits);
}

Value readConstant(Statement& s, int64_t bankNumber, Statement::Address place, unsigned bits) {
  if (bankNumber == 0) return readBankZero(s, place, bits);
  const Object::Bank& bank = findBank(s, bankNumber);
  const auto [start, variable] = *std::prev(bank.upper_bound(std::max<int64_t>(place.offset, 0)));
  if (bankNumber != userBank && isZero(place.base))
    return readFixed(s, s.setting.object.module.variables[variable], place.offset, bits);
  const Value index = isZero(place.base) ? immediate(0, 64) : s.resize(place.base, 64, true);
  return load(s, Space::Const, s.binary(Op::Add, variableAddress(s, variable), index),
              place.offset - start, bits);
}

Value readRelocation(Statement& s, std::string_view operand) {
  const Object& object = s.setting.object;
  std::string_view inner = between(operand, "(", ")");
  if (inner.starts_with('(')) inner = between(inner, "(", ")");
  const size_t plus = inner.find('+');
  const std::string_view symbol = trim(inner.substr(0, plus));
  const std::string_view addend =
      plus == std::string_view::npos ? "0" : trim(inner.substr(plus + 1));

  Value address;
  if (addend.ends_with("@srel")) {
    address = immediate(s.setting.listing.addressOf(addend.substr(0, addend.rfind('@'))), 64);
  } else {
    const uint64_t offset = s.read(Token(addend), 64).value;
    if (const auto variable = object.variables.find(symbol); variable != object.variables.end())
      address = variableAddress(s, variable->second, static_cast<int64_t>(offset));
    else if (const auto code = object.functions.find(symbol); code != object.functions.end())
      address = immediate(code->second.address + offset, 64);
    else
      fail("nothing defines {}", symbol);
  }
  return s.part(address, 32, operand.starts_with("32@hi") ? 1 : 0);
}

} // namespace heddle::sass
