#include "check/checker.h"

#include "check/block_checker.h"
#include "device/grid.h"
#include "device/module.h"
#include "device/observer.h"
#include "device/system.h"
#include "support/environment.h"
#include "support/error.h"
#include "support/message.h"

#include <algorithm>
#include <charconv>

namespace heddle::check {
namespace {

using device::Allocation;
using device::Task;

thread_local const char* currentFunction = "a kernel";

HostCall currentCall() { return HostCall::capture(currentFunction); }

/// The return addresses in one value, so that only the same call counts as a repeat.
const void* identityOf(const HostCall& call) {
  uint64_t hash = 0;
  for (const void* address : call.returnAddresses) hash = hash * 31 + device::addressOf(address);
  return device::pointerTo(hash);
}

Kind kindOf(jit::Fault::Kind kind) {
  switch (kind) {
  case jit::Fault::Kind::IllegalAddress: return Kind::OutOfBounds;
  case jit::Fault::Kind::MisalignedAddress: return Kind::Misaligned;
  case jit::Fault::Kind::Deadlock: return Kind::Deadlock;
  default: return Kind::Fault;
  }
}

Frame frameOf(const jit::Fault& fault) {
  const size_t colon = fault.where.rfind(':');
  Frame frame{fault.where.substr(0, colon)};
  std::from_chars(&fault.where[colon + 1], std::to_address(fault.where.end()), frame.line);
  return frame;
}

class Checker final : public device::Observer {
public:
  explicit Checker(const std::string& journal) : run_(journal) {}

  void calling(const char* function) override { currentFunction = function; }
  void refused(cudaError_t error) override;

  uint64_t gapAfter(uint64_t bytes) const override { return Regions::gapAfter(bytes); }
  void allocated(const Allocation& allocation) override {
    const HostCall call = currentCall();
    const std::lock_guard lock(run_.mutex);
    run_.regions.add(allocation, call);
  }
  void shared(const Allocation& allocation) override {
    const std::lock_guard lock(run_.mutex);
    run_.regions.all().at(allocation.address).isAllWritten = true;
  }
  std::vector<Allocation> released(const Allocation& allocation) override {
    const HostCall call = currentCall();
    const std::lock_guard lock(run_.mutex);
    return run_.regions.release(allocation, call);
  }

  void submitted(const device::TaskPtr& task, std::span<const device::TaskPtr> after) override {
    const HostCall call = currentCall();
    const std::lock_guard lock(run_.mutex);
    run_.streams.submitted(task, after, call);
  }
  void started(const Task& task) override {
    const std::lock_guard lock(run_.mutex);
    run_.streams.started(task);
  }
  void completed(const Task& task) override {
    const std::lock_guard lock(run_.mutex);
    run_.streams.completed(task);
    if (auto launch = running_.extract(&task)) launch.mapped()->publications = {};
  }
  void awaited(const Task& task) override {
    const std::lock_guard lock(run_.mutex);
    run_.streams.awaited(task);
  }
  void transferred(const Task& task, const void* first, uint64_t bytes, bool isWrite) override;

  std::shared_ptr<const jit::Program> compile(const ir::Module& module, uint32_t index,
                                              const jit::Specialisation&) override;
  std::unique_ptr<jit::Listener> listen(const device::Grid& grid, const jit::Launch& view) override;
  void faulted(const device::Grid& grid, const jit::Fault& fault) override;

  void finish();

private:
  void compareWithKernels(Region& region, const Region::Transfer& transfer);
  void nameVariables(const ir::Module& module, const device::Function& function);

  Run run_;
  std::deque<std::unique_ptr<CheckedKernel>> kernels_; ///< Shadows refer to their sites for ever.
  std::map<const jit::Program*, CheckedKernel*> kernelsByProgram_;
  std::map<const Task*, std::shared_ptr<Launch>> running_;
};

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
  run_.reporter.report(isFree ? Kind::BadFree : Kind::BadCopy, identityOf(call), nullptr, [&] {
    const char* cause = isFree ? "is not the start of a live allocation that it can free"
                        : error == cudaErrorInvalidPitchValue
                            ? "has rows wider than its pitch"
                            : "leaves its allocation, is freed, or does not suit the direction";
    return Finding{.message = fmt::format("what {} was given {}", function, cause),
                   .events = {call.event(fmt::format("call of {}", function))}};
  });
}

void Checker::transferred(const Task& task, const void* first, uint64_t bytes, bool isWrite) {
  const std::lock_guard lock(run_.mutex);
  const uint64_t address = device::addressOf(first);
  Region* region = run_.regions.holding(address, bytes);
  if (!region) return;
  const Region::Transfer transfer{run_.streams.momentOf(task), run_.streams.callOf(task), address,
                                  address + bytes, isWrite};
  const auto isOver = [&](Moment user) {
    return run_.streams.precedes(user, transfer.moment.stream);
  };
  if (!std::ranges::all_of(region->users, isOver) && run_.tracksRaces())
    compareWithKernels(*region, transfer);
  region->noteTransfer(transfer);
  if (isWrite) region->markWritten(transfer.begin, transfer.end);
}

void Checker::compareWithKernels(Region& region, const Region::Transfer& transfer) {
  const Shadow& shadow = region.shadow();
  const uint64_t begin = transfer.begin - region.base(), end = transfer.end - region.base();
  uint32_t orderedBlock = 0;
  const auto races = [&](uint64_t word, const Access& access, bool wasWrite) {
    if (access.block == orderedBlock || access.actor.isStrong() ||
        (access.actor.bytes & bytesWithin(word, begin, end)) == 0)
      return false;
    const Launch* launch = run_.concurrentLaunch(access.block, transfer.moment.stream);
    if (!launch || launch->mayWait) {
      orderedBlock = access.block;
      return false;
    }
    run_.reporter.report(Kind::StreamRace, &launch->siteOf(access), transfer.call.function, [&] {
      Finding finding{.message = "two streams race for " +
                                 region.describe(region.base() + word * wordBytes),
                      .events = {launch->eventOf(access, wasWrite), transfer.event()}};
      region.addHistory(finding);
      return finding;
    });
    return true;
  };
  for (uint64_t word = begin / wordBytes; word < ceilDiv(end, wordBytes); ++word)
    if (races(word, shadow.writes[word], true) ||
        (transfer.isWrite && races(word, shadow.reads[word].first, false)))
      return;
}

std::shared_ptr<const jit::Program> Checker::compile(const ir::Module& module, uint32_t index,
                                                     const jit::Specialisation& specialisation) {
  auto kernel = std::make_unique<CheckedKernel>(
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
    launch = std::make_shared<Launch>(Launch{*kernelsByProgram_.at(source.program), source.grid,
                                             source.block, run_.streams.momentOf(grid),
                                             jit::mayWait(*source.program)});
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
  if (launch.hasBadAddress && (kind == Kind::OutOfBounds || kind == Kind::Misaligned)) return;
  run_.reporter.add(
      kind,
      {.message = fault.what,
       .events = {
           {"kernel stopped", {frameOf(fault)}, launch.kernel.name, fault.block, fault.thread}}});
}

void Checker::finish() {
  const bool wantsLeaks = environmentFlag(leaksVariable);
  const std::lock_guard lock(run_.mutex);
  for (const auto& [address, region] : run_.regions.all()) {
    if (!wantsLeaks || region.release || region.allocation.origin != Allocation::Origin::Program)
      continue;
    run_.reporter.report(Kind::Leak, identityOf(region.origin), nullptr, [&region = region] {
      Finding finding{.message = fmt::format("an allocation of {} is never freed",
                                             byteCount(region.allocation.bytes))};
      region.addHistory(finding);
      return finding;
    });
  }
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
