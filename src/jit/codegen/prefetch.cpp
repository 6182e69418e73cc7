#include "jit/codegen/memory.h"

#include <set>

namespace heddle::jit {

void emitPrefetch(const Group& group, const Values& values, const ir::Instruction& prefetch) {
  constexpr int64_t cacheLine = 64;
  const Shape& shape = values.shape(prefetch.sources[0]);
  if (!shape.hasStrides()) return;
  std::set<std::pair<unsigned, int64_t>>
      lines; // The lane bits with dynamic strides, and an offset.
  for (unsigned lane = 0; lane < group.lanes; ++lane)
    lines.emplace(lane & shape.dynamic, shape.knownOffset(lane) & -cacheLine);
  if (lines.size() > group.lanes / 4) return;

  Builder& builder = group.builder;
  const LinearForm form = values.linear(prefetch.sources[0]);
  // A line that is written past the caches must not be fetched into them.
  const Val isWanted = ~(builder.integer(1, prefetch.mode) & group.follows(Tactic::Streaming));
  for (const auto& [row, offset] : lines) {
    Val address = form.base;
    for (unsigned bit = 0; bit < maxLaneBits; ++bit)
      if ((row >> bit & 1) != 0) address = address + form.strides[bit];
    const Val pointer =
        builder.offset(bitcast(address, HostType::pointer()), offset + prefetch.offset);
    constexpr int64_t allCaches = 3, data = 1;
    builder.ifThen(isWanted, [&] {
      builder.intrinsic("llvm.prefetch",
                        {pointer, builder.integer(32, prefetch.mode),
                         builder.integer(32, allCaches), builder.integer(32, data)});
    });
  }
}

} // namespace heddle::jit
