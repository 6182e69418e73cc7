// What nvcc's host code calls to tell the runtime about a program's kernels and variables. It runs
// before main, so it only takes notes.
#include "cuda/registration.h"

#include "cuda/contexts.h"
#include "cuda/entry.h"

namespace heddle::cuda {
namespace {

struct Variable {
  std::shared_ptr<device::Library> library;
  std::string name;
};

/// One fat binary.
struct Registration {
  template <class T>
  void add(const void* address, std::string name) {
    // Several binaries may register one inline function or template. The first serves them all.
    publishAs(address, std::make_shared<T>(library, std::move(name)), {.code = library.get()});
  }

  std::shared_ptr<device::Library> library;
  /// Host code reaches a managed variable through a pointer that the runtime sets.
  std::vector<std::pair<void**, std::string>> managed;
  std::mutex mutex;
};

Registration& registrationOf(void** handle) { return *reinterpret_cast<Registration*>(handle); }

void initializeManaged(Registration& registration) {
  const auto module = currentContext().module(registration.library);
  const std::lock_guard lock(registration.mutex);
  for (const auto& [pointer, name] : registration.managed) {
    *pointer = pointerTo(symbolOf(*module, name, cudaErrorInvalidSymbol).address);
    registration.add<Variable>(*pointer, name);
  }
}

} // namespace

std::shared_ptr<device::Function> Kernel::in(device::Context& context) {
  if (index_ == unknown) index_ = library_->findKernel(name_).value_or(unknown);
  require(index_ != unknown, cudaErrorSymbolNotFound);
  return context.module(library_)->function(index_);
}

std::shared_ptr<device::Function> functionOf(const void* handle, device::Context* context) {
  require(handle != nullptr, cudaErrorInvalidDeviceFunction);
  if (const auto kernel = tryLookUp<Kernel>(handle))
    return kernel->in(context ? *context : currentContext());
  return lookUp<device::Function>(handle);
}

CUfunction handleOf(const std::shared_ptr<device::Function>& function) {
  const device::Module& module = function->module();
  return publish<CUfunction>(function, {&module.context(), module.library().get()});
}

Symbol symbolOf(device::Module& module, const std::string& name, cudaError_t error) {
  const auto index = module.library()->findVariable(name);
  require(index.has_value(), error);
  return {module.valueOf(false, *index), module.library()->code().variables[*index].bytes};
}

Symbol symbolOf(const void* shadow) {
  device::Context& context = currentContext();
  const auto variable = lookUp<Variable>(shadow, cudaErrorInvalidSymbol);
  return symbolOf(*context.module(variable->library), variable->name, cudaErrorInvalidSymbol);
}

HEDDLE_EXPORT void** heddle___cudaRegisterFatBinary(void* wrapper) {
  const image::Binary binary{fileHolding(wrapper), wrapper};
  return reinterpret_cast<void**>(new Registration{std::make_shared<device::Library>(binary)});
}

HEDDLE_EXPORT void heddle___cudaRegisterFatBinaryEnd(void** /*handle*/) {}

HEDDLE_EXPORT void heddle___cudaUnregisterFatBinary(void** handle) {
  if (device::System::isForked()) return;
  const std::unique_ptr<Registration> registration(&registrationOf(handle));
  unloadEverywhere(*registration->library);
}

// These have further parameters, which nvcc fills with what the device code says too.

HEDDLE_EXPORT void heddle___cudaRegisterFunction(void** handle, const char* stub, char* /*name*/,
                                                 const char* name) {
  registrationOf(handle).add<Kernel>(stub, name);
}

HEDDLE_EXPORT void heddle___cudaRegisterVar(void** handle, char* shadow, char* /*name*/,
                                            const char* name) {
  registrationOf(handle).add<Variable>(shadow, name);
}

HEDDLE_EXPORT void heddle___cudaRegisterManagedVar(void** handle, void** pointer, char* /*name*/,
                                                   const char* name) {
  registrationOf(handle).managed.emplace_back(pointer, name);
}

/// Comes before the host's first use of a managed variable.
HEDDLE_EXPORT char heddle___cudaInitModule(void** handle) {
  return invoke({"__cudaInitModule"}, [&] { initializeManaged(registrationOf(handle)); }) == 0;
}

namespace api {

void cudaGetKernel(cudaKernel_t* kernel, const void* stub) {
  lookUp<Kernel>(stub, cudaErrorInvalidDeviceFunction);
  out(kernel) = static_cast<cudaKernel_t>(const_cast<void*>(stub));
}

void cudaGetFuncBySymbol(cudaFunction_t* handle, const void* stub) {
  require(handle != nullptr);
  *handle = handleOf(lookUp<Kernel>(stub, cudaErrorInvalidDeviceFunction)->in(currentContext()));
}

void cudaGetSymbolAddress(void** pointer, const void* symbol) {
  out(pointer) = pointerTo(symbolOf(symbol).address);
}

void cudaGetSymbolSize(size_t* bytes, const void* symbol) { out(bytes) = symbolOf(symbol).bytes; }

} // namespace api
} // namespace heddle::cuda
