#include "jit/texture_unit/unit.h"

#include "ir/texture.h"
#include "support/bits.h"

#include <fmt/core.h>

#include <bit>

namespace heddle::jit {
namespace {

/// As CUarray_format numbers it.
uint32_t channelType(const TexelFormat& format) {
  if (format.kind == TexelFormat::Kind::Float) return 8 * format.channelBytes;
  return (format.kind == TexelFormat::Kind::Signed ? 8 : 1) + std::countr_zero(format.channelBytes);
}

/// The operation's `index` is 1 if it asks about a surface.
uint32_t query(const Texture& texture, const ir::Operation& operation, uint64_t level) {
  using enum ir::TextureProperty;
  const auto property = operation.modeAs<ir::TextureProperty>();
  if (level >= texture.levels.size()) return 0;
  const Image& image = texture.levels[level];
  const uint32_t layers = texture.isLayered ? image.slices / (texture.isCube ? 6 : 1) : 0;
  // The layers of a line count as a surface's rows.
  const bool isSurfaceLine = operation.index != 0 && texture.dimensions == 1;
  switch (property) {
  case Width: return image.width;
  case Height: return isSurfaceLine ? layers : image.height;
  case Depth: return texture.dimensions == 3 ? image.slices : isSurfaceLine ? 0 : layers;
  case Layers: return layers;
  case Levels: return texture.levels.size();
  case ChannelType: return channelType(texture.format);
  case ChannelOrder: return texture.format.channels;
  case NormalizesCoordinates: return texture.normalizesCoordinates;
  case FilterMode: return texture.blendsTexels;
  case AddressModeX:
  case AddressModeY:
  case AddressModeZ: {
    constexpr std::array numbers{0, 3, 1, 4}; // PTX's, by AddressMode.
    return numbers[ir::asMode(texture.addressModes[asMode(property) - asMode(AddressModeX)])];
  }
  default: return 0;
  }
}

void run(const NativeCall& call, const Texture& texture, uint64_t mask) {
  switch (call.operation.op) {
  case ir::Op::TextureFetch:
  case ir::Op::TextureGather: return sampleTexture(call, texture, mask);
  case ir::Op::TextureQuery:
    return forEachBit(mask, [&](unsigned lane) {
      call.results[0][lane] = query(texture, call.operation, call.sources[1][lane]);
    });
  default: return accessSurface(call, texture, mask);
  }
}

/// Those of the lanes in `mask` that have `handle`.
uint64_t lanesWith(const NativeCall::Lanes& handles, uint64_t handle, uint64_t mask) {
  const int end = std::bit_width(mask);
  uint64_t differences = 0;
#pragma GCC unroll 8
  for (int lane = 0; lane < end; ++lane) differences |= handles[lane] ^ handle;
  for (int lane = 0; differences != 0 && lane < end; ++lane)
    if (handles[lane] != handle) mask &= ~(uint64_t{1} << lane);
  return mask;
}

} // namespace

uint64_t reachableBytes(const NativeCall& call, const Image& image, bool forWriting) {
  const auto range = call.launch.host->reach(image.address, forWriting);
  return range ? range->end - image.address : 0;
}

void faultOnTexel(uint64_t address) {
  throw Fault{Fault::Kind::IllegalAddress,
              fmt::format("illegal access to a texel at global address {:#x}", address)};
}

void runTextureOp(const NativeCall& call) {
  for (uint64_t rest = call.mask; rest != 0;) {
    call.lane = std::countr_zero(rest);
    const uint64_t handle = call.sources[0][call.lane];
    const Texture* texture = findTexture(static_cast<uint32_t>(handle));
    if (!texture)
      throw Fault{Fault::Kind::IllegalAddress,
                  fmt::format("use of {:#x}, which is no texture or surface object", handle)};
    const uint64_t mask = lanesWith(call.sources[0], handle, rest);
    run(call, *texture, mask);
    rest &= ~mask;
  }
}

} // namespace heddle::jit
