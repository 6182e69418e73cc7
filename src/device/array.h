#pragma once

#include "device/memory.h"
#include "jit/texture.h"

#include <driver_types.h>

namespace heddle::device {

class Device;

/// Throws `Failure` for a bad description, and gives nothing for a compressed or planar format.
std::optional<jit::TexelFormat> texelFormatOf(const cudaChannelFormatDesc& description);
/// Whether it is of a kind such as cudaChannelFormatKindUnsignedNormalized8X4.
bool isNormalizedKind(cudaChannelFormatKind kind);

/// A CUDA array as the program describes it. Extents that it does not have are 0.
struct ArrayShape {
  cudaChannelFormatDesc channels{};
  jit::TexelFormat format;
  cudaExtent extent{};
  unsigned flags = 0;

  bool isLayered() const { return (flags & cudaArrayLayered) != 0; }
  bool isCube() const { return (flags & cudaArrayCubemap) != 0; }
  /// Of one layer or face.
  unsigned dimensions() const;
};

/// Its texels lie in rows, like those of pitched memory.
class Array {
public:
  /// Throws `Failure` if the device cannot have such an array.
  Array(const Device& device, const ArrayShape& shape);

  const ArrayShape& shape() const { return shape_; }
  const jit::Image& image() const { return image_; }

  bool isMipLevel = false;

private:
  const ArrayShape shape_;
  jit::Image image_;
  const Buffer buffer_;
};

struct MipmappedArray {
  /// `count` is brought within what the shape allows.
  MipmappedArray(const Device& device, ArrayShape shape, unsigned count);

  std::vector<std::shared_ptr<Array>> levels;
};

} // namespace heddle::device
