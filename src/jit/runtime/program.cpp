#include "jit/runtime/program.h"

#include "jit/runtime/services.h"
#include "support/environment.h"
#include "support/error.h"

#include <algorithm>
#include <atomic>

namespace heddle::jit {

namespace {

std::atomic<uint64_t> lastId = 0;

std::optional<Tactic> askedFor(Tactics offered) {
  const std::optional<std::string> name = environmentVariable("HEDDLE_TACTIC");
  if (!name) return std::nullopt;
  const auto* found = std::ranges::find(tacticNames, *name);
  if (found == tacticNames.end())
    fail("HEDDLE_TACTIC: '{}' is not plain, streaming, scalar, branchless or exclusive", *name);
  const auto tactic = static_cast<Tactic>(found - tacticNames.begin());
  return offered.has(tactic) ? tactic : Tactic::Plain;
}

} // namespace

Program::Program(Compiled compiled, std::vector<std::string> files, Twins twins)
    : tables_(std::move(compiled.tables)), files_(std::move(files)), twins_(std::move(twins)),
      id_(++lastId), forcedTactic_(askedFor(layout().tactics)) {
  for (const std::string& object : compiled.objects) {
    LoadedObject loaded(object, [&](std::string_view name) {
      const void* service = findService(name);
      return service ? service : find(name);
    });
    objects_.push_back(std::move(loaded));
  }
  if (!layout().isWarpForm) {
    blocks_ = reinterpret_cast<BlockFunction>(find(blockFunctionName));
    return;
  }
  for (size_t region = 0; region < layout().regions; ++region)
    regions_.push_back(reinterpret_cast<RegionFunction>(find(regionFunctionName(region))));
}

void* Program::find(std::string_view name) const {
  for (const LoadedObject& object : objects_)
    if (void* address = object.symbol(name)) return address;
  return nullptr;
}

std::string Program::describe(const ir::Location& location) const {
  if (location.sourceLine != 0)
    return fmt::format("{}:{}", files_[location.sourceFile], location.sourceLine);
  return fmt::format("{}:{} (build with -lineinfo for the source line)", files_[location.ptxFile],
                     location.ptxLine);
}

} // namespace heddle::jit
