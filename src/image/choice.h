#pragma once

#include "arch/board.h"
#include "image/image.h"

namespace heddle::image {

/// All that one registration or module holds.
struct DeviceCode {
  std::vector<Image> images;
  /// If it is device-linked: the images of each object, without libcudadevrt's.
  std::vector<std::vector<Image>> objects;

  /// `objects`, or else `images` as the only one.
  std::span<const std::vector<Image>> units() const {
    return objects.empty() ? std::span(&images, 1) : objects;
  }
};

/// The highest cubin of `kind` that runs on `device`; or null.
const Image* bestCubin(const std::vector<Image>& images, Image::Kind kind,
                       arch::Architecture device);
/// The highest PTX that `device` implements; or null. `only` restricts its version.
const Image* bestPtx(const std::vector<Image>& images, arch::Architecture device,
                     std::optional<unsigned> only = std::nullopt);

/// Whether they are libcudadevrt's, whose functions Heddle supplies itself.
bool isDeviceRuntime(const std::vector<Image>& images);

/// Throws `Error`.
DeviceCode readDeviceCode(std::string_view code, std::span<const std::string_view> objects = {});

struct JitPolicy {
  /// HEDDLE_CODE: which to execute, where both NVIDIA's machine code and PTX could be.
  enum class Code : uint8_t { Fastest, Sass, Heddle };

  bool forced = false;   ///< CUDA_FORCE_PTX_JIT: cubins are ignored.
  bool disabled = false; ///< CUDA_DISABLE_PTX_JIT: PTX is not compiled.
  Code code = Code::Fastest;

  static JitPolicy fromEnvironment();
};

/// The driver's choice, and what Heddle executes for it. It points into the `DeviceCode`.
struct Choice {
  /// The best compatible cubin. Without one the driver compiles `ptx`.
  const Image* cubin = nullptr;
  /// What is executed, one for each object. If there is none, `cubin` is.
  std::vector<const Image*> ptx;
  /// NVIDIA's machine code is executed if it can be: `cubin`, or else what ptxas makes of `ptx`.
  bool prefersSass = false;
};

/// Throws `LoadError` with what the code holds and what to do, if `board` can run none of it.
Choice choose(const DeviceCode& code, const arch::Board& board, JitPolicy policy);

/// Why `image` is or is not in `choice`.
std::string verdict(const Image& image, const Choice& choice, const arch::Board& board,
                    JitPolicy policy);

} // namespace heddle::image
