#pragma once

#include "assembler/cubin.h"

#include <map>

namespace heddle::sass {

/// What a linked cubin of NVIDIA's declares. Its code has 32-bit addresses, one range for each
/// section, which are what function pointers and return addresses hold.
struct Object {
  template <class T>
  using ByName = std::map<std::string, T, std::less<>>;

  struct Section {
    std::string name;
    uint64_t bytes = 0;
    std::optional<uint32_t> symbol; ///< The index of the function that it starts with.
  };
  struct Function {
    uint32_t address = 0;
    bool isAddressTaken = false;      ///< By a relocation.
    std::optional<uint32_t> external; ///< Its place in the module, if the host serves it.
    std::optional<uint32_t> kernel;   ///< Likewise, if it is a kernel.
  };
  struct Kernel {
    assembler::Usage usage;
    uint32_t parameterStart = 0; ///< In constant bank 0.
    uint32_t sharedVariable = 0; ///< One for all of its static shared memory.
  };
  /// The variables of a constant bank, by their offsets. They cover it, and lie together.
  using Bank = std::map<uint32_t, uint32_t>;

  arch::Architecture architecture;
  ir::Module module; ///< Kernels, external functions and variables; `body` is not set.
  std::map<uint32_t, Section> sections; ///< Of code, by address.
  ByName<Function> functions;
  /// The variable that an instruction's relocation names, by its address. Names may repeat.
  std::map<uint32_t, uint32_t> relocations;
  ByName<Bank> banks;                 ///< By the name of their section.
  std::map<uint32_t, Kernel> kernels; ///< By their place in the module.

  /// The shared memory of each block that the driver keeps for itself.
  uint32_t reservedSharedBytes() const { return architecture.version >= 80 ? 1024 : 0; }
  /// From sm_90 on, shared addresses count the bytes that the driver reserves.
  bool addressesReservedShared() const { return architecture.version >= 90; }
};

} // namespace heddle::sass
