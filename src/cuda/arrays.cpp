// Making, describing and freeing CUDA arrays.
#include "cuda/arrays.h"

#include "cuda/copy.h"
#include "cuda/entry.h"
#include "device/capture.h"

#include <algorithm>

namespace heddle::cuda {
namespace {

using device::Array;
using device::MipmappedArray;

struct DriverFormat {
  CUarray_format format;
  cudaChannelFormatKind kind;
  int bits;
};

constexpr DriverFormat plainFormats[] = {
    {CU_AD_FORMAT_UNSIGNED_INT8, cudaChannelFormatKindUnsigned, 8},
    {CU_AD_FORMAT_UNSIGNED_INT16, cudaChannelFormatKindUnsigned, 16},
    {CU_AD_FORMAT_UNSIGNED_INT32, cudaChannelFormatKindUnsigned, 32},
    {CU_AD_FORMAT_SIGNED_INT8, cudaChannelFormatKindSigned, 8},
    {CU_AD_FORMAT_SIGNED_INT16, cudaChannelFormatKindSigned, 16},
    {CU_AD_FORMAT_SIGNED_INT32, cudaChannelFormatKindSigned, 32},
    {CU_AD_FORMAT_HALF, cudaChannelFormatKindFloat, 16},
    {CU_AD_FORMAT_FLOAT, cudaChannelFormatKindFloat, 32},
};

/// Both APIs list the normalised formats in the same order.
constexpr int normalizedShift =
    int{CU_AD_FORMAT_UNORM_INT8X1} - cudaChannelFormatKindUnsignedNormalized8X1;

device::ArrayShape shapeOf(const cudaChannelFormatDesc* channels, cudaExtent extent,
                           unsigned flags) {
  require(extent.width > 0);
  if ((flags & (cudaArraySparse | cudaArrayDeferredMapping)) != 0)
    unsupported("an array without memory of its own");
  return {in(channels), supportedFormat(*channels), extent, flags};
}

device::ArrayShape shapeOf(const CUDA_ARRAY3D_DESCRIPTOR& description) {
  const cudaChannelFormatDesc channels = channelsOf(description.Format, description.NumChannels);
  return shapeOf(&channels, {description.Width, description.Height, description.Depth},
                 description.Flags);
}

template <class Handle>
void makeArray(Handle& handle, const device::ArrayShape& shape) {
  const device::Context& context = currentContext();
  device::Capture::refuseUnsafeCall();
  handle = publish<Handle>(std::make_shared<Array>(context.device(), shape), {&context});
}

template <class Handle>
void makeMipmappedArray(Handle& handle, const device::ArrayShape& shape, unsigned levels) {
  const device::Context& context = currentContext();
  device::Capture::refuseUnsafeCall();
  const auto mipmap = std::make_shared<MipmappedArray>(context.device(), shape, levels);
  for (const auto& level : mipmap->levels) publish<cudaArray_t>(level, {&context});
  handle = publish<Handle>(mipmap, {&context});
}

} // namespace

jit::TexelFormat supportedFormat(const cudaChannelFormatDesc& channels) {
  const auto format = device::texelFormatOf(channels);
  if (!format) unsupported("a compressed, packed or planar format");
  return *format;
}

cudaChannelFormatDesc channelsOf(CUarray_format format, unsigned channels) {
  require(channels == 1 || channels == 2 || channels == 4);
  const auto describe = [&](cudaChannelFormatKind kind, int bits) {
    const int last = channels == 4 ? bits : 0;
    return cudaChannelFormatDesc{bits, channels > 1 ? bits : 0, last, last, kind};
  };
  const DriverFormat* plain = std::ranges::find(plainFormats, format, &DriverFormat::format);
  if (plain != std::end(plainFormats)) return describe(plain->kind, plain->bits);
  require(format > CU_AD_FORMAT_FLOAT);
  if (format < CU_AD_FORMAT_UNORM_INT8X1 || format > CU_AD_FORMAT_SNORM_INT16X4)
    unsupported("a compressed, packed or planar format");
  return describe(static_cast<cudaChannelFormatKind>(format - normalizedShift),
                  (format - CU_AD_FORMAT_UNORM_INT8X1) / 3 % 2 == 0 ? 8 : 16);
}

CUarray_format driverFormatOf(const cudaChannelFormatDesc& channels) {
  for (const DriverFormat& plain : plainFormats)
    if (plain.kind == channels.f && plain.bits == channels.x) return plain.format;
  return static_cast<CUarray_format>(channels.f + normalizedShift);
}

ArrayStorage storageOf(cudaArray_const_t handle) {
  const auto array = lookUp<Array>(handle);
  const jit::Image& image = array->image();
  const uint64_t texelBytes = array->shape().format.bytes();
  return {{image.address, image.pitch, image.pitch * image.height},
          {image.width * texelBytes, image.height, image.slices},
          texelBytes,
          array};
}

} // namespace heddle::cuda

namespace heddle::cuda::api {

HEDDLE_EXPORT cudaChannelFormatDesc heddle_cudaCreateChannelDesc(int x, int y, int z, int w,
                                                                 cudaChannelFormatKind kind) {
  return {x, y, z, w, kind};
}

void cudaMallocArray(cudaArray_t* array, const cudaChannelFormatDesc* channels, size_t width,
                     size_t height, unsigned flags) {
  makeArray(out(array), shapeOf(channels, {width, height, 0}, flags));
}

void cudaMalloc3DArray(cudaArray_t* array, const cudaChannelFormatDesc* channels, cudaExtent extent,
                       unsigned flags) {
  makeArray(out(array), shapeOf(channels, extent, flags));
}

void cudaMallocMipmappedArray(cudaMipmappedArray_t* mipmap, const cudaChannelFormatDesc* channels,
                              cudaExtent extent, unsigned levels, unsigned flags) {
  makeMipmappedArray(out(mipmap), shapeOf(channels, extent, flags), levels);
}

void cudaFreeArray(cudaArray_t array) {
  if (!array && !isDriverCall()) return;
  require(!lookUp<Array>(array)->isMipLevel);
  currentContext().synchronize();
  retire(array);
}

void cudaFreeMipmappedArray(cudaMipmappedArray_t handle) {
  if (!handle && !isDriverCall()) return;
  const auto mipmap = lookUp<MipmappedArray>(handle);
  currentContext().synchronize();
  for (const auto& level : mipmap->levels) retire(level.get());
  retire(handle);
}

void cudaGetMipmappedArrayLevel(cudaArray_t* array, cudaMipmappedArray_const_t handle,
                                unsigned level) {
  const auto mipmap = lookUp<MipmappedArray>(handle);
  require(level < mipmap->levels.size());
  out(array) = reinterpret_cast<cudaArray_t>(mipmap->levels[level].get());
}

void cudaGetChannelDesc(cudaChannelFormatDesc* channels, cudaArray_const_t array) {
  out(channels) = lookUp<Array>(array)->shape().channels;
}

void cudaArrayGetInfo(cudaChannelFormatDesc* channels, cudaExtent* extent, unsigned* flags,
                      cudaArray_t array) {
  const device::ArrayShape shape = lookUp<Array>(array)->shape();
  setIfAsked(channels, shape.channels);
  setIfAsked(extent, shape.extent);
  setIfAsked(flags, shape.flags);
}

void cuArrayCreate_v2(CUarray* array, const CUDA_ARRAY_DESCRIPTOR* description) {
  const auto [width, height, format, channels] = in(description);
  makeArray(out(array), shapeOf({width, height, 0, format, channels}));
}

void cuArray3DCreate_v2(CUarray* array, const CUDA_ARRAY3D_DESCRIPTOR* description) {
  makeArray(out(array), shapeOf(in(description)));
}

void cuMipmappedArrayCreate(CUmipmappedArray* mipmap, const CUDA_ARRAY3D_DESCRIPTOR* description,
                            unsigned levels) {
  makeMipmappedArray(out(mipmap), shapeOf(in(description)), levels);
}

void cuArray3DGetDescriptor_v2(CUDA_ARRAY3D_DESCRIPTOR* description, CUarray array) {
  const auto [channels, format, extent, flags] = device::ArrayShape(lookUp<Array>(array)->shape());
  out(description) = {extent.width,    extent.height, extent.depth, driverFormatOf(channels),
                      format.channels, flags};
}

void cuArrayGetDescriptor_v2(CUDA_ARRAY_DESCRIPTOR* description, CUarray array) {
  CUDA_ARRAY3D_DESCRIPTOR whole;
  api::cuArray3DGetDescriptor_v2(&whole, array);
  require(whole.Depth == 0);
  out(description) = {whole.Width, whole.Height, whole.Format, whole.NumChannels};
}

} // namespace heddle::cuda::api
