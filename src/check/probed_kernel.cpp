#include "check/probed_kernel.h"

#include "check/local_arrays.h"
#include "check/tags.h"
#include "check/value_uses.h"
#include "device/library.h"
#include "ir/async.h"
#include "ir/cluster.h"
#include "ir/passes/passes.h"
#include "ir/texture.h"
#include "jit/plan/expand.h"
#include "jit/plan/rewrite.h"
#include "jit/plan/waits.h"
#include "jit/runtime/tables.h"

namespace heddle::check {
namespace {

using ir::Instruction;
using ir::Op;
using ir::Order;
using ir::Space;

/// It keeps any alignment that a swizzled layout counts on.
constexpr uint32_t sharedGap = 1024;

Strength strengthOf(const Instruction& access) {
  using enum ir::AtomicOp;
  if (access.op == Op::Atomic) {
    if (access.scope == ir::Scope::Block && !isShared(access.space)) return Strength::BlockAtomic;
    const auto op = access.modeAs<ir::AtomicOp>();
    return op == Add || op == Inc || op == Dec ? Strength::Sum : Strength::Atomic;
  }
  // Before the memory model, libraries communicated by going past the L1 cache.
  const bool skipsCache = access.cache == ir::CacheHint::Global ||
                          access.cache == ir::CacheHint::Uncached ||
                          access.cache == ir::CacheHint::WriteThrough;
  return access.order != Order::Weak || skipsCache ? Strength::Volatile : Strength::Plain;
}

std::optional<Site::Role> roleOfCall(const ir::Kernel::Routine& callee) {
  if (!callee.code.blocks.empty()) return std::nullopt;
  const std::string& name = callee.declaration.name;
  for (const char* own : {"malloc", "__nv_aligned_device_malloc", "cudaMalloc", "__cudaCDP2Malloc"})
    if (name == own) return Site::Allocate;
  for (const char* own : {"free", "cudaFree", "__cudaCDP2Free"})
    if (name == own) return Site::Free;
  return std::nullopt;
}

std::optional<Site::Role> roleOf(const Instruction& instruction, const ir::Kernel& kernel) {
  const bool isOfCopies = instruction.modeAs<ir::AsyncGroup>() == ir::AsyncGroup::Copies;
  if (isAccess(instruction.op) &&
      (instruction.space == Space::Local || instruction.space == Space::Param))
    return std::nullopt;
  switch (instruction.op) {
  case Op::Load:
  case Op::MbarrierTest: return Site::Load;
  case Op::Store:
  case Op::AsyncStore:
  case Op::MbarrierInit: return Site::Store;
  case Op::Atomic:
  case Op::AsyncReduce:
  case Op::MbarrierArrive:
  case Op::MbarrierTrack: return Site::Update;
  case Op::AsyncCopy: return Site::CopyIn;
  case Op::BulkCopy:
  case Op::TensorCopy:
  case Op::TextureFetch:
  case Op::TextureGather:
  case Op::SurfaceLoad:
  case Op::SurfaceStore:
  case Op::SurfaceReduce: return Site::Indirect;
  case Op::AsyncCommit: return isOfCopies ? std::optional(Site::Commit) : std::nullopt;
  case Op::AsyncWait: return isOfCopies ? std::optional(Site::AwaitCopies) : std::nullopt;
  case Op::Fence: return Site::Fence;
  case Op::Barrier: return Site::Barrier;
  case Op::ClusterArrive: return Site::ClusterArrive;
  case Op::ClusterWait: return Site::ClusterWait;
  case Op::Call: return roleOfCall(kernel.functions[instruction.index]);
  case Op::Probe: return Site::LocalOverrun;
  default: return isCollective(instruction.op) ? std::optional(Site::Collective) : std::nullopt;
  }
}

std::vector<ir::Value> probedValues(Site::Role role, const Instruction& instruction) {
  const std::vector<ir::Value>& sources = instruction.sources;
  if (role <= Site::Indirect || role >= Site::Free || instruction.op == Op::Shuffle) return sources;
  const int count = role == Site::Barrier ? 2 : role == Site::Collective ? 1 : 0;
  return {sources.begin(), sources.begin() + count};
}

void describeAccess(Site& site, const Instruction& access, const ValueUses& uses) {
  site.bytes = jit::Elements(access, access.sources.size(), access.results.size()).extent();
  site.strength = strengthOf(access);
  site.valueRow = access.op == Op::Store ? 1 : 0;
  site.storesCopy =
      access.op == Op::Store && !uses.areComputed(std::span(access.sources).subspan(1));
  site.isStored = access.op == Op::Load && uses.areStored(access.results);
  site.isData = site.isStored && !uses.maySteer(access.results);
  site.releases = access.op != Op::Load && access.order >= Order::Release;
  site.acquires = site.isStrong() && !(site.isData && site.isMerelyVolatile()) &&
                  (access.order == Order::Acquire || uses.areRead(access.results));
}

/// A struct is copied in pieces, and one of them may be all padding.
void markNeighbours(ProbedKernel& kernel, const ir::Block& block) {
  constexpr int64_t widestAlignment = 16;
  std::map<std::pair<ir::Value, int64_t>, Site*> loads;
  for (const Instruction& probe : block.instructions) {
    if (probe.op != Op::Probe || kernel.sites[probe.index].operation.op != Op::Load) continue;
    Site& site = kernel.sites[probe.index];
    site.hasNeighbour = site.bytes > bytesOf(site.operation.type);
    const ir::Value base = probe.sources[0];
    const int64_t offset = site.operation.offset;
    const auto end = loads.upper_bound({base, offset + widestAlignment});
    for (auto other = loads.lower_bound({base, offset - widestAlignment}); other != end; ++other)
      other->second->hasNeighbour = site.hasNeighbour = true;
    loads[{base, offset}] = &site;
  }
}

/// Of an op that is neither a load, a store nor an atomic.
void describeOther(Site& site, const Instruction& instruction, const ir::Function& function) {
  const size_t operands = instruction.sources.size();
  if (site.isOfMbarrier()) {
    site.bytes = sizeof(uint64_t);
    site.barrierRow = 0;
    if (site.role != Site::Store) site.strength = Strength::Atomic;
  }
  switch (instruction.op) {
  case Op::AsyncCopy:
    site.bytes = instruction.detail;
    site.sourceAddressBits = function.bits(instruction.sources[1]);
    return;
  case Op::AsyncReduce: site.strength = Strength::Atomic; [[fallthrough]];
  case Op::AsyncStore:
    site.bytes = (operands - 2) * bytesOf(instruction.type);
    site.barrierRow = 1;
    return;
  case Op::BulkCopy:
  case Op::TensorCopy:
    if (isShared(instruction.space)) site.barrierRow = operands - 1;
    if (ir::detailAs<ir::BulkForm>(instruction).reduces) site.strength = Strength::Atomic;
    return;
  case Op::SurfaceStore:
    if (const auto form = ir::detailAs<ir::TextureForm>(instruction); !form.formatted)
      site.valueRow = form.afterCoordinates();
    return;
  case Op::SurfaceReduce: site.strength = Strength::Atomic; return;
  default: return;
  }
}

std::vector<ir::Location> placesOfWarpgroupProducts(const ir::Function& function) {
  std::vector<ir::Location> places;
  for (const ir::Block& block : function.blocks)
    for (const Instruction& instruction : block.instructions)
      if (instruction.op == Op::WarpgroupMultiply) places.push_back(instruction.location);
  return places;
}

void addProbes(ProbedKernel& kernel, uint32_t index) {
  ir::Function& function = kernel.code.functions[index].code;
  const std::vector<ir::Location> products = placesOfWarpgroupProducts(function);
  jit::expandMatrixOps(function);
  const ir::Function original = function;
  const ValueUses uses(original);
  jit::rewrite(function, [&](ir::Builder& builder, const Instruction& instruction) {
    const auto role = roleOf(instruction, kernel.code);
    if (!role) return false;
    Site site{.role = *role,
              .function = index,
              .operation = instruction,
              .location = instruction.location};
    if (*role <= Site::CopyIn) site.addressBits = function.bits(instruction.sources[0]);
    if (isAccess(instruction.op))
      describeAccess(site, instruction, uses);
    else
      describeOther(site, instruction, function);
    if (instruction.op == Op::Load && std::ranges::count(products, instruction.location) != 0)
      site.operation.op = Op::WarpgroupMultiply;
    kernel.acquires |= site.acquires;
    kernel.fences |= site.role == Site::Fence;
    kernel.usesClusters |= site.role == Site::ClusterWait;

    const auto addProbe = [&](Site::Role own) {
      builder.append({.op = Op::Probe, .index = static_cast<uint32_t>(kernel.sites.size())}, {},
                     probedValues(own, instruction), instruction.guard);
      kernel.sites.emplace_back(site).role = own;
    };
    const bool comesAfter = *role == Site::ClusterWait;
    if (!comesAfter) addProbe(*role);
    if (*role != Site::LocalOverrun)
      builder.append(instruction, instruction.results, instruction.sources, instruction.guard);
    if (comesAfter) addProbe(*role);
    if (info(instruction.op).family == ir::Family::Texture && !instruction.results.empty())
      addProbe(Site::Fetched);
    return true;
  });
  for (const ir::Block& block : function.blocks) markNeighbours(kernel, block);
}

void markSitesPastBarriers(ProbedKernel& kernel) {
  const ir::Function& entry = kernel.code.entry();
  const auto mayWait = [&](const Instruction& instruction) {
    return instruction.op == Op::Barrier || instruction.op == Op::CallIndirect ||
           (instruction.op == Op::Call &&
            !kernel.code.functions[instruction.index].code.blocks.empty());
  };
  std::vector<ir::BlockId> pending;
  for (ir::BlockId block = 0; block < entry.blocks.size(); ++block)
    if (std::ranges::any_of(entry.blocks[block].instructions, mayWait)) pending.push_back(block);
  if (pending.empty()) return;

  std::vector<bool> leadsToBarrier(entry.blocks.size());
  while (!pending.empty()) {
    const ir::Block& block = entry.blocks[pending.back()];
    pending.pop_back();
    for (const ir::BlockId before : block.predecessors) {
      if (!leadsToBarrier[before]) pending.push_back(before);
      leadsToBarrier[before] = true;
    }
  }
  for (ir::BlockId block = 0; block < entry.blocks.size(); ++block) {
    const auto& instructions = entry.blocks[block].instructions;
    for (auto next = instructions.rbegin();
         !leadsToBarrier[block] && next != instructions.rend() && !mayWait(*next); ++next)
      if (next->op == Op::Probe)
        kernel.sites[next->index].pastBarriers = kernel.sitesPastBarriers++;
  }
}

bool isStaticShared(const ir::Variable& variable) {
  return variable.space == Space::Shared && variable.linkage != ir::Linkage::External;
}

} // namespace

ProbedKernel::ProbedKernel(const ir::Module& module, uint32_t index, uint32_t reservedBytes)
    : name(device::demangle(module.functions[index].name)),
      reservedSharedBytes(module.sharedStart.value_or(reservedBytes)) {
  // Machine code has its shared addresses built in.
  const uint32_t gap = module.sharedStart ? 0 : sharedGap;
  ir::Module spaced = module;
  for (ir::Variable& variable : spaced.variables)
    if (isStaticShared(variable)) variable.bytes += gap;
  code = ir::extractKernel(spaced, index, reservedSharedBytes + gap);

  uint64_t end = reservedSharedBytes + gap;
  for (const uint32_t number : code.sharedVariables) {
    const ir::Variable& variable = module.variables[number];
    if (!isStaticShared(variable) || variable.bytes == 0) continue;
    const uint64_t address = roundUp(end, variable.alignment);
    sharedVariables.push_back({device::demangle(variable.name), static_cast<uint32_t>(address),
                               static_cast<uint32_t>(variable.bytes)});
    end = address + variable.bytes + gap;
  }

  // Machine code does not show where its arrays start.
  if (!module.sharedStart) probeLocalArrays(code);
  ir::prepare(code);
  isLockstep = jit::mayBeLockstep(code);
  hasExactMasks = !module.sharedStart && !isLockstep;
  usesClusters = seesRanks = jit::anyInstruction(code, ir::seesRanks);
  for (uint32_t function = 0; function < code.functions.size(); ++function)
    addProbes(*this, function);
  markSitesPastBarriers(*this);
  for (uint32_t function = 0; function < code.functions.size(); ++function)
    addTags(*this, function);
}

std::vector<Frame> ProbedKernel::stackOf(const Site& site) const {
  ir::Location location = site.location;
  std::vector<Frame> stack;
  while (true) {
    if (location.sourceLine != 0)
      stack.push_back({code.files[location.sourceFile], location.sourceLine});
    if (location.inlinedAt == 0) break;
    location = code.functions[site.function].code.inlineSites[location.inlinedAt - 1];
  }
  if (stack.empty()) stack.push_back({code.files[site.location.ptxFile], site.location.ptxLine});
  return stack;
}

} // namespace heddle::check
