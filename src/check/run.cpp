#include "check/run.h"

#include <fmt/core.h>

#include <algorithm>

namespace heddle::check {
namespace {

constexpr size_t launchesKept = 1024;

} // namespace

const ValueFlow& CheckedKernel::flowOf(uint32_t load) {
  if (!flows_.contains(load)) flows_.emplace(load, ValueFlow::of(*this, load));
  return flows_.at(load);
}

std::string actionOf(const Site& site, bool isWrite) {
  const char* verb = site.role == Site::Update ? "atomic update" : isWrite ? "write" : "read";
  const char* manner = site.role >= Site::CopyIn                ? "asynchronous "
                       : site.strength == Strength::Volatile    ? "volatile "
                       : site.strength == Strength::BlockAtomic ? "block-scoped "
                                                                : "";
  return fmt::format("{}{}{}", manner, verb, site.bytes ? " of " + byteCount(site.bytes) : "");
}

Event Launch::eventOf(std::string action, const Site& site, uint64_t blockNumber,
                      uint32_t thread) const {
  return {std::move(action), kernel.stackOf(site), kernel.name,
          grid.position(blockNumber - firstBlock), block.position(thread)};
}

Event Launch::eventOf(const Access& access, bool isWrite) const {
  const Site& site = siteOf(access);
  return eventOf(actionOf(site, isWrite), site, access.block, access.actor.thread);
}

void Run::add(const std::shared_ptr<Launch>& launch) {
  const auto unsettled = std::ranges::find_if(launches_, [&](const auto& earlier) {
    return !streams.precedes(earlier->moment, launch->moment.stream);
  });
  launch->firstBlock = nextBlock_;
  launch->firstUnsettledBlock =
      unsettled != launches_.end() ? (*unsettled)->firstBlock : nextBlock_;
  nextBlock_ += launch->grid.volume();
  if (launches_.size() == launchesKept) launches_.pop_front();
  launches_.push_back(launch);
}

const Launch* Run::concurrentLaunch(uint32_t block, uint32_t stream) const {
  const auto next = std::ranges::upper_bound(launches_, block, {}, &Launch::firstBlock);
  if (next == launches_.begin()) return nullptr;
  const Launch& launch = **std::prev(next);
  return streams.precedes(launch.moment, stream) ? nullptr : &launch;
}

} // namespace heddle::check
