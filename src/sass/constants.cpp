// Constant banks and relocations: the operands whose values the driver supplies.
#include "ir/environment.h"
#include "sass/statement.h"
#include "support/bits.h"
#include "support/error.h"
#include "support/text.h"

#include <algorithm>

namespace heddle::sass {
namespace {

using ir::Op;
using ir::Space;

constexpr int64_t userBank = 3;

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

Value kernelHandle(Statement& s, uint32_t kernel) {
  return s.compute({.op = Op::FunctionAddress, .type = ir::Type::U64, .index = kernel}, 64, {});
}

Value loadParameter(Statement& s, Value base, int64_t offset, unsigned bits) {
  return s.compute(
      {.op = Op::Load, .type = ir::integerType(bits), .space = Space::Param, .offset = offset},
      bits, {base});
}

std::string bankName(int64_t number) { return fmt::format(".nv.constant{}", number); }

const Object::Bank& findBank(const Statement& s, int64_t number) {
  const Object& object = s.setting.object;
  const std::string name = bankName(number);
  auto bank = object.banks.find(name + '.' + object.module.functions[s.setting.kernel].name);
  if (bank == object.banks.end()) bank = object.banks.find(name);
  if (bank == object.banks.end() || bank->second.empty())
    fail("the cubin has no constant bank {}", number);
  return bank->second;
}

/// The fields of bank 0 that moved with sm_90.
struct DriverLayout {
  int64_t environment, userBankAddress, descriptor, currentGraph;
};
constexpr DriverLayout beforeHopper{0x88, 0x50, 0x118, 0x130}, hopper{0x40, 0xd0, 0x208, 0x190};

bool isHopper(const Statement& s) { return s.setting.object.architecture.version >= 90; }

/// The generic address of the byte at `offset` from the start of the parameters.
Value parameterAddress(Statement& s, int64_t offset) {
  return s.binary(Op::Add, windowStart(s, Space::Param), immediate(offset, 64));
}

std::optional<Value> wideDriverField(Statement& s, const DriverLayout& layout, int64_t offset) {
  const Object::Kernel& kernel = kernelOf(s);
  if (offset == layout.descriptor) return immediate(0, 64);
  if (offset == layout.currentGraph) {
    const Value high = s.special(ir::SpecialRegister::Environment, ir::currentGraphRegisters);
    return s.pack(s.special(ir::SpecialRegister::Environment, ir::currentGraphRegisters + 1), high);
  }
  if (offset == layout.userBankAddress) {
    const auto bank = s.setting.object.banks.find(bankName(userBank));
    if (bank == s.setting.object.banks.end() || bank->second.empty()) return immediate(0, 64);
    return variableAddress(s, bank->second.at(0));
  }
  if (offset == 0x18) return windowStart(s, Space::Shared);
  if (offset == 0x20) return windowStart(s, Space::Local);
  if (offset == 0x30) return s.special(ir::SpecialRegister::GridId);
  if (offset == 0x40 && !isHopper(s)) return parameterAddress(s, -int64_t{kernel.parameterStart});
  if (offset == 0x198 && isHopper(s)) return parameterAddress(s, 0);
  if (offset == 0x1a0 && isHopper(s)) return parameterAddress(s, kernel.usage.parameterBytes);
  return std::nullopt;
}

Value alongAxis(Statement& s, ir::SpecialRegister x, int64_t axis) {
  return s.special(static_cast<ir::SpecialRegister>(asMode(x) + axis));
}

/// Code divides a block's place by the cluster's size as a product, which it rounds towards zero.
Value reciprocalAbove(Statement& s, Value size) {
  const Value real = s.compute({.op = Op::Convert,
                                .type = ir::Type::F32,
                                .sourceType = ir::Type::U32,
                                .rounding = ir::Rounding::Nearest},
                               32, {size});
  return s.compute({.op = Op::Rcp, .type = ir::Type::F32, .rounding = ir::Rounding::Up}, 32,
                   {real});
}

std::optional<Value> clusterWord(Statement& s, int64_t offset) {
  using enum ir::SpecialRegister;
  constexpr int64_t sizes = 0x144, reciprocals = 0x150, counts = 0x15c, end = 0x168;
  if (offset == 0x140) return s.special(IsExplicitCluster);
  if (offset == 0x188) {
    const Value area = s.binary(Op::Mul, s.special(ClusterSizeX), s.special(ClusterSizeY));
    return s.binary(Op::Mul, area, s.special(ClusterSizeZ));
  }
  if (offset < sizes || offset >= end) return std::nullopt;
  const int64_t axis = (offset - sizes) / 4 % 3;
  const Value size = alongAxis(s, ClusterSizeX, axis);
  if (offset >= counts) return s.binary(Op::Div, alongAxis(s, GridSizeX, axis), size);
  return offset >= reciprocals ? reciprocalAbove(s, size) : size;
}

Value driverWord(Statement& s, int64_t offset) {
  using enum ir::SpecialRegister;
  constexpr int64_t environmentBytes = 128;
  const Object::Kernel& kernel = kernelOf(s);
  const DriverLayout& layout = isHopper(s) ? hopper : beforeHopper;
  if (const auto wide = wideDriverField(s, layout, offset & ~7))
    return s.part(*wide, 32, offset / 4 % 2);
  if (offset >= layout.environment && offset < layout.environment + environmentBytes)
    return s.special(Environment, (offset - layout.environment) / 4);
  if (const auto word = isHopper(s) ? clusterWord(s, offset) : std::nullopt) return *word;
  const Value bankBytes = immediate(kernel.parameterStart + kernel.usage.parameterBytes);
  const uint32_t reserved = s.setting.object.reservedSharedBytes();
  switch (offset) {
  case 0x0:
  case 0x4:
  case 0x8: return alongAxis(s, BlockSizeX, offset / 4);
  case 0xc:
  case 0x10:
  case 0x14: return alongAxis(s, GridSizeX, offset / 4 - 3);
  case 0x28: // The stack grows down from the end of the frame, which is aligned for any access.
    return s.compute({.op = Op::FrameAddress,
                      .type = ir::Type::U32,
                      .offset = int64_t(roundUp(kernel.usage.stackBytes, 16))},
                     32, {});
  case 0x2c: return s.special(DynamicSharedSize);
  case 0x10c: return s.special(SmCount);
  case 0x114: return reserved != 0 ? immediate(reserved) : bankBytes;
  case 0x12c: return bankBytes;
  case 0x13c: return immediate(~0U); // A limit on %aggr_smem_size.
  case 0x18c: return immediate(0);   // Flags, which choose the scope of a fence between aliases.
  default: fail("the driver's constant at {:#x} is unknown", offset);
  }
}

/// A word may reach past the last parameter.
Value readParameter(Statement& s, int64_t offset, unsigned bits) {
  const int64_t end = kernelOf(s).usage.parameterBytes;
  if (offset >= end) return immediate(0, bits);
  if (offset + bits / 8 <= end) return loadParameter(s, immediate(0), offset, bits);
  const Value low = readParameter(s, offset, bits / 2);
  return s.pack(low, readParameter(s, offset + bits / 16, bits / 2));
}

Value readBankZero(Statement& s, Statement::Address place, unsigned bits) {
  const int64_t offset = place.offset - kernelOf(s).parameterStart;
  if (!isZero(place.base)) return loadParameter(s, place.base, offset, bits);
  if (offset >= 0) return readParameter(s, offset, bits);
  const Value low = driverWord(s, place.offset & ~3);
  if (bits == 64) return s.pack(low, driverWord(s, place.offset + 4));
  return s.part(low, bits, place.offset % 4 * 8 / bits);
}

/// The compiler's banks never change, so they hold immediates and addresses.
Value readFixed(Statement& s, const ir::Variable& bank, uint64_t offset, unsigned bits) {
  for (const ir::Relocation& relocation : bank.relocations)
    if (offset - relocation.offset < relocation.bytes)
      return s.part(relocation.isFunction ? kernelHandle(s, relocation.index)
                                          : variableAddress(s, relocation.index, relocation.addend),
                    bits, (offset - relocation.offset) * 8 / bits);
  if (offset > bank.contents.size() || bits / 8 > bank.contents.size() - offset)
    fail("it reads outside its bank");
  uint64_t contents = 0;
  for (unsigned byte = 0; byte < bits / 8; ++byte)
    contents |= uint64_t{bank.contents[offset + byte]} << 8 * byte;
  return immediate(contents, bits);
}

std::pair<int64_t, Statement::Address> locate(Statement& s, std::string_view operand) {
  const std::optional<int64_t> number =
      parseInteger(between(operand.substr(0, operand.find(']') + 1), "[", "]"));
  if (!number) Statement::unknownForm();
  return {*number, s.sum(between(operand.substr(operand.rfind('[')), "[", "]"), 32)};
}

Values loadFromBank(Statement& s, int64_t number, Statement::Address place,
                    const std::vector<uint8_t>& bits) {
  const Object::Bank& bank = findBank(s, number);
  const auto [start, variable] = *std::prev(bank.upper_bound(std::max<int64_t>(place.offset, 0)));
  const Value index = isZero(place.base) ? immediate(0, 64) : s.resize(place.base, 64, true);
  return s.emit({.op = Op::Load,
                 .type = ir::integerType(bits[0]),
                 .space = Space::Const,
                 .offset = place.offset - start},
                bits, {s.binary(Op::Add, variableAddress(s, variable), index)});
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
  auto [number, place] = locate(s, operand);
  place.offset += skippedBytes;
  return readConstant(s, number, place, bits);
}

Value readConstant(Statement& s, int64_t bankNumber, Statement::Address place, unsigned bits) {
  if (bankNumber == 0) return readBankZero(s, place, bits);
  if (bankNumber == userBank || !isZero(place.base))
    return loadFromBank(s, bankNumber, place, {static_cast<uint8_t>(bits)})[0];
  const uint32_t variable = findBank(s, bankNumber).begin()->second;
  return readFixed(s, s.setting.object.module.variables[variable], place.offset, bits);
}

Values readConstantPair(Statement& s, std::string_view operand) {
  const auto [number, place] = locate(s, operand);
  if (number == userBank) return loadFromBank(s, number, place, {32, 32});
  return {readConstant(s, number, place, 64)};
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
  if (symbol.starts_with("fun@fdesc(")) {
    const auto code = object.functions.find(between(symbol, "(", ")"));
    if (code == object.functions.end() || !code->second.kernel) fail("{} names no kernel", symbol);
    address = kernelHandle(s, *code->second.kernel);
  } else if (addend.ends_with("@srel")) {
    address = immediate(s.addressOf(addend.substr(0, addend.rfind('@'))), 64);
  } else {
    const uint64_t offset = s.read(Token(addend), 64).value;
    if (const auto variable = object.relocations.find(s.line.address);
        variable != object.relocations.end())
      address = variableAddress(s, variable->second, static_cast<int64_t>(offset));
    else if (const auto code = object.functions.find(symbol); code != object.functions.end())
      address = immediate(code->second.address + offset, 64);
    else
      fail("nothing defines {}", symbol);
  }
  return s.part(address, 32, operand.starts_with("32@hi") ? 1 : 0);
}

} // namespace heddle::sass
