#include "image/resource_table.h"

#include "arch/occupancy.h"
#include "image/bytes.h"
#include "image/machine_code.h"
#include "image/nvidia_cubin.h"
#include "sass/tools.h"
#include "support/digest.h"
#include "support/disk_cache.h"

namespace heddle::image {
namespace {

KernelResources fromUsage(const assembler::Usage& usage) {
  return {usage.registers, usage.stackBytes, usage.barriers};
}

std::map<std::string, KernelResources> readResources(const Image& image) {
  if (image.kind == Image::Kind::NvidiaCubin)
    return NvidiaCubin(image.contents()).kernelResources();
  const assembler::Cubin cubin = readHeddleCubin(image.contents());
  std::map<std::string, KernelResources> kernels;
  for (uint32_t index = 0; index < cubin.module.functions.size(); ++index)
    if (const ir::Declaration& function = cubin.module.functions[index]; function.isKernel)
      kernels.emplace(function.name, fromUsage(usageOf(cubin, index)));
  return kernels;
}

/// ptxas's counts for an earlier architecture are close to what it would give for `device`.
const Image* nearestNvidiaCubin(const DeviceCode& code, arch::Architecture device) {
  return highest(code.images, [&](const Image& image) {
    return image.kind == Image::Kind::NvidiaCubin && image.architecture.version <= device.version;
  });
}

} // namespace

KernelResources ResourceTable::of(uint32_t kernel) {
  const std::scoped_lock lock(mutex_);
  if (const auto found = known_.find(kernel); found != known_.end()) return found->second;
  const std::optional<KernelResources> exact =
      choice_.cubin ? fromCubin(module_.functions.at(kernel).name) : std::nullopt;
  return known_.emplace(kernel, exact ? *exact : fromPtx(kernel)).first->second;
}

std::optional<KernelResources> ResourceTable::fromCubin(const std::string& name) {
  const Image* cubin =
      choice_.cubin ? choice_.cubin : nearestNvidiaCubin(code_, chip_.architecture);
  if (!cubin) return std::nullopt;
  if (!inCubin_) inCubin_ = readResources(*cubin);
  const auto found = inCubin_->find(name);
  return found == inCubin_->end() ? std::nullopt : std::optional(found->second);
}

KernelResources ResourceTable::fromPtx(uint32_t kernel) {
  const std::string& name = module_.functions.at(kernel).name;
  const auto limitsBlocks = [&](const KernelResources& resources) {
    return arch::maxThreadsPerBlock(chip_, resources.registers) < chip_.limits.threadsPerBlock;
  };
  const std::optional<KernelResources> nearest = fromCubin(name);
  if (nearest && !limitsBlocks(*nearest)) return *nearest;

  const assembler::Options options = loadTimeOptions(choice_.ptx, chip_.architecture);
  std::string key =
      fmt::format("resources {} {} {} ", options.target.realName(), options.maxRegisters, name);
  for (const Image* ptx : choice_.ptx) key += digest(ptx->stored);
  const DiskCache cache = DiskCache::fromEnvironment();
  if (const std::optional<std::string> bytes = cache.get(key))
    return readAt<KernelResources>(*bytes, 0, "a cache entry");

  KernelResources resources = nearest ? *nearest : fromUsage(usageOf(module_, kernel, options));
  // An estimate should not refuse a launch that the real driver's count would allow.
  if (limitsBlocks(resources)) resources = fromPtxas(name, options).value_or(resources);
  cache.put(key, bytesOf(resources));
  return resources;
}

std::optional<KernelResources> ResourceTable::fromPtxas(const std::string& name,
                                                        const assembler::Options& options) const {
  if (chip_.architecture < arch::lowestInNvcc || choice_.ptx.size() != 1) return std::nullopt;
  std::string flags = "--entry=" + name;
  if (options.maxRegisters != 0) flags += fmt::format(" --maxrregcount={}", options.maxRegisters);
  try {
    return NvidiaCubin(sass::assemblePtx(choice_.ptx[0]->contents(), options.target, flags))
        .kernelResources()[name];
  } catch (const Error&) {
    return std::nullopt; // ptxas is missing, or refuses the PTX.
  }
}

} // namespace heddle::image
