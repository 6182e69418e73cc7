#include "device/library.h"

#include "device/builtins.h"
#include "device/observer.h"
#include "device/system.h"
#include "device/thread.h"
#include "support/message.h"

#include <cxxabi.h>

namespace heddle::device {
namespace {

cudaError_t codeOf(image::LoadError::Reason reason) {
  using enum image::LoadError::Reason;
  switch (reason) {
  case InvalidImage: return cudaErrorInvalidKernelImage;
  case NoKernelImage: return cudaErrorNoKernelImageForDevice;
  case InvalidPtx: return cudaErrorInvalidPtx;
  case JitDisabled: return cudaErrorJitCompilationDisabled;
  }
  return cudaErrorUnknown;
}

/// Runs `step` unless an earlier one has failed. A failure is reported, kept and thrown.
template <class Step>
void attempt(cudaError_t& failure, cudaError_t code, const Library::Reporter& report, Step step) {
  device::check(failure);
  const DefaultFloatMode floatMode;
  try {
    step();
  } catch (const image::LoadError& error) {
    report(error.what());
    failure = codeOf(error.reason());
  } catch (const Error& error) {
    report(error.what());
    failure = code;
  }
  device::check(failure);
}

Library::Reporter reporterFor(const ir::Declaration& kernel) {
  return [&](std::string_view text) { say("cannot run {}: {}", demangle(kernel.name), text); };
}

void checkCalls(const ir::Module& module, const ir::Function& body) {
  for (const ir::Block& block : body.blocks)
    for (const ir::Instruction& instruction : block.instructions)
      if (instruction.op == ir::Op::Call)
        if (const ir::Declaration& callee = module.functions[instruction.index];
            callee.linkage == ir::Linkage::External && !isBuiltin(callee.name))
          fail("undefined reference to the device function '{}'", demangle(callee.name));
}

template <class Map>
std::optional<uint32_t> find(const Map& indices, const std::string& name) {
  const auto found = indices.find(name);
  return found == indices.end() ? std::nullopt : std::optional(found->second);
}

} // namespace

struct Library::Entry {
  std::mutex mutex;
  cudaError_t failure = cudaSuccess;
  std::optional<ir::Outline> outline;
  std::unique_ptr<const ir::Kernel> kernel; ///< Only if the disk cache lacked something.
  std::vector<std::pair<jit::Specialisation, std::shared_ptr<const jit::Program>>> programs;
  uint32_t threadsThatFit = 0;
};

Library::Library(image::Binary binary) : binary_(std::move(binary)) {}

Library::~Library() = default;

void Library::load(const Reporter& report) {
  const arch::Board& board = System::get().board();
  const std::lock_guard lock(mutex_);
  if (isLoaded_) return;
  attempt(loadError_, cudaErrorInvalidKernelImage, report,
          [&] { program_.emplace(binary_, board); });
  const ir::Module& module = program_->module();
  for (uint32_t i = 0; i < module.functions.size(); i++) {
    const ir::Declaration& function = module.functions[i];
    if (function.isKernel && function.linkage != ir::Linkage::External)
      kernels_.emplace(function.name, i);
  }
  for (uint32_t i = 0; i < module.variables.size(); i++)
    if (module.variables[i].space != ir::Space::Shared)
      variables_.emplace(module.variables[i].name, i);
  entries_ = std::vector<Entry>(module.functions.size());
  isLoaded_ = true;
}

const image::Program& Library::program() {
  if (!isLoaded_) load(sayText);
  return *program_;
}

bool Library::isText() const {
  return !binary_.wrapper && binary_.bytes.find('\0') >= binary_.bytes.size() - 1;
}

void Library::check(const Reporter& report) {
  load(report);
  const ir::Module& module = code();
  if (!module.body) return; // ptxas has checked it.
  cudaError_t failure = cudaSuccess;
  for (uint32_t i = 0; i < module.functions.size(); i++)
    if (module.functions[i].linkage != ir::Linkage::External)
      attempt(failure, cudaErrorInvalidPtx, report, [&] { checkCalls(module, module.body(i)); });
}

std::optional<uint32_t> Library::findKernel(const std::string& name) {
  program();
  return find(kernels_, name);
}

std::optional<uint32_t> Library::findVariable(const std::string& name) {
  program();
  return find(variables_, name);
}

Library::Entry& Library::entry(uint32_t index) {
  program();
  return entries_[index];
}

const ir::Kernel& Library::kernel(uint32_t index) {
  std::unique_ptr<const ir::Kernel>& kernel = entries_[index].kernel;
  if (!kernel) kernel = std::make_unique<ir::Kernel>(program_->kernel(index));
  return *kernel;
}

const ir::Outline& Library::outline(uint32_t index) {
  Entry& own = entry(index);
  const std::lock_guard lock(own.mutex);
  if (own.outline) return *own.outline;
  attempt(own.failure, cudaErrorInvalidPtx, reporterFor(code().functions[index]), [&] {
    own.outline = ir::cachedOutline(program_->keyOf(index),
                                    [&]() -> const ir::Kernel& { return kernel(index); });
  });
  return *own.outline;
}

const jit::Program& Library::compiled(uint32_t index, const jit::Specialisation& specialisation) {
  Entry& own = entry(index);
  std::unique_lock lock(own.mutex);
  for (const auto& [key, program] : own.programs)
    if (key == specialisation) return *program;
  lock.unlock();
  std::atomic<int>& compiling = System::get().scheduler().compilingHosts;
  const auto leave = [](std::atomic<int>* count) { --*count; };
  const std::unique_ptr<std::atomic<int>, decltype(leave)> counted(&compiling);
  ++compiling;
  const ir::Outline& known = outline(index);
  const auto read = [&]() -> const ir::Kernel& { return kernel(index); };
  lock.lock();
  attempt(own.failure, cudaErrorNotSupported, reporterFor(code().functions[index]), [&] {
    Observer* observer = Observer::current;
    own.programs.emplace_back(
        specialisation, observer
                            ? observer->compile(program_->moduleFor(index), index, specialisation)
                            : jit::compile(known, read, specialisation));
  });
  return *own.programs.back().second;
}

image::KernelResources Library::resources(uint32_t index) {
  Entry& own = entry(index);
  const std::lock_guard lock(own.mutex);
  image::KernelResources result;
  attempt(own.failure, cudaErrorInvalidPtx, reporterFor(code().functions[index]),
          [&] { result = program_->resources(index); });
  return result;
}

bool Library::registersFit(uint32_t index, uint32_t threads) {
  Entry& own = entry(index);
  const std::lock_guard lock(own.mutex);
  if (threads > own.threadsThatFit)
    attempt(own.failure, cudaErrorInvalidPtx, reporterFor(code().functions[index]), [&] {
      if (program_->registersFit(index, threads)) own.threadsThatFit = threads;
    });
  return threads <= own.threadsThatFit;
}

std::pair<uint64_t, bool> Library::managedVariable(uint32_t index, unsigned device) {
  const uint64_t bytes = code().variables[index].bytes;
  const std::lock_guard lock(mutex_);
  const auto [place, isNew] = managed_.try_emplace(index, device, bytes, MemoryKind::Managed);
  return {place->second.address(), isNew};
}

std::string demangle(const std::string& name) {
  // The demangler also reads types, and would turn a kernel named "f" into "float".
  if (!name.starts_with("_Z")) return name;
  const std::unique_ptr<char, void (*)(void*)> text(
      abi::__cxa_demangle(name.c_str(), nullptr, nullptr, nullptr), std::free);
  return text ? text.get() : name;
}

} // namespace heddle::device
