#include "device/array.h"

#include "device/system.h"
#include "support/bits.h"

#include <algorithm>

namespace heddle::device {
namespace {

using Kind = jit::TexelFormat::Kind;
using Limits = std::array<uint64_t, 3>;

bool fits(const cudaExtent& extent, const Limits& limits) {
  return extent.width <= limits[0] && extent.height <= limits[1] && extent.depth <= limits[2];
}

template <size_t count>
Limits limitsFrom(const std::array<uint32_t, count>& sizes) {
  Limits limits{};
  std::ranges::copy(sizes, limits.begin());
  return limits;
}

Limits limitsFor(const ArrayShape& shape, const arch::ImageLimits& limits) {
  const auto [cubeSize, cubes] = limits.layeredCubemap;
  if (shape.isCube() && shape.isLayered()) return {cubeSize, cubeSize, cubes};
  if (shape.isCube()) return {limits.cubemap, limits.cubemap, 6};
  if (shape.dimensions() == 3) return limitsFrom(limits.size3D);
  if (shape.dimensions() == 2)
    return shape.isLayered() ? limitsFrom(limits.layered2D) : limitsFrom(limits.size2D);
  return shape.isLayered() ? Limits{limits.layered1D[0], 0, limits.layered1D[1]}
                           : Limits{limits.size1D, 0, 0};
}

void validate(const ArrayShape& shape, const arch::Chip& chip) {
  const cudaExtent& extent = shape.extent;
  require((shape.flags & ~(cudaArrayLayered | cudaArrayCubemap | cudaArraySurfaceLoadStore |
                           cudaArrayTextureGather | cudaArrayColorAttachment)) == 0);
  require(extent.width > 0);
  if (shape.isLayered() || shape.isCube()) require(extent.depth > 0);
  if (shape.isCube()) require(extent.width == extent.height && extent.depth % 6 == 0);
  require(fits(extent, limitsFor(shape, chip.texture)) ||
          (shape.dimensions() == 3 && fits(extent, limitsFrom(chip.texture.alternate3D))));
  if ((shape.flags & cudaArraySurfaceLoadStore) != 0)
    require(fits(extent, limitsFor(shape, chip.surface)));
  if ((shape.flags & cudaArrayTextureGather) != 0)
    require(extent.height > 0 && fits(extent, limitsFrom(chip.texture.gather2D)));
}

jit::Image layOut(const ArrayShape& shape, const Device& device) {
  validate(shape, device.board().chip);
  const auto count = [](size_t size) { return static_cast<uint32_t>(std::max<size_t>(size, 1)); };
  constexpr uint64_t widestAccess = 16;
  return {0, roundUp(shape.extent.width * shape.format.bytes(), widestAccess),
          count(shape.extent.width), count(shape.extent.height), count(shape.extent.depth)};
}

} // namespace

bool isNormalizedKind(cudaChannelFormatKind kind) {
  return kind >= cudaChannelFormatKindUnsignedNormalized8X1 &&
         kind <= cudaChannelFormatKindSignedNormalized16X4;
}

std::optional<jit::TexelFormat> texelFormatOf(const cudaChannelFormatDesc& description) {
  constexpr cudaError_t invalid = cudaErrorInvalidChannelDescriptor;
  const auto [x, y, z, w, kind] = description;
  require(kind != cudaChannelFormatKindNone &&
              kind <= cudaChannelFormatKindUnsignedNormalized1010102,
          invalid);
  if (kind > cudaChannelFormatKindFloat && !isNormalizedKind(kind)) return std::nullopt;
  require((x == 8 || x == 16 || x == 32) && (y == x || y == 0) && (z == y || z == 0) && w == z,
          invalid);
  const unsigned channelBytes = x / 8, channels = (x + y + z + w) / x;
  if (!isNormalizedKind(kind)) {
    require(kind != cudaChannelFormatKindFloat || x != 8, invalid);
    return jit::TexelFormat{static_cast<Kind>(kind), channelBytes, channels};
  }
  // These kinds count through 1, 2 and 4 channels, then 8 and 16 bits, then unsigned and signed.
  const unsigned ordinal = kind - cudaChannelFormatKindUnsignedNormalized8X1;
  require(channels == 1U << ordinal % 3 && channelBytes == 1 + ordinal / 3 % 2, invalid);
  return jit::TexelFormat{ordinal < 6 ? Kind::Unsigned : Kind::Signed, channelBytes, channels};
}

unsigned ArrayShape::dimensions() const {
  if (extent.height == 0) return 1;
  return extent.depth == 0 || isLayered() || isCube() ? 2 : 3;
}

Array::Array(const Device& device, const ArrayShape& shape)
    : shape_(shape), image_(layOut(shape, device)),
      buffer_(device.ordinal(), image_.pitch * image_.height * image_.slices) {
  image_.address = buffer_.address();
}

MipmappedArray::MipmappedArray(const Device& device, ArrayShape shape, unsigned count) {
  const arch::TextureLimits& limits = device.board().chip.texture;
  cudaExtent& extent = shape.extent;
  require(limits.mipmap1D > 0, cudaErrorNotSupported);
  if (extent.depth == 0)
    require(
        fits(extent, extent.height == 0 ? Limits{limits.mipmap1D} : limitsFrom(limits.mipmap2D)));
  const std::array sizes{&extent.width, &extent.height, &extent.depth};
  for (bool shrank = true; shrank && levels.size() < std::max(count, 1U);) {
    levels.push_back(std::make_shared<Array>(device, shape));
    levels.back()->isMipLevel = true;
    shrank = false;
    for (size_t* size : std::span(sizes).first(shape.dimensions())) {
      if (*size == 1) continue;
      *size /= 2;
      shrank = true;
    }
  }
}

} // namespace heddle::device
