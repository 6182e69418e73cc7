#include "assembler/validate.h"

#include "support/error.h"

#include <algorithm>
#include <bit>
#include <set>

namespace heddle::assembler {

using ir::Op;
using Kind = Operand::Kind;

namespace {

void require(bool holds, const char* what) {
  if (!holds) fail("{} is out of range", what);
}

bool isWidth(unsigned bits) {
  return bits == 1 || bits == 8 || bits == 16 || bits == 32 || bits == 64;
}

void checkVariable(const ir::Variable& variable, const ir::Module& module) {
  require(variable.space <= ir::Space::Param && variable.linkage <= ir::Linkage::External &&
              variable.kind <= ir::Variable::Kind::Surface,
          "the kind of a variable");
  constexpr uint64_t addressSpace = uint64_t{1} << 48;
  require(std::has_single_bit(variable.alignment) && variable.contents.size() <= variable.bytes &&
              variable.bytes <= addressSpace,
          "the size of a variable");
  for (const ir::Relocation& relocation : variable.relocations) {
    const size_t targets =
        relocation.isFunction ? module.functions.size() : module.variables.size();
    require(relocation.index < targets && relocation.bytes <= 8 && relocation.shift < 64 &&
                relocation.offset <= variable.bytes &&
                relocation.bytes <= variable.bytes - relocation.offset,
            "a relocation");
  }
}

void checkDeclaration(const ir::Declaration& function) {
  constexpr uint64_t bankBytes = 64 << 10;
  require(function.linkage <= ir::Linkage::External &&
              std::ranges::all_of(function.parameterBits, isWidth) &&
              std::ranges::all_of(function.resultBits, isWidth),
          "the signature of a function");
  for (const ir::KernelParameter& parameter : function.kernelParameters)
    require(uint64_t{parameter.offset} + parameter.bytes <= bankBytes, "a kernel's parameter");
}

class CodeChecker {
public:
  CodeChecker(const ir::Module& module, const Code& code) : module_(module), code_(code) {}

  void run() const {
    require(std::has_single_bit(code_.frameAlignment), "a frame's alignment");
    for (const uint32_t callee : code_.callees)
      require(callee < module_.functions.size(), "a callee");
    for (const uint32_t variable : code_.sharedVariables)
      require(variable < module_.variables.size(), "a shared variable");
    for (size_t site = 0; site < code_.inlineSites.size(); ++site)
      check(code_.inlineSites[site], site);
    for (const Instruction& instruction : code_.instructions) check(instruction);
  }

private:
  void check(const ir::Location& location, size_t sites) const {
    require(std::max(location.ptxFile, location.sourceFile) < module_.files.size() &&
                location.inlinedAt <= sites,
            "a source location");
  }

  void check(Register at, bool isWritten) const {
    constexpr uint32_t predicateLimit = 32, argumentLimit = 1 << 20;
    const uint32_t limit = at.file == File::General     ? code_.usage.registers
                           : at.file == File::Predicate ? predicateLimit
                           : at.file == File::Argument  ? argumentLimit
                                                        : 0;
    require(at.index < limit || (!isWritten && at == Register{File::General, Register::zero}),
            "a register");
  }

  void check(const ir::Operation& operation) const {
    const auto isType = [](ir::Type type) {
      return static_cast<size_t>(type) < std::size(ir::typeTable);
    };
    require(isType(operation.type) && isType(operation.sourceType) &&
                operation.rounding <= ir::Rounding::Full && operation.space <= ir::Space::Cluster &&
                operation.order <= ir::Order::Sequential && operation.scope <= ir::Scope::System &&
                operation.cache <= ir::CacheHint::ReadOnly,
            "a modifier");
    const Op op = operation.op;
    require(op != Op::Phi && op != Op::Jump && op != Op::Branch && op != Op::MadWide &&
                info(op).family != ir::Family::Region,
            "an op");
    if (op == Op::VariableAddress)
      require(operation.index < module_.variables.size(), "a variable");
    if (op == Op::FunctionAddress || op == Op::Call)
      require(operation.index < module_.functions.size(), "a function");
  }

  void check(const Instruction& instruction) const {
    require(static_cast<size_t>(instruction.opClass) < arch::opClassCount &&
                instruction.flow <= Flow::Converge,
            "the class of an instruction");
    require(instruction.target < code_.instructions.size(), "a branch target");
    check(instruction.location, code_.inlineSites.size());
    for (const Register result : instruction.results) check(result, true);
    for (const Register source : instruction.sources) check(source, false);
    if (instruction.guard) {
      require(instruction.guard->file == File::Predicate, "a guard");
      check(*instruction.guard, false);
    }

    const auto names = [](const Operand& operand, Kind kind,
                          const std::vector<Register>& registers) {
      return operand.kind == kind && operand.value < registers.size() &&
             (operand.bits != 64 || operand.value + 1 < registers.size());
    };
    std::set<std::tuple<Kind, uint64_t, uint8_t>> written;
    for (const Step& step : instruction.steps) {
      check(step.operation);
      for (const Operand& source : step.sources)
        require(isWidth(source.bits) &&
                    (source.kind == Kind::Immediate ||
                     names(source, Kind::Source, instruction.sources) ||
                     written.contains({source.kind, source.value, source.bits})),
                "a source");
      for (const Operand& result : step.results)
        require(isWidth(result.bits) &&
                    (result.kind == Kind::Temporary ||
                     names(result, Kind::Result, instruction.results)) &&
                    written.emplace(result.kind, result.value, result.bits).second,
                "a result");
    }
  }

  const ir::Module& module_;
  const Code& code_;
};

} // namespace

void validate(const ir::Module& module) {
  require(module.addressBits == 32 || module.addressBits == 64, "the address size");
  for (const ir::Variable& variable : module.variables) checkVariable(variable, module);
  for (const ir::Declaration& function : module.functions) checkDeclaration(function);
}

void validate(const Cubin& cubin) {
  const ir::Module& module = cubin.module;
  require(cubin.architecture.variant <= arch::Architecture::Variant::Specific &&
              arch::isImplemented(cubin.architecture),
          "the architecture");
  require(cubin.code.size() == module.functions.size() && !module.files.empty(),
          "the size of a table");
  validate(module);
  for (const Code& code : cubin.code) CodeChecker(module, code).run();
}

} // namespace heddle::assembler
