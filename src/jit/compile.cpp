#include "jit/compile.h"

#include "jit/module/entry.h"
#include "jit/runtime/program.h"
#include "support/disk_cache.h"
#include "support/environment.h"
#include "support/error.h"
#include "support/files.h"
#include "support/paths.h"
#include "support/thread.h"

#include <cpuid.h>
#include <dlfcn.h>

namespace heddle::jit {

namespace {

/// Code is only good for the processor that it was made for, and a home folder may be shared.
std::string hostIdentity() {
  std::string identity = environmentVariable("HEDDLE_HOST_CPU").value_or("");
  for (const unsigned leaf : {1U, 7U, 0x80000001U}) {
    unsigned eax = 0, ebx = 0, ecx = 0, edx = 0;
    __get_cpuid_count(leaf, 0, &eax, &ebx, &ecx, &edx);
    // In leaf 1, ebx says which core is asking.
    identity += fmt::format(" {:x}.{:x}.{:x}.{:x}", eax, leaf == 1 ? 0 : ebx, ecx, edx);
  }
  return identity;
}

std::string generatorPath() { return libraryFolder() + "/libheddle-codegen.so"; }

decltype(&heddleGenerateCode) loadGenerator() {
  void* module = dlopen(generatorPath().c_str(), RTLD_LAZY | RTLD_LOCAL);
  if (!module) fail("cannot load the code generator: {}", dlerror());
  return reinterpret_cast<decltype(&heddleGenerateCode)>(dlsym(module, "heddleGenerateCode"));
}

/// LLVM and our own emitters recurse as deep as a kernel nests, and the caller's stack may be
/// small.
Compiled generate(const ir::Kernel& kernel, const Specialisation& specialisation) {
  static const auto generator = loadGenerator();
  Compiled compiled;
  runOnThreads("heddle-compile", 1, [&](size_t) { generator(kernel, specialisation, compiled); });
  return compiled;
}

} // namespace

std::shared_ptr<const Program> compile(const ir::Kernel& kernel,
                                       const Specialisation& specialisation) {
  return compile(
      ir::outlineOf(kernel), [&]() -> const ir::Kernel& { return kernel; }, specialisation);
}

std::shared_ptr<const Program> compile(const ir::Outline& outline,
                                       const std::function<const ir::Kernel&()>& read,
                                       const Specialisation& specialisation) {
  // Never destroyed, since kernels are launched during exit too.
  static const std::string& host = *new std::string(hostIdentity() + fileStamp(generatorPath()));
  const auto text = [](Dim3 size) { return fmt::format("{}x{}x{}", size.x, size.y, size.z); };
  const std::string key =
      fmt::format("kernel {} {} {} {} {} {}", outline.fingerprint, text(specialisation.block),
                  specialisation.maxGridX, text(specialisation.cluster.value_or(Dim3{0, 0, 0})),
                  static_cast<int>(specialisation.tactic), host);
  const DiskCache cache = DiskCache::fromEnvironment();
  const auto bytes = environmentVariable("HEDDLE_DUMP") ? std::nullopt : cache.get(key);
  Compiled compiled = bytes ? deserialise(*bytes) : generate(read(), specialisation);
  if (!bytes) cache.put(key, serialise(compiled));

  Program::Twins twins;
  for (const Tactic tactic : scalarTactics)
    if (compiled.tables.layout.tactics.has(tactic))
      twins[tactic] = compile(
          outline, read,
          {.block = specialisation.block, .maxGridX = specialisation.maxGridX, .tactic = tactic});
  return std::make_shared<Program>(std::move(compiled), outline.files, std::move(twins));
}

} // namespace heddle::jit
