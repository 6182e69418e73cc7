// Texture and surface objects. The driver's descriptions are turned into the runtime's.
#include "cuda/arrays.h"
#include "cuda/entry.h"
#include "device/texture_object.h"

#include <algorithm>
#include <bit>

namespace heddle::cuda {
namespace {

using device::TextureObject;
using device::TextureRequest;

/// The memory that a description names, and how the program described its texels.
struct Resource {
  jit::Texture texels;
  cudaChannelFormatKind kind;
};

Resource resourceOver(std::span<const std::shared_ptr<device::Array>> levels) {
  return {device::textureOver(levels), levels.front()->shape().channels.f};
}

Resource findResource(const cudaResourceDesc& description) {
  const device::Device& device = currentContext().device();
  const auto& named = description.res;
  switch (description.resType) {
  case cudaResourceTypeArray:
    return resourceOver(std::array{lookUp<device::Array>(named.array.array)});
  case cudaResourceTypeMipmappedArray:
    return resourceOver(lookUp<device::MipmappedArray>(named.mipmap.mipmap)->levels);
  case cudaResourceTypeLinear: {
    const auto [data, channels, bytes] = named.linear;
    return {device::textureOver(device, supportedFormat(channels), data, bytes), channels.f};
  }
  case cudaResourceTypePitch2D: {
    const auto [data, channels, width, height, pitch] = named.pitch2D;
    return {device::textureOver(device, supportedFormat(channels), {data, pitch, width, height}),
            channels.f};
  }
  }
  refuse(cudaErrorInvalidValue);
}

/// The runtime refuses these settings, which the driver would ignore.
void checkReadMode(const Resource& resource, const cudaTextureDesc& sampling) {
  const jit::TexelFormat& format = resource.texels.format;
  const bool isFloat = format.kind == jit::TexelFormat::Kind::Float;
  if (sampling.readMode == cudaReadModeNormalizedFloat)
    return require(!isFloat && format.channelBytes < 4, cudaErrorInvalidNormSetting);
  require(!device::isNormalizedKind(resource.kind), cudaErrorInvalidNormSetting);
  require(isFloat || sampling.filterMode != cudaFilterModeLinear, cudaErrorInvalidFilterSetting);
}

uint64_t makeObject(Resource resource, const TextureRequest& request) {
  if (request.view && request.view->format >= cudaResViewFormatUnsignedBlockCompressed1)
    unsupported("a compressed format");
  const auto object = std::make_shared<TextureObject>(std::move(resource.texels), request);
  publish<const void*>(object, {&currentContext()});
  return object->handle();
}

uint64_t makeSurface(const cudaResourceDesc& description) {
  require(description.resType == cudaResourceTypeArray);
  return makeObject(findResource(description), {description});
}

TextureRequest requestOf(uint64_t handle) {
  return lookUp<TextureObject>(TextureObject::find(handle), cudaErrorInvalidValue)->request;
}

cudaResourceDesc fromDriver(const CUDA_RESOURCE_DESC& description) {
  require(description.flags == 0 && description.resType <= CU_RESOURCE_TYPE_PITCH2D);
  cudaResourceDesc result{static_cast<cudaResourceType>(description.resType)};
  if (result.resType == cudaResourceTypeLinear) {
    const auto [data, format, channels, bytes] = description.res.linear;
    result.res.linear = {pointerTo(data), channelsOf(format, channels), bytes};
  } else if (result.resType == cudaResourceTypePitch2D) {
    const auto [data, format, channels, width, height, pitch] = description.res.pitch2D;
    result.res.pitch2D = {pointerTo(data), channelsOf(format, channels), width, height, pitch};
  } else if (result.resType == cudaResourceTypeArray) {
    require(description.res.array.hArray != nullptr);
    result.res.array = {runtimeArray(description.res.array.hArray)};
  } else {
    result.res.mipmap = {
        reinterpret_cast<cudaMipmappedArray_t>(description.res.mipmap.hMipmappedArray)};
  }
  return result;
}

CUDA_RESOURCE_DESC toDriver(const cudaResourceDesc& description) {
  CUDA_RESOURCE_DESC result{static_cast<CUresourcetype>(description.resType)};
  if (description.resType == cudaResourceTypeLinear) {
    const auto [data, channels, bytes] = description.res.linear;
    result.res.linear = {addressOf(data), driverFormatOf(channels),
                         supportedFormat(channels).channels, bytes};
  } else if (description.resType == cudaResourceTypePitch2D) {
    const auto [data, channels, width, height, pitch] = description.res.pitch2D;
    result.res.pitch2D = {addressOf(data),
                          driverFormatOf(channels),
                          supportedFormat(channels).channels,
                          width,
                          height,
                          pitch};
  } else if (description.resType == cudaResourceTypeArray) {
    result.res.array = {reinterpret_cast<CUarray>(description.res.array.array)};
  } else {
    result.res.mipmap = {reinterpret_cast<CUmipmappedArray>(description.res.mipmap.mipmap)};
  }
  return result;
}

/// Copies the fields that both APIs have, under the same names.
template <class To, class From>
To withSharedFields(const From& from) {
  const auto assign = []<class T>(T& field, auto value) { field = static_cast<T>(value); };
  To to{.maxAnisotropy = from.maxAnisotropy,
        .mipmapLevelBias = from.mipmapLevelBias,
        .minMipmapLevelClamp = from.minMipmapLevelClamp,
        .maxMipmapLevelClamp = from.maxMipmapLevelClamp};
  for (size_t axis = 0; axis < 3; ++axis) assign(to.addressMode[axis], from.addressMode[axis]);
  assign(to.filterMode, from.filterMode);
  assign(to.mipmapFilterMode, from.mipmapFilterMode);
  std::ranges::copy(from.borderColor, to.borderColor);
  return to;
}

constexpr std::pair<unsigned, int cudaTextureDesc::*> samplingFlags[] = {
    {CU_TRSF_NORMALIZED_COORDINATES, &cudaTextureDesc::normalizedCoords},
    {CU_TRSF_SRGB, &cudaTextureDesc::sRGB},
    {CU_TRSF_DISABLE_TRILINEAR_OPTIMIZATION, &cudaTextureDesc::disableTrilinearOptimization},
    {CU_TRSF_SEAMLESS_CUBEMAP, &cudaTextureDesc::seamlessCubemap},
};

cudaTextureDesc fromDriver(const CUDA_TEXTURE_DESC& sampling) {
  auto result = withSharedFields<cudaTextureDesc>(sampling);
  for (const auto& [flag, field] : samplingFlags) result.*field = (sampling.flags & flag) != 0;
  if ((sampling.flags & CU_TRSF_READ_AS_INTEGER) == 0)
    result.readMode = cudaReadModeNormalizedFloat;
  return result;
}

CUDA_TEXTURE_DESC toDriver(const cudaTextureDesc& sampling) {
  auto result = withSharedFields<CUDA_TEXTURE_DESC>(sampling);
  for (const auto& [flag, field] : samplingFlags) result.flags |= sampling.*field != 0 ? flag : 0;
  if (sampling.readMode == cudaReadModeElementType) result.flags |= CU_TRSF_READ_AS_INTEGER;
  return result;
}

} // namespace
} // namespace heddle::cuda

namespace heddle::cuda::api {

void cudaCreateTextureObject(cudaTextureObject_t* texture, const cudaResourceDesc* description,
                             const cudaTextureDesc* sampling, const cudaResourceViewDesc* view) {
  require(texture != nullptr);
  TextureRequest request{in(description), in(sampling)};
  Resource resource = findResource(request.resource);
  if (view)
    request.view = *view;
  else
    checkReadMode(resource, request.sampling);
  *texture = makeObject(std::move(resource), request);
}

void cudaDestroyTextureObject(cudaTextureObject_t texture) {
  device::Context& context = currentContext();
  const TextureObject* object = TextureObject::find(texture);
  if (!object) return; // As in CUDA, a handle that names nothing is no error.
  context.drain();     // Work in flight may still use it.
  retire(object);
}

void cudaGetTextureObjectResourceDesc(cudaResourceDesc* description, cudaTextureObject_t texture) {
  out(description) = requestOf(texture).resource;
}

void cudaGetTextureObjectTextureDesc(cudaTextureDesc* sampling, cudaTextureObject_t texture) {
  out(sampling) = requestOf(texture).sampling;
}

void cudaGetTextureObjectResourceViewDesc(cudaResourceViewDesc* view, cudaTextureObject_t texture) {
  out(view) = requestOf(texture).view.value_or(cudaResourceViewDesc{});
}

void cudaCreateSurfaceObject(cudaSurfaceObject_t* surface, const cudaResourceDesc* description) {
  require(surface != nullptr);
  *surface = makeSurface(in(description));
}

void cudaDeviceGetTexture1DLinearMaxWidth(size_t* width, const cudaChannelFormatDesc* channels,
                                          int device) {
  supportedFormat(in(channels));
  out(width) = system().device(device).board().chip.texture.linear1D;
}

void cuTexObjectCreate(CUtexObject* texture, const CUDA_RESOURCE_DESC* description,
                       const CUDA_TEXTURE_DESC* sampling, const CUDA_RESOURCE_VIEW_DESC* view) {
  require(texture != nullptr);
  TextureRequest request{fromDriver(in(description)), fromDriver(in(sampling))};
  if (view) request.view = std::bit_cast<cudaResourceViewDesc>(*view);
  *texture = makeObject(findResource(request.resource), request);
}

void cuTexObjectGetResourceDesc(CUDA_RESOURCE_DESC* description, CUtexObject texture) {
  out(description) = toDriver(requestOf(texture).resource);
}

void cuTexObjectGetTextureDesc(CUDA_TEXTURE_DESC* sampling, CUtexObject texture) {
  out(sampling) = toDriver(requestOf(texture).sampling);
}

void cuSurfObjectCreate(CUsurfObject* surface, const CUDA_RESOURCE_DESC* description) {
  require(surface != nullptr);
  *surface = makeSurface(fromDriver(in(description)));
}

void cuDeviceGetTexture1DLinearMaxWidth(size_t* width, CUarray_format format, unsigned channels,
                                        CUdevice device) {
  const cudaChannelFormatDesc description = channelsOf(format, channels);
  api::cudaDeviceGetTexture1DLinearMaxWidth(width, &description, device);
}

} // namespace heddle::cuda::api
