#include "image/choice.h"

#include "image/load_error.h"
#include "image/machine_code.h"
#include "image/nvidia_cubin.h"
#include "sass/tools.h"
#include "support/environment.h"
#include "support/text.h"

#include <algorithm>

namespace heddle::image {
namespace {

using arch::Architecture;
using Kind = Image::Kind;
using sass::isReadable;

/// Earlier PTX may be `heddle cc`'s, whose rules NVIDIA's assembler no longer has.
constexpr unsigned lowestInPtxas = 50;

/// The highest PTX of each object, or nothing if one of them has none. `only` restricts its
/// version.
std::vector<const Image*> ptxOfEach(const DeviceCode& code, Architecture device,
                                    std::optional<unsigned> only = std::nullopt) {
  std::vector<const Image*> chosen;
  for (const std::vector<Image>& images : code.units()) {
    chosen.push_back(bestPtx(images, device, only));
    if (!chosen.back()) return {};
  }
  return chosen;
}

unsigned virtualVersion(const Image& cubin) {
  return cubin.kind == Kind::HeddleCubin ? readHeddleCubin(cubin.contents()).module.target
                                         : NvidiaCubin(cubin.contents()).virtualVersion();
}

std::string listContents(const DeviceCode& code) {
  std::vector<std::string> names;
  const auto list = [&](const std::vector<Image>& images) {
    for (const Image& image : images)
      if (image.kind != Kind::UnlinkedPtx && std::ranges::count(names, image.describe()) == 0)
        names.push_back(image.describe());
  };
  list(code.images);
  std::ranges::for_each(code.objects, list);
  return names.empty() ? "no code" : join(names, ", ");
}

bool isBareText(const DeviceCode& code) {
  return code.images.size() == 1 && code.images[0].kind == Kind::Ptx &&
         code.images[0].entry.empty();
}

[[noreturn]] void refuse(const DeviceCode& code, const arch::Board& board, std::string_view cause,
                         LoadError::Reason reason = LoadError::Reason::NoKernelImage) {
  const Architecture real = board.chip.architecture;
  const bool anyNvcc = real >= arch::lowestInNvcc;
  throw LoadError(
      reason,
      fmt::format("no kernel image for the {} ({}): the binary holds {}{}. Rebuild {}with `{} "
                  "-arch={}`, which includes PTX, or choose another board with --gpu",
                  board.name, real.realName(), listContents(code), cause,
                  code.objects.size() > 1 ? "every object " : "", anyNvcc ? "nvcc" : "heddle cc",
                  real.realName()));
}

} // namespace

const Image* bestCubin(const std::vector<Image>& images, Kind kind, Architecture device) {
  return highest(images, [&](const Image& image) {
    return image.kind == kind && runsOn(image.architecture, device);
  });
}

const Image* bestPtx(const std::vector<Image>& images, Architecture device,
                     std::optional<unsigned> only) {
  return highest(images, [&](const Image& image) {
    return image.kind == Kind::Ptx && implements(device, image.architecture) &&
           image.architecture.version == only.value_or(image.architecture.version);
  });
}

bool isDeviceRuntime(const std::vector<Image>& images) {
  const auto cubin = std::ranges::find(images, Kind::NvidiaCubin, &Image::kind);
  return cubin != images.end() && NvidiaCubin(cubin->contents()).isDeviceRuntime();
}

DeviceCode readDeviceCode(std::string_view code, std::span<const std::string_view> objects) {
  DeviceCode result{readImages(code)};
  for (const std::string_view object : objects) {
    std::vector<Image> images = readImages(object);
    if (!isDeviceRuntime(images)) result.objects.push_back(std::move(images));
  }
  return result;
}

JitPolicy JitPolicy::fromEnvironment() {
  const std::string code = environmentVariable("HEDDLE_CODE").value_or("");
  if (!code.empty() && code != "sass" && code != "heddle")
    fail("HEDDLE_CODE takes 'sass' or 'heddle', not '{}'", code);
  return {environmentFlag("CUDA_FORCE_PTX_JIT"), environmentFlag("CUDA_DISABLE_PTX_JIT"),
          code.empty()     ? Code::Fastest
          : code == "sass" ? Code::Sass
                           : Code::Heddle};
}

Choice choose(const DeviceCode& code, const arch::Board& board, JitPolicy policy) {
  const Architecture device = board.chip.architecture;
  const Image* ours = policy.forced ? nullptr : bestCubin(code.images, Kind::HeddleCubin, device);
  const Image* theirs = policy.forced ? nullptr : bestCubin(code.images, Kind::NvidiaCubin, device);
  const Image* cubin =
      !ours || (theirs && theirs->architecture > ours->architecture) ? theirs : ours;

  const bool readsTheirs = cubin && cubin == theirs && isReadable(cubin->architecture);
  const bool wantsSass = policy.code == JitPolicy::Code::Sass;

  // A cubin's own PTX gives the same results, and runs faster on a CPU.
  if (cubin)
    if (auto source = ptxOfEach(code, device, virtualVersion(*cubin)); !source.empty())
      return {cubin, std::move(source), readsTheirs && wantsSass};
  if (ours) return {ours};

  std::vector<const Image*> ptx = ptxOfEach(code, device);
  if (readsTheirs) return {theirs, ptx, ptx.empty() || policy.code != JitPolicy::Code::Heddle};
  if (ptx.empty())
    refuse(code, board,
           theirs          ? ", and Heddle executes NVIDIA's machine code only for sm_75 to sm_90a"
           : policy.forced ? ", and CUDA_FORCE_PTX_JIT rules out cubins"
                           : "",
           isBareText(code) ? LoadError::Reason::InvalidPtx : LoadError::Reason::NoKernelImage);
  if (!theirs && policy.disabled)
    refuse(code, board, ", and CUDA_DISABLE_PTX_JIT rules out PTX", LoadError::Reason::JitDisabled);
  const bool suitsPtxas =
      !theirs && isReadable(device) && std::ranges::all_of(ptx, [](const Image* image) {
        return image->architecture.version >= lowestInPtxas;
      });
  return {theirs, std::move(ptx), wantsSass && suitsPtxas};
}

std::string verdict(const Image& image, const Choice& choice, const arch::Board& board,
                    JitPolicy policy) {
  const Architecture device = board.chip.architecture;
  if (&image == choice.cubin) return "taken: the best compatible cubin";
  if (std::ranges::count(choice.ptx, &image) != 0)
    return choice.cubin
               ? choice.prefersSass ? "executed only if the cubin cannot be"
                                    : "executed in the cubin's place"
               : "taken: no cubin fits, and it is the highest PTX that the board can compile";
  if (image.isCubin()) {
    if (!runsOn(image.architecture, device))
      return fmt::format("does not run on {}", device.realName());
    if (policy.forced) return "ignored: CUDA_FORCE_PTX_JIT is set";
    return choice.cubin ? "another cubin is taken" : "cannot be executed";
  }
  if (image.kind != Kind::Ptx) return "not for the driver";
  if (!implements(device, image.architecture))
    return fmt::format("{} does not implement it", device.realName());
  if (choice.cubin) return "a cubin is taken";
  return choice.ptx.empty() ? "not compiled" : "higher PTX is taken";
}

} // namespace heddle::image
