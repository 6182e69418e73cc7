#include "check/checker.h"

#include "check/block_checker.h"
#include "check/races.h"
#include "device/grid.h"
#include "device/launch.h"
#include "device/module.h"
#include "device/observer.h"
#include "device/system.h"
#include "support/environment.h"
#include "support/error.h"
#include "support/message.h"

#include <algorithm>

namespace heddle::check {
namespace {

using device::Allocation;
using device::Task;
using Note = StreamOrder::Note;

thread_local const char* currentFunction = "a kernel";
thread_local const Task* finishingTask = nullptr;
/// The last that the thread's call has submitted. It is plain, since calls come during exit too.
thread_local const Task* lastSubmitted = nullptr;

HostCall currentCall() { return HostCall::capture(currentFunction); }

BlockChecker& blockInHand() { return *static_cast<BlockChecker*>(jit::Listener::current); }

Kind kindOf(jit::Fault::Kind kind) {
  switch (kind) {
  case jit::Fault::Kind::IllegalAddress: return Kind::OutOfBounds;
  case jit::Fault::Kind::MisalignedAddress: return Kind::Misaligned;
  case jit::Fault::Kind::Deadlock: return Kind::Deadlock;
  default: return Kind::Fault;
  }
}

/// Which function it is in is not known, and so its callers only if there is just the one.
std::vector<Frame> stackOf(const ProbedKernel& kernel, ir::Location location) {
  if (std::ranges::count_if(kernel.code.functions,
                            [](const auto& routine) { return !routine.code.blocks.empty(); }) > 1)
    location.inlinedAt = 0;
  return kernel.stackOf({.location = location});
}

class Checker final : public device::Observer {
public:
  explicit Checker(const std::string& journal) : run_(journal) {}

  void calling(const char* function) override;
  void refused(cudaError_t error) override;
  void returning() override;

  uint64_t gapAfter(const Allocation& allocation) const override {
    return Regions::gapAfter(allocation);
  }
  void allocated(const Allocation& allocation) override {
    const HostCall call = currentCall();
    const auto lock = changeRegions();
    run_.regions.add(allocation, call);
  }
  void shared(const Allocation& allocation) override {
    const auto lock = changeRegions();
    run_.regions.all().at(allocation.address).isAllWritten = true;
  }
  void dropped(const Allocation& allocation, const Task* after) override;
  std::vector<Allocation> released(const Allocation& allocation) override {
    const HostCall call = currentCall();
    const auto lock = changeRegions();
    drops_.erase(allocation.address);
    return run_.regions.release(allocation, call);
  }
  void tookHeap(Dim3 thread, uint64_t address, uint64_t bytes) override {
    blockInHand().tookHeap(thread, address, bytes);
  }
  void answered(uint64_t pointer, uint64_t bytes) override {
    blockInHand().answered(pointer, bytes);
  }

  void submitted(const device::TaskPtr& task, std::span<const device::TaskPtr> after) override;
  void queuedChild(const Task& task, Dim3 thread) override {
    LaunchPoint point = blockInHand().launchPoint(thread);
    const std::lock_guard lock(run_.mutex);
    // The parent may have waited for earlier children, in any of its streams.
    if (point.parent->hasHeard) run_.streams.followAll(*point.parent->task);
    launchPoints_[&task] = std::move(point);
  }
  void started(const Task& task) override;
  void finishing(const Task& task) override;
  void finished(const Task& task, const Task* next) override;
  void completed(const Task& task) override;
  bool seemsDone(const Task& task) override;
  void awaited(const Task& task) override;
  void transferred(const Task& task, void* to, const void* from, uint64_t bytes) override;
  void flagged(const Task& task, uint64_t address, uint64_t bytes) override;

  std::shared_ptr<const jit::Program> compile(const ir::Module& module, uint32_t index,
                                              const jit::Specialisation&) override;
  std::unique_ptr<jit::Listener> listen(const device::Grid& grid, const jit::Launch& view) override;
  void faulted(const device::Grid& grid, const jit::Fault& fault) override;

  void finish();

private:
  std::unique_lock<std::mutex> changeRegions() {
    std::unique_lock lock(run_.mutex);
    run_.guard.open();
    run_.guard.noteNewRegions();
    return lock;
  }
  void guardIfIdle() {
    if (run_.turns.isDeviceIdle() && callers_ == 0 && !isOver_) run_.guard.closeAll();
  }
  void guardIfOnlyCodeRuns();
  bool mayWaitForHost(const Task& task) const;
  void drop(Region& region, const HostCall& call, const Clock& clock);
  Region* noteTransfer(const Note& note, Span span, bool isWrite, const void* source);
  void nameVariables(const ir::Module& module, const device::Function& function);

  Run run_;
  unsigned callers_ = 0; ///< The threads that are inside the API.
  bool isOver_ = false;
  std::map<uint64_t, const Task*> drops_; ///< The allocations that tasks will free, by address.
  std::deque<std::unique_ptr<ProbedKernel>> kernels_; ///< Shadows refer to their sites for ever.
  std::map<const jit::Program*, ProbedKernel*> kernelsByProgram_;
  std::map<const Task*, std::shared_ptr<Launch>> running_;
  std::map<const Task*, LaunchPoint> launchPoints_; ///< Of the child tasks that are not complete.
};

void Checker::calling(const char* function) {
  currentFunction = function;
  if (HostGuard::callDepth++ != 0) return;
  const std::lock_guard lock(run_.mutex);
  ++callers_;
}

void Checker::returning() {
  if (--HostGuard::callDepth != 0) return;
  const Task* submitted = std::exchange(lastSubmitted, nullptr);
  if (submitted) device::System::get().scheduler().hurry();
  std::unique_lock lock(run_.mutex);
  if (const auto note = submitted ? run_.streams.find(submitted) : nullptr) {
    const auto start = std::chrono::steady_clock::now();
    run_.turns.holdHost(lock);
    // To a host that polls, the work takes as long again: the time that it would have seen.
    const auto held = std::chrono::steady_clock::now() - start;
    note->seemsBusyUntil = std::max(note->seemsBusyUntil, start) + 2 * held;
  }
  --callers_;
  guardIfIdle();
  guardIfOnlyCodeRuns();
}

void Checker::guardIfOnlyCodeRuns() {
  if (run_.turns.isDeviceIdle() || !run_.turns.runsOnlyCode() || isOver_) return;
  std::vector<Moment> moments;
  for (const auto& [task, launch] : running_) moments.push_back(launch->moment);
  run_.guard.closeBeside(moments);
}

void Checker::refused(cudaError_t error) {
  if (error != cudaErrorInvalidValue && error != cudaErrorInvalidPitchValue &&
      error != cudaErrorInvalidMemcpyDirection)
    return;
  const std::string_view function = currentFunction;
  const auto has = [&](std::string_view part) {
    return function.find(part) != std::string_view::npos;
  };
  const bool isFree = has("cudaFree") || has("cuMemFree");
  if (!isFree && (has("Graph") || (!has("Memcpy") && !has("Memset")))) return;

  const HostCall call = currentCall();
  const std::lock_guard lock(run_.mutex);
  run_.reporter.report(isFree ? Kind::BadFree : Kind::BadCopy, call.identity(), nullptr, [&] {
    const char* cause = isFree ? "is not the start of a live allocation that it can free"
                        : error == cudaErrorInvalidPitchValue
                            ? "has rows wider than its pitch"
                            : "leaves its allocation, is freed, or does not suit the direction";
    return Finding{.message = fmt::format("what {} was given {}", function, cause),
                   .events = {call.event(fmt::format("call of {}", function))}};
  });
}

void Checker::dropped(const Allocation& allocation, const Task* after) {
  const HostCall call = currentCall();
  const auto lock = changeRegions();
  Region& region = run_.regions.all().at(allocation.address);
  if (after && run_.streams.noteOf(*after).moment.count == 0)
    drops_[allocation.address] = after;
  else
    drop(region, call, after ? run_.streams.noteOf(*after).clock : run_.streams.host());
}

/// To other streams a free is as a write of it all.
void Checker::drop(Region& region, const HostCall& call, const Clock& clock) {
  const Span whole{region.allocation.address, region.allocation.end()};
  compareWithDevice(run_, region, {{}, call, whole, true}, clock, Kind::StreamRace);
  run_.regions.retire(region, call);
}

void Checker::submitted(const device::TaskPtr& task, std::span<const device::TaskPtr> after) {
  const HostCall call = finishingTask ? HostCall{} : currentCall();
  const std::lock_guard lock(run_.mutex);
  run_.guard.open();
  const Task* parent = finishingTask;
  // A grid that waits for its children submits them while it still runs.
  if (const auto point = launchPoints_.find(task.get()); !parent && point != launchPoints_.end())
    parent = point->second.parent->task;
  run_.streams.submitted(task, after, call, parent);
  run_.turns.submitted();
  if (!parent) lastSubmitted = task.get();
}

bool Checker::mayWaitForHost(const Task& task) const {
  if (task.shape.runsUserCode || run_.streams.noteOf(task).hasParent) return true;
  if (task.shape.residentParts == 0) return false;
  const auto* grid = dynamic_cast<const device::Grid*>(&task);
  if (!grid) return true;
  // One that only watches the clock will end by itself.
  const ProbedKernel& kernel = *kernelsByProgram_.at(grid->launch().program);
  return kernel.acquires || kernel.fences;
}

void Checker::started(const Task& task) {
  const std::lock_guard lock(run_.mutex);
  run_.guard.open();
  run_.streams.started(task);
  run_.turns.started(task, mayWaitForHost(task));
  const Note& note = run_.streams.noteOf(task);
  std::erase_if(drops_, [&](const auto& entry) {
    if (entry.second == &task) drop(run_.regions.all().at(entry.first), note.call, note.clock);
    return entry.second == &task;
  });
  if (task.shape.runsUserCode) guardIfOnlyCodeRuns();
}

void Checker::finishing(const Task& task) {
  finishingTask = &task;
  const std::lock_guard lock(run_.mutex);
  run_.streams.catchUp(task);
  bool hasHeard = task.shape.residentParts != 0;
  if (const auto launch = running_.extract(&task)) {
    hasHeard = launch.mapped()->hasHeard;
    launch.mapped()->finish();
  }
  if (hasHeard) run_.streams.followAll(task);
}

void Checker::finished(const Task& task, const Task* next) {
  finishingTask = nullptr;
  if (!next) return;
  const std::lock_guard lock(run_.mutex);
  run_.streams.extend(task, *next);
  run_.turns.started(task, true);
}

void Checker::completed(const Task& task) {
  const std::lock_guard lock(run_.mutex);
  launchPoints_.erase(&task);
  run_.turns.completed(task);
  guardIfIdle();
}

bool Checker::seemsDone(const Task& task) {
  const std::lock_guard lock(run_.mutex);
  const Note& note = run_.streams.noteOf(task);
  return run_.streams.host().follows(note.moment) ||
         std::chrono::steady_clock::now() >= note.seemsBusyUntil;
}

void Checker::awaited(const Task& task) {
  const std::lock_guard lock(run_.mutex);
  const Note& note = run_.streams.noteOf(task);
  if (!run_.streams.host().follows(note.moment)) run_.guard.reconsider();
  run_.streams.tellHost(note.clock);
}

Region* Checker::noteTransfer(const Note& note, Span span, bool isWrite, const void* source) {
  Region* region = run_.regions.holding(span.begin, span.end - span.begin);
  if (!region) return nullptr;
  const Transfer transfer{note.moment, note.call, span, isWrite, isWrite && !source};
  compareWithDevice(run_, *region, transfer, note.clock, Kind::StreamRace, source);
  run_.regions.noteTransfer(*region, transfer, run_.streams.host());
  return region;
}

void Checker::transferred(const Task& task, void* to, const void* from, uint64_t bytes) {
  const std::lock_guard lock(run_.mutex);
  const Note& note = run_.streams.noteOf(task);
  if (to == from) return;
  const uint64_t source = device::addressOf(from);
  const Span written{device::addressOf(to), device::addressOf(to) + bytes};
  Region* origin = from ? noteTransfer(note, {source, source + bytes}, false, nullptr) : nullptr;
  Region* destination = noteTransfer(note, written, true, from);
  if (destination && origin)
    destination->inheritWritten(written, *origin, source);
  else if (destination)
    destination->markWritten(written);
}

void Checker::flagged(const Task& task, uint64_t address, uint64_t bytes) {
  const std::lock_guard lock(run_.mutex);
  Region* region = run_.regions.holding(address, bytes);
  if (!region) return;
  const Note& note = run_.streams.noteOf(task);
  // Whoever waits for the flag learns of all before it, and the host may be polling.
  if (region->isHostMemory()) run_.streams.tellHost(note.clock);
  const Transfer flag{.moment = note.moment,
                      .call = note.call,
                      .span = {address, address + bytes},
                      .isWrite = true,
                      .isOfFlag = true};
  run_.regions.noteTransfer(*region, flag, run_.streams.host());
  region->markWritten(flag.span);
}

std::shared_ptr<const jit::Program> Checker::compile(const ir::Module& module, uint32_t index,
                                                     const jit::Specialisation& specialisation) {
  auto kernel = std::make_unique<ProbedKernel>(
      module, index, device::System::get().board().chip.shared.reservedPerBlock);
  auto program = jit::compile(kernel->code, specialisation);
  const std::lock_guard lock(run_.mutex);
  kernelsByProgram_[program.get()] = kernel.get();
  kernels_.push_back(std::move(kernel));
  return program;
}

void Checker::nameVariables(const ir::Module& module, const device::Function& function) {
  for (size_t index = 0; index < function.symbols().size(); ++index) {
    const ir::Kernel::Symbol& symbol = function.kernel().symbols[index];
    if (symbol.isFunction) continue;
    Region* region = run_.regions.holding(function.symbols()[index], 1);
    if (region && region->variable.empty())
      region->variable = device::demangle(module.variables[symbol.index].name);
  }
}

std::unique_ptr<jit::Listener> Checker::listen(const device::Grid& grid, const jit::Launch& view) {
  const device::Launch& source = grid.launch();
  const ir::Module& module = source.function->module().library()->code();
  const std::lock_guard lock(run_.mutex);
  std::shared_ptr<Launch>& launch = running_[&grid];
  if (!launch) {
    ProbedKernel& kernel = *kernelsByProgram_.at(source.program);
    const Note& note = run_.streams.noteOf(grid);
    launch = std::make_shared<Launch>(
        Launch{kernel, &grid, source.grid, source.block,
               std::make_unique<SharedLayout>(kernel, view.dynamicSharedBytes), note.moment,
               note.clock, jit::mayWait(*source.program)});
    if (const auto cluster = device::clusterOf(source); cluster && kernel.usesClusters)
      launch->clusterBlocks = cluster->volume();
    launch->gridBarrier = grid.barrierAddress();
    if (auto point = launchPoints_.extract(&grid)) launch->origin = std::move(point.mapped());
    run_.add(launch);
    nameVariables(module, *source.function);
  }
  return std::make_unique<BlockChecker>(run_, launch, view);
}

void Checker::faulted(const device::Grid& grid, const jit::Fault& fault) {
  const std::lock_guard lock(run_.mutex);
  const Launch& launch = *running_.at(&grid);
  const Kind kind = kindOf(fault.kind);
  // The probe before the access has said it better.
  if (launch.hasBadFree && fault.kind == jit::Fault::Kind::Trap) return;
  if (launch.hasBadAddress && (kind == Kind::OutOfBounds || kind == Kind::Misaligned)) return;
  std::string_view what = fault.what;
  if (const std::string_view lead = "deadlock: "; what.starts_with(lead))
    what.remove_prefix(lead.size());
  run_.reporter.add(kind,
                    {.message = std::string(what),
                     .events = {{"kernel stopped", stackOf(launch.kernel, launch.faultLocation),
                                 launch.kernel.name, fault.block, fault.thread}}});
}

void Checker::finish() {
  const bool wantsLeaks = environmentFlag(leaksVariable);
  const std::lock_guard lock(run_.mutex);
  isOver_ = true;
  run_.guard.open();
  if (wantsLeaks)
    for (const auto& [address, region] : run_.regions.all()) region.reportLeaks(run_.reporter);
  run_.reporter.flush();
}

Checker* checker = nullptr;

} // namespace

void startChecking() {
  const auto journal = environmentVariable(journalVariable);
  if (!journal) return;
  try {
    device::Observer::current = checker = new Checker(*journal);
  } catch (const Error& error) {
    say("this process is not checked: {}", error.what());
  }
}

void finishChecking() {
  if (checker && !device::System::isForked()) checker->finish();
}

} // namespace heddle::check
