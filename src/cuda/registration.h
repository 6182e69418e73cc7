#pragma once

#include "cuda/api.h"
#include "device/module.h"

namespace heddle::cuda {

/// A kernel of a library, in no particular context: what a cudaKernel_t or a CUkernel stands for,
/// and the address of a `__global__` function too.
class Kernel {
public:
  Kernel(std::shared_ptr<device::Library> library, std::string name)
      : library_(std::move(library)), name_(std::move(name)) {}

  const std::shared_ptr<device::Library>& library() const { return library_; }
  std::shared_ptr<device::Function> in(device::Context& context);

private:
  static constexpr uint32_t unknown = ~0U;

  const std::shared_ptr<device::Library> library_;
  const std::string name_;
  std::atomic<uint32_t> index_ = unknown;
};

/// Takes any of those, or a CUfunction. A kernel is looked for in `context`, or else the current.
std::shared_ptr<device::Function> functionOf(const void* handle,
                                             device::Context* context = nullptr);

CUfunction handleOf(const std::shared_ptr<device::Function>& function);

struct Symbol {
  uint64_t address, bytes;
};

/// A variable in the current context, by its host shadow's address.
Symbol symbolOf(const void* shadow);
/// The same by name. Throws `Failure` with `error` if the module has none.
Symbol symbolOf(device::Module& module, const std::string& name, cudaError_t error);

} // namespace heddle::cuda
