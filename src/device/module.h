#pragma once

#include "device/library.h"

#include <deque>

namespace heddle::device {

class Context;
class Function;

/// A library in one context: its variables' memory and its kernels' settings. Safe on any thread.
class Module : public std::enable_shared_from_this<Module> {
public:
  /// Use `Context::module`.
  Module(Context& context, std::shared_ptr<Library> library);
  ~Module();

  Context& context() const { return context_; }
  const std::shared_ptr<Library>& library() const { return library_; }

  /// It keeps the module alive. Throws `Failure` if the kernel's code is bad.
  std::shared_ptr<Function> function(uint32_t index);
  /// The address of a variable, or the handle of a function.
  uint64_t valueOf(bool isFunction, uint32_t index) const;
  uint64_t constantBytes() const;

private:
  void initialize(const ir::Variable& variable, uint64_t address) const;

  Context& context_;
  const std::shared_ptr<Library> library_;
  std::deque<Buffer> buffers_;
  std::vector<uint64_t> addresses_; ///< Of the variables; 0 for shared ones.
  std::mutex mutex_;
  std::vector<std::unique_ptr<Function>> functions_;
};

/// A kernel in one context.
class Function {
public:
  Function(Module& module, uint32_t index);

  Module& module() const { return module_; }
  uint32_t index() const { return index_; }
  const ir::Outline& kernel() const { return kernel_; }
  const ir::Declaration& declaration() const { return declaration_; }
  uint32_t parameterBytes() const { return parameterBytes_; }
  /// The values of `Kernel::symbols`.
  std::span<const uint64_t> symbols() const { return symbols_; }

  /// Whether it may call the device function of that name.
  bool calls(std::string_view name) const;

  cudaFuncAttributes attributes() const;
  void setAttribute(cudaFuncAttribute attribute, int value);
  uint64_t maxDynamicSharedBytes() const { return maxDynamicSharedBytes_; }
  /// What the code or `setAttribute` fixed.
  std::optional<Dim3> requiredCluster() const;
  uint32_t maxClusterBlocks() const;
  /// Refuses a size that its clusters cannot have.
  void checkCluster(Dim3 cluster) const;

  /// The share of the most shared memory that the program wants beside the L1 cache, if it has
  /// said.
  std::optional<uint32_t> preferredCarveout() const;
  std::atomic<cudaFuncCache> cachePreference = cudaFuncCachePreferNone;
  mutable std::atomic<uint64_t> blockTime = 0; ///< See `Task::Shape::partTime`.

  /// How many blocks fit on one SM; 0 if they cannot be launched.
  uint32_t blocksPerSm(uint32_t threads, uint64_t dynamicSharedBytes) const;

private:
  const arch::Chip& chip() const;

  Module& module_;
  const uint32_t index_;
  const ir::Declaration& declaration_;
  const ir::Outline& kernel_;
  uint32_t parameterBytes_ = 0;
  std::vector<uint64_t> symbols_;
  std::atomic<int> maxDynamicSharedBytes_, carveoutPercent_ = cudaSharedmemCarveoutDefault;
  std::array<std::atomic<uint32_t>, 3> cluster_{};
  std::atomic<int> allowsLargeClusters_ = 0, clusterPolicy_ = 0;
};

} // namespace heddle::device
