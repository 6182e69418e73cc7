#include "device/module.h"

#include "arch/occupancy.h"
#include "device/observer.h"
#include "device/system.h"
#include "ir/cluster.h"
#include "support/bits.h"
#include "support/message.h"

#include <algorithm>
#include <cstring>

namespace heddle::device {

Module::Module(Context& context, std::shared_ptr<Library> library)
    : context_(context), library_(std::move(library)) {
  const ir::Module& code = library_->code();
  const unsigned device = context.device().ordinal();
  std::vector<uint32_t> fresh;
  const auto allocate = [&](uint64_t bytes, uint64_t alignment) {
    const uint64_t padding = alignment > Arena::alignment ? alignment : 0;
    return roundUp(buffers_.emplace_back(device, bytes + padding).address(), alignment);
  };
  // Constants lie together as in a bank, since machine code indexes them from its start. An
  // observer tells variables apart by their allocations.
  const bool hasBank = !Observer::current || code.sharedStart;
  uint64_t bankAlignment = 0;
  for (const ir::Variable& variable : code.variables)
    if (hasBank && variable.space == ir::Space::Const)
      bankAlignment = std::max<uint64_t>(bankAlignment, variable.alignment);
  uint64_t nextConstant = bankAlignment != 0 ? allocate(constantBytes(), bankAlignment) : 0;
  for (uint32_t i = 0; i < code.variables.size(); i++) {
    const ir::Variable& variable = code.variables[i];
    if (variable.space == ir::Space::Shared) {
      addresses_.push_back(0);
    } else if (variable.isManaged) {
      const auto [address, isNew] = library_->managedVariable(i, device);
      addresses_.push_back(address);
      if (isNew) fresh.push_back(i);
    } else if (hasBank && variable.space == ir::Space::Const) {
      addresses_.push_back(roundUp(nextConstant, variable.alignment));
      nextConstant = addresses_.back() + variable.bytes;
      fresh.push_back(i);
    } else {
      addresses_.push_back(allocate(variable.bytes, variable.alignment));
      fresh.push_back(i);
    }
  }
  for (const uint32_t i : fresh) initialize(code.variables[i], addresses_[i]);
  functions_.resize(code.functions.size());
}

Module::~Module() = default;

void Module::initialize(const ir::Variable& variable, uint64_t address) const {
  auto* bytes = pointerTo<uint8_t>(address);
  // Pages of its own are already zeros, and are better left untouched.
  if (variable.bytes <= Arena::pageBytes) std::fill_n(bytes, variable.bytes, 0);
  std::ranges::copy(variable.contents, bytes);
  for (const ir::Relocation& relocation : variable.relocations) {
    const uint64_t value =
        (valueOf(relocation.isFunction, relocation.index) + relocation.addend) >> relocation.shift;
    std::memcpy(bytes + relocation.offset, &value, relocation.bytes);
  }
}

std::shared_ptr<Function> Module::function(uint32_t index) {
  const std::lock_guard lock(mutex_);
  if (!functions_[index]) functions_[index] = std::make_unique<Function>(*this, index);
  return {shared_from_this(), functions_[index].get()};
}

uint64_t Module::valueOf(bool isFunction, uint32_t index) const {
  return isFunction ? ir::functionHandle(index) : addresses_[index];
}

uint64_t Module::constantBytes() const {
  uint64_t bytes = 0;
  for (const ir::Variable& variable : library_->code().variables)
    if (variable.space == ir::Space::Const)
      bytes = roundUp(bytes, variable.alignment) + variable.bytes;
  return bytes;
}

Function::Function(Module& module, uint32_t index)
    : module_(module), index_(index), declaration_(module.library()->code().functions[index]),
      kernel_(module.library()->outline(index)) {
  for (const ir::KernelParameter& parameter : declaration().kernelParameters)
    parameterBytes_ = std::max(parameterBytes_, parameter.offset + parameter.bytes);
  for (const ir::Kernel::Symbol& symbol : kernel_.symbols)
    symbols_.push_back(module.valueOf(symbol.isFunction, symbol.index));

  const auto requireFit = [&](const char* what, uint64_t bytes, uint64_t limit) {
    if (bytes <= limit) return;
    say("cannot run {}: it has {} bytes of {}, and the {} allows {}", demangle(declaration().name),
        bytes, what, module.context().device().board().name, limit);
    refuse(cudaErrorInvalidPtx);
  };
  requireFit("static shared memory", kernel_.staticSharedBytes, chip().shared.perBlock);
  requireFit("parameters", parameterBytes_, chip().limits.parameterBytes);
  maxDynamicSharedBytes_ = static_cast<int>(chip().shared.perBlock - kernel_.staticSharedBytes);
}

const arch::Chip& Function::chip() const { return module_.context().device().board().chip; }

bool Function::calls(std::string_view name) const {
  return std::ranges::count(kernel_.functions, name) != 0;
}

cudaFuncAttributes Function::attributes() const {
  Library& library = *module_.library();
  const image::KernelResources resources = library.resources(index_);
  uint64_t threads = arch::maxThreadsPerBlock(chip(), resources.registers);
  for (const auto& bound : {declaration().maxThreads, declaration().requiredThreads})
    if (bound) threads = std::min(threads, bound->volume());
  const Dim3 cluster = requiredCluster().value_or(Dim3{0, 0, 0});
  return {
      .sharedSizeBytes = kernel_.staticSharedBytes,
      .constSizeBytes = module_.constantBytes(),
      .localSizeBytes = resources.localBytes,
      .maxThreadsPerBlock = static_cast<int>(threads),
      .numRegs = static_cast<int>(resources.registers),
      .ptxVersion = static_cast<int>(library.program().ptxVersion()),
      .binaryVersion = static_cast<int>(library.program().binaryVersion()),
      .maxDynamicSharedSizeBytes = maxDynamicSharedBytes_,
      .preferredShmemCarveout = carveoutPercent_,
      .clusterDimMustBeSet = declaration().needsCluster || declaration().requiredCluster,
      .requiredClusterWidth = static_cast<int>(cluster.x),
      .requiredClusterHeight = static_cast<int>(cluster.y),
      .requiredClusterDepth = static_cast<int>(cluster.z),
      .clusterSchedulingPolicyPreference = clusterPolicy_,
      .nonPortableClusterSizeAllowed = allowsLargeClusters_,
  };
}

void Function::setAttribute(cudaFuncAttribute attribute, int value) {
  switch (attribute) {
  case cudaFuncAttributeMaxDynamicSharedMemorySize:
    require(value >= 0 && static_cast<uint64_t>(value) + kernel_.staticSharedBytes <=
                              chip().shared.perBlockOptIn);
    maxDynamicSharedBytes_ = value;
    break;
  case cudaFuncAttributePreferredSharedMemoryCarveout:
    require(value >= cudaSharedmemCarveoutDefault && value <= cudaSharedmemCarveoutMaxShared);
    carveoutPercent_ = value;
    break;
  case cudaFuncAttributeRequiredClusterWidth:
  case cudaFuncAttributeRequiredClusterHeight:
  case cudaFuncAttributeRequiredClusterDepth:
    require(value >= 0);
    require(!declaration().requiredCluster, cudaErrorNotPermitted);
    cluster_[attribute - cudaFuncAttributeRequiredClusterWidth] = value;
    break;
  case cudaFuncAttributeNonPortableClusterSizeAllowed: allowsLargeClusters_ = value != 0; break;
  case cudaFuncAttributeClusterSchedulingPolicyPreference:
    require(value >= 0 && value <= cudaClusterSchedulingPolicyLoadBalancing);
    clusterPolicy_ = value;
    break;
  default: refuse(cudaErrorInvalidValue);
  }
}

std::optional<Dim3> Function::requiredCluster() const {
  const Dim3 set{cluster_[0], cluster_[1], cluster_[2]};
  return set.volume() ? set : declaration().requiredCluster;
}

uint32_t Function::maxClusterBlocks() const {
  return std::min(chip().limits.blocksPerCluster * (allowsLargeClusters_ ? 2 : 1),
                  ir::maxClusterBlocks);
}

void Function::checkCluster(Dim3 cluster) const {
  const uint32_t own = declaration().maxClusterBlocks;
  const uint32_t most = own != 0 ? std::min(own, maxClusterBlocks()) : maxClusterBlocks();
  require(std::max({cluster.x, cluster.y, cluster.z}) <= most && cluster.volume() >= 1 &&
              cluster.volume() <= most && cluster == requiredCluster().value_or(cluster),
          cudaErrorInvalidClusterSize);
}

std::optional<uint32_t> Function::preferredCarveout() const {
  if (const int percent = carveoutPercent_; percent >= 0) return percent;
  const cudaFuncCache own = cachePreference;
  switch (own != cudaFuncCachePreferNone ? own : module_.context().cachePreference.load()) {
  case cudaFuncCachePreferShared: return cudaSharedmemCarveoutMaxShared;
  case cudaFuncCachePreferL1: return cudaSharedmemCarveoutMaxL1;
  case cudaFuncCachePreferEqual: return cudaSharedmemCarveoutMaxShared / 2;
  default: return std::nullopt;
  }
}

uint32_t Function::blocksPerSm(uint32_t threads, uint64_t dynamicSharedBytes) const {
  if (dynamicSharedBytes > maxDynamicSharedBytes()) return 0;
  const image::KernelResources resources = module_.library()->resources(index_);
  const arch::BlockDemand demand{
      .threads = threads,
      .registersPerThread = resources.registers,
      .sharedBytes = kernel_.staticSharedBytes + dynamicSharedBytes,
      .barriers = resources.barriers,
      .carveoutPercent = preferredCarveout().value_or(100),
  };
  return arch::occupancy(chip(), demand).blocks;
}

} // namespace heddle::device
