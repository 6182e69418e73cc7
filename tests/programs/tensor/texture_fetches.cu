// Fetches at random places in and around random textures, bit for bit, and surface accesses.
#include "samples.h"

#include <algorithm>
#include <cuda_fp16.h>

constexpr int points = 500;

enum Fetch {
  line,
  plane,
  volume,
  byIndex,
  lineLayer,
  planeLayer,
  cube,
  cubeLayer,
  level,
  volumeLevel,
  gradient,
  gather,
  offset,
  halves,
  sizes
};

struct Place {
  float x, y, z, level;
  int whole; ///< A small number, for a layer or an offset.
};

/// Neighbouring threads alternate between two textures.
__global__ void sample(Fetch fetch, const cudaTextureObject_t* textures, const Place* places,
                       float4* out) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i >= points || i % 29 == 0) return;
  const cudaTextureObject_t t = textures[i < 100 ? i % 2 : 0];
  const Place p = places[i];
  float4& r = out[i];
  uint4& bits = reinterpret_cast<uint4&>(r);
  switch (fetch) {
  case line: r = tex1D<float4>(t, p.x); break;
  case plane: r = tex2D<float4>(t, p.x, p.y); break;
  case volume: r = tex3D<float4>(t, p.x, p.y, p.z); break;
  case byIndex: r = tex1Dfetch<float4>(t, static_cast<int>(p.x)); break;
  case lineLayer: r = tex1DLayered<float4>(t, p.x, p.whole); break;
  case planeLayer: r.x = tex2DLayered<float>(t, p.x, p.y, p.whole); break;
  case cube: r = texCubemap<float4>(t, p.x - 0.5f, p.y - 0.5f, p.z - 0.5f); break;
  case cubeLayer:
    r = texCubemapLayered<float4>(t, p.x - 0.5f, p.y - 0.5f, p.z - 0.5f, p.whole);
    break;
  case level: r = tex2DLod<float4>(t, p.x, p.y, p.level); break;
  case volumeLevel: r = tex3DLod<float4>(t, p.x, p.y, p.z, p.level); break;
  case gradient: r = tex2DGrad<float4>(t, p.x, p.y, {p.whole / 16.0f, 0}, {0, 0.125f}); break;
  case gather: r = tex2Dgather<float4>(t, p.x, p.y, 1); break;
  case offset:
    asm("tex.2d.v4.f32.f32 {%0,%1,%2,%3}, [%4,{%5,%6}], {%7,-3};"
        : "=f"(r.x), "=f"(r.y), "=f"(r.z), "=f"(r.w)
        : "l"(t), "f"(p.x), "f"(p.y), "r"(p.whole));
    break;
  case halves:
    asm("tex.2d.v2.f16x2.f32 {%0,%1}, [%2,{%3,%4}];"
        : "=r"(bits.x), "=r"(bits.y)
        : "l"(t), "f"(p.x), "f"(p.y));
    break;
  case sizes:
    asm("txq.width.b32 %0,[%3]; txq.height.b32 %1,[%3]; txq.level.width.b32 %2,[%3],%4;"
        : "=r"(bits.x), "=r"(bits.y), "=r"(bits.z)
        : "l"(t), "r"(p.whole & 1));
    break;
  }
}

enum Option { linear = 1, normalized = 2, fractions = 4, srgb = 8, blendLevels = 16, biased = 32 };

struct Case {
  const char* name;
  Fetch fetch;
  cudaChannelFormatDesc format;
  cudaExtent extent;
  cudaTextureAddressMode mode;
  unsigned options = 0;
  cudaResourceType resource = cudaResourceTypeArray;
  unsigned flags = 0;
};

void* randomTexels(const cudaChannelFormatDesc& format, size_t bytes) {
  auto* words = managed<uint32_t>(bytes / 4 + 1);
  for (size_t i = 0; i <= bytes / 4; i++) {
    words[i] = randomWord();
    if (format.f != cudaChannelFormatKindFloat) continue;
    const float value = randomFloat(-1, 1) * (1 << randomInteger(0, 6));
    if (format.x == 32) std::memcpy(&words[i], &value, sizeof value);
    if (format.x == 16) words[i] = words[i] & 0x9fff9fff | 0x20002000;
  }
  return words;
}

size_t bytesOf(const cudaChannelFormatDesc& f) { return (f.x + f.y + f.z + f.w) / 8; }

void fillArray(cudaArray_t array) {
  cudaChannelFormatDesc format;
  cudaMemcpy3DParms copy = {};
  cudaArrayGetInfo(&format, &copy.extent, nullptr, array);
  auto& [width, height, depth] = copy.extent;
  height = std::max<size_t>(height, 1);
  depth = std::max<size_t>(depth, 1);
  const size_t pitch = width * bytesOf(format);
  copy.srcPtr = {randomTexels(format, pitch * height * depth), pitch, width, height};
  copy.dstArray = array;
  copy.kind = cudaMemcpyDefault;
  cudaMemcpy3D(&copy);
}

cudaResourceDesc makeResource(const Case& c) {
  cudaResourceDesc resource = {c.resource};
  auto& named = resource.res;
  constexpr size_t pitch = 512, levels = 4;
  const auto [width, height, depth] = c.extent;
  if (c.resource == cudaResourceTypeArray) {
    cudaMalloc3DArray(&named.array.array, &c.format, c.extent, c.flags);
    fillArray(named.array.array);
  } else if (c.resource == cudaResourceTypeMipmappedArray) {
    cudaMallocMipmappedArray(&named.mipmap.mipmap, &c.format, c.extent, levels, c.flags);
    for (unsigned i = 0; i < levels; i++) {
      cudaArray_t array;
      cudaGetMipmappedArrayLevel(&array, named.mipmap.mipmap, i);
      fillArray(array);
    }
  } else if (c.resource == cudaResourceTypeLinear) {
    named.linear = {randomTexels(c.format, pitch), c.format, width * bytesOf(c.format)};
  } else {
    named.pitch2D = {randomTexels(c.format, pitch * height), c.format, width, height, pitch};
  }
  return resource;
}

cudaTextureObject_t makeTexture(const Case& c) {
  cudaTextureDesc how = {{c.mode, c.mode, c.mode}};
  how.filterMode = c.options & linear ? cudaFilterModeLinear : cudaFilterModePoint;
  how.mipmapFilterMode = c.options & blendLevels ? cudaFilterModeLinear : cudaFilterModePoint;
  how.readMode = c.options & fractions ? cudaReadModeNormalizedFloat : cudaReadModeElementType;
  how.normalizedCoords = (c.options & normalized) != 0;
  how.sRGB = (c.options & srgb) != 0;
  const float border[] = {0.3f, -0.6f, 5, 0.7531f};
  std::copy(border, border + 4, how.borderColor);
  how.maxMipmapLevelClamp = c.options & biased ? 2.6f : 99;
  how.minMipmapLevelClamp = how.mipmapLevelBias = c.options & biased ? 0.7f : 0;
  const cudaResourceDesc resource = makeResource(c);
  cudaTextureObject_t texture = 0;
  cudaCreateTextureObject(&texture, &resource, &how, nullptr);
  return texture;
}

void check(const Case& c) {
  auto* textures = managed<cudaTextureObject_t>(2);
  for (int i = 0; i < 2; i++) textures[i] = makeTexture(c);
  auto* places = managed<Place>(points);
  const auto around = [&](size_t size) {
    return c.options & normalized ? randomFloat(-1.5f, 2.5f) : randomFloat(-2, size + 2);
  };
  for (int i = 0; i < points; i++)
    places[i] = {around(c.extent.width), around(c.extent.height), around(c.extent.depth),
                 randomFloat(-1, 4), randomInteger(-1, 4)};
  auto* out = managed<float4>(points);
  sample<<<points / 128 + 1, 128>>>(c.fetch, textures, places, out);
  report(c.name, out, points * sizeof *out);
}

/// Each thread goes to its own place, in or around a surface of 6 x 5 x 3 pairs of words.
__global__ void touch(int step, cudaSurfaceObject_t s, uint4* out) {
  const int x = static_cast<int>(threadIdx.x) - 1, y = static_cast<int>(threadIdx.y) - 1;
  const int z = threadIdx.z, i = (z * blockDim.y + threadIdx.y) * blockDim.x + threadIdx.x;
  constexpr auto zero = cudaBoundaryModeZero, clamp = cudaBoundaryModeClamp;
  switch (step) {
  case 0: out[i].x = surf3Dread<unsigned>(s, 8 * x, y, z, clamp); break;
  case 1: reinterpret_cast<uint2&>(out[i]) = surf3Dread<uint2>(s, 8 * x, y, z, zero); break;
  case 2: out[i].x = surf3Dread<unsigned char>(s, 9 * x, y, z, zero); break;
  case 3: out[i] = surf3Dread<uint4>(s, 16 * x, y, z, clamp); break;
  case 4: surf3Dwrite(make_ushort2(i, ~i), s, 8 * x + 4, y, z, zero); break;
  case 5:
    asm volatile("sured.b.max.3d.s32.clamp [%0,{%1,%2,%3,0}],%4;"
                 "sured.b.add.3d.u32.zero [%0,{4,1,%3,0}],%4;" ::"l"(s),
                 "r"(8 * x), "r"(y), "r"(z), "r"(i * 0x1234567));
    break;
  case 6:
    asm("suq.width.b32 %0,[%3]; suq.height.b32 %1,[%3]; suq.depth.b32 %2,[%3];"
        : "=r"(out[i].x), "=r"(out[i].y), "=r"(out[i].z)
        : "l"(s));
    break;
  case 7: out[i].x = surf3Dread<unsigned>(s, 8 * x, y, z, zero); break;
  case 8: out[i].x = surf3Dread<unsigned>(s, 8 * x + 4, y, z, zero); break;
  default: surf3Dwrite(i, s, 8 * x, y, z, cudaBoundaryModeTrap);
  }
}

void checkSurface() {
  const cudaResourceDesc resource = makeResource({"",
                                                  volume,
                                                  cudaCreateChannelDesc<uint2>(),
                                                  {6, 5, 3},
                                                  {},
                                                  0,
                                                  cudaResourceTypeArray,
                                                  cudaArraySurfaceLoadStore});
  cudaSurfaceObject_t surface = 0;
  cudaCreateSurfaceObject(&surface, &resource);
  constexpr dim3 block(8, 7, 4);
  constexpr size_t count = block.x * block.y * block.z;
  auto* out = managed<uint4>(count);
  for (int step = 0; step < 9; step++) {
    touch<<<1, block>>>(step, surface, out);
    report("surface", out, count * sizeof *out);
  }
  touch<<<1, block>>>(9, surface, out);
  printf("outside: status %d\n", cudaDeviceSynchronize());
}

int main(int argc, char**) {
  verbose = argc > 1;
  constexpr auto wrap = cudaAddressModeWrap, clamp = cudaAddressModeClamp;
  constexpr auto mirror = cudaAddressModeMirror, border = cudaAddressModeBorder;
  constexpr auto array = cudaResourceTypeArray, mipmap = cudaResourceTypeMipmappedArray;
  const auto f1 = cudaCreateChannelDesc<float>(), f4 = cudaCreateChannelDesc<float4>();
  const auto h2 = cudaCreateChannelDescHalf2(), u8x4 = cudaCreateChannelDesc<uchar4>();
  const auto s8x2 = cudaCreateChannelDesc<char2>(), s16x4 = cudaCreateChannelDesc<short4>();
  const auto u16 = cudaCreateChannelDesc<ushort1>(), u8 = cudaCreateChannelDesc<uchar1>();
  const Case cases[] = {
      {"line", line, f4, {37}, clamp, linear},
      {"long line", line, f1, {12345}, wrap, linear | normalized},
      {"longer line", line, f1, {20000}, mirror, linear | normalized},
      {"longest line", line, f1, {70001}, clamp, normalized},
      {"wide plane", plane, f1, {12345, 100}, wrap, linear | normalized},
      {"wrap needs normalised coordinates", plane, f1, {13, 7}, wrap},
      {"mirror", plane, f4, {13, 7}, mirror, linear | normalized},
      {"border", plane, f4, {13, 7}, border, linear},
      {"halves", plane, h2, {13, 7}, border, linear},
      {"integers", plane, s8x2, {13, 7}, border},
      {"signed bytes", plane, s8x2, {13, 7}, border, fractions},
      {"bytes", plane, u8x4, {13, 7}, border, linear | fractions},
      {"signed shorts", plane, s16x4, {13, 7}, border, linear | fractions},
      {"sRGB", plane, u8x4, {31, 17}, clamp, fractions | srgb},
      {"blended sRGB", plane, u8x4, {13, 7}, clamp, linear | fractions | srgb},
      {"pitched", plane, u8, {13, 7}, clamp, linear | fractions, cudaResourceTypePitch2D},
      {"buffer", byIndex, s16x4, {40}, clamp, 0, cudaResourceTypeLinear},
      {"volume", volume, f4, {5, 6, 7}, clamp, linear},
      {"wrapped volume", volume, u16, {5, 6, 7}, wrap, linear | normalized | fractions},
      {"mirrored volume", volume, u16, {5, 6, 7}, mirror, linear | normalized | fractions},
      {"bordered volume", volume, u16, {5, 6, 7}, border, linear | fractions},
      {"layered line", lineLayer, f4, {9, 0, 3}, clamp, linear, array, cudaArrayLayered},
      {"layered plane", planeLayer, f4, {9, 8, 3}, border, linear, array, cudaArrayLayered},
      {"cube", cube, f1, {8, 8, 6}, clamp, normalized, array, cudaArrayCubemap},
      {"layered cube",
       cubeLayer,
       f1,
       {8, 8, 12},
       clamp,
       normalized,
       array,
       cudaArrayCubemap | cudaArrayLayered},
      {"nearest level", level, f1, {21, 13}, wrap, normalized, mipmap},
      {"blended levels",
       level,
       u8x4,
       {21, 13},
       wrap,
       linear | normalized | fractions | blendLevels,
       mipmap},
      {"biased levels",
       level,
       u16,
       {16, 16},
       clamp,
       normalized | fractions | blendLevels | biased,
       mipmap},
      {"levels of a volume",
       volumeLevel,
       u16,
       {8, 9, 10},
       clamp,
       linear | normalized | fractions | blendLevels,
       mipmap},
      {"gradients", gradient, f1, {32, 16}, wrap, linear | normalized, mipmap},
      {"gather", gather, u8x4, {13, 7}, border, fractions, array, cudaArrayTextureGather},
      {"offsets", offset, f1, {13, 7}, mirror, linear | normalized},
      {"read as halves", halves, h2, {13, 7}, clamp, linear},
      {"sizes", sizes, f1, {21, 13}, clamp, normalized, mipmap},
  };
  for (const Case& c : cases) check(c);
  checkSurface();
}
