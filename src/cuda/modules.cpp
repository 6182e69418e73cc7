// Modules, which belong to one context, and libraries, which every context loads as it needs them.
#include "cuda/modules.h"

#include "cuda/contexts.h"
#include "cuda/entry.h"
#include "cuda/registration.h"
#include "support/files.h"
#include "support/message.h"

namespace heddle::cuda {
namespace {

using device::Library;
using device::Module;

/// What a CUmodule or a CUlibrary stands for.
struct Loaded {
  /// Its module in the context that it belongs to, or else in the current one.
  std::shared_ptr<Module> module() const {
    return (context ? *context : currentContext()).module(library);
  }

  std::shared_ptr<Library> library;
  device::Context* context = nullptr;
  std::mutex mutex;
  std::map<uint32_t, void*> kernels; ///< The handles given out, by function index.
};

/// Finds a library's or module's handle again from one of its kernels.
struct Owner {
  void* handle;
};

image::Binary binaryAt(const void* image, std::string name, const JitOptions& options) {
  require(image != nullptr);
  if (auto linked = readLinked(static_cast<const char*>(image), name)) return *linked;
  try {
    return image::copyBinary(image, std::move(name));
  } catch (const Error& error) {
    options.reportError(error.what());
    refuse(cudaErrorInvalidKernelImage);
  }
}

void* load(image::Binary binary, const JitOptions& options, device::Context* context) {
  system();
  const auto loaded = std::make_shared<Loaded>(loadLibrary(std::move(binary), options), context);
  publishAs(loaded->library.get(), std::make_shared<Owner>(loaded.get()));
  return publish<void*>(loaded, context);
}

void unload(const void* handle) {
  const auto loaded = lookUp<Loaded>(handle);
  retire(handle);
  retire(loaded->library.get());
  for (const auto& [index, kernel] : loaded->kernels) retire(kernel);
  unloadEverywhere(*loaded->library);
}

/// A CUfunction if `loaded` is a module, and otherwise a CUkernel.
void* kernelHandle(Loaded& loaded, uint32_t index) {
  const std::lock_guard lock(loaded.mutex);
  if (const auto found = loaded.kernels.find(index); found != loaded.kernels.end())
    return found->second;
  const std::string& name = loaded.library->code().functions[index].name;
  return loaded.kernels[index] =
             loaded.context
                 ? publish<void*>(loaded.module()->function(index), loaded.context)
                 : publish<void*>(std::make_shared<Kernel>(loaded.library, name), nullptr);
}

std::vector<uint32_t> kernelIndices(const Loaded& loaded) {
  std::vector<uint32_t> indices;
  for (const ir::Declaration& function : loaded.library->code().functions)
    if (const auto index = loaded.library->findKernel(function.name)) indices.push_back(*index);
  return indices;
}

} // namespace

JitOptions::JitOptions(unsigned count, const CUjit_option* keys, void** values) {
  require(count == 0 || (keys && values));
  const auto slot = [&](CUjit_option key) -> void** {
    const CUjit_option* found = std::find(keys, keys + count, key);
    return found == keys + count ? nullptr : values + (found - keys);
  };
  const auto emptyLog = [&](CUjit_option bufferKey, CUjit_option sizeKey) -> std::span<char> {
    void **buffer = slot(bufferKey), **size = slot(sizeKey);
    if (!buffer || !*buffer || !size || !*size) return {};
    const std::span log(static_cast<char*>(*buffer), static_cast<unsigned>(addressOf(*size)));
    log.front() = '\0';
    return log;
  };
  emptyLog(CU_JIT_INFO_LOG_BUFFER, CU_JIT_INFO_LOG_BUFFER_SIZE_BYTES);
  errorLog_ = emptyLog(CU_JIT_ERROR_LOG_BUFFER, CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES);
  errorLogSize_ = slot(CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES);
}

void JitOptions::reportError(std::string_view text) const {
  if (errorLog_.empty()) return sayText(text);
  copyText(errorLog_.data(), static_cast<int>(errorLog_.size()), text);
  *errorLogSize_ = pointerTo(std::min(text.size(), errorLog_.size() - 1));
}

std::shared_ptr<Library> loadLibrary(image::Binary binary, const JitOptions& options) {
  const bool isText = !binary.wrapper && binary.bytes.find('\0') >= binary.bytes.size() - 1;
  auto library = std::make_shared<Library>(std::move(binary));
  const auto report = [&](std::string_view text) { options.reportError(text); };
  if (isText)
    library->check(report);
  else
    library->load(report);
  return library;
}

std::string readBinaryFile(const char* path) {
  auto bytes = tryReadFile(&in(path));
  require(bytes.has_value(), cudaErrorFileNotFound);
  return std::move(*bytes);
}

namespace api {

void cuModuleLoadDataEx(CUmodule* module, const void* image, unsigned count, CUjit_option* keys,
                        void** values) {
  device::Context& context = currentContext();
  const JitOptions options(count, keys, values);
  require(module != nullptr);
  *module = static_cast<CUmodule>(load(binaryAt(image, "module", options), options, &context));
}

void cuModuleLoadData(CUmodule* module, const void* image) {
  api::cuModuleLoadDataEx(module, image, 0, nullptr, nullptr);
}

void cuModuleLoad(CUmodule* module, const char* path) {
  device::Context& context = currentContext();
  std::string bytes = readBinaryFile(path);
  require(module != nullptr);
  *module = static_cast<CUmodule>(
      load({path, nullptr, std::move(bytes)}, {0, nullptr, nullptr}, &context));
}

void cuLibraryLoadData(CUlibrary* library, const void* image, CUjit_option* keys, void** values,
                       unsigned count, CUlibraryOption* /*libraryKeys*/, void** /*libraryValues*/,
                       unsigned /*libraryCount*/) {
  const JitOptions options(count, keys, values);
  require(library != nullptr);
  *library = static_cast<CUlibrary>(load(binaryAt(image, "library", options), options, nullptr));
}

void cuLibraryLoadFromFile(CUlibrary* library, const char* path, CUjit_option* keys, void** values,
                           unsigned count, CUlibraryOption* /*libraryKeys*/,
                           void** /*libraryValues*/, unsigned /*libraryCount*/) {
  std::string bytes = readBinaryFile(path);
  require(library != nullptr);
  *library = static_cast<CUlibrary>(
      load({path, nullptr, std::move(bytes)}, {count, keys, values}, nullptr));
}

void cuModuleUnload(CUmodule module) { unload(module); }

void cuModuleGetFunction(CUfunction* function, CUmodule module, const char* name) {
  const auto loaded = lookUp<Loaded>(module);
  const auto index = loaded->library->findKernel(&in(name));
  require(index.has_value(), cudaErrorSymbolNotFound);
  out(function) = static_cast<CUfunction>(kernelHandle(*loaded, *index));
}

void cuModuleGetFunctionCount(unsigned* count, CUmodule module) {
  out(count) = static_cast<unsigned>(kernelIndices(*lookUp<Loaded>(module)).size());
}

void cuModuleEnumerateFunctions(CUfunction* functions, unsigned count, CUmodule module) {
  const auto loaded = lookUp<Loaded>(module);
  const std::vector<uint32_t> indices = kernelIndices(*loaded);
  require(functions != nullptr);
  for (size_t i = 0; i < count && i < indices.size(); i++)
    functions[i] = static_cast<CUfunction>(kernelHandle(*loaded, indices[i]));
}

void cuModuleGetGlobal_v2(CUdeviceptr* address, size_t* bytes, CUmodule module, const char* name) {
  const Symbol symbol =
      symbolOf(*lookUp<Loaded>(module)->module(), &in(name), cudaErrorSymbolNotFound);
  setIfAsked(address, symbol.address);
  setIfAsked(bytes, symbol.bytes);
}

void cuModuleGetLoadingMode(CUmoduleLoadingMode* mode) { out(mode) = CU_MODULE_LAZY_LOADING; }

/// A library's handle serves as its module in every context.
void cuLibraryGetModule(CUmodule* module, CUlibrary library) {
  lookUp<Loaded>(library)->module();
  out(module) = reinterpret_cast<CUmodule>(library);
}

void cuFuncGetModule(CUmodule* module, CUfunction function) {
  const auto owner = tryLookUp<Owner>(functionOf(function)->module().library().get());
  if (!owner) unsupported("the runtime API's kernels");
  out(module) = static_cast<CUmodule>(owner->handle);
}

} // namespace api
} // namespace heddle::cuda
