#include "conformance/device.h"

#include <cuda.h>

#include <algorithm>
#include <functional>
#include <stdexcept>

namespace heddle::conformance {
namespace {

void check(CUresult result) {
  const char* name = "an unknown error";
  cuGetErrorName(result, &name);
  if (result != CUDA_SUCCESS) throw std::runtime_error(name);
}

/// The type of a resource, such as `3d_u32x4` or `4d_f16_im2col_nan`.
struct Description {
  explicit Description(const Operand& operand) : words(split(operand.type, "_")) {}

  bool has(const std::string& word) const { return std::ranges::count(words, word) != 0; }
  const std::string& geometry() const { return words[0]; }
  std::string element() const { return split(words[1], "x")[0]; }
  unsigned elementBytes() const { return Operand{'a', element()}.bits() / 8; }
  unsigned channels() const { return words[1].back() - '0'; }
  bool isLayered() const { return geometry()[0] == 'a'; }
  unsigned rank() const { return geometry().ends_with("cube") ? 2 : geometry()[isLayered()] - '0'; }

  std::vector<std::string> words;
};

/// All that one run of a batch has on the device.
class Run {
public:
  Run() = default;
  Run(const Run&) = delete;
  Run& operator=(const Run&) = delete;
  ~Run() {
    for (; !releases_.empty(); releases_.pop_back()) releases_.back()();
  }

  void launch(Batch& batch, const std::string& image) {
    const size_t bytes = std::span(batch.memory).size_bytes();
    CUdeviceptr memory = allocate(bytes);
    for (const auto& [operand, word] : batch.resources) {
      const Description description(operand);
      batch.memory[word] = operand.name == 'x'   ? makeTexture(description)
                           : operand.name == 'y' ? makeSurface(description)
                                                 : makeTensorMap(description, memory);
    }
    CUmodule module = nullptr;
    CUfunction kernel = nullptr;
    check(cuModuleLoadData(&module, image.c_str()));
    releases_.emplace_back([=] { cuModuleUnload(module); });
    check(cuModuleGetFunction(&kernel, module, "forms"));
    check(cuMemcpyHtoD(memory, batch.memory.data(), bytes));
    auto extra = Batch::extraParameter;
    std::array<void*, 2> parameters{&memory, &extra};
    check(cuLaunchKernel(kernel, batch.cases / batch.threadsPerBlock, 1, 1, batch.threadsPerBlock,
                         1, 1, 0, nullptr, parameters.data(), nullptr));
    check(cuMemcpyDtoH(batch.memory.data(), memory, bytes));
  }

private:
  CUdeviceptr allocate(size_t bytes) {
    CUdeviceptr memory = 0;
    check(cuMemAlloc(&memory, bytes));
    releases_.emplace_back([=] { cuMemFree(memory); });
    return memory;
  }

  static CUDA_ARRAY3D_DESCRIPTOR arrayOf(const Description& description) {
    const std::map<std::string, CUarray_format> formats{
        {"u8", CU_AD_FORMAT_UNSIGNED_INT8},   {"s16", CU_AD_FORMAT_SIGNED_INT16},
        {"u32", CU_AD_FORMAT_UNSIGNED_INT32}, {"s32", CU_AD_FORMAT_SIGNED_INT32},
        {"f16", CU_AD_FORMAT_HALF},           {"f32", CU_AD_FORMAT_FLOAT}};
    return {.Format = formats.at(description.element()),
            .NumChannels = description.channels(),
            .Flags = description.isLayered() ? CUDA_ARRAY3D_LAYERED : 0U};
  }

  /// It has 16 texels along each axis, three layers if any, and three levels. It is not filtered.
  uint64_t makeTexture(const Description& description) {
    constexpr unsigned size = 16, levels = 3;
    const bool isCube = description.geometry().ends_with("cube"),
               isVolume = description.rank() == 3;
    CUDA_ARRAY3D_DESCRIPTOR shape = arrayOf(description);
    const unsigned slices = (description.isLayered() ? 3 : 1) * (isCube ? 6 : 1);
    shape.Width = size;
    shape.Height = description.rank() > 1 ? size : 0;
    shape.Depth = isVolume ? size : slices > 1 ? slices : 0;
    if (isCube) shape.Flags |= CUDA_ARRAY3D_CUBEMAP;
    CUmipmappedArray array = nullptr;
    check(cuMipmappedArrayCreate(&array, &shape, levels));
    releases_.emplace_back([=] { cuMipmappedArrayDestroy(array); });

    std::vector<uint32_t> texels;
    for (unsigned part = 0; part < 5; ++part)
      for (const uint64_t word : makeInput({'c', description.element()}, part))
        texels.push_back(word);
    for (size_t level = 0; level < levels; ++level) {
      CUDA_MEMCPY3D copy{.srcMemoryType = CU_MEMORYTYPE_HOST,
                         .srcHost = &texels[1001 * level],
                         .dstMemoryType = CU_MEMORYTYPE_ARRAY,
                         .WidthInBytes = size_t{size >> level} * description.channels() * 4,
                         .Height = std::max<size_t>(shape.Height >> level, 1),
                         .Depth = isVolume ? size >> level : slices};
      copy.srcPitch = copy.WidthInBytes;
      copy.srcHeight = copy.Height;
      check(cuMipmappedArrayGetLevel(&copy.dstArray, array, level));
      check(cuMemcpy3D(&copy));
    }

    CUDA_RESOURCE_DESC resource{CU_RESOURCE_TYPE_MIPMAPPED_ARRAY, {.mipmap = {array}}};
    const bool isLinear = description.has("linear");
    if (const size_t bytes = size_t{16} * size; isLinear) {
      resource = {CU_RESOURCE_TYPE_LINEAR, {.linear = {allocate(bytes), shape.Format, 4, bytes}}};
      check(cuMemcpyHtoD(resource.res.linear.devPtr, texels.data(), bytes));
    }
    const CUDA_TEXTURE_DESC sampling{
        .addressMode = {isCube ? CU_TR_ADDRESS_MODE_CLAMP : CU_TR_ADDRESS_MODE_WRAP,
                        CU_TR_ADDRESS_MODE_CLAMP, CU_TR_ADDRESS_MODE_MIRROR},
        .flags = CU_TRSF_READ_AS_INTEGER | (isLinear ? 0U : CU_TRSF_NORMALIZED_COORDINATES),
        .maxMipmapLevelClamp = levels - 1};
    CUtexObject texture = 0;
    check(cuTexObjectCreate(&texture, &resource, &sampling, nullptr));
    releases_.emplace_back([=] { cuTexObjectDestroy(texture); });
    return texture;
  }

  /// It has 16 bytes for each of 256 cases: in one row, 16 rows, or 4 slices of 8 rows.
  uint64_t makeSurface(const Description& description) {
    CUDA_ARRAY3D_DESCRIPTOR shape = arrayOf(description);
    const unsigned axes = description.rank() + description.isLayered();
    const unsigned rowBytes = 16 * (axes == 1 ? 256 : axes == 2 ? 16 : 8);
    shape.Width = rowBytes / (description.channels() * description.elementBytes());
    shape.Height = axes == 3 ? 8 : description.rank() == 2 ? 16 : 0;
    shape.Depth = axes == 3 ? 4 : description.isLayered() ? 16 : 0;
    shape.Flags |= CUDA_ARRAY3D_SURFACE_LDST;
    CUarray array = nullptr;
    check(cuArray3DCreate(&array, &shape));
    releases_.emplace_back([=] { cuArrayDestroy(array); });
    const CUDA_RESOURCE_DESC resource{CU_RESOURCE_TYPE_ARRAY, {.array = {array}}};
    CUsurfObject surface = 0;
    check(cuSurfObjectCreate(&surface, &resource));
    releases_.emplace_back([=] { cuSurfObjectDestroy(surface); });
    return surface;
  }

  /// Its rows have 112 bytes, of which a copy takes 64, or 32 if that is the swizzle's span.
  uint64_t makeTensorMap(const Description& description, CUdeviceptr tensor) {
    // In the order of CUtensorMapDataType.
    const auto types = split("u8 u16 u32 s32 u64 s64 f16 f32 f64 bf16 f32ftz tf32 tf32ftz", " ");
    const auto type =
        CUtensorMapDataType(std::ranges::find(types, description.element()) - types.begin());
    const auto choice = [&](std::initializer_list<const char*> words) {
      const auto* found =
          std::ranges::find_if(words, [&](auto word) { return description.has(word); });
      return found == words.end() ? 0 : found - words.begin() + 1;
    };
    const auto swizzle = CUtensorMapSwizzle(choice({"swizzle32", "swizzle64", "swizzle128"}));
    const auto interleave = CUtensorMapInterleave(choice({"interleave16", "interleave32"}));
    const auto fill = CUtensorMapFloatOOBfill(choice({"nan"}));
    const unsigned unit = description.elementBytes();
    const unsigned step = description.has("step") ? 2 : 1;
    const std::array<cuuint64_t, 5> sizes{interleave != 0 ? 3 : 112 / unit, 5, 4, 3, 2};
    const std::array<cuuint64_t, 4> strides{128, 640, 2560, 7680};
    const std::array<cuuint32_t, 5> box{
        interleave != 0 ? 8 : (swizzle == CU_TENSOR_MAP_SWIZZLE_32B ? 32 : 64) / unit,
        3 * step - step / 2, 2, 2, 2};
    const std::array<cuuint32_t, 5> steps{1, step, 1, 1, 1};
    const bool isPadded = description.has("padded");
    const std::array lower{isPadded ? -1 : 0, isPadded ? -2 : 0, 0},
        upper{isPadded ? -2 : 0, isPadded ? 1 : 0, 0};

    CUtensorMap map{};
    void* address = reinterpret_cast<void*>(tensor);
    constexpr auto promotion = CU_TENSOR_MAP_L2_PROMOTION_NONE;
    check(description.has("im2col")
              ? cuTensorMapEncodeIm2col(&map, type, description.rank(), address, sizes.data(),
                                        strides.data(), lower.data(), upper.data(), box[0], 24,
                                        steps.data(), interleave, swizzle, promotion, fill)
              : cuTensorMapEncodeTiled(&map, type, description.rank(), address, sizes.data(),
                                       strides.data(), box.data(), steps.data(), interleave,
                                       swizzle, promotion, fill));
    const CUdeviceptr copy = allocate(sizeof map);
    check(cuMemcpyHtoD(copy, &map, sizeof map));
    return copy;
  }

  std::vector<std::function<void()>> releases_;
};

} // namespace

void runBatch(Batch& batch, const std::string& image) {
  CUcontext context = nullptr;
  check(cuInit(0));
  check(cuDevicePrimaryCtxRetain(&context, 0));
  check(cuCtxSetCurrent(context));
  try {
    Run().launch(batch, image);
  } catch (const std::runtime_error& error) {
    if (cuCtxSynchronize() != CUDA_SUCCESS) cuDevicePrimaryCtxReset(0);
    throw std::runtime_error(error.what() + (" in the batch from " + batch.forms[0].text));
  }
}

} // namespace heddle::conformance
