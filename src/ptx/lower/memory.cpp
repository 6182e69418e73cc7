// Loads, stores, atomics, and the hints that only steer caches.

#include "ptx/lower/body.h"
#include "ptx/lower/handlers.h"
#include "ptx/lower/parameters.h"

namespace heddle::ptx {
namespace {

using ir::AtomicOp;
using ir::CacheHint;
using ir::Op;
using ir::Order;
using ir::Space;
using ir::Type;
using ir::Value;
using enum ir::Type;

/// The values that an access moves.
struct Data {
  Type type;
  unsigned count;

  unsigned bits() const { return bitsOf(type); }
};

Data takeData(Statement& statement, std::initializer_list<Type> allowed) {
  const unsigned lanes = statement.takeVector();
  const Type type = statement.takeType(allowed);
  const unsigned bits = bitsOf(type) * lanes;
  if (bits > 256 || (type == B128 && lanes > 1)) statement.fail("the vector is too wide");
  if (bits > 128) statement.needs(100);
  if (type != B128) return {type, lanes};
  statement.needs(70);
  return {B64, 2};
}

Data takePlainData(Statement& statement) {
  return takeData(statement, {B8, B16, B32, B64, B128, U8, U16, U32, U64, S8, S16, S32, S64, F16,
                              F16x2, F32, F64});
}

std::vector<Value> readData(Statement& statement, size_t index, Data data) {
  std::vector<Value> values;
  values.reserve(data.count + 1);
  for (const Operand& part : statement.parts(statement.operand(index), data.count))
    values.push_back(statement.readLow(part, data.type));
  return values;
}

void writeData(Statement& statement, std::span<const Value> values, Type type) {
  const std::span<const Operand> destinations =
      statement.parts(statement.operand(0), values.size());
  for (size_t i = 0; i < values.size(); ++i)
    statement.writeExtended(destinations[i], values[i], type);
}

/// The policy is the operand after the `usual` ones.
void takeCachePolicy(Statement& statement, size_t usual) {
  if (!statement.take("L2::cache_hint")) return;
  statement.needs(80);
  statement.read(usual, B64);
}

void takeEvictionHints(Statement& statement) {
  if (statement.takeAny({"L1::evict_normal", "L1::evict_unchanged", "L1::evict_first",
                         "L1::evict_last", "L1::no_allocate"}))
    statement.needs(70);
  if (statement.takeAny({"L2::evict_normal", "L2::evict_first", "L2::evict_last"}))
    statement.needs(100);
  takeCachePolicy(statement, 2);
}

void takeOrdering(Statement& statement, ir::Operation& access) {
  if (statement.take("mmio")) statement.needs(70);
  access.order = statement.takeOrder().value_or(Order::Weak);
  if (access.order == Order::Weak || access.order == Order::Volatile) return;
  const Order strongest = access.op == Op::Load ? Order::Acquire : Order::Release;
  if (access.order != Order::Relaxed && access.order != strongest)
    statement.fail("this access cannot have that memory order");
  const std::optional<ir::Scope> scope = statement.takeScope();
  if (!scope) statement.fail("the scope is missing");
  access.scope = *scope;
}

void takeLoadModifiers(Statement& statement, ir::Operation& access) {
  takeOrdering(statement, access);
  access.cache = statement
                     .take<CacheHint>({{"ca", CacheHint::All},
                                       {"cg", CacheHint::Global},
                                       {"cs", CacheHint::Streaming},
                                       {"lu", CacheHint::LastUse},
                                       {"cv", CacheHint::Uncached}})
                     .value_or(CacheHint::Default);
  if (access.cache != CacheHint::Default) statement.needs(20);
  if (access.space == Space::Global && access.order == Order::Weak && statement.take("nc")) {
    needsUnlessRetargeted(statement, 32);
    if (statement.target() >= 32) access.cache = CacheHint::ReadOnly;
  }
  if (const auto size = statement.takeAny({"L2::64B", "L2::128B", "L2::256B"}))
    statement.needs(size == 2 ? 80 : 75);
  takeEvictionHints(statement);
}

void takeStoreModifiers(Statement& statement, ir::Operation& access) {
  takeOrdering(statement, access);
  if (const auto cache = statement.take<CacheHint>({{"wb", CacheHint::Default},
                                                    {"cg", CacheHint::Global},
                                                    {"cs", CacheHint::Streaming},
                                                    {"wt", CacheHint::WriteThrough}})) {
    access.cache = *cache;
    statement.needs(20);
  }
  takeEvictionHints(statement);
}

/// The device function's parameter that `address` names, if it does and values hold it.
const Operand* heldParameter(const Operand& address, Space space) {
  if (space != Space::Param || !address.is(Operand::Kind::Address) || address.value ||
      address.elements.size() != 1)
    return nullptr;
  const Operand& base = address.elements.front();
  return base.symbol && base.symbol->kind == Symbol::Kind::Parameter ? &base : nullptr;
}

/// A .param address is local unless it is that of a kernel's parameter.
Space spaceOfParameter(const Statement& statement, const Operand& address, bool isOfKernel) {
  const Symbol* symbol = address.elements.empty() ? nullptr : address.elements.front().symbol;
  if (symbol) return symbol->kind == Symbol::Kind::KernelParameter ? Space::Param : Space::Local;
  return isOfKernel || statement.body.declaration.isKernel ? Space::Param : Space::Local;
}

void load(Statement& statement) {
  const bool isOfKernel = statement.has("param::entry");
  const Data data = takePlainData(statement);
  ir::Operation access{
      .op = Op::Load, .type = ir::integerType(data.bits()), .space = statement.takeSpace()};
  if (!statement.modifiers().empty() && statement.opcode() == "ld")
    takeLoadModifiers(statement, access);

  const Operand& source = statement.operand(1);
  std::vector<Value> values;
  if (const Operand* parameter = heldParameter(source, access.space)) {
    values = loadParameter(statement, *parameter->symbol, parameter->bits,
                           {data.count, static_cast<uint8_t>(data.bits())});
  } else {
    if (access.space == Space::Param)
      access.space = spaceOfParameter(statement, source, isOfKernel);
    const Value address = placeAccess(statement, source, access);
    values = statement.newValues(data.count, data.bits());
    statement.append(access, values, {address});
  }
  writeData(statement, values, data.type);
}

void store(Statement& statement) {
  const Data data = takePlainData(statement);
  ir::Operation access{
      .op = Op::Store, .type = ir::integerType(data.bits()), .space = statement.takeSpace()};
  if (!statement.modifiers().empty()) takeStoreModifiers(statement, access);

  const Operand& destination = statement.operand(0);
  std::vector<Value> values = readData(statement, 1, data);
  if (const Operand* parameter = heldParameter(destination, access.space)) {
    storeParameter(statement, *parameter->symbol, parameter->bits, values);
    return;
  }
  if (access.space == Space::Param) access.space = spaceOfParameter(statement, destination, false);
  if (access.space == Space::Param || access.space == Space::Const)
    statement.fail("constant memory and a kernel's parameters are read-only");
  values.insert(values.begin(), placeAccess(statement, destination, access));
  statement.append(access, {}, std::move(values));
}

Data takeAtomicData(Statement& statement, AtomicOp op) {
  const bool isVector = statement.has("v2") || statement.has("v4") || statement.has("v8");
  if (isVector || statement.has("b128")) statement.needs(90);
  if (statement.take("noftz")) {
    if (op != AtomicOp::Add && (!isVector || (op != AtomicOp::Min && op != AtomicOp::Max)))
      statement.fail("this operation does not take half types");
    return takeData(statement, {F16, F16x2, BF16, BF16x2});
  }
  if (isVector && op != AtomicOp::Add) statement.fail("this operation does not take vectors");
  if (isVector) return takeData(statement, {F32});
  switch (op) {
  case AtomicOp::Add: return takeData(statement, {U32, S32, U64, S64, F32, F64});
  case AtomicOp::Min:
  case AtomicOp::Max: return takeData(statement, {U32, S32, U64, S64});
  case AtomicOp::Inc:
  case AtomicOp::Dec: return takeData(statement, {U32});
  case AtomicOp::CompareSwap: return takeData(statement, {B16, B32, B64, B128});
  case AtomicOp::Exchange: return takeData(statement, {B32, B64, B128});
  default: return takeData(statement, {B32, B64});
  }
}

unsigned atomicTarget(AtomicOp op, Type type, Space space) {
  switch (type) {
  case F32: return 20;
  case F64:
  case F16x2: return 60;
  case B16:
  case F16: return 70;
  case BF16:
  case BF16x2: return 90;
  default: break;
  }
  if (bitsOf(type) == 32) return space == Space::Shared ? 12 : 11;
  if (op != AtomicOp::Add && op != AtomicOp::Exchange && op != AtomicOp::CompareSwap) return 32;
  return space == Space::Shared ? 20 : 12;
}

void atomic(Statement& statement) {
  using enum AtomicOp;
  const bool hasResult = statement.opcode() == "atom";
  const AtomicOp op = takeAtomicOp(statement);
  if (!hasResult && (op == Exchange || op == CompareSwap))
    statement.fail("only atom has this operation");
  const Data data = takeAtomicData(statement, op);
  const bool isUntyped = info(data.type).kind == ir::TypeKind::Bits;
  ir::Operation access{.op = Op::Atomic,
                       .type = isUntyped ? ir::integerType(data.bits()) : data.type,
                       .mode = asMode(op),
                       .space = statement.takeSpace(),
                       .order = statement.takeOrder().value_or(Order::Relaxed),
                       .scope = statement.takeScope().value_or(ir::Scope::Gpu)};
  if (access.space != Space::Generic && access.space != Space::Global && !isShared(access.space))
    statement.fail("atomics work on global and shared memory only");
  if (access.order < Order::Relaxed || access.order == Order::Sequential)
    statement.fail("an atomic cannot have that memory order");
  statement.needs(atomicTarget(op, data.type, access.space));

  size_t index = hasResult ? 1 : 0;
  std::vector sources{placeAccess(statement, statement.operand(index++), access)};
  for (unsigned inputs = op == CompareSwap ? 2 : 1; inputs > 0; --inputs)
    for (const Value value :
         statement.readVector(statement.operand(index++), data.type, data.count))
      sources.push_back(value);
  takeCachePolicy(statement, index);

  const bool isUsed = hasResult && !statement.operand(0).is(Operand::Kind::Sink);
  const std::vector<Value> results = statement.newValues(hasResult ? data.count : 0, data.bits());
  statement.append(access, results, std::move(sources));
  if (isUsed) statement.writeVector(statement.operand(0), results);
}

/// Each location of a multimem address is on another device, and Heddle's addresses have only one.
void multimem(Statement& statement) {
  const Op op = statement.require<Op>(
      "operation", {{"ld_reduce", Op::Load}, {"st", Op::Store}, {"red", Op::Atomic}});
  const AtomicOp reduction = op == Op::Store ? AtomicOp::Add : takeAtomicOp(statement);
  if (reduction > AtomicOp::Xor) statement.fail("multimem does not have this operation");
  if (op == Op::Load) statement.take("acc::f32");
  const Data data =
      takeData(statement, {B32, B64, U32, U64, S32, S64, F16, F16x2, BF16, BF16x2, F32, F64});
  const bool keepsType = op == Op::Atomic && info(data.type).kind != ir::TypeKind::Bits;
  const ir::Operation access{.op = op,
                             .type = keepsType ? data.type : ir::integerType(data.bits()),
                             .mode = asMode(op == Op::Atomic ? reduction : AtomicOp{}),
                             .space = statement.take("global") ? Space::Global : Space::Generic,
                             .order = statement.takeOrder().value_or(Order::Relaxed),
                             .scope = statement.takeScope().value_or(ir::Scope::System)};
  std::vector sources{wholeAddress(statement, op == Op::Load ? 1 : 0, access.space)};
  const std::vector<Value> results =
      statement.newValues(op == Op::Load ? data.count : 0, data.bits());
  if (op != Op::Load)
    for (const Value value : readData(statement, 1, data)) sources.push_back(value);
  statement.append(access, results, std::move(sources));
  if (op == Op::Load) statement.writeVector(statement.operand(0), results);
}

// The hints below change no result, and cannot fault.

void prefetch(Statement& statement) {
  const Space space = statement.takeSpace();
  const auto level =
      statement.takeAny({"L1", "L2", "L2::evict_last", "L2::evict_normal", "tensormap"});
  if (!level) statement.fail("the cache level is missing");
  statement.needs(*level == 4 ? 90 : *level >= 2 ? 80 : 20);
  statement.address(statement.operand(0), space);
}

void hintRange(Statement& statement) {
  statement.require(statement.opcode() == "discard" ? "L2" : "L2::evict_normal");
  statement.address(statement.operand(0),
                    statement.take("global") ? Space::Global : Space::Generic);
  statement.immediate(statement.operand(1));
}

void createPolicy(Statement& statement) {
  statement.takeType({B64});
  if (statement.take("cvt")) {
    statement.require("L2");
    statement.write(0, statement.read(1, B64));
    return;
  }
  if (!statement.takeAny(
          {"L2::evict_last", "L2::evict_normal", "L2::evict_first", "L2::evict_unchanged"}))
    statement.fail("the eviction priority is missing");
  statement.takeAny({"L2::evict_first", "L2::evict_unchanged"});
  if (statement.take("range")) {
    statement.address(statement.operand(1),
                      statement.take("global") ? Space::Global : Space::Generic);
    statement.read(2, U32);
    statement.read(3, U32);
  } else {
    statement.require("fractional");
    if (statement.operandCount() > 1) statement.read(1, F32);
  }
  statement.write(0, statement.constant(64, 0)); // A policy is opaque.
}

constexpr Handler handlers[] = {
    {"ld", load},
    {"ldu", load, 20},
    {"st", store},
    {"atom", atomic},
    {"red", atomic},
    {"multimem", multimem, 90},
    {"prefetch", prefetch},
    {"prefetchu", prefetch},
    {"applypriority", hintRange, 80},
    {"discard", hintRange, 80},
    {"createpolicy", createPolicy, 80},
};

} // namespace

AtomicOp takeAtomicOp(Statement& statement) {
  // In the order of AtomicOp.
  const auto op =
      statement.takeAny({"add", "min", "max", "and", "or", "xor", "inc", "dec", "exch", "cas"});
  if (!op) statement.fail("the operation is missing or unknown");
  return static_cast<AtomicOp>(*op);
}

std::span<const Handler> memoryHandlers() { return handlers; }

} // namespace heddle::ptx
