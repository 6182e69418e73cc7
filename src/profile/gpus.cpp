#include "profile/gpus.h"

#include "device/context.h"
#include "support/message.h"

#include <utility>

namespace heddle::profile {
namespace {

using timing::Cycle;

/// Warps that only poll for this long are taken to be stuck, as no other thread has come to help.
constexpr std::chrono::seconds deadlockPatience{3};

auto findLaunch(std::vector<Work*>& running, const timing::Grid* grid) {
  return std::ranges::find(running, grid, [](Work* work) { return work->grid.get(); });
}

} // namespace

timing::Gpu& Gpus::gpuOf(uint32_t device) {
  std::unique_ptr<timing::Gpu>& gpu = devices_[device].gpu;
  if (!gpu) gpu = std::make_unique<timing::Gpu>(board_, options_.ideals, threads_);
  return *gpu;
}

void Gpus::start(Work& work, Cycle now) {
  record::Launch& record = work.grid->record;
  record.number = work.launchNumber;
  record.stream = work.stream;
  record.submitted = work.submitted;
  gpuOf(record.device).start(*work.grid, now, options_.flushesCaches);
  devices_[record.device].running.push_back(&work);
}

void Gpus::noteTransfer(const Work& work) {
  if (work.writesAt && !options_.flushesCaches)
    gpuOf(work.transfer->device).noteWritten(*work.writesAt, work.transfer->bytes);
}

Cycle Gpus::nextEvent() const {
  Cycle next = timing::never;
  for (const Device& device : devices_)
    if (device.gpu) next = std::min(next, device.gpu->nextEvent());
  return next;
}

Cycle Gpus::reach(Cycle now) const {
  Cycle until = timing::never;
  for (const Device& device : devices_)
    if (device.gpu) until = std::min(until, now + device.gpu->quantum());
  return until;
}

std::vector<Gpus::Ending> Gpus::run(Cycle now, Cycle until) {
  std::vector<Ending> endings;
  for (Device& device : devices_) {
    if (!device.gpu) continue;
    try {
      for (const timing::Grid* grid : device.gpu->run(now, until)) {
        const auto found = findLaunch(device.running, grid);
        endings.push_back({*found, true});
        device.running.erase(found);
      }
    } catch (const timing::Stop& stop) {
      abandon(device, stop, endings);
    }
  }
  return endings;
}

/// A fault ends all that the device is running.
void Gpus::abandon(Device& device, const timing::Stop& stop, std::vector<Ending>& endings) {
  progress_.clear();
  device.gpu = nullptr;
  std::vector<Work*> stopped = std::exchange(device.running, {});
  std::iter_swap(stopped.begin(), findLaunch(stopped, stop.grid));
  for (Work* work : stopped) {
    const bool isFirst = work->launch->context().fault() == cudaSuccess;
    work->launch->report(stop.fault);
    if (isFirst && !stop.details.empty()) say("the warps that are stuck:{}", stop.details);
    endings.push_back({work, false});
  }
}

std::vector<Gpus::Ending> Gpus::watch(Cycle now, bool isOnItsOwn) {
  std::vector<Ending> endings;
  const auto isBusy = [](const Device& device) { return !device.running.empty(); };
  const auto busy = std::ranges::find_if(devices_, isBusy);
  if (busy == devices_.end()) return endings;
  progress_.show(*busy->running.front()->grid, now);
  const auto isStuck = [&](const Device& device) {
    return !isBusy(device) || device.gpu->onlyPolls();
  };
  const auto time = std::chrono::steady_clock::now();
  if (!isOnItsOwn || !std::ranges::all_of(devices_, isStuck))
    stuckSince_.reset();
  else if (!stuckSince_)
    stuckSince_ = time;
  else if (time - *stuckSince_ > deadlockPatience)
    abandon(*busy, busy->gpu->describeDeadlock(), endings);
  return endings;
}

} // namespace heddle::profile
