// Modules, which belong to one context, and libraries, which every context loads as it needs them.
#include "cuda/contexts.h"
#include "cuda/entry.h"
#include "cuda/loading.h"
#include "cuda/registration.h"

namespace heddle::cuda::api {
namespace {

using device::Library;
using device::Module;

/// Stands at the address of a module's library if cuModuleLoad made it, and so may unload it.
struct OwnedByModule {};

/// What a CUlibrary stands for. The handle is the library's address.
struct LibraryHandle {
  std::shared_ptr<Library> library;
  bool isUnloadable; ///< The runtime's own are not.
  std::mutex mutex;
  std::map<uint32_t, CUkernel> kernels; ///< Those given out, by function index.
};

CUmodule handleOf(const std::shared_ptr<Module>& module) {
  return publish<CUmodule>(module, {&module->context(), module->library().get()});
}

CUlibrary handleOf(const std::shared_ptr<Library>& library, bool isUnloadable) {
  publishAs(library.get(), std::make_shared<LibraryHandle>(library, isUnloadable),
            {.code = library.get()});
  return reinterpret_cast<CUlibrary>(library.get());
}

CUkernel kernelHandle(LibraryHandle& owner, uint32_t index) {
  const std::string& name = owner.library->code().functions[index].name;
  const std::lock_guard lock(owner.mutex);
  CUkernel& handle = owner.kernels[index];
  if (!handle)
    handle = publish<CUkernel>(std::make_shared<Kernel>(owner.library, name),
                               {.code = owner.library.get()});
  return handle;
}

void loadModule(CUmodule* handle, device::Context& context, image::Binary binary,
                const JitOptions& options) {
  require(handle != nullptr);
  const auto library = std::make_shared<Library>(std::move(binary));
  load(*library, options);
  *handle = handleOf(context.module(library));
  publishAs(library.get(), std::make_shared<OwnedByModule>(), {&context, library.get()});
}

void loadLibrary(CUlibrary* handle, image::Binary binary, const JitOptions& options) {
  system();
  require(handle != nullptr);
  const auto library = std::make_shared<Library>(std::move(binary));
  *handle = handleOf(library, true);
  try {
    load(*library, options);
  } catch (const device::Failure&) { // NOLINT(bugprone-empty-catch)
    // CUDA loads a library lazily. This fails again, with the same code, at the first use.
  }
}

std::shared_ptr<Module> moduleOf(CUlibrary handle) {
  const auto library = lookUp<LibraryHandle>(handle)->library;
  return currentContext().module(library);
}

void findGlobal(CUdeviceptr* address, size_t* bytes, Module& module, const char* name) {
  require((address || bytes) && in(name) != '\0' && !module.library()->findKernel(name));
  const Symbol symbol = symbolOf(module, name, cudaErrorSymbolNotFound);
  setIfAsked(address, symbol.address);
  setIfAsked(bytes, symbol.bytes);
}

template <class Handle, class Make>
void enumerate(Handle* handles, size_t room, Library& library, Make make) {
  require(handles != nullptr);
  const std::vector<uint32_t> indices = kernelsOf(library);
  for (size_t i = 0; i < std::min(room, indices.size()); i++) handles[i] = make(indices[i]);
}

} // namespace

void cuModuleLoadDataEx(CUmodule* module, const void* image, unsigned count, CUjit_option* keys,
                        void** values) {
  device::Context& context = currentContext();
  const JitOptions options(count, keys, values);
  loadModule(module, context, binaryAt(image, "module", options), options);
}

void cuModuleLoadData(CUmodule* module, const void* image) {
  api::cuModuleLoadDataEx(module, image, 0, nullptr, nullptr);
}

void cuModuleLoad(CUmodule* module, const char* path) {
  device::Context& context = currentContext();
  loadModule(module, context, binaryInFile(path), {});
}

void cuModuleUnload(CUmodule module) {
  const auto library = lookUp<Module>(module)->library();
  lookUp<OwnedByModule>(library.get(), cudaErrorNotPermitted);
  unloadEverywhere(*library);
}

void cuModuleGetFunction(CUfunction* function, CUmodule handle, const char* name) {
  const auto module = lookUp<Module>(handle);
  out(function) = cuda::handleOf(module->function(kernelNamed(*module->library(), name)));
}

void cuModuleGetFunctionCount(unsigned* count, CUmodule module) {
  require(count != nullptr);
  *count = static_cast<unsigned>(kernelsOf(*lookUp<Module>(module)->library()).size());
}

void cuModuleEnumerateFunctions(CUfunction* functions, unsigned count, CUmodule handle) {
  const auto module = lookUp<Module>(handle);
  enumerate(functions, count, *module->library(),
            [&](uint32_t index) { return cuda::handleOf(module->function(index)); });
}

void cuModuleGetGlobal_v2(CUdeviceptr* address, size_t* bytes, CUmodule module, const char* name) {
  findGlobal(address, bytes, *lookUp<Module>(module), name);
}

void cuModuleGetLoadingMode(CUmoduleLoadingMode* mode) { out(mode) = CU_MODULE_LAZY_LOADING; }

void cuFuncGetModule(CUmodule* module, CUfunction function) {
  require(module && function);
  *module = handleOf(functionOf(function)->module().shared_from_this());
}

void cuLibraryLoadData(CUlibrary* library, const void* image, CUjit_option* keys, void** values,
                       unsigned count, CUlibraryOption* /*libraryKeys*/, void** /*libraryValues*/,
                       unsigned /*libraryCount*/) {
  const JitOptions options(count, keys, values);
  loadLibrary(library, binaryAt(image, "library", options), options);
}

void cuLibraryLoadFromFile(CUlibrary* library, const char* path, CUjit_option* keys, void** values,
                           unsigned count, CUlibraryOption* /*libraryKeys*/,
                           void** /*libraryValues*/, unsigned /*libraryCount*/) {
  loadLibrary(library, binaryInFile(path), {count, keys, values});
}

void cuLibraryUnload(CUlibrary library) {
  const auto handle = lookUp<LibraryHandle>(library);
  require(handle->isUnloadable, cudaErrorNotPermitted);
  unloadEverywhere(*handle->library);
}

void cuLibraryGetKernel(CUkernel* kernel, CUlibrary library, const char* name) {
  const auto handle = lookUp<LibraryHandle>(library);
  out(kernel) = kernelHandle(*handle, kernelNamed(*handle->library, name));
}

void cuLibraryGetKernelCount(unsigned* count, CUlibrary library) {
  require(count != nullptr);
  *count = static_cast<unsigned>(kernelsOf(*lookUp<LibraryHandle>(library)->library).size());
}

void cuLibraryEnumerateKernels(CUkernel* kernels, unsigned count, CUlibrary library) {
  const auto handle = lookUp<LibraryHandle>(library);
  enumerate(kernels, count, *handle->library,
            [&](uint32_t index) { return kernelHandle(*handle, index); });
}

void cuLibraryGetModule(CUmodule* module, CUlibrary library) {
  out(module) = handleOf(moduleOf(library));
}

void cuLibraryGetGlobal(CUdeviceptr* address, size_t* bytes, CUlibrary library, const char* name) {
  require(in(name) != '\0');
  findGlobal(address, bytes, *moduleOf(library), name);
}

void cuLibraryGetManaged(CUdeviceptr* address, size_t* bytes, CUlibrary library, const char* name) {
  require(in(name) != '\0');
  Library& code = *lookUp<LibraryHandle>(library)->library;
  const auto index = code.findVariable(name);
  require(index && code.code().variables[*index].isManaged, cudaErrorSymbolNotFound);
  api::cuLibraryGetGlobal(address, bytes, library, name);
}

void cuKernelGetLibrary(CUlibrary* library, CUkernel kernel) {
  require(library != nullptr);
  *library = handleOf(lookUp<Kernel>(kernel)->library(), false);
}

} // namespace heddle::cuda::api
