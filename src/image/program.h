#pragma once

#include "arch/board.h"
#include "assembler/cubin.h"
#include "image/kernel_resources.h"
#include "image/load_error.h"
#include "ir/kernel.h"

#include <memory>

namespace heddle::image {

/// Device code as a host program hands it over. Making one reads nothing and cannot fail.
struct Binary {
  std::string name;                 ///< For messages.
  const void* wrapper = nullptr;    ///< The argument of `__cudaRegisterFatBinary`, or else:
  std::string bytes;                ///< A fat binary, a cubin or PTX text.
  std::vector<std::string> objects; ///< If any, these are linked, and `bytes` is the first of them.
};

/// A copy of the fat binary, cubin or NUL-terminated PTX at `image`, whose size only its own
/// headers tell, as `cuModuleLoadData` takes it. Throws `LoadError`.
Binary copyBinary(const void* image, std::string name);

/// The code that a board would run for one kernel.
struct MachineCode {
  assembler::Cubin cubin; ///< It has the code of the kernel and of all that it may call, at least.
  uint32_t kernel = 0;    ///< Among the cubin's functions, whose order need not be the program's.
  bool isSass = false;
};

struct PtxOrigin;

/// A binary loaded for one board. Safe on any thread.
class Program {
public:
  /// Chooses an image as the driver does, and parses and links it. Throws `LoadError`, so make one
  /// only when the program first needs a kernel or variable of it. `board` outlives it.
  Program(const Binary& binary, const arch::Board& board);
  ~Program();

  /// Its declarations and variables. It has no bodies if they are NVIDIA's machine code.
  const ir::Module& module() const;
  /// One with the same kernels and variables in the same places, and the bodies that `kernel`
  /// needs. These two throw `Error`.
  ir::Module moduleFor(uint32_t kernel) const;
  ir::Kernel kernel(uint32_t index) const;
  /// Stands for what `kernel` gives, in the disk cache.
  std::string keyOf(uint32_t kernel) const;
  /// cudaFuncAttributes' ptxVersion and binaryVersion, as 10 * major + minor.
  unsigned ptxVersion() const;
  unsigned binaryVersion() const;

  /// Of function `kernel` of the module. The first call may have to assemble it.
  KernelResources resources(uint32_t kernel) const;
  /// Whether the registers of a block of `threads` fit on an SM. Unlike `resources`, this is cheap
  /// enough for every launch: it assembles only when the answer could be no.
  bool registersFit(uint32_t kernel, uint32_t threads) const;
  /// Throws `Error`.
  MachineCode machineCode(uint32_t kernel) const;
  /// Where `code`, the machine code of that kernel, came from. Empty if the binary does not tell.
  PtxOrigin ptxOrigin(uint32_t kernel, const MachineCode& code) const;

private:
  struct State;
  std::unique_ptr<State> state_;
};

} // namespace heddle::image
