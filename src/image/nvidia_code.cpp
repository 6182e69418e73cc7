#include "image/nvidia_code.h"

#include "image/load_error.h"
#include "image/nvidia_object.h"
#include "sass/tools.h"
#include "support/digest.h"
#include "support/disk_cache.h"
#include "support/files.h"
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
    const Image* cubin = bestCubin(images, Image::Kind::NvidiaCubin, device);
    const Image* ptx = bestPtx(images, device);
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
  return link(code.units(), device);
}

/// Whether a kernel's PTX could run beside the others' machine code. Names may repeat among
/// objects, and the two kinds of code give a function different addresses.
bool canMixWithPtx(const Choice& choice) {
  if (choice.ptx.size() != 1) return false;
  const std::string text = choice.ptx[0]->contents();
  return text.find(".callprototype") == std::string::npos &&
         text.find(".calltargets") == std::string::npos;
}

} // namespace

NvidiaCode::NvidiaCode(std::string bytes)
    : cubin_(std::move(bytes)),
      identity_(digest(cubin_.bytes()) + fileStamp(sass::requireTool("nvdisasm"))),
      resources_(cubin_.kernelResources()), object_(readObject(cubin_)),
      disassembly_(cubin_.bytes(), object_) {}

assembler::Cubin NvidiaCode::cubinOf(uint32_t kernel, sass::Purpose purpose) const {
  const sass::Listing listing(object_, std::bind_front(&sass::Disassembly::of, &disassembly_));
  assembler::Cubin cubin{object_.architecture, object_.module,
                         std::vector<assembler::Code>(object_.module.functions.size())};
  cubin.code[kernel] = sass::translate(object_, listing, kernel, purpose);
  cubin.module.files = listing.files();
  return cubin;
}

KernelResources NvidiaCode::resources(uint32_t kernel) const {
  const auto found = resources_.find(object_.module.functions.at(kernel).name);
  return found == resources_.end() ? KernelResources{} : found->second;
}

void NvidiaCode::check() const {
  // It reads every kernel, launched or not, so a pass is remembered.
  const DiskCache cache = DiskCache::fromEnvironment();
  const std::string key = "executable " + identity_;
  if (cache.get(key)) return;
  disassembly_.complete();
  const sass::Listing listing(object_, std::bind_front(&sass::Disassembly::of, &disassembly_));
  for (const auto& [index, kernel] : object_.kernels)
    sass::translate(object_, listing, index, sass::Purpose::Timing);
  cache.put(key, "yes");
}

std::unique_ptr<NvidiaCode> loadNvidiaCode(const DeviceCode& code, const Choice& choice,
                                           const arch::Board& board, const std::string& name) {
  if (!choice.prefersSass) return nullptr;
  const bool canRead = sass::findTool("nvdisasm").has_value();
  if (choice.ptx.empty()) {
    if (canRead)
      return std::make_unique<NvidiaCode>(linkedCubin(code, choice, board.chip.architecture));
    throw LoadError(
        LoadError::Reason::NoKernelImage,
        "it holds only NVIDIA's machine code, and Heddle reads that with nvdisasm, "
        "which was not found. Put the CUDA toolkit's, or conda-forge's cuda-nvdisasm, on PATH, or "
        "rebuild the program with PTX");
  }
  if (!canRead || (!choice.cubin && !sass::findTool("ptxas"))) return nullptr;
  try {
    auto loaded = std::make_unique<NvidiaCode>(linkedCubin(code, choice, board.chip.architecture));
    if (!canMixWithPtx(choice)) loaded->check();
    return loaded;
  } catch (const Error& error) {
    sayPtxIsUsed(name, error);
    return nullptr;
  }
}

void sayPtxIsUsed(const std::string& name, const Error& cause) {
  say("{}: {}. Its PTX is used instead", name, cause.what());
}

} // namespace heddle::image
