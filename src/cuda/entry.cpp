#include "cuda/entry.h"

#include "cuda/thread_state.h"
#include "device/observer.h"
#include "device/scheduler.h"
#include "support/error.h"
#include "support/message.h"

#include <dlfcn.h>

#include <set>

namespace heddle::cuda {
namespace {

using device::Context;
using device::System;

bool worksBeforeInit(std::string_view call) {
  return call == "cuInit" || call == "cuDriverGetVersion" || call.starts_with("cuGet") ||
         call.starts_with("cuLogs");
}

/// The device layer speaks as CUDA 12's runtime does. The others have fewer codes.
cudaError_t translate(cudaError_t code, Api api) {
  if (code == cudaErrorInvalidConfiguration && api != Api::Runtime12) return cudaErrorInvalidValue;
  if (api != Api::Driver) return code;
  if (code == cudaErrorInvalidDeviceFunction) return cudaErrorInvalidResourceHandle;
  return code > cudaErrorInvalidConfiguration && code < cudaErrorNoDevice ? cudaErrorInvalidValue
                                                                          : code;
}

void refuseInCallback() { require(!device::Scheduler::isInUserCode(), cudaErrorNotPermitted); }

} // namespace

int invoke(const CallSite& site, void (*body)(const void*), const void* closure) {
  ThreadState& thread = ThreadState::get();
  thread.call = site;
  device::Observer* observer = device::Observer::current;
  if (observer) observer->calling(site.name);
  const auto leave = [](device::Observer* own) { own->returning(); };
  const std::unique_ptr<device::Observer, decltype(leave)> observed(observer);
  cudaError_t code = cudaErrorUnknown;
  try {
    require(site.api != Api::Driver || System::existing() || worksBeforeInit(site.name),
            cudaErrorInitializationError);
    body(closure);
    return cudaSuccess;
  } catch (const device::Failure& failure) {
    if (observer) observer->refused(failure.code);
    code = translate(failure.code, site.api);
  } catch (const std::bad_alloc&) {
    code = cudaErrorMemoryAllocation;
  } catch (const std::exception& error) {
    say("{}: {}", site.name, error.what());
  }
  if (site.api != Api::Driver && code != cudaErrorNotReady) thread.lastError = code;
  return code;
}

int refuseCall(const CallSite& site) {
  return invoke(site, [&] {
    sayOnce(fmt::format("{} is not supported", site.name));
    refuse(cudaErrorNotSupported);
  });
}

void sayOnce(const std::string& text) {
  static auto& said = *new std::set<std::string>;
  static constinit std::mutex mutex;
  const std::lock_guard lock(mutex);
  if (said.insert(text).second) sayText(text);
}

std::string fileHolding(const void* address) {
  Dl_info info{};
  return dladdr(address, &info) && info.dli_fname ? info.dli_fname : "the program";
}

void unsupported(const char* feature) {
  sayOnce(fmt::format("{} is not supported with {}", ThreadState::get().call.name, feature));
  refuse(cudaErrorNotSupported);
}

void requireOfBoard(bool hasFeature, const char* feature) {
  if (hasFeature) return;
  sayOnce(fmt::format("{} fails, as the {} has no {}", ThreadState::get().call.name,
                      system().board().name, feature));
  refuse(cudaErrorNotSupported);
}

bool isDriverCall() { return ThreadState::get().call.api == Api::Driver; }

System& system() { return System::get(); }

device::Device& currentDevice() {
  System& all = system();
  const Context* context = ThreadState::get().context();
  require(context || !isDriverCall(), cudaErrorDeviceUninitialized);
  return context ? context->device() : all.device(0);
}

Context& currentContext() {
  device::Device& device = currentDevice();
  refuseInCallback();
  ThreadState& thread = ThreadState::get();
  if (!thread.context()) thread.setContext(device.primaryContext());
  Context& context = *thread.context();
  if (thread.call.api != Api::Driver && &context == &device.primaryContext() &&
      !(device.isRetainedByRuntime && context.isActive))
    context.isActive = device.isRetainedByRuntime = true;
  require(context.isActive,
          isDriverCall() ? cudaErrorContextIsDestroyed : cudaErrorDeviceUninitialized);
  device::check(context.stickyError());
  return context;
}

Context& contextOf(CUcontext handle) {
  for (unsigned ordinal = 0; ordinal < system().deviceCount(); ordinal++) {
    Context& primary = system().device(static_cast<int>(ordinal)).primaryContext();
    if (handle == reinterpret_cast<CUcontext>(&primary)) return primary;
  }
  Context& context = *lookUp<Context>(handle, cudaErrorDeviceUninitialized);
  require(context.isActive, cudaErrorContextIsDestroyed);
  return context;
}

std::shared_ptr<device::Stream> streamOf(cudaStream_t handle) {
  ThreadState& thread = ThreadState::get();
  if (!handle) handle = thread.call.isPerThread ? cudaStreamPerThread : cudaStreamLegacy;
  if (handle == cudaStreamLegacy) return currentContext().legacyStream();
  if (handle == cudaStreamPerThread) return thread.ownStream(currentContext());
  refuseInCallback();
  auto stream = lookUp<device::Stream>(handle);
  device::check(stream->context().stickyError());
  return stream;
}

void copyText(char* buffer, int size, std::string_view text) {
  require(buffer && size > 0);
  buffer[text.copy(buffer, size - 1)] = '\0';
}

} // namespace heddle::cuda
