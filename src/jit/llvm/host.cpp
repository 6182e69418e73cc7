#include "jit/llvm/host.h"

#include "support/environment.h"
#include "support/error.h"

#include <llvm/ADT/SmallVector.h>
#include <llvm/TargetParser/Host.h>
#include <llvm/TargetParser/X86TargetParser.h>

#include <algorithm>

namespace heddle::jit {
namespace {

using Features = llvm::StringMap<bool>;

/// Leaves on only the features that `cpu` lists. Its name implies a few more, such as SSE2.
Features narrowed(const Features& native, const std::string& cpu) {
  if (llvm::X86::parseArchX86(cpu, /*Only64Bit=*/true) == llvm::X86::CK_None)
    fail("HEDDLE_HOST_CPU: '{}' is not a CPU that LLVM knows; try x86-64 or x86-64-v3", cpu);
  llvm::SmallVector<llvm::StringRef> listed;
  llvm::X86::getFeaturesForCPU(cpu, listed);
  Features features;
  for (const auto& feature : native)
    if (!feature.second || std::ranges::count(listed, feature.first()) != 0)
      features[feature.first()] = feature.second;
  return features;
}

} // namespace

HostFeatures detectHost() {
  const Features nativeFeatures = llvm::sys::getHostCPUFeatures();
  const auto cpu = environmentVariable("HEDDLE_HOST_CPU");
  const Features features = cpu ? narrowed(nativeFeatures, *cpu) : nativeFeatures;

  HostFeatures host;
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
  // The generic levels suit CPUs newer than LLVM too, and skip a slow second pass of scheduling.
  host.cpu = host.avx512 ? "x86-64-v4" : host.avx2 ? "x86-64-v3" : "x86-64";
  return host;
}

} // namespace heddle::jit
