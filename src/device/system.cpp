#include "device/system.h"

#include "device/observer.h"
#include "device/pool.h"
#include "device/scheduler.h"
#include "support/environment.h"
#include "support/error.h"
#include "support/message.h"
#include "support/text.h"

#include <charconv>
#include <set>

namespace heddle::device {
namespace {

constexpr unsigned mostWorkers = 1024;

std::atomic<System*> instance = nullptr;
std::atomic<bool> forked = false;

std::optional<unsigned> parseNumber(std::string_view text) {
  unsigned value = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value);
  if (error != std::errc{} || end != text.data() + text.size()) return std::nullopt;
  return value;
}

/// HEDDLE_SET has a `KEY=VALUE` on each line.
arch::Board chosenBoard() {
  const std::string lines = environmentVariable("HEDDLE_SET").value_or("");
  const std::vector<std::string_view> settings = split(lines, '\n');
  return arch::loadBoard(
      environmentVariable("HEDDLE_GPU").value_or(std::string(arch::defaultBoard)),
      std::vector<std::string>(settings.begin(), settings.end()));
}

unsigned chosenWorkerCount() {
  // An observer hears of each access just before it happens, so none may come between.
  if (Observer::current) return 1;
  const auto setting = environmentVariable("HEDDLE_THREADS");
  if (!setting) return availableCpus();
  const unsigned count = parseNumber(*setting).value_or(0);
  if (count < 1 || count > mostWorkers)
    fail("HEDDLE_THREADS is '{}', but must be a number from 1 to {}", *setting, mostWorkers);
  return count;
}

/// As in CUDA, the list ends before its first entry that names no device.
unsigned visibleDevices(const arch::Board& board) {
  const char* setting = std::getenv("CUDA_VISIBLE_DEVICES");
  if (!setting) return board.devices;
  std::set<unsigned> visible;
  for (const std::string_view entry : split(setting, ',')) {
    const auto ordinal = parseNumber(entry);
    if (!ordinal || *ordinal >= board.devices) break;
    visible.insert(*ordinal);
  }
  // An empty or negative list hides them on purpose. Any other was written for another machine.
  if (visible.empty() && *setting && *setting != '-')
    say("CUDA_VISIBLE_DEVICES is '{}', which hides all of the {}'s devices; unset it", setting,
        board.name);
  require(!visible.empty(), cudaErrorNoDevice);
  return static_cast<unsigned>(visible.size());
}

} // namespace

Device::Device(const arch::Board& board, unsigned ordinal)
    : board_(board), ordinal_(ordinal),
      pools_{{{std::make_shared<Pool>(ordinal, MemoryKind::Device)},
              {std::make_shared<Pool>(ordinal, MemoryKind::Managed)},
              {std::make_shared<Pool>(ordinal, MemoryKind::Pinned)}}},
      primaryContext_(*this, 0) {}

int Device::greatestPriority() const {
  if (!board_.chip.features.streamPriorities) return 0;
  return board_.chip.family == arch::Family::Volta ? -5 : -1;
}

System::System()
    : board_(chosenBoard()), launchesBlock_(environmentFlag("CUDA_LAUNCH_BLOCKING")),
      memory_(visibleDevices(board_), board_.memory.bytes),
      scheduler_(std::make_unique<Scheduler>(chosenWorkerCount())) {
  for (unsigned i = 0, count = visibleDevices(board_); i < count; i++)
    devices_.push_back(std::make_unique<Device>(board_, i));
  if (dispatcherFactory) frontDispatcher_ = dispatcherFactory(*this, *scheduler_);
  dispatcher_ = frontDispatcher_ ? frontDispatcher_.get() : scheduler_.get();
}

unsigned System::workerCount() const { return scheduler_->workerCount(); }

System::~System() = default;

System& System::get() {
  if (System* system = existing()) [[likely]]
    return *system;
  require(!forked, cudaErrorInitializationError);
  static const cudaError_t status = [] {
    // A child has none of the threads, and any lock may have been held when it was made.
    pthread_atfork(nullptr, nullptr, [] {
      forked = true;
      instance = nullptr;
    });
    try {
      instance = new System;
      return cudaSuccess;
    } catch (const Failure& failure) {
      return failure.code;
    } catch (const Error& error) {
      sayText(error.what());
      return cudaErrorInitializationError;
    }
  }();
  check(status);
  return *instance;
}

bool System::isForked() { return forked; }

System* System::existing() { return instance; }

Device& System::device(int ordinal) {
  require(ordinal >= 0 && static_cast<unsigned>(ordinal) < deviceCount(), cudaErrorInvalidDevice);
  return *devices_[ordinal];
}

} // namespace heddle::device
