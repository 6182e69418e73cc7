#pragma once

#include "arch/architecture.h"

#include <vector>

namespace heddle::image {

/// A larger image is refused before it is decompressed.
inline constexpr uint64_t maxImageBytes = 1 << 30;

/// One form of a unit of device code. It points into the bytes that it was read from.
struct Image {
  enum class Kind : uint8_t {
    Ptx,
    NvidiaCubin,
    HeddleCubin,
    /// Stands for machine code in a relocatable object, and is assembled when that is linked.
    UnlinkedPtx,
    Other, ///< Such as NVVM IR for link-time optimisation.
  };
  enum class Compression : uint8_t { None, Lz4, Zstd };

  Kind kind = Kind::Other;
  arch::Architecture architecture; ///< Virtual for `Ptx`, otherwise real.
  std::string_view stored;
  uint64_t size = 0; ///< Once decompressed.
  Compression compression = Compression::None;
  std::string_view assemblerOptions; ///< ptxas's, for PTX.
  std::string_view entry;            ///< The whole of it, if it is in a fat binary.

  bool isCubin() const { return kind == Kind::NvidiaCubin || kind == Kind::HeddleCubin; }
  /// Such as "compute_75 PTX" or "NVIDIA's sm_75 cubin".
  std::string describe() const;
  /// Decompressed. Throws `Error`.
  std::string contents() const;
};

/// Of the images that `accept` takes, the first with the highest architecture; or null.
template <class Accept>
const Image* highest(const std::vector<Image>& images, Accept accept) {
  const Image* best = nullptr;
  for (const Image& image : images)
    if (accept(image) && (!best || image.architecture > best->architecture)) best = &image;
  return best;
}

/// The images of a fat binary, or the one that a cubin or PTX text is. Throws `Error`.
std::vector<Image> readImages(std::string_view bytes);

/// The size of whichever of those three is at `start`. Its headers are trusted.
size_t imageSizeAt(const char* start);

} // namespace heddle::image
