// Branches, calls, and the ways in which a thread ends.

#include "ptx/lower/body.h"
#include "ptx/lower/handlers.h"
#include "ptx/lower/parameters.h"

namespace heddle::ptx {
namespace {

using ir::Op;
using ir::Type;
using ir::Value;
using Kind = Operand::Kind;

void branch(Statement& statement) {
  statement.take("uni");
  const Operand& label = statement.operand(0);
  if (label.is(Kind::Register)) statement.fail("a branch through a register is not supported");
  if (label.name.empty() || !label.selector.empty()) statement.fail("expected a label");
  Flow& flow = statement.body.flow;
  const Destination destination = flow.label(label.name, statement.location.ptxLine);
  const Value guard = statement.body.takeGuard();
  if (!guard) {
    flow.jump(destination, statement.location);
    return;
  }
  const ir::BlockId next = statement.function.newBlock();
  flow.branch(guard, destination, {next}, statement.location);
  flow.open(next, statement.location);
}

/// Ends the open block with a search for `index` among `choices`, the first of which is `first`.
void branchAmong(Statement& statement, Value index, std::span<const Destination> choices,
                 size_t first) {
  Flow& flow = statement.body.flow;
  if (choices.size() == 1) {
    flow.jump(choices.front(), statement.location);
    return;
  }
  const size_t half = choices.size() / 2;
  const std::span<const Destination> sides[] = {choices.first(half), choices.subspan(half)};
  Destination starts[2];
  for (const unsigned i : {0, 1})
    starts[i] =
        sides[i].size() == 1 ? sides[i].front() : Destination{statement.function.newBlock()};
  flow.branch(statement.compare(ir::Comparison::Lt, index, statement.constant(32, first + half)),
              starts[0], starts[1], statement.location);
  for (const unsigned i : {0, 1}) {
    if (sides[i].size() == 1) continue;
    flow.open(starts[i].block, statement.location);
    branchAmong(statement, index, sides[i], first + i * half);
  }
}

void branchByIndex(Statement& statement) {
  statement.require("idx");
  statement.take("uni");
  needsUnlessRetargeted(statement, 30);
  statement.body.branchOnGuard();
  const auto list = statement.body.branchTargets.find(statement.operand(1).name);
  if (list == statement.body.branchTargets.end())
    statement.fail("expected the label of an earlier .branchtargets");
  branchAmong(statement, statement.read(0, Type::U32), list->second, 0);
}

/// The lowest target whose driver provides a function that the module only declares.
unsigned systemCallTarget(std::string_view name) {
  if (name == "vprintf" || name == "malloc" || name == "free" || name == "__assertfail") return 20;
  const bool isDeviceRuntime = name.starts_with("__cudaCDP") ||
                               name.starts_with("cudaLaunchDevice") ||
                               name.starts_with("cudaGetParameterBuffer");
  return isDeviceRuntime ? 35 : 10;
}

const Signature& directSignature(Statement& statement, uint32_t index) {
  const ir::Declaration& callee = statement.body.outline.module.functions[index];
  if (callee.isKernel) statement.fail("the kernel {} cannot be called", quoted(callee.name));
  const unsigned lowest =
      callee.linkage == ir::Linkage::External ? systemCallTarget(callee.name) : 10;
  if (lowest > statement.target())
    statement.fail("{} {}", callee.name, shortfall({lowest}, statement.body.source.target));
  return statement.body.outline.functions[index].signature;
}

/// `list` names a .callprototype, a .calltargets, or an array initialised with functions.
const Signature& indirectSignature(Statement& statement, const Operand& list) {
  statement.needs(20);
  const Body& body = statement.body;
  if (const auto found = body.prototypes.find(list.name); found != body.prototypes.end())
    return found->second;
  if (list.symbol && list.symbol->kind == Symbol::Kind::Variable)
    for (const ir::Relocation& entry :
         body.outline.module.variables[list.symbol->index].relocations)
      if (entry.isFunction) return body.outline.functions[entry.index].signature;
  statement.fail("an indirect call must end with a prototype or a list of functions");
}

/// The .param variable that `actual` names, if it names one. None can stand for a predicate.
const Symbol* parameterVariable(const Statement& statement, const Operand& actual, Shape shape) {
  const Symbol* symbol = actual.symbol;
  if (!symbol || symbol->shape.bits == 0 || shape.bits == 1) return nullptr;
  if (symbol->shape.bytes() != shape.bytes() || actual.bits != 0)
    statement.fail("{} has {} bytes, but the function's parameter has {}", quoted(actual.name),
                   symbol->shape.bytes(), shape.bytes());
  return symbol;
}

std::vector<Value> readArgument(Statement& statement, const Operand& actual, const Formal& formal) {
  const Shape shape = formal.shape();
  if (const Symbol* variable = parameterVariable(statement, actual, shape))
    return loadParameter(statement, *variable, 0, shape);
  if (actual.symbol && actual.symbol->kind == Symbol::Kind::KernelParameter)
    statement.fail("a kernel's parameter must be loaded before it is passed on");
  const Type type = formal.element.type;
  return statement.readVector(
      actual, bitsOf(type) == shape.bits ? type : ir::integerType(shape.bits), shape.count);
}

void call(Statement& statement) {
  statement.take("uni");
  statement.body.branchOnGuard();
  size_t next = 0;
  const auto takeList = [&] {
    const bool isThere = next < statement.operandCount() && statement.operand(next).is(Kind::List);
    return isThere ? statement.operand(next++).elements : std::span<const Operand>{};
  };
  const std::span<const Operand> results = takeList();
  const Operand& callee = statement.operand(next++);
  const std::span<const Operand> arguments = takeList();
  if (callee.is(Kind::Name)) statement.fail("the function {} is not declared", quoted(callee.name));

  const bool isDirect = callee.symbol && callee.symbol->kind == Symbol::Kind::Function;
  const Signature& signature = isDirect ? directSignature(statement, callee.symbol->index)
                                        : indirectSignature(statement, statement.operand(next));
  if (arguments.size() != signature.parameters.size() || results.size() != signature.results.size())
    statement.fail("the function has {} parameters and {} results, but the call has {} and {}",
                   signature.parameters.size(), signature.results.size(), arguments.size(),
                   results.size());

  std::vector<Value> sources, received;
  if (!isDirect) {
    if (!callee.is(Kind::Register)) statement.fail("expected a function or a register");
    sources.push_back(statement.resize(statement.read(callee, callee.type),
                                       addressBits(statement, ir::Space::Generic)));
  }
  for (size_t i = 0; i < arguments.size(); ++i)
    for (const Value value : readArgument(statement, arguments[i], signature.parameters[i]))
      sources.push_back(value);
  for (const Formal& formal : signature.results)
    for (const Value value : statement.newValues(formal.shape().count, formal.shape().bits))
      received.push_back(value);
  statement.append(
      {.op = isDirect ? Op::Call : Op::CallIndirect, .index = isDirect ? callee.symbol->index : 0},
      received, std::move(sources));

  std::span<const Value> rest = received;
  for (size_t i = 0; i < results.size(); ++i) {
    const Shape shape = signature.results[i].shape();
    if (const Symbol* variable = parameterVariable(statement, results[i], shape))
      storeParameter(statement, *variable, 0, rest.first(shape.count));
    else if (!results[i].is(Kind::Sink))
      statement.writeVector(results[i], rest.first(shape.count));
    rest = rest.subspan(shape.count);
  }
}

void leave(Statement& statement) {
  statement.take("uni");
  statement.body.branchOnGuard();
  statement.body.leave();
}

void exit(Statement& statement) {
  statement.body.branchOnGuard();
  statement.body.flow.leave(Op::Exit, {}, statement.location);
}

/// With no debugger attached, a breakpoint ends the kernel as a trap does.
void trap(Statement& statement) { statement.append({.op = Op::Trap}, {}, {}); }

/// Only a profiler's counters see the event.
void countEvent(Statement& statement) {
  if (statement.take("mask")) statement.needs(20);
  statement.immediate(statement.operand(0));
}

/// Moves registers between the warps of a block, which changes no result.
void setRegisterLimit(Statement& statement) {
  statement.needsSpecific(90);
  if (!statement.takeAny({"inc", "dec"})) statement.fail("the action is missing");
  statement.require("sync");
  statement.require("aligned");
  statement.takeType({Type::U32});
  statement.immediate(statement.operand(0));
}

constexpr Handler handlers[] = {
    {"bra", branch},     {"brx", branchByIndex},  {"call", call},
    {"ret", leave},      {"exit", exit},          {"trap", trap},
    {"brkpt", trap, 11}, {"pmevent", countEvent}, {"setmaxnreg", setRegisterLimit},
};

} // namespace

std::span<const Handler> controlHandlers() { return handlers; }

} // namespace heddle::ptx
