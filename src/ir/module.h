#pragma once

#include "ir/function.h"
#include "support/dim3.h"

#include <functional>
#include <string>

namespace heddle::ir {

enum class Linkage : uint8_t { Internal, Visible, Weak, Common, External };

/// The address of a variable or function, stored in a variable's initial contents.
struct Relocation {
  uint64_t offset = 0;
  uint8_t bytes = 8;
  uint8_t shift = 0; ///< Bits dropped from the address, for an initialiser that takes one byte.
  bool isFunction = false;
  uint32_t index = 0;
  int64_t addend = 0;
};

/// A variable in global, constant or shared memory. An external shared one is the dynamic part.
struct Variable {
  enum class Kind : uint8_t { Data, Texture, Sampler, Surface }; ///< A reference holds a handle.

  std::string name;
  Space space = Space::Global;
  Linkage linkage = Linkage::Internal;
  Kind kind = Kind::Data;
  bool isManaged = false;
  uint64_t bytes = 0;
  uint32_t alignment = 1;
  std::vector<uint8_t> contents; ///< May be short; the rest is zero.
  std::vector<Relocation> relocations;
};

struct KernelParameter {
  uint32_t offset = 0, bytes = 0;
};

/// What is known of a function without reading its code.
struct Declaration {
  std::string name;
  Linkage linkage = Linkage::Internal; ///< `External` has no code: the host serves calls to it.
  bool isKernel = false;
  std::vector<uint8_t> parameterBits, resultBits; ///< Of a device function's values.
  std::vector<KernelParameter> kernelParameters;
  std::optional<Dim3> maxThreads, requiredThreads, requiredCluster;
  uint32_t minBlocksPerSm = 0, maxRegisters = 0;
  uint32_t maxClusterBlocks = 0;  ///< 0 if it has no limit of its own.
  bool needsCluster = false;      ///< It must be launched with a size for clusters.
  bool blocksAreClusters = false; ///< A launch's grid counts clusters.
};

/// The handle that `Op::FunctionAddress` gives for a function of a module.
constexpr uint64_t functionHandle(uint32_t index) { return (uint64_t{index} + 1) * 16; }

/// A unit of device code. Bodies are made on demand, so a kernel that never runs costs little.
struct Module {
  unsigned target = 0; ///< The virtual architecture, as 10 * major + minor.
  unsigned addressBits = 64;
  /// Where shared variables start, if machine code has fixed that; otherwise the board decides.
  std::optional<uint32_t> sharedStart;
  bool addsOwnRanks = false; ///< To the addresses of shared variables, as NVIDIA's code does.
  std::vector<std::string> files{""};
  std::vector<Variable> variables;
  std::vector<Declaration> functions;
  /// The code of a function in register form. Safe on any thread; throws `Error` on bad input.
  std::function<Function(uint32_t index)> body;
};

} // namespace heddle::ir
