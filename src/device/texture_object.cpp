#include "device/texture_object.h"

#include "device/system.h"

#include <algorithm>

namespace heddle::device {
namespace {

using jit::AddressMode;
using Kind = jit::TexelFormat::Kind;

uint64_t alignedAddress(const void* data, const arch::TextureLimits& limits) {
  require(data != nullptr && addressOf(data) % limits.alignment == 0);
  return addressOf(data);
}

/// View formats count through 1, 2 and 4 channels, and then through these.
constexpr jit::TexelFormat viewChannels[] = {
    {Kind::Unsigned, 1}, {Kind::Signed, 1}, {Kind::Unsigned, 2}, {Kind::Signed, 2},
    {Kind::Unsigned, 4}, {Kind::Signed, 4}, {Kind::Float, 2},    {Kind::Float, 4}};

} // namespace

jit::Texture textureOver(std::span<const std::shared_ptr<Array>> levels) {
  const ArrayShape& shape = levels.front()->shape();
  jit::Texture texture{.format = shape.format,
                       .dimensions = shape.dimensions(),
                       .isLayered = shape.isLayered(),
                       .isCube = shape.isCube()};
  for (const auto& level : levels) texture.levels.push_back(level->image());
  return texture;
}

jit::Texture textureOver(const Device& device, const jit::TexelFormat& format, const void* data,
                         size_t bytes) {
  const arch::TextureLimits& limits = device.board().chip.texture;
  const size_t width = bytes / format.bytes();
  require(width <= limits.linear1D);
  return {format, {{alignedAddress(data, limits), 0, static_cast<uint32_t>(width)}}, 0};
}

jit::Texture textureOver(const Device& device, const jit::TexelFormat& format,
                         const cudaPitchedPtr& rows) {
  const arch::TextureLimits& limits = device.board().chip.texture;
  const auto [maxWidth, maxHeight, maxPitch] = limits.linear2D;
  require(rows.xsize <= maxWidth && rows.ysize <= maxHeight && rows.pitch <= maxPitch &&
          rows.pitch % limits.pitchAlignment == 0);
  const jit::Image image{alignedAddress(rows.ptr, limits), rows.pitch,
                         static_cast<uint32_t>(rows.xsize), static_cast<uint32_t>(rows.ysize)};
  return {format, {image}, 2};
}

TextureObject::TextureObject(jit::Texture texels, const TextureRequest& request)
    : Texture(std::move(texels)), request(request) {
  if (request.view) applyView(*request.view);
  applySampling(request.sampling);
  handle_ = jit::addTexture(*this);
  require(handle_ != 0, cudaErrorMemoryAllocation);
}

TextureObject::~TextureObject() { jit::removeTexture(handle_); }

const TextureObject* TextureObject::find(uint64_t handle) {
  return static_cast<const TextureObject*>(jit::findTexture(handle));
}

void TextureObject::applyView(const cudaResourceViewDesc& view) {
  require(request.resource.resType <= cudaResourceTypeMipmappedArray);
  const unsigned ordinal = view.format - cudaResViewFormatUnsignedChar1;
  require(ordinal / 3 < std::size(viewChannels));
  const unsigned texelBytes = format.bytes();
  format = viewChannels[ordinal / 3];
  format.channels = 1 << ordinal % 3;
  require(format.bytes() == texelBytes && view.width == levels[0].width &&
          std::max<size_t>(view.height, 1) == levels[0].height);

  require(view.firstMipmapLevel <= view.lastMipmapLevel && view.lastMipmapLevel < levels.size());
  levels = {levels.begin() + view.firstMipmapLevel, levels.begin() + view.lastMipmapLevel + 1};
  if (!isLayered) return;
  const unsigned faces = isCube ? 6 : 1;
  const unsigned last = std::min(view.lastLayer, levels[0].slices - 1);
  require(view.firstLayer + uint64_t{faces} - 1 <= last);
  for (jit::Image& level : levels) {
    level.address += level.pitch * level.height * view.firstLayer;
    level.slices = last - view.firstLayer + 1;
  }
}

void TextureObject::applySampling(const cudaTextureDesc& sampling) {
  const auto isLinear = [](unsigned filter) {
    require(filter <= cudaFilterModeLinear);
    return filter == cudaFilterModeLinear;
  };
  const bool isMipmapped = request.resource.resType == cudaResourceTypeMipmappedArray;
  normalizesCoordinates = sampling.normalizedCoords != 0 || isMipmapped || isCube;
  for (size_t axis = 0; axis < addressModes.size(); ++axis) {
    const unsigned mode = sampling.addressMode[axis];
    require(mode <= cudaAddressModeBorder);
    const bool isOffered = normalizesCoordinates || mode == cudaAddressModeBorder;
    addressModes[axis] = isOffered ? static_cast<AddressMode>(mode) : AddressMode::Clamp;
  }
  normalizesTexels = sampling.readMode == cudaReadModeNormalizedFloat &&
                     format.kind != Kind::Float && format.channelBytes < 4;
  isSrgb = sampling.sRGB != 0 && normalizesTexels && format.kind == Kind::Unsigned &&
           format.channelBytes == 1;
  isSeamless = sampling.seamlessCubemap != 0 && isCube;
  const bool readsFloats = normalizesTexels || format.kind == Kind::Float;
  blendsTexels = isLinear(sampling.filterMode) && readsFloats;
  blendsLevels = isLinear(sampling.mipmapFilterMode) && readsFloats;
  levelBias = sampling.mipmapLevelBias;
  minLevel = sampling.minMipmapLevelClamp;
  maxLevel = sampling.maxMipmapLevelClamp;
  setBorder(std::to_array(sampling.borderColor));
}

} // namespace heddle::device
