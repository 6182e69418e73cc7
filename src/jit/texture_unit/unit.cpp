#include "jit/texture_unit/unit.h"

#include "ir/texture.h"

#include <fmt/core.h>

#include <bit>

namespace heddle::jit {
namespace {

uint32_t query(const Texture& texture, ir::TextureProperty property, uint64_t level) {
  if (level >= texture.levels.size()) return 0;
  const Image& image = texture.levels[level];
  switch (property) {
  case ir::TextureProperty::Width: return image.width;
  case ir::TextureProperty::Height: return image.height;
  case ir::TextureProperty::Depth: return texture.dimensions == 3 ? image.slices : 1;
  case ir::TextureProperty::Layers:
    return texture.isLayered ? image.slices / (texture.isCube ? 6 : 1) : 0;
  default: return texture.levels.size();
  }
}

void run(const NativeCall& call, const Texture& texture, uint64_t mask) {
  switch (call.operation.op) {
  case ir::Op::TextureFetch:
  case ir::Op::TextureGather: return sampleTexture(call, texture, mask);
  case ir::Op::TextureQuery:
    for (; mask != 0; mask &= mask - 1) {
      const int lane = std::countr_zero(mask);
      call.results[0][lane] =
          query(texture, call.operation.modeAs<ir::TextureProperty>(), call.sources[1][lane]);
    }
    return;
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
    const Texture* texture = findTexture(handle);
    if (!texture)
      throw Fault{Fault::Kind::IllegalAddress,
                  fmt::format("use of {:#x}, which is no texture or surface object", handle)};
    const uint64_t mask = lanesWith(call.sources[0], handle, rest);
    run(call, *texture, mask);
    rest &= ~mask;
  }
}

} // namespace heddle::jit
