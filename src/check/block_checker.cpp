#include "check/block_checker.h"

#include "ir/async.h"

#include <fmt/core.h>

#include <bit>

namespace heddle::check {
namespace {

uint32_t firstLane(const jit::NativeCall& call) { return std::countr_zero(call.mask); }

/// Threads may come to a `barrier.sync` by different instructions, but not to a `__syncthreads()`.
/// The compiler's copies of one barrier share its line, unless they have lost it.
bool mayMeet(const Site& one, const Site& other) {
  const uint32_t line = one.location.sourceLine, otherLine = other.location.sourceLine;
  return one.operation.detail != 0 || other.operation.detail != 0 || line == otherLine ||
         line == 0 || otherLine == 0;
}

} // namespace

BlockChecker::BlockChecker(Run& run, const std::shared_ptr<Launch>& launch, const jit::Launch& view)
    : launch_(launch), view_{run,
                             *launch,
                             {run.timeline, launch},
                             {*launch->sharedLayout, run.sharedCells},
                             nullptr,
                             view.addressBase},
      visits_(launch->kernel.sitesPastBarriers) {}

void BlockChecker::blockStarted(uint64_t block, std::span<const std::byte> shared) {
  // The blocks of a cluster start together, in the order of their ranks.
  std::shared_ptr<Cluster>& cluster = launch_->lastCluster;
  if (launch_->clusterBlocks != 0 &&
      (!cluster || cluster->members.size() == launch_->clusterBlocks))
    cluster = std::make_shared<Cluster>(Cluster{view_.run.timeline.end()});
  view_.cluster = cluster;
  view_.order.start(block, cluster.get(), cluster ? cluster->members.size() : 0);
  if (cluster) cluster->members.push_back({block, &view_.shared, view_.order.releases()});
  view_.shared.start(*launch_->sharedLayout, shared);
  garbage_.start();
  warpCalls_.start();
  forAll_ = {};
  waiting_.assign(ceilDiv(launch_->block.volume(), warpSize), {});
}

void BlockChecker::blockFinished() {
  view_.run.deferred.drop(&view_);
  view_.shared.isGone = true;
  if (launch_->mayWait) {
    const std::lock_guard lock(view_.run.mutex);
    view_.run.turns.progressed(*launch_->task);
  }
  for (uint32_t rank = 0; rank < launch_->clusterBlocks; ++rank)
    if (const Cell visit = view_.shared.visits[rank].cell;
        !visit.isBefore(tick) && !view_.order.hasHeardOf(visit, rank))
      view_.reportVisit(rank, view_.shared);
}

void BlockChecker::probe(uint32_t warp, const jit::NativeCall& call) {
  if (call.mask == 0) return;
  const Site& site = launch_->kernel.sites[call.operation.index];
  BlockOrder& order = view_.order;
  if (site.pastBarriers)
    checkNoneSkipped(warp * warpSize + firstLane(call), site, visits_[*site.pastBarriers]);
  warpCalls_.note(warp, call.mask);
  switch (site.role) {
  case Site::Load:
  case Site::Store:
  case Site::Update:
    if (site.operation.op == ir::Op::AsyncStore) order.startCopy(warp);
    accesses_.access(warp, call);
    break;
  case Site::Indirect: accesses_.expect(warp, call); break;
  case Site::CopyIn: return accesses_.copyIn(warp, call);
  case Site::Commit: return order.commitCopies(warp);
  case Site::AwaitCopies: return order.awaitCopies(warp, site.operation.detail);
  case Site::Fence: return view_.fence(warp, site.operation.scope);
  case Site::Barrier: return checkArrival(warp, site, call);
  case Site::Collective:
    warpCalls_.check(warp, site, call);
    if (site.operation.op == ir::Op::Shuffle) garbage_.shuffle(warp, call);
    return;
  case Site::Fetched: return garbage_.answer(call);
  case Site::Use: return garbage_.use(warp, site, call);
  case Site::ClusterArrive:
    if (view_.cluster) order.arrive(warp, view_.cluster->barrier, false, false);
    return;
  case Site::ClusterWait:
    if (view_.cluster) order.wait(warp, view_.cluster->barrier);
    return;
  case Site::Allocate: allocating_ = &site; return;
  case Site::Free: return freeHeap(warp, site, call);
  case Site::LocalOverrun: return reportOverrun(warp, site, call);
  }
  if (site.barrierRow) useMbarriers(warp, site, call);
}

void BlockChecker::useMbarriers(uint32_t warp, const Site& site, const jit::NativeCall& call) {
  const ir::Operation& operation = site.operation;
  const bool multicasts =
      site.role == Site::Indirect && ir::detailAs<ir::BulkForm>(operation).multicasts;
  const uint64_t* row = call.sources[*site.barrierRow];
  uint64_t previous = 0;
  forEachBit(call.mask, [&](uint32_t lane) {
    const uint64_t address = view_.generic(operation.space, 64, row[lane]);
    if (std::exchange(previous, address) == address && !multicasts) return;
    if (!multicasts || !view_.hasRanks()) return useMbarrier(warp, site, address);
    forEachBit(call.sources[*site.barrierRow - 1][lane], [&](uint32_t rank) {
      useMbarrier(warp, site,
                  view_.sharedWindow + rank * jit::windowBytes + address % jit::windowBytes);
    });
  });
}

void BlockChecker::useMbarrier(uint32_t warp, const Site& site, uint64_t address) {
  SharedMemory* memory = view_.sharedAt(address);
  SplitBarrier* barrier = memory ? memory->barrierAt(address % jit::windowBytes) : nullptr;
  if (!barrier) return;
  switch (site.operation.op) {
  case ir::Op::MbarrierInit: *barrier = {}; return;
  case ir::Op::MbarrierTest: return view_.order.wait(warp, *barrier);
  default:
    view_.order.arrive(warp, *barrier, memory == &view_.shared,
                       site.operation.op != ir::Op::MbarrierArrive);
  }
}

void BlockChecker::tookHeap(Dim3 thread, uint64_t address, uint64_t bytes) {
  const std::lock_guard lock(view_.run.mutex);
  Region* region = view_.run.regions.holding(address, 1);
  if (!region || !allocating_) return;
  if (!region->heap) region->heap = std::make_unique<HeapBlocks>(*region);
  region->heap->add(address, bytes, {launch_, allocating_, view_.order.block(), numberOf(thread)});
}

void BlockChecker::answered(uint64_t pointer, uint64_t bytes) {
  const uint64_t address = view_.generic(ir::Space::Generic, view_.addressBits, pointer);
  if (view_.isShared(address)) {
    const uint64_t offset = address % jit::windowBytes;
    const SharedMemory* memory = view_.sharedAt(address);
    if (memory && offset + bytes <= launch_->sharedLayout->bytes())
      mark(memory->shadow.states, Shadow::written, offset, offset + bytes);
    return;
  }
  const std::lock_guard lock(view_.run.mutex);
  if (Region* region = view_.run.regions.holding(address, bytes))
    region->markWritten({address, address + bytes});
}

void BlockChecker::freeHeap(uint32_t warp, const Site& site, const jit::NativeCall& call) {
  Run& run = view_.run;
  const std::lock_guard lock(run.mutex);
  forEachBit(call.mask, [&](uint32_t lane) {
    const uint64_t pointer = call.sources.back()[lane];
    if (pointer == 0) return;
    const uint64_t address = view_.generic(ir::Space::Global, view_.addressBits, pointer);
    Region* region = run.regions.holding(address, 1);
    const HeapBlocks::Call own{launch_, &site, view_.order.block(), warp * warpSize + lane};
    if (!region || !region->heap || !region->heap->free(address, own)) {
      launch_->hasBadFree = true;
      run.reporter.report(Kind::BadFree, &site, nullptr, [&] {
        return view_.findingAt(address, "a kernel frees", {own.event("call of free")});
      });
    }
  });
}

void BlockChecker::reportOverrun(uint32_t warp, const Site& site, const jit::NativeCall& call) {
  launch_->hasBadAddress = true;
  forEachBit(call.mask, [&](uint32_t lane) {
    view_.run.reporter.report(Kind::OutOfBounds, &site, nullptr, [&] {
      const ir::Operation& probe = site.operation;
      const std::string action =
          fmt::format("{} of {}", probe.mode != 0 ? "write" : "read", byteCount(probe.index));
      const std::string place = describeOffset(signExtend(call.sources[0][lane], 32), probe.detail,
                                               "a local array of " + byteCount(probe.detail));
      return Finding{.message = fmt::format("{} at {}", action, place),
                     .events = {view_.eventOf(action, site, warp * warpSize + lane)}};
    });
  });
}

void BlockChecker::checkArrival(uint32_t warp, const Site& site, const jit::NativeCall& call) {
  const uint32_t lane = firstLane(call);
  const Arrival arrival{&site, warp * warpSize + lane};
  const bool isForAll = call.sources[1][lane] == 0;
  const uint64_t barrier = call.sources[0][lane] % forAll_.size();
  const Arrival ofBlock = std::exchange(forAll_[barrier], isForAll ? arrival : Arrival{});
  if (const Arrival ofWarp = std::exchange(waiting_[warp], arrival); ofWarp.site)
    checkMeeting("the lanes of a warp", arrival, ofWarp);
  else if (ofBlock.site && isForAll && barrier == 0)
    checkMeeting("the warps of a block", arrival, ofBlock);
}

void BlockChecker::checkMeeting(const char* who, Arrival arrival, Arrival earlier) {
  if (mayMeet(*arrival.site, *earlier.site)) return;
  view_.run.reporter.report(Kind::DivergentBarrier, arrival.site, earlier.site, [&] {
    return Finding{.message = fmt::format("{} wait at different barriers", who),
                   .events = {view_.eventOf("wait", *arrival.site, arrival.thread),
                              view_.eventOf("wait", *earlier.site, earlier.thread)}};
  });
}

// A thread may exit instead of coming to a barrier, but not go round it.
void BlockChecker::checkNoneSkipped(uint32_t thread, const Site& site, Visit& first) {
  if (first.block != view_.order.block()) first = {view_.order.block(), barriersOpened_, thread};
  if (std::exchange(first.barriersOpened, barriersOpened_) == barriersOpened_) return;
  view_.run.reporter.report(Kind::DivergentBarrier, lastOpened_.site, nullptr, [&] {
    return Finding{.message = "some threads go on without waiting at a barrier",
                   .events = {view_.eventOf("wait", *lastOpened_.site, lastOpened_.thread),
                              view_.eventOf("later code reached without it", site, first.thread)}};
  });
}

void BlockChecker::warpArrived(uint32_t warp, uint32_t barrier) {
  waiting_[warp] = {};
  view_.order.arrive(warp, barrier, forAll_[barrier].site != nullptr);
}

void BlockChecker::barrierOpened(uint32_t barrier) {
  const bool isForAll = forAll_[barrier].site != nullptr;
  view_.order.open(barrier, isForAll);
  if (!isForAll) return;
  view_.run.deferred.drop(&view_);
  lastOpened_ = std::exchange(forAll_[barrier], {});
  barriersOpened_++;
}

void BlockChecker::clusterBarrierOpened() {
  if (view_.cluster) view_.cluster->barrier.opened = view_.cluster->barrier.arrived;
}

} // namespace heddle::check
