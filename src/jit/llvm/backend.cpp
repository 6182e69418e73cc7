#include "jit/llvm/backend.h"

#include "support/environment.h"
#include "support/error.h"

#include <llvm-c/Analysis.h>
#include <llvm-c/Core.h>
#include <llvm-c/Support.h>
#include <llvm-c/TargetMachine.h>
#include <llvm-c/Transforms/PassBuilder.h>

#include <array>
#include <cstdio>
#include <memory>
#include <mutex>

namespace heddle::jit {
namespace {

constexpr const char* triple = "x86_64-unknown-linux-gnu";

// Short, since a first run waits for it. The code is already vectors, so there is no vectoriser.
std::string pipeline(Effort effort) {
  return fmt::format("function(sroa,early-cse<memssa>,simplifycfg,instcombine<no-verify-fixpoint>,"
                     "jump-threading,simplifycfg,loop-mssa(licm),{}adce,simplifycfg)",
                     effort == Effort::Full ? "gvn,instcombine<no-verify-fixpoint>," : "");
}

template <class Handle>
using Owned = std::unique_ptr<std::remove_pointer_t<Handle>, void (*)(Handle)>;

std::string takeMessage(char* message) {
  const Owned<char*> owner(message, LLVMDisposeMessage);
  return message;
}

void dumpModule(LLVMModuleRef module, std::string_view stage) {
  if (wantsDump("llvm"))
    fmt::print(stderr, "; {}\n{}", stage, takeMessage(LLVMPrintModuleToString(module)));
}

void verify(LLVMModuleRef module) {
  char* message = nullptr;
  const bool isBroken = LLVMVerifyModule(module, LLVMReturnStatusAction, &message);
  const std::string report = takeMessage(message);
  if (isBroken) fail("the JIT built an invalid LLVM module: {}", report);
}

Owned<LLVMTargetMachineRef> createMachine(const HostFeatures& host) {
  static std::once_flag initialised;
  std::call_once(initialised, [] {
    // It would move a chain of FMAs below the checks of all the loads that feed it, and spill them.
    const std::array arguments{"heddle", "-disable-machine-sink"};
    LLVMParseCommandLineOptions(arguments.size(), arguments.data(), nullptr);
    LLVMInitializeX86TargetInfo();
    LLVMInitializeX86Target();
    LLVMInitializeX86TargetMC();
    LLVMInitializeX86AsmPrinter();
  });
  return {LLVMCreateTargetMachine(LLVMGetTargetFromName("x86-64"), triple, host.cpu.c_str(),
                                  host.features.c_str(), LLVMCodeGenLevelDefault, LLVMRelocPIC,
                                  LLVMCodeModelSmall),
          LLVMDisposeTargetMachine};
}

void optimise(LLVMModuleRef module, LLVMTargetMachineRef machine, Effort effort) {
  const Owned<LLVMPassBuilderOptionsRef> options(LLVMCreatePassBuilderOptions(),
                                                 LLVMDisposePassBuilderOptions);
  if (LLVMErrorRef error =
          LLVMRunPasses(module, pipeline(effort).c_str(), machine, options.get())) {
    const Owned<char*> message(LLVMGetErrorMessage(error), LLVMDisposeErrorMessage);
    fail("LLVM cannot optimise the kernel: {}", message.get());
  }
}

std::string generate(LLVMModuleRef module, LLVMTargetMachineRef machine, LLVMCodeGenFileType type) {
  char* message = nullptr;
  LLVMMemoryBufferRef buffer = nullptr;
  if (LLVMTargetMachineEmitToMemoryBuffer(machine, module, type, &message, &buffer))
    fail("LLVM cannot compile the kernel: {}", takeMessage(message));
  const Owned<LLVMMemoryBufferRef> owner(buffer, LLVMDisposeMemoryBuffer);
  return {LLVMGetBufferStart(buffer), LLVMGetBufferSize(buffer)};
}

} // namespace

bool wantsDump(std::string_view what) {
  return environmentVariable("HEDDLE_DUMP").value_or("").find(what) != std::string::npos;
}

std::string emitObject(Builder& builder, Effort effort) {
  LLVMModuleRef module = builder.module();
  const auto machine = createMachine(builder.host());
  const Owned<LLVMTargetDataRef> layout(LLVMCreateTargetDataLayout(machine.get()),
                                        LLVMDisposeTargetData);
  LLVMSetTarget(module, triple);
  LLVMSetModuleDataLayout(module, layout.get());

  dumpModule(module, "as built");
  if (wantsDump("verify")) verify(module);
  optimise(module, machine.get(), effort);
  dumpModule(module, "optimised");
  if (wantsDump("asm")) {
    const Owned<LLVMModuleRef> copy(LLVMCloneModule(module), LLVMDisposeModule);
    fmt::print(stderr, "{}", generate(copy.get(), machine.get(), LLVMAssemblyFile));
  }
  return generate(module, machine.get(), LLVMObjectFile);
}

} // namespace heddle::jit
