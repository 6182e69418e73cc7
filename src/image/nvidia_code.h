#pragma once

#include "arch/board.h"
#include "image/choice.h"
#include "image/kernel_resources.h"
#include "sass/translate.h"

#include <memory>

namespace heddle::image {

/// NVIDIA's machine code for one unit of device code. Safe on any thread; throws `Error`.
class NvidiaCode {
public:
  explicit NvidiaCode(const std::string& bytes);

  /// The module that runs it, which lasts as long as this does.
  ir::Module module() const;
  /// The module's declarations, with the code of one kernel.
  assembler::Cubin cubinOf(uint32_t kernel, sass::Purpose purpose = sass::Purpose::Timing) const;
  KernelResources resources(uint32_t kernel) const;
  /// Throws for the first instruction that cannot be executed.
  void check() const;

private:
  sass::Object object_;
  std::map<std::string, KernelResources> resources_;
  std::optional<sass::Listing> listing_;
};

/// The machine code that `choice` executes, if it executes NVIDIA's. Null if its PTX is to run
/// after all: because a tool is missing, or for a cause that this reports under `name`.
std::unique_ptr<NvidiaCode> loadNvidiaCode(const DeviceCode& code, const Choice& choice,
                                           const arch::Board& board, const std::string& name);

} // namespace heddle::image
