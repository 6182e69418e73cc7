#pragma once

#include "arch/board.h"
#include "image/choice.h"
#include "image/nvidia_cubin.h"
#include "sass/disassembly.h"
#include "sass/translate.h"
#include "support/error.h"

#include <memory>

namespace heddle::image {

/// NVIDIA's machine code for one unit of device code. Safe on any thread; throws `Error`.
class NvidiaCode {
public:
  /// Reads what it declares. Instructions are read only when they are asked for.
  explicit NvidiaCode(std::string bytes);

  const ir::Module& declarations() const { return object_.module; }
  /// Stands for all its instructions, in the disk cache.
  const std::string& identity() const { return identity_; }
  /// The declarations, with the code of one kernel.
  assembler::Cubin cubinOf(uint32_t kernel, sass::Purpose purpose) const;
  KernelResources resources(uint32_t kernel) const;
  /// Whether it is large, and only a few of its kernels have been asked for.
  bool isPartlyRead() const { return disassembly_.isPartial(); }
  /// Throws for the first instruction of any kernel that cannot be executed.
  void check() const;

private:
  const NvidiaCubin cubin_;
  const std::string identity_;
  const std::map<std::string, KernelResources> resources_;
  const sass::Object object_;
  mutable sass::Disassembly disassembly_;
};

/// The machine code that `choice` executes, if it executes NVIDIA's. Null if its PTX is to run
/// after all: because a tool is missing, or for a cause that this reports under `name`.
std::unique_ptr<NvidiaCode> loadNvidiaCode(const DeviceCode& code, const Choice& choice,
                                           const arch::Board& board, const std::string& name);

void sayPtxIsUsed(const std::string& name, const Error& cause);

} // namespace heddle::image
