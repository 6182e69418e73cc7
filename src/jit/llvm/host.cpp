#include "jit/llvm/host.h"

#include "support/environment.h"
#include "support/error.h"

#include <llvm/ADT/SmallVector.h>
#include <llvm/TargetParser/Host.h>
#include <llvm/TargetParser/X86TargetParser.h>

#include <algorithm>

namespace heddle::jit {
namespace {

void narrow(llvm::StringMap<bool>& features, const std::string& cpu) {
  if (llvm::X86::parseArchX86(cpu, /*Only64Bit=*/true) == llvm::X86::CK_None)
    fail("HEDDLE_HOST_CPU: '{}' is not a CPU that LLVM knows; try x86-64 or x86-64-v3", cpu);
  llvm::SmallVector<llvm::StringRef> allowed;
  llvm::X86::getFeaturesForCPU(cpu, allowed);
  allowed.append({"64bit", "cmov"}); // Every x86-64 has these, so the lists leave them out.
  for (auto& feature : features)
    if (std::ranges::find(allowed, feature.first()) == allowed.end()) feature.second = false;
}

} // namespace

HostFeatures detectHost() {
  // A CPU newer than LLVM is named "generic", but still reports each of its features.
  static const std::string nativeCpu = llvm::sys::getHostCPUName().str();
  static const llvm::StringMap<bool> nativeFeatures = llvm::sys::getHostCPUFeatures();

  HostFeatures host{.cpu = nativeCpu};
  llvm::StringMap<bool> features = nativeFeatures;
  if (const auto cpu = environmentVariable("HEDDLE_HOST_CPU")) {
    narrow(features, *cpu);
    host.cpu = *cpu;
  }
  // Turning a feature off also turns off those that imply it, so the ones that stay on come last.
  for (const bool wanted : {false, true})
    for (const auto& feature : features)
      if (feature.second == wanted) host.features += (wanted ? ",+" : ",-") + feature.first().str();
  host.features.erase(0, 1);

  const auto has = [&](const char* name) { return features.lookup(name); };
  host.avx2 = has("avx2");
  host.fma = has("fma");
  host.f16c = has("f16c");
  host.avx512 = has("avx512bw") && has("avx512cd") && has("avx512dq") && has("avx512vl");
  if (host.avx2) host.vectorBits = host.avx512 ? 512 : 256;
  return host;
}

} // namespace heddle::jit
