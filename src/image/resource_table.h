#pragma once

#include "assembler/assembler.h"
#include "image/choice.h"
#include "image/kernel_resources.h"

#include <map>
#include <mutex>

namespace heddle::image {

/// What the kernels of a loaded module take, found when first asked for. Safe on any thread.
class ResourceTable {
public:
  /// The arguments outlive the table.
  ResourceTable(const DeviceCode& code, const Choice& choice, const ir::Module& module,
                const arch::Chip& chip)
      : code_(code), choice_(choice), module_(module), chip_(chip) {}

  /// Throws `Error`.
  KernelResources of(uint32_t kernel);

private:
  std::optional<KernelResources> fromCubin(const std::string& name);
  KernelResources fromPtx(uint32_t kernel);
  std::optional<KernelResources> fromPtxas(const std::string& name,
                                           const assembler::Options& options) const;

  const DeviceCode& code_;
  const Choice& choice_;
  const ir::Module& module_;
  const arch::Chip& chip_;

  std::mutex mutex_;
  std::optional<std::map<std::string, KernelResources>> inCubin_;
  std::map<uint32_t, KernelResources> known_;
};

} // namespace heddle::image
