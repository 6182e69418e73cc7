#include "ir/outline.h"

#include "support/disk_cache.h"
#include "support/packing.h"

namespace heddle::ir {

HEDDLE_FIELDS(Kernel::Symbol, isFunction, index, bytes)
HEDDLE_FIELDS(Outline, fingerprint, functions, symbols, files, staticSharedBytes)

Outline outlineOf(const Kernel& kernel) {
  Outline outline{fingerprint(kernel), {}, kernel.symbols, kernel.files, kernel.staticSharedBytes};
  for (const Kernel::Routine& routine : kernel.functions)
    outline.functions.push_back(routine.declaration.name);
  return outline;
}

Outline cachedOutline(std::string_view key, const std::function<const Kernel&()>& read) {
  const DiskCache cache = DiskCache::fromEnvironment();
  const std::string entry = "outline " + std::string(key);
  if (const std::optional<std::string> bytes = cache.get(entry))
    return Unpacker{*bytes}.read<Outline>();
  Outline outline = outlineOf(read());
  cache.put(entry, pack(outline));
  return outline;
}

} // namespace heddle::ir
