#include "jit/plan/prefetch.h"

#include "jit/plan/rewrite.h"
#include "jit/plan/slopes.h"

#include <set>

namespace heddle::jit {

using ir::Instruction;
using ir::Op;

void insertPrefetches(ir::Function& function, const Divergence& divergence) {
  const std::vector<Slope> slopes = slopesAlong(function, ir::SpecialRegister::BlockX);

  // In bytes. A block that reads a long run leaves the host's prefetchers time to find it.
  constexpr int64_t lead = 1024, longestSlope = 8192, cacheLine = 64;
  std::set<std::pair<ir::Value, int64_t>> covered;
  ir::BlockId block = 0;
  rewrite(function, [&](ir::Builder& builder, const Instruction& access) {
    const bool isInLoop = divergence.structure()[divergence.structure().nodeOf(block)].header != 0;
    if (isTerminator(access.op)) ++block;
    if ((access.op != Op::Load && access.op != Op::Store) || access.space != ir::Space::Global)
      return false;
    const ir::Value address = access.sources[0];
    const int64_t slope = slopes[address.id].value_or(0);
    const Shape& shape = divergence.shape(address);
    // In a loop, only a block that streams through whole rows of its own, as in a grid-stride loop.
    if (slope <= (isInLoop ? cacheLine : 0) || slope > longestSlope || !shape.hasStrides() ||
        shape.isFlat() || function.bits(address) != 64 ||
        !covered.emplace(address, (access.offset + cacheLine / 2) / cacheLine).second)
      return false;
    builder.append({.op = Op::Prefetch,
                    .mode = access.op == Op::Store,
                    .offset = access.offset + int64_t(roundUp(lead, slope))},
                   {}, {address});
    return false;
  });
}

} // namespace heddle::jit
