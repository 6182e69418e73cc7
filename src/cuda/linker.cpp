// The driver's linker. Its output is a bundle of the objects, which are linked again on loading.
#include "cuda/entry.h"
#include "cuda/loading.h"
#include "image/link_inputs.h"
#include "support/error.h"

namespace heddle::cuda::api {
namespace {

struct Link {
  JitOptions options;
  std::vector<std::string> objects; ///< Cubins first, since the first decides what runs.
  std::string output;
};

void add(Link& link, CUjitInputType type, const std::string& bytes, const std::string& name) {
  require(static_cast<unsigned>(type) < CU_JIT_NUM_INPUT_TYPES);
  if (type == CU_JIT_INPUT_NVVM) unsupported("NVVM IR");
  const arch::Board& board = system().board();
  const bool isForHost = type == CU_JIT_INPUT_OBJECT || type == CU_JIT_INPUT_LIBRARY;
  const cudaError_t code = isForHost                  ? cudaErrorUnknown
                           : type == CU_JIT_INPUT_PTX ? cudaErrorInvalidPtx
                                                      : cudaErrorInvalidKernelImage;
  try {
    for (image::LinkInput& input : image::readLinkInputs(bytes, name, isForHost, board)) {
      if (type == CU_JIT_INPUT_CUBIN && input.isPtx) fail("{} is not a cubin", name);
      link.objects.insert(input.isPtx ? link.objects.end() : link.objects.begin(),
                          std::move(input.bytes));
    }
  } catch (const Error& error) {
    link.options.reportError(error.what());
    refuse(code);
  }
}

} // namespace

void cuLinkCreate_v2(unsigned count, CUjit_option* keys, void** values, CUlinkState* handle) {
  const device::Context& context = currentContext();
  require(handle != nullptr);
  *handle =
      publish<CUlinkState>(std::make_shared<Link>(JitOptions(count, keys, values)), {&context});
}

void cuLinkAddData_v2(CUlinkState handle, CUjitInputType type, void* data, size_t size,
                      const char* name, unsigned /*count*/, CUjit_option* /*keys*/,
                      void** /*values*/) {
  const auto link = lookUp<Link>(handle);
  require(data && size);
  add(*link, type, {static_cast<const char*>(data), size}, name ? name : "input");
}

void cuLinkAddFile_v2(CUlinkState handle, CUjitInputType type, const char* path, unsigned /*count*/,
                      CUjit_option* /*keys*/, void** /*values*/) {
  const auto link = lookUp<Link>(handle);
  const std::string bytes = readBinaryFile(path);
  add(*link, type, bytes, path);
}

void cuLinkComplete(CUlinkState handle, void** image, size_t* size) {
  const auto link = lookUp<Link>(handle);
  require(image != nullptr);
  if (link->objects.empty()) link->objects.emplace_back(".version 1.4\n.target sm_10\n");
  link->output = bundle(link->objects);
  device::Library library(binaryAt(link->output.data(), "linked module", link->options));
  try {
    load(library, link->options);
  } catch (const device::Failure&) {
    refuse(cudaErrorUnknown); // CUDA has no better code for what stops a link.
  }
  *image = link->output.data();
  setIfAsked(size, link->output.size());
}

void cuLinkDestroy(CUlinkState handle) {
  lookUp<Link>(handle);
  retire(handle);
}

} // namespace heddle::cuda::api
