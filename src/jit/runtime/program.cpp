#include "jit/runtime/program.h"

#include "jit/runtime/services.h"

#include <fmt/core.h>

namespace heddle::jit {

Program::Program(Compiled compiled, std::vector<std::string> files)
    : tables_(std::move(compiled.tables)), files_(std::move(files)),
      object_(compiled.object, findService) {
  if (!layout().isWarpForm) {
    blocks_ = reinterpret_cast<BlockFunction>(object_.symbol(std::string(blockFunctionName)));
    return;
  }
  for (size_t region = 0; region < layout().regions; ++region)
    regions_.push_back(
        reinterpret_cast<RegionFunction>(object_.symbol(regionFunctionName(region))));
}

std::string Program::describe(const ir::Location& location) const {
  if (location.sourceLine != 0)
    return fmt::format("{}:{}", files_[location.sourceFile], location.sourceLine);
  return fmt::format("{}:{} (build with -lineinfo for the source line)", files_[location.ptxFile],
                     location.ptxLine);
}

} // namespace heddle::jit
