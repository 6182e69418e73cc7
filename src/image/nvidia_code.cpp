#include "image/nvidia_code.h"

#include "assembler/assembler.h"
#include "image/load_error.h"
#include "image/nvidia_object.h"
#include "sass/tools.h"
#include "support/digest.h"
#include "support/disk_cache.h"
#include "support/message.h"

namespace heddle::image {
namespace {

std::string assemble(const Image& ptx, arch::Architecture device, std::string_view option = "") {
  device.variant = ptx.architecture.variant;
  return sass::assemblePtx(ptx.contents(), device,
                           fmt::format("{} {}", ptx.assemblerOptions, option));
}

/// Links each object's cubin, or else what ptxas makes of its PTX.
std::string link(std::span<const std::vector<Image>> objects, arch::Architecture device) {
  arch::Architecture target = device;
  std::vector<std::string> cubins;
  for (const std::vector<Image>& images : objects) {
    const Image* cubin = highest(images, [&](const Image& image) {
      return image.kind == Image::Kind::NvidiaCubin && runsOn(image.architecture, device);
    });
    const Image* ptx = highest(images, [&](const Image& image) {
      return image.kind == Image::Kind::Ptx && implements(device, image.architecture);
    });
    if (!cubin && !ptx) fail("object {} has no code for {}", cubins.size() + 1, device.realName());
    cubins.push_back(cubin ? cubin->contents() : assemble(*ptx, device, "--compile-only"));
    target.variant = std::max(target.variant, (cubin ? cubin : ptx)->architecture.variant);
  }
  return sass::linkCubins(cubins, target);
}

/// The cubin that the driver would load.
std::string linkedCubin(const DeviceCode& code, const Choice& choice, arch::Architecture device) {
  if (!choice.cubin)
    return code.objects.empty() ? assemble(*choice.ptx[0], device) : link(code.objects, device);
  std::string bytes = choice.cubin->contents();
  if (!NvidiaCubin(bytes).isRelocatable()) return bytes;
  return link(code.objects.empty() ? std::span(&code.images, 1) : code.objects, device);
}

} // namespace

NvidiaCode::NvidiaCode(const std::string& bytes) {
  const NvidiaCubin cubin(bytes);
  object_ = readObject(cubin);
  resources_ = cubin.kernelResources();
  listing_.emplace(object_.sections.empty() ? "" : sass::disassemble(bytes), object_);
}

ir::Module NvidiaCode::module() const {
  ir::Module module = object_.module;
  module.body = [this](uint32_t kernel) {
    return assembler::lift(cubinOf(kernel, sass::Purpose::Running)).body(kernel);
  };
  return module;
}

assembler::Cubin NvidiaCode::cubinOf(uint32_t kernel, sass::Purpose purpose) const {
  assembler::Cubin cubin{object_.architecture, object_.module,
                         std::vector<assembler::Code>(object_.module.functions.size())};
  cubin.code[kernel] = sass::translate(object_, *listing_, kernel, purpose);
  return cubin;
}

KernelResources NvidiaCode::resources(uint32_t kernel) const {
  const auto found = resources_.find(object_.module.functions.at(kernel).name);
  return found == resources_.end() ? KernelResources{} : found->second;
}

void NvidiaCode::check() const {
  for (const auto& [index, kernel] : object_.kernels)
    sass::translate(object_, *listing_, index, sass::Purpose::Timing);
}

std::unique_ptr<NvidiaCode> loadNvidiaCode(const DeviceCode& code, const Choice& choice,
                                           const arch::Board& board, const std::string& name) {
  if (!choice.prefersSass) return nullptr;
  const bool canRead = sass::findTool("nvdisasm").has_value();
  if (choice.ptx.empty()) {
    if (canRead)
      return std::make_unique<NvidiaCode>(linkedCubin(code, choice, board.chip.architecture));
    throw LoadError(LoadError::Reason::NoKernelImage,
                    "it holds only NVIDIA's machine code, and Heddle reads that with nvdisasm, "
                    "which was not found. Run `make setup`, put the CUDA toolkit's on PATH, or "
                    "rebuild the program with PTX");
  }
  if (!canRead || (!choice.cubin && !sass::findTool("ptxas"))) return nullptr;
  try {
    const std::string bytes = linkedCubin(code, choice, board.chip.architecture);
    auto loaded = std::make_unique<NvidiaCode>(bytes);
    // The check reads every kernel, launched or not, so a pass is remembered.
    const DiskCache cache = DiskCache::fromEnvironment();
    if (const std::string key = "executable " + digest(bytes); !cache.get(key)) {
      loaded->check();
      cache.put(key, "yes");
    }
    return loaded;
  } catch (const Error& error) {
    say("{}: {}. Its PTX is used instead", name, error.what());
    return nullptr;
  }
}

} // namespace heddle::image
