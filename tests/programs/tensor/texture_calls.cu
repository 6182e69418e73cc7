// nvcc: -lcuda -Wno-deprecated-declarations
// What the array, texture and surface calls answer to good and bad arguments.
#include <cstdio>
#include <cuda.h>

#define SHOW(...) show(#__VA_ARGS__, __VA_ARGS__)

void show(const char* call, int status) {
  printf("%s: %d\n", call, status);
  cudaGetLastError();
}

constexpr auto sint = cudaChannelFormatKindSigned, uint_ = cudaChannelFormatKindUnsigned;
constexpr auto real = cudaChannelFormatKindFloat;
constexpr cudaChannelFormatDesc floats{32, 0, 0, 0, real}, bytes{8, 8, 8, 8, uint_};
constexpr cudaChannelFormatDesc words{32, 0, 0, 0, sint};
constexpr auto in = cudaMemcpyHostToDevice, out = cudaMemcpyDeviceToHost;

void describe(cudaArray_t array) {
  cudaChannelFormatDesc format;
  cudaExtent extent;
  unsigned flags;
  if (cudaArrayGetInfo(&format, &extent, &flags, array) != cudaSuccess) return;
  printf("[%d %d %d %d kind %d, %zu %zu %zu, flags %u] ", format.x, format.y, format.z, format.w,
         format.f, extent.width, extent.height, extent.depth, flags);
}

cudaArray_t make(cudaChannelFormatDesc format, cudaExtent extent, unsigned flags = 0) {
  cudaArray_t array = nullptr;
  cudaMalloc3DArray(&array, &format, extent, flags);
  return array;
}

cudaError_t array(cudaChannelFormatDesc format, cudaExtent extent, unsigned flags = 0) {
  cudaArray_t made = nullptr;
  if (cudaError_t status = cudaMalloc3DArray(&made, &format, extent, flags)) return status;
  if (made != nullptr) describe(made);
  return cudaFreeArray(made);
}

cudaError_t mipmap(cudaExtent extent, unsigned levels, unsigned level, unsigned flags = 0) {
  cudaMipmappedArray_t made = nullptr;
  if (cudaError_t status = cudaMallocMipmappedArray(&made, &floats, extent, levels, flags))
    return status;
  cudaArray_t part = nullptr;
  const cudaError_t status = cudaGetMipmappedArrayLevel(&part, made, level);
  if (status == cudaSuccess) describe(part);
  cudaFreeMipmappedArray(made);
  return status;
}

void allocations() {
  SHOW(array({8, 8, 8, 0, uint_}, {4, 4}));
  SHOW(array({8, 16, 0, 0, uint_}, {4, 4}));
  SHOW(array({8, 0, 0, 0, real}, {4, 4}));
  SHOW(array({64, 0, 0, 0, real}, {4, 4}));
  SHOW(array({0, 0, 0, 0, cudaChannelFormatKindNone}, {4, 4}));
  SHOW(array({16, 16, 0, 0, real}, {4}));
  SHOW(array({8, 8, 0, 0, cudaChannelFormatKindUnsignedNormalized8X2}, {4, 4}));
  SHOW(array({16, 0, 0, 0, cudaChannelFormatKindSignedNormalized16X1}, {4, 4}));
  SHOW(array({16, 0, 0, 0, cudaChannelFormatKindSignedNormalized8X4}, {4, 4}));
  SHOW(array(floats, {0}));
  SHOW(array(floats, {0, 4}));
  SHOW(array(floats, {4, 0, 4}));
  SHOW(array(floats, {131072}));
  SHOW(array(floats, {131073}));
  SHOW(array(floats, {4, 65537}));
  SHOW(array(floats, {4, 4, 20000}));
  SHOW(array(floats, {9000, 1, 20000}));
  SHOW(array(floats, {4, 4, 32769}));
  SHOW(array({32, 32, 32, 32, real}, {16384, 16384, 16384}));
  SHOW(array(floats, {4, 0, 4}, cudaArrayLayered));
  SHOW(array(floats, {4, 4, 0}, cudaArrayLayered));
  SHOW(array(floats, {4, 4, 2049}, cudaArrayLayered));
  SHOW(array(floats, {4, 4, 6}, cudaArrayCubemap));
  SHOW(array(floats, {4, 5, 6}, cudaArrayCubemap));
  SHOW(array(floats, {4, 4, 12}, cudaArrayCubemap));
  SHOW(array(floats, {4, 4, 12}, cudaArrayCubemap | cudaArrayLayered));
  SHOW(array(floats, {4, 4, 13}, cudaArrayCubemap | cudaArrayLayered));
  SHOW(array(floats, {4, 4, 4}, cudaArrayTextureGather));
  SHOW(array(floats, {40000, 4}, cudaArrayTextureGather));
  SHOW(array(floats, {40000}, cudaArraySurfaceLoadStore));
  SHOW(array(floats, {4, 4}, 0x1000));
  SHOW(mipmap({20, 6}, 9, 4));
  SHOW(mipmap({20, 6}, 9, 5));
  SHOW(mipmap({20, 6}, 0, 0));
  SHOW(mipmap({20}, 3, 2));
  SHOW(mipmap({4, 4, 20}, 9, 3));
  SHOW(mipmap({4, 4, 20}, 9, 2, cudaArrayLayered));
  SHOW(mipmap({40000, 4}, 2, 0));
  cudaArray_t made;
  cudaChannelFormatDesc format;
  SHOW(cudaMallocArray(nullptr, &floats, 4, 4));
  SHOW(cudaMallocArray(&made, nullptr, 4, 4));
  SHOW(cudaMallocArray(&made, &floats, 4, 4, cudaArrayLayered));
  SHOW(cudaFreeArray(nullptr));
  SHOW(cudaFreeMipmappedArray(nullptr));
  SHOW(cudaGetChannelDesc(&format, nullptr));
  SHOW(cudaArrayGetInfo(nullptr, nullptr, nullptr, make(floats, {4})));
  SHOW(cudaGetMipmappedArrayLevel(&made, nullptr, 0));
}

cudaError_t copy3D(cudaArray_t to, cudaPos at, cudaArray_t from, cudaPitchedPtr memory,
                   cudaExtent extent, cudaMemcpyKind kind) {
  cudaMemcpy3DParms copy = {};
  copy.dstArray = to;
  copy.dstPos = at;
  copy.srcArray = from;
  (to != nullptr ? copy.srcPtr : copy.dstPtr) = memory;
  copy.extent = extent;
  copy.kind = kind;
  return cudaMemcpy3D(&copy);
}

void copies() {
  int host[128], seen[128] = {};
  for (int i = 0; i < 128; i++) host[i] = i;
  const auto print = [&](int count) {
    for (int i = 0; i < count; i++) printf("%d%c", seen[i], i + 1 < count ? ' ' : '\n');
  };
  cudaArray_t a = make(words, {5, 4}), b = make(words, {3, 8}), line = make(words, {8});
  SHOW(cudaMemcpy2DToArray(a, 0, 0, host, 24, 20, 4, in));
  SHOW(cudaMemcpy2DToArrayAsync(a, 4, 1, host + 90, 8, 8, 2, cudaMemcpyDefault));
  SHOW(cudaMemcpy2DToArray(a, 4, 0, host, 20, 20, 4, in));
  SHOW(cudaMemcpy2DToArray(a, 0, 1, host, 20, 20, 4, in));
  SHOW(cudaMemcpy2DToArray(a, 0, 0, host, 16, 20, 4, in));
  SHOW(cudaMemcpy2DToArray(a, 0, 0, host, 0, 20, 1, in));
  SHOW(cudaMemcpy2DToArray(a, 0, 0, host, 20, 20, 4, out));
  SHOW(cudaMemcpy2DToArray(a, 0, 0, host, 20, 0, 0, in));
  SHOW(cudaMemcpy2DToArray(a, 0, 0, nullptr, 20, 20, 4, in));
  SHOW(cudaMemcpy2DToArray(nullptr, 0, 0, host, 20, 20, 4, in));
  SHOW(cudaMemcpy2DToArray(line, 2, 0, host, 8, 8, 1, in));
  SHOW(cudaMemcpy2DToArray(line, 0, 0, host, 8, 6, 1, in));
  SHOW(cudaMemcpy2DToArray(line, 0, 0, host, 32, 32, 1, in));
  SHOW(cudaMemcpy2DFromArray(seen, 20, a, 0, 0, 20, 4, in));
  SHOW(cudaMemcpy2DFromArray(seen, 20, a, 0, 0, 20, 4, out));
  print(20);
  SHOW(cudaMemcpyToArray(b, 0, 0, host, 96, in));
  SHOW(cudaMemcpyToArray(b, 4, 1, host + 50, 36, in));
  SHOW(cudaMemcpyToArray(b, 4, 7, host, 12, in));
  SHOW(cudaMemcpyArrayToArray(b, 8, 5, a, 12, 0, 24));
  SHOW(cudaMemcpy2DArrayToArray(b, 0, 0, a, 8, 2, 8, 2));
  SHOW(cudaMemcpy2DArrayToArray(b, 0, 0, a, 8, 2, 8, 2, in));
  SHOW(cudaMemcpyFromArray(seen, b, 4, 0, 92, out));
  print(23);
  cudaArray_t box = make(words, {4, 3, 2}), other = make(bytes, {2, 2, 2});
  SHOW(copy3D(box, {}, nullptr, {host, 20, 5, 4}, {4, 3, 2}, in));
  SHOW(copy3D(box, {1, 1, 1}, nullptr, {host + 99, 8, 2, 2}, {2, 2, 1}, in));
  SHOW(copy3D(box, {1, 0, 0}, nullptr, {host, 16, 4, 3}, {4, 3, 2}, in));
  SHOW(copy3D(box, {}, nullptr, {host, 12, 4, 3}, {4, 3, 2}, in));
  SHOW(copy3D(box, {}, nullptr, {host, 16, 4, 2}, {4, 3, 2}, in));
  SHOW(copy3D(box, {}, nullptr, {host, 16, 4, 3}, {4, 3, 0}, in));
  SHOW(copy3D(box, {}, a, {host, 16, 4, 3}, {1, 1, 1}, in));
  SHOW(copy3D(other, {}, box, {}, {2, 2, 2}, cudaMemcpyDeviceToDevice));
  SHOW(copy3D(make({8, 0, 0, 0, sint}, {9, 9, 9}), {}, box, {}, {2, 2, 2}, cudaMemcpyDefault));
  SHOW(copy3D(nullptr, {}, box, {seen, 20, 5, 3}, {4, 3, 2}, out));
  print(30);
}

cudaResourceDesc of(cudaArray_t array) {
  cudaResourceDesc resource = {cudaResourceTypeArray};
  resource.res.array.array = array;
  return resource;
}

cudaResourceDesc linear(void* data, cudaChannelFormatDesc format, size_t size) {
  cudaResourceDesc resource = {cudaResourceTypeLinear};
  resource.res.linear = {data, format, size};
  return resource;
}

cudaResourceDesc pitched(void* data, size_t width, size_t height, size_t pitch) {
  cudaResourceDesc resource = {cudaResourceTypePitch2D};
  resource.res.pitch2D = {data, floats, width, height, pitch};
  return resource;
}

cudaError_t texture(const cudaResourceDesc& resource, int filter = 0, int read = 0, int mode = 0,
                    const cudaResourceViewDesc* view = nullptr) {
  cudaTextureDesc how = {};
  how.filterMode = static_cast<cudaTextureFilterMode>(filter);
  how.readMode = static_cast<cudaTextureReadMode>(read);
  how.addressMode[0] = static_cast<cudaTextureAddressMode>(mode);
  cudaTextureObject_t made = 0;
  if (cudaError_t status = cudaCreateTextureObject(&made, &resource, &how, view)) return status;
  cudaResourceDesc resourceBack;
  cudaResourceViewDesc viewBack;
  cudaGetTextureObjectResourceDesc(&resourceBack, made);
  cudaGetTextureObjectTextureDesc(&how, made);
  printf("[type %d, filter %d, read %d, mode %d, view %d] ", resourceBack.resType, how.filterMode,
         how.readMode, how.addressMode[0], cudaGetTextureObjectResourceViewDesc(&viewBack, made));
  return cudaDestroyTextureObject(made);
}

cudaError_t viewed(cudaResourceViewDesc view) {
  return texture(of(make(floats, {4, 4, 3}, cudaArrayLayered)), 0, 0, 0, &view);
}

cudaError_t surface(const cudaResourceDesc& resource) {
  cudaSurfaceObject_t made = 0;
  if (cudaError_t status = cudaCreateSurfaceObject(&made, &resource)) return status;
  cudaResourceDesc back;
  cudaGetSurfaceObjectResourceDesc(&back, made);
  printf("[same %d] ", back.res.array.array == resource.res.array.array);
  return cudaDestroySurfaceObject(made);
}

void objects() {
  char* data;
  cudaMalloc(&data, 4096);
  alignas(512) static char host[512];
  SHOW(texture(of(make(floats, {4, 4})), 1, 0, 2));
  SHOW(texture(of(make(floats, {4, 4})), 0, 1));
  SHOW(texture(of(make(floats, {4, 4})), 2));
  SHOW(texture(of(make(floats, {4, 4})), 0, 0, 7));
  SHOW(texture(of(make({16, 0, 0, 0, real}, {4, 4})), 0, 1));
  SHOW(texture(of(make(bytes, {4, 4})), 1, 0));
  SHOW(texture(of(make(bytes, {4, 4})), 1, 1));
  SHOW(texture(of(make(words, {4, 4})), 0, 1));
  SHOW(texture(of(make(words, {4, 4})), 1, 0));
  SHOW(texture(of(make({8, 0, 0, 0, cudaChannelFormatKindUnsignedNormalized8X1}, {4})), 1, 0));
  SHOW(texture(of(make({8, 0, 0, 0, cudaChannelFormatKindUnsignedNormalized8X1}, {4})), 1, 1));
  SHOW(texture(of(nullptr)));
  SHOW(texture({static_cast<cudaResourceType>(9)}));
  SHOW(texture(linear(data, floats, 4096), 1));
  SHOW(texture(linear(data, words, 4096), 1));
  SHOW(texture(linear(data + 4, floats, 64)));
  SHOW(texture(linear(data + 256, floats, 64)));
  SHOW(texture(linear(data, floats, 0)));
  SHOW(texture(linear(data, floats, 6)));
  SHOW(texture(linear(data, floats, 8192)));
  SHOW(texture(linear(data, floats, size_t{1} << 34)));
  SHOW(texture(linear(data, {32, 32, 32, 0, real}, 48)));
  SHOW(texture(linear(nullptr, floats, 64)));
  SHOW(texture(linear(host, floats, 64)));
  SHOW(texture(pitched(data, 8, 8, 32), 1));
  SHOW(texture(pitched(data, 8, 8, 48)));
  SHOW(texture(pitched(data, 9, 8, 32)));
  SHOW(texture(pitched(data, 0, 8, 32)));
  SHOW(texture(pitched(data + 32, 8, 8, 32)));
  SHOW(texture(pitched(data, 8, 65001, 32)));
  SHOW(viewed({cudaResViewFormatUnsignedChar4, 4, 4, 3, 0, 0, 1, 2}));
  SHOW(viewed({cudaResViewFormatNone, 4, 4, 3, 0, 0, 0, 2}));
  SHOW(viewed({cudaResViewFormatFloat2, 4, 4, 3, 0, 0, 0, 2}));
  SHOW(viewed({cudaResViewFormatFloat1, 2, 4, 3, 0, 0, 0, 2}));
  SHOW(viewed({cudaResViewFormatFloat1, 4, 4, 3, 0, 1, 0, 2}));
  SHOW(viewed({cudaResViewFormatFloat1, 4, 4, 3, 0, 0, 0, 3}));
  SHOW(surface(of(make(floats, {4, 4}, cudaArraySurfaceLoadStore))));
  SHOW(surface(of(make(floats, {4, 4}))));
  SHOW(surface(of(nullptr)));
  SHOW(surface(linear(data, floats, 64)));
  cudaResourceDesc resource;
  SHOW(cudaDestroyTextureObject(0));
  SHOW(cudaDestroySurfaceObject(0));
  SHOW(cudaDestroyTextureObject(4321));
  SHOW(cudaGetTextureObjectResourceDesc(&resource, 4321));
  size_t width = 0;
  SHOW(cudaDeviceGetTexture1DLinearMaxWidth(&width, &floats, 0));
  printf("%zu\n", width);
}

void throughDriver() {
  CUarray made;
  CUDA_ARRAY_DESCRIPTOR shape{8, 0, CU_AD_FORMAT_SIGNED_INT16, 3};
  SHOW(cuArrayCreate(&made, &shape));
  shape.NumChannels = 2;
  SHOW(cuArrayCreate(&made, &shape));
  describe(reinterpret_cast<cudaArray_t>(made));
  int host[8] = {1, 2, 3, 4, 5, 6, 7, 8};
  SHOW(cuMemcpyHtoA(made, 0, host, 32));
  SHOW(cuMemcpyHtoA(made, 4, host, 32));
  SHOW(cuMemcpyAtoA(made, 0, made, 24, 8));
  SHOW(cuMemcpyAtoH(host, made, 4, 8));
  printf("%d %d\n", host[0], host[1]);

  CUDA_RESOURCE_DESC resource{CU_RESOURCE_TYPE_ARRAY};
  resource.res.array.hArray = made;
  CUDA_TEXTURE_DESC how{{CU_TR_ADDRESS_MODE_MIRROR}, CU_TR_FILTER_MODE_LINEAR};
  how.flags = CU_TRSF_NORMALIZED_COORDINATES;
  CUtexObject object;
  SHOW(cuTexObjectCreate(&object, &resource, &how, nullptr));
  cudaTextureDesc back;
  SHOW(cudaGetTextureObjectTextureDesc(&back, object));
  SHOW(cuTexObjectGetTextureDesc(&how, object));
  printf("%d %d %d %u\n", back.addressMode[0], back.readMode, back.normalizedCoords, how.flags);
  SHOW(cuTexObjectDestroy(object));
  SHOW(cuArrayDestroy(made));

  CUDA_ARRAY3D_DESCRIPTOR whole;
  SHOW(cuArray3DGetDescriptor(&whole, reinterpret_cast<CUarray>(make(bytes, {4, 5, 6}, 1))));
  printf("%zu %d %u %u\n", whole.Depth, whole.Format, whole.NumChannels, whole.Flags);
}

int main() {
  allocations();
  copies();
  objects();
  throughDriver();
}
