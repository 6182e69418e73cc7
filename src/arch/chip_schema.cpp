#include "arch/chip_schema.h"

#include "arch/microarchitecture.h"
#include "support/bits.h"
#include "support/dim3.h"
#include "support/error.h"
#include "support/text.h"

#include <algorithm>

namespace heddle::arch {
namespace {

using Range = SettingsReader::Range;

constexpr uint64_t intMax = 0x7fffffff; // cudaDeviceProp's fields are ints.
constexpr Range anyInt{0, intMax}, positiveInt{1, intMax};

constexpr std::array<std::string_view, 5> familyNames = {"tesla", "fermi", "kepler", "maxwell",
                                                         "volta"};
constexpr std::array<std::string_view, unitCount> unitNames = {
    "core", "integer", "fp64", "special", "tensor", "load_store", "texture", "control"};
constexpr std::array<std::string_view, opClassCount> opClassNames = {
    "move",      "int_add", "int_compare", "int_multiply", "shift",          "logic",
    "bit_count", "fp16",    "fp32",        "fp64",         "transcendental", "convert",
    "convert64", "shuffle", "matrix",      "barrier",      "branch",         "constant",
    "shared",    "local",   "global",      "atomic",       "texture"};

template <size_t N>
void read(SettingsReader& reader, const std::string& key, Range range,
          std::array<uint32_t, N>& values) {
  std::ranges::copy(reader.numbers(key, range, N), values.begin());
}

Architecture readArchitecture(SettingsReader& reader) {
  const std::string name = toLower(reader.text("architecture"));
  if (name.empty()) return {};
  const auto parsed = parseArchitecture(name);
  if (!parsed || !isImplemented(*parsed) || Architecture{parsed->version}.realName() != name)
    reader.refuse("architecture", "must be a real architecture from sm_10 to sm_90");
  return *parsed;
}

Limits readLimits(SettingsReader& reader) {
  Limits limits;
  limits.threadsPerBlock = reader.number("limits.threads_per_block", {warpSize, 1024});
  read(reader, "limits.block", {1, 1024}, limits.block);
  read(reader, "limits.grid", positiveInt, limits.grid);
  limits.parameterBytes = reader.number("limits.parameter_bytes", {8, 32764});
  limits.constantBytes = reader.number("limits.constant_bytes", positiveInt);
  limits.localBytesPerThread = reader.number("limits.local_bytes_per_thread", {1024, 512 << 10});
  limits.barriersPerBlock = reader.number("limits.barriers_per_block", {1, 16});
  limits.blocksPerCluster = reader.number("limits.blocks_per_cluster", {0, 16});
  limits.pitch = reader.number("limits.pitch", positiveInt);
  return limits;
}

Sm readSm(SettingsReader& reader) {
  Sm sm;
  sm.cores = reader.number("sm.cores", {1, 4096});
  sm.blocks = reader.number("sm.blocks", {1, 256});
  sm.warps = reader.number("sm.warps", {1, 256});
  sm.barriers = reader.number("sm.barriers", {0, 4096});
  sm.schedulers = reader.number("sm.schedulers", {1, 32});
  sm.issueWidth = reader.number("sm.issue_width", {1, 8});
  return sm;
}

Registers readRegisters(SettingsReader& reader) {
  Registers file;
  file.perSm = reader.number("registers.per_sm", {1024, 1 << 24});
  file.perBlock = reader.numberOr("registers.per_block", {1024, 1 << 24}, file.perSm);
  file.perThread = reader.number("registers.per_thread", {16, 255});
  file.predicates = reader.number("registers.predicates", {2, 32});
  file.reserved = reader.number("registers.reserved", {0, 4});
  file.banks = reader.number("registers.banks", {1, 32});
  file.allocationUnit = reader.number("registers.allocation_unit", {1, 4096});
  file.allocatedPerBlock = reader.flag("registers.allocated_per_block");
  file.warpGranularity = reader.number("registers.warp_granularity", {1, 32});
  return file;
}

SharedMemory readSharedMemory(SettingsReader& reader) {
  constexpr uint64_t most = 16 << 20;
  SharedMemory shared;
  shared.perSm = reader.number("shared.per_sm", {1024, most});
  shared.perBlock = reader.number("shared.per_block", {1024, most});
  shared.perBlockOptIn = reader.numberOr("shared.per_block_opt_in", {1024, most}, shared.perBlock);
  shared.reservedPerBlock = reader.number("shared.reserved_per_block", {0, 4096});
  shared.allocationUnit = reader.number("shared.allocation_unit", {1, 4096});
  shared.banks = reader.number("shared.banks", {1, 128});
  shared.bankBytes = reader.number("shared.bank_bytes", {4, 16});
  shared.carveouts = reader.numbers("shared.carveouts", {0, most});
  std::ranges::sort(shared.carveouts);
  return shared;
}

Isa readIsa(SettingsReader& reader) {
  Isa isa;
  isa.addressBits = reader.number("isa.address_bits", {32, 64});
  isa.multiplierBits = reader.number("isa.multiplier_bits", {16, 32});
  isa.offsetBits = reader.number("isa.offset_bits", {0, 32});
  isa.immediateBits = reader.number("isa.immediate_bits", {0, 32});
  isa.wideMultiply = reader.flag("isa.wide_multiply");
  isa.fusedMultiplyAdd = reader.flag("isa.fused_multiply_add");
  isa.denormals = reader.flag("isa.denormals");
  isa.genericAddressing = reader.flag("isa.generic_addressing");
  isa.funnelShift = reader.flag("isa.funnel_shift");
  isa.bitField = reader.flag("isa.bit_field");
  isa.scaledAdd = reader.flag("isa.scaled_add");
  isa.threeInputAdd = reader.flag("isa.three_input_add");
  isa.threeInputLogic = reader.flag("isa.three_input_logic");
  isa.sharedAtomics = reader.flag("isa.shared_atomics");
  isa.stallCounts = reader.flag("isa.stall_counts");
  isa.independentThreads = reader.flag("isa.independent_threads");
  isa.uniformRegisters = reader.flag("isa.uniform_registers");
  return isa;
}

Features readFeatures(SettingsReader& reader) {
  Features features;
  features.mapHostMemory = reader.flag("features.map_host_memory");
  features.unifiedAddressing = reader.flag("features.unified_addressing");
  features.managedMemory = reader.flag("features.managed_memory");
  features.concurrentManagedAccess = reader.flag("features.concurrent_managed_access");
  features.memoryPools = reader.flag("features.memory_pools");
  features.streamPriorities = reader.flag("features.stream_priorities");
  features.computePreemption = reader.flag("features.compute_preemption");
  features.cooperativeLaunch = reader.flag("features.cooperative_launch");
  features.globalL1 = reader.flag("features.global_l1");
  features.localL1 = reader.flag("features.local_l1");
  features.concurrentKernels = reader.number("features.concurrent_kernels", {1, 1024});
  features.accessPolicyWindow = reader.number("features.access_policy_window", anyInt);
  return features;
}

ImageLimits readImageLimits(SettingsReader& reader, const std::string& table) {
  ImageLimits limits;
  limits.alignment = reader.number(table + ".alignment", {1, 4096});
  limits.size1D = reader.number(table + ".size_1d", anyInt);
  limits.cubemap = reader.number(table + ".cubemap", anyInt);
  read(reader, table + ".size_2d", anyInt, limits.size2D);
  read(reader, table + ".size_3d", anyInt, limits.size3D);
  read(reader, table + ".layered_1d", anyInt, limits.layered1D);
  read(reader, table + ".layered_2d", anyInt, limits.layered2D);
  read(reader, table + ".layered_cubemap", anyInt, limits.layeredCubemap);
  return limits;
}

TextureLimits readTextureLimits(SettingsReader& reader) {
  TextureLimits limits{readImageLimits(reader, "texture")};
  limits.pitchAlignment = reader.number("texture.pitch_alignment", {1, 4096});
  limits.linear1D = reader.number("texture.linear_1d", anyInt);
  limits.mipmap1D = reader.number("texture.mipmap_1d", anyInt);
  read(reader, "texture.linear_2d", anyInt, limits.linear2D);
  read(reader, "texture.mipmap_2d", anyInt, limits.mipmap2D);
  read(reader, "texture.gather_2d", anyInt, limits.gather2D);
  read(reader, "texture.alternate_3d", anyInt, limits.alternate3D);
  return limits;
}

OpTiming readTiming(SettingsReader& reader, std::string_view opClass) {
  const std::string table = fmt::format("ops.{}.", opClass);
  OpTiming timing;
  timing.unit = static_cast<Unit>(reader.choice(table + "unit", unitNames));
  timing.throughput = reader.number(table + "throughput", {0, 1 << 16});
  timing.latency = reader.number(table + "latency", {timing.throughput == 0 ? 0U : 1U, 100'000});
  return timing;
}

} // namespace

std::string_view name(Unit unit) { return unitNames[static_cast<size_t>(unit)]; }

Chip readChip(SettingsReader& reader, std::string_view name) {
  Chip chip{.name = toUpper(name),
            .architecture = readArchitecture(reader),
            .family = static_cast<Family>(reader.choice("family", familyNames)),
            .limits = readLimits(reader),
            .sm = readSm(reader),
            .registers = readRegisters(reader),
            .shared = readSharedMemory(reader),
            .isa = readIsa(reader),
            .features = readFeatures(reader),
            .texture = readTextureLimits(reader),
            .surface = readImageLimits(reader, "surface")};
  for (size_t op = 0; op < opClassCount; ++op) chip.ops[op] = readTiming(reader, opClassNames[op]);
  chip.micro = std::make_shared<Microarchitecture>(readMicroarchitecture(reader));
  return chip;
}

void checkChip(const Chip& chip, const SettingsReader& reader) {
  const auto atLeast = [&](std::string_view key, uint64_t value, uint64_t least,
                           std::string_view why) {
    if (value < least) reader.refuse(key, fmt::format("must be at least {} for {}", least, why));
  };
  if (chip.limits.threadsPerBlock % warpSize != 0)
    reader.refuse("limits.threads_per_block", "must be a multiple of the warp's 32 threads");
  if (chip.isa.addressBits % 32 != 0) reader.refuse("isa.address_bits", "must be 32 or 64");
  if (chip.isa.multiplierBits % 8 != 0)
    reader.refuse("isa.multiplier_bits", "must be 16, 24 or 32");
  atLeast("sm.warps", chip.sm.warps, chip.limits.threadsPerBlock / warpSize,
          "a block of limits.threads_per_block");
  atLeast("registers.per_sm", chip.registers.perSm, chip.registers.perBlock, "registers.per_block");
  atLeast("shared.per_block_opt_in", chip.shared.perBlockOptIn, chip.shared.perBlock,
          "shared.per_block");
  atLeast(
      "shared.per_sm", chip.shared.perSm,
      roundUp(chip.shared.perBlockOptIn + chip.shared.reservedPerBlock, chip.shared.allocationUnit),
      "the largest block that shared.per_block and shared.per_block_opt_in allow");
  reader.requirePowerOfTwo("shared.banks", chip.shared.banks);
  reader.requirePowerOfTwo("shared.bank_bytes", chip.shared.bankBytes);
  reader.requirePowerOfTwo("texture.alignment", chip.texture.alignment);
  reader.requirePowerOfTwo("texture.pitch_alignment", chip.texture.pitchAlignment);
  reader.requirePowerOfTwo("surface.alignment", chip.surface.alignment);
  checkMicroarchitecture(chip, reader);
}

} // namespace heddle::arch
