#include "check/run.h"

#include <fmt/core.h>

#include <algorithm>

namespace heddle::check {

bool LaunchPoint::follows(Cell access, uint64_t accessBlock) const {
  if (accessBlock == block && access.thread() / warpSize == warp)
    return access.isBefore(reach.warps);
  return hasHeard || (accessBlock == block && access.isBefore(reach.block));
}

std::string actionOf(const Site& site, bool isWrite) {
  const ir::Op op = site.operation.op;
  if (site.isOfMbarrier()) return std::string(info(op).name);
  const char* verb = site.role == Site::Update ? "atomic update" : isWrite ? "write" : "read";
  const bool isOfTexture = op == ir::Op::TextureFetch || op == ir::Op::TextureGather;
  const char* manner = info(op).family == ir::Family::Async     ? "asynchronous "
                       : isOfTexture                            ? "texture "
                       : info(op).family == ir::Family::Texture ? "surface "
                       : site.strength == Strength::Volatile    ? "volatile "
                       : site.strength == Strength::BlockAtomic ? "block-scoped "
                                                                : "";
  return fmt::format("{}{}{}", manner, verb, site.bytes ? " of " + byteCount(site.bytes) : "");
}

void Launch::publish(uint64_t blockNumber, const std::shared_ptr<Releases>& own) {
  constexpr size_t blocksKept = 1 << 16;
  if (releases.size() < blocksKept)
    releases.try_emplace(blockNumber, own);
  else
    hasLostReleases = true;
}

void Launch::finish() {
  isRunning = false;
  origin = {};
  haunts = decltype(haunts)();
  constantsRead = decltype(constantsRead)();
  carried = decltype(carried)();
  releases = decltype(releases)();
  lastCluster = nullptr;
  sharedLayout = nullptr;
}

Event Launch::eventOf(std::string action, const Site& site, uint64_t blockNumber,
                      uint32_t thread) const {
  return {std::move(action), kernel.stackOf(site), kernel.name, grid.position(blockNumber),
          block.position(thread)};
}

Event Launch::eventOf(Cell access, uint64_t blockNumber, bool isWrite) const {
  const Site& site = siteOf(access);
  return eventOf(actionOf(site, isWrite), site, blockNumber, access.thread());
}

void Run::add(const std::shared_ptr<Launch>& launch) {
  constexpr size_t launchesKept = 1024;
  if (launches_.size() == launchesKept) {
    launches_.pop_front();
    timeline.forgetBefore(launches_.front()->birth);
  }
  const auto rival = std::ranges::find_if(
      launches_, [&](const auto& earlier) { return !launch->clock.follows(earlier->moment); });
  launch->birth = timeline.end();
  launch->settled = rival != launches_.end() ? (*rival)->birth : launch->birth;
  if (const auto& parent = launch->origin.parent)
    launch->settled = std::min(launch->settled, parent->birth);
  launch->haunts.resize(launch->kernel.sites.size());
  launch->constantsRead.resize(1024);
  launches_.push_back(launch);
}

} // namespace heddle::check
