#include "check/block_checker.h"

#include <fmt/core.h>

#include <bit>

namespace heddle::check {
namespace {

uint32_t firstLane(const jit::NativeCall& call) { return std::countr_zero(call.mask); }

/// The lanes of a warp may come to a `barrier.sync` by different instructions, but not to a
/// `bar.sync`. The compiler's copies of one barrier share its line.
bool mayMeet(const Site& one, const Site& other) {
  return one.operation.detail != 0 || other.operation.detail != 0 ||
         one.location.sourceLine == other.location.sourceLine;
}

} // namespace

BlockChecker::BlockChecker(Run& run, std::shared_ptr<Launch> launch, const jit::Launch& view)
    : run_(run), launch_(std::move(launch)), order_(*launch_),
      accesses_(run, *launch_, order_, view), visits_(launch_->kernel.sites.size()) {}

void BlockChecker::blockStarted(uint64_t block, std::span<const std::byte> shared) {
  block_ = static_cast<uint32_t>(launch_->firstBlock + block);
  order_.start(block_);
  accesses_.start(block_, shared);
  waiting_.assign(ceilDiv(launch_->block.volume(), warpSize), {});
}

void BlockChecker::probe(uint32_t warp, const jit::NativeCall& call) {
  const std::lock_guard lock(run_.mutex);
  const Site& site = launch_->kernel.sites[call.operation.index];
  if (site.isPastBarriers)
    checkNoneSkipped(warp * warpSize + firstLane(call), site, visits_[call.operation.index]);
  switch (site.role) {
  case Site::Load:
  case Site::Store:
  case Site::Update: return accesses_.access(warp, call);
  case Site::CopyIn:
  case Site::BulkCopy:
  case Site::BoxCopy: return accesses_.copy(warp, call);
  case Site::Commit: return order_.commitCopies(warp);
  case Site::AwaitCopies: return order_.awaitCopies(warp, site.operation.detail);
  case Site::TrackCopies:
    order_.commitCopies(warp);
    order_.awaitCopies(warp, 0);
    return order_.fence(warp, false);
  case Site::Release: return order_.fence(warp, site.operation.scope != ir::Scope::Block);
  case Site::Acquire: return order_.acquire(warp, false);
  case Site::HostCall: order_.fence(warp, true); return order_.acquire(warp, true);
  case Site::Barrier: return checkArrival(warp, site, call);
  case Site::Collective: return checkCollective(warp, site, call);
  }
}

void BlockChecker::checkCollective(uint32_t warp, const Site& site, const jit::NativeCall& call) {
  const auto lanes = static_cast<uint32_t>(call.mask);
  const auto maskOf = [&](uint32_t lane) { return static_cast<uint32_t>(call.sources[0][lane]); };
  const auto callOf = [&](uint32_t lane) {
    return eventOf(fmt::format("{} with mask {:#010x}", info(site.operation.op).name, maskOf(lane)),
                   site, warp * warpSize + lane);
  };
  for (uint32_t rest = lanes; rest != 0;) {
    const uint32_t leader = std::countr_zero(rest), members = maskOf(leader);
    uint32_t same = 0;
    for (uint32_t lane = 0; lane < warpSize; ++lane)
      same |= uint32_t{maskOf(lane) == members} << lane;
    same &= lanes;
    rest &= ~same;
    order_.syncLanes(warp, members);
    if (const uint32_t left = same & ~members)
      run_.reporter.report(Kind::WrongMask, &site, nullptr, [&] {
        return Finding{.message = "a mask leaves out a lane that gives it",
                       .events = {callOf(std::countr_zero(left))}};
      });
    else if (const uint32_t others = members & lanes & ~same)
      run_.reporter.report(Kind::WrongMask, &site, nullptr, [&] {
        return Finding{.message = "a mask names a lane that gives another mask",
                       .events = {callOf(leader), callOf(std::countr_zero(others))}};
      });
  }
}

void BlockChecker::checkArrival(uint32_t warp, const Site& site, const jit::NativeCall& call) {
  const uint32_t lane = firstLane(call);
  const Arrival arrival{&site, warp * warpSize + lane};
  const bool isForAll = call.sources[1][lane] == 0;
  forAll_[call.sources[0][lane] % forAll_.size()] = isForAll ? arrival : Arrival{};
  const Arrival earlier = std::exchange(waiting_[warp], arrival);
  if (!earlier.site || mayMeet(site, *earlier.site)) return;
  run_.reporter.report(Kind::DivergentBarrier, &site, earlier.site, [&] {
    return Finding{.message = "the lanes of a warp wait at different barriers",
                   .events = {eventOf("wait", site, arrival.thread),
                              eventOf("wait", *earlier.site, earlier.thread)}};
  });
}

// A thread may exit instead of coming to a barrier, but not go round it.
void BlockChecker::checkNoneSkipped(uint32_t thread, const Site& site, Visit& first) {
  if (first.block != block_) first = {block_, thread, barriersOpened_};
  if (std::exchange(first.barriersOpened, barriersOpened_) == barriersOpened_) return;
  run_.reporter.report(Kind::DivergentBarrier, lastOpened_.site, nullptr, [&] {
    return Finding{.message = "some threads go on without waiting at a barrier",
                   .events = {eventOf("wait", *lastOpened_.site, lastOpened_.thread),
                              eventOf("later code reached without it", site, first.thread)}};
  });
}

void BlockChecker::warpArrived(uint32_t warp, uint32_t barrier) {
  waiting_[warp] = {};
  order_.arrive(warp, barrier);
}

void BlockChecker::barrierOpened(uint32_t barrier) {
  const bool isForAll = forAll_[barrier].site != nullptr;
  order_.open(barrier, isForAll);
  if (!isForAll) return;
  lastOpened_ = forAll_[barrier];
  barriersOpened_++;
}

} // namespace heddle::check
