#pragma once

#include "arch/architecture.h"

#include <array>
#include <memory>
#include <vector>

namespace heddle::arch {

/// Chips that share an instruction set. Maxwell includes Pascal, and Volta all that follow it.
enum class Family : uint8_t { Tesla, Fermi, Kepler, Maxwell, Volta };

/// The execution pipes of an SM. Classes that share a unit compete for it.
enum class Unit : uint8_t { Core, Integer, Fp64, Special, Tensor, LoadStore, Texture, Control };
inline constexpr size_t unitCount = static_cast<size_t>(Unit::Control) + 1;
/// As a chip file spells it.
std::string_view name(Unit unit);

/// Machine instructions that are timed alike.
enum class OpClass : uint8_t {
  Move,
  IntAdd,
  IntCompare,  ///< Also minimum, maximum and select.
  IntMultiply, ///< One native multiply, of `Isa::multiplierBits`.
  Shift,
  Logic,
  BitCount,
  Fp16,
  Fp32,
  Fp64,
  Transcendental,
  Convert,
  Convert64,
  Shuffle,
  Matrix,
  Barrier,
  Branch,
  Constant, ///< This and the rest are accesses, whose latency is that of the usual case.
  Shared,
  Local,
  Global,
  Atomic,
  Texture,
};
inline constexpr size_t opClassCount = static_cast<size_t>(OpClass::Texture) + 1;

struct OpTiming {
  Unit unit = Unit::Core;
  uint32_t throughput = 0; ///< Results per clock per SM; 0 if the chip lacks the class.
  uint32_t latency = 0;    ///< Clocks until a dependent instruction may issue.
};

/// What a launch may ask for. Sizes are in bytes here and below.
struct Limits {
  uint32_t threadsPerBlock = 0;
  std::array<uint32_t, 3> block{}, grid{};
  uint32_t parameterBytes = 0, constantBytes = 0, localBytesPerThread = 0;
  uint32_t barriersPerBlock = 0;
  uint32_t blocksPerCluster = 0; ///< 0 without clusters.
  uint32_t pitch = 0;
};

struct Sm {
  uint32_t cores = 0, blocks = 0, warps = 0;
  uint32_t barriers = 0;   ///< Shared by the resident blocks; 0 if they never run out.
  uint32_t schedulers = 0; ///< Each issues `issueWidth` instructions of one warp at a time.
  uint32_t issueWidth = 0;
};

struct Registers {
  uint32_t perSm = 0, perBlock = 0, perThread = 0;
  uint32_t predicates = 0; ///< Per thread.
  uint32_t reserved = 0;   ///< Of each thread's, those that its code cannot name.
  uint32_t banks = 0;
  uint32_t allocationUnit = 0;
  bool allocatedPerBlock = false; ///< Otherwise per warp.
  uint32_t warpGranularity = 0;   ///< Warps are given registers in groups of this many.
};

struct SharedMemory {
  uint32_t perSm = 0, perBlock = 0, perBlockOptIn = 0, reservedPerBlock = 0;
  uint32_t allocationUnit = 0;
  uint32_t banks = 0, bankBytes = 0;
  std::vector<uint32_t> carveouts; ///< The sizes it can take beside the L1 cache, lowest first.
};

/// What the machine code can express.
struct Isa {
  uint32_t addressBits = 0;    ///< Of a global address.
  uint32_t multiplierBits = 0; ///< Of the integer multiplier's operands: 16, 24 or 32.
  uint32_t offsetBits = 0;     ///< Of the constant that a load or store adds to its address.
  uint32_t immediateBits = 0;  ///< Of a constant operand of a three-source instruction.
  bool wideMultiply = false;   ///< 32 x 32 + 64 bits in one instruction.
  bool fusedMultiplyAdd = false, denormals = false; ///< For FP32.
  bool genericAddressing = false;
  bool funnelShift = false, bitField = false;
  bool scaledAdd = false; ///< A shift by a constant and an add in one instruction.
  bool threeInputAdd = false, threeInputLogic = false;
  bool sharedAtomics = false; ///< Native, rather than a loop around a lock.
  bool stallCounts = false;   ///< The compiler covers fixed latencies, not a scoreboard.
  bool independentThreads = false, uniformRegisters = false;
};

/// The capability flags of cudaDeviceProp that depend on the chip.
struct Features {
  bool mapHostMemory = false, unifiedAddressing = false;
  bool managedMemory = false, concurrentManagedAccess = false, memoryPools = false;
  bool streamPriorities = false, computePreemption = false, cooperativeLaunch = false;
  bool globalL1 = false, localL1 = false;
  uint32_t concurrentKernels = 0;  ///< How many may run at once.
  uint32_t accessPolicyWindow = 0; ///< 0 without L2 residency control.
};

/// The extents of cudaDeviceProp's maxTexture... and maxSurface...; 0 where unsupported.
struct ImageLimits {
  uint32_t alignment = 0;
  uint32_t size1D = 0, cubemap = 0;
  std::array<uint32_t, 2> size2D{}, layered1D{}, layeredCubemap{};
  std::array<uint32_t, 3> size3D{}, layered2D{};
};
struct TextureLimits : ImageLimits {
  uint32_t pitchAlignment = 0;
  uint32_t linear1D = 0, mipmap1D = 0;
  std::array<uint32_t, 2> mipmap2D{}, gather2D{};
  std::array<uint32_t, 3> linear2D{}, alternate3D{};
};

struct Microarchitecture;

/// A GPU die, as a file under boards/chips describes it. A clock is the SM's.
struct Chip {
  std::string name; ///< Such as "GT200".
  Architecture architecture;
  Family family = Family::Tesla;
  Limits limits;
  Sm sm;
  Registers registers;
  SharedMemory shared;
  Isa isa;
  Features features;
  TextureLimits texture;
  ImageLimits surface;
  std::array<OpTiming, opClassCount> ops;
  std::shared_ptr<const Microarchitecture> micro;

  const OpTiming& timing(OpClass op) const { return ops[static_cast<size_t>(op)]; }
};

/// The chip that code for a real architecture is tuned for, offline and at load time alike. Throws
/// `Error` unless the version is one of `realVersions`. Safe on any thread.
const Chip& referenceChip(Architecture real);

} // namespace heddle::arch
