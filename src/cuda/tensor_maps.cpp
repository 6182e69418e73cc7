// The descriptions of tensors that cp.async.bulk.tensor reads.
#include "cuda/entry.h"
#include "ir/tensor_map.h"
#include "support/bits.h"

#include <cstring>

namespace heddle::cuda {
namespace {

using ir::TensorMap;

constexpr unsigned chunkBytes = 16;

/// What tiled and im2col maps have in common.
struct Tensor {
  CUtensorMapDataType type;
  unsigned rank;
  const void* address;
  const cuuint64_t *sizes, *strides;
  const cuuint32_t* steps;
  CUtensorMapInterleave interleave;
  CUtensorMapSwizzle swizzle;
  CUtensorMapL2promotion promotion;
  CUtensorMapFloatOOBfill fill;
};

unsigned alignmentOf(const TensorMap& map) {
  return map.get(TensorMap::interleave) == CU_TENSOR_MAP_INTERLEAVE_32B ? 32 : chunkBytes;
}

void setAddress(TensorMap& map, const void* pointer) {
  const uint64_t address = addressOf(pointer);
  require(address % alignmentOf(map) == 0);
  map.set(TensorMap::addressLow, address);
  map.set(TensorMap::addressHigh, address >> 32);
}

void setElement(TensorMap& map, const Tensor& tensor) {
  using enum TensorMap::Element;
  // By CUtensorMapDataType.
  constexpr std::array elements{U8,  U16, U32,  S32,    U64, S64,   F16,
                                F32, F64, BF16, F32Ftz, F32, F32Ftz};
  require(static_cast<size_t>(tensor.type) < elements.size() &&
          static_cast<unsigned>(tensor.fill) <= (elements[tensor.type] >= F16 ? 1 : 0));
  map.set(TensorMap::element, static_cast<uint64_t>(elements[tensor.type]));
  map.set(TensorMap::roundsToTf32, tensor.type >= CU_TENSOR_MAP_DATA_TYPE_TFLOAT32);
  map.set(TensorMap::fillsWithNan, tensor.fill);
}

void setBox(TensorMap& map, unsigned axis, unsigned elements) {
  require(elements >= 1 && elements <= 256);
  map.set(TensorMap::box(axis), elements);
  if (axis != 0 || map.get(TensorMap::interleave) != 0) return;
  const uint64_t rowBytes = uint64_t{elements} * map.elementBytes();
  const uint64_t swizzle = map.get(TensorMap::swizzle);
  require(rowBytes % chunkBytes == 0 && (swizzle == 0 || rowBytes <= chunkBytes << swizzle));
}

TensorMap describe(const Tensor& tensor) {
  require(tensor.rank >= (tensor.interleave == CU_TENSOR_MAP_INTERLEAVE_NONE ? 1 : 3) &&
          tensor.rank <= TensorMap::maxRank && tensor.sizes && tensor.steps &&
          (tensor.strides || tensor.rank == 1));
  require(static_cast<unsigned>(tensor.interleave) <= CU_TENSOR_MAP_INTERLEAVE_32B &&
          static_cast<unsigned>(tensor.swizzle) <= CU_TENSOR_MAP_SWIZZLE_128B &&
          static_cast<unsigned>(tensor.promotion) <= CU_TENSOR_MAP_L2_PROMOTION_L2_256B);
  TensorMap map;
  map.set(TensorMap::rank, tensor.rank);
  map.set(TensorMap::interleave, tensor.interleave);
  map.set(TensorMap::swizzle, tensor.swizzle);
  setElement(map, tensor);
  setAddress(map, tensor.address);
  for (unsigned axis = 0; axis < tensor.rank; ++axis) {
    const uint64_t size = tensor.sizes[axis], step = tensor.steps[axis];
    require(size >= 1 && size <= 1ULL << 32 && step >= 1 && step <= 8);
    map.set(TensorMap::size(axis), size);
    map.set(TensorMap::step(axis), step);
    if (axis == 0) continue;
    const uint64_t stride = tensor.strides[axis - 1];
    require(stride % alignmentOf(map) == 0 && stride < 1ULL << 40);
    map.set(TensorMap::strideLow(axis), stride >> TensorMap::strideShift);
    map.set(TensorMap::strideHigh(axis), stride >> TensorMap::strideShift >> 32);
  }
  return map;
}

void store(CUtensorMap& stored, const TensorMap& map) {
  static_assert(sizeof map == sizeof stored);
  std::memcpy(&stored, &map, sizeof map);
}

} // namespace
} // namespace heddle::cuda

namespace heddle::cuda::api {

void cuTensorMapEncodeTiled(CUtensorMap* result, CUtensorMapDataType type, cuuint32_t rank,
                            void* address, const cuuint64_t* sizes, const cuuint64_t* strides,
                            const cuuint32_t* box, const cuuint32_t* steps,
                            CUtensorMapInterleave interleave, CUtensorMapSwizzle swizzle,
                            CUtensorMapL2promotion promotion, CUtensorMapFloatOOBfill fill) {
  TensorMap map =
      describe({type, rank, address, sizes, strides, steps, interleave, swizzle, promotion, fill});
  require(box != nullptr);
  for (unsigned axis = 0; axis < rank; ++axis) setBox(map, axis, box[axis]);
  store(out(result), map);
}

void cuTensorMapEncodeIm2col(CUtensorMap* result, CUtensorMapDataType type, cuuint32_t rank,
                             void* address, const cuuint64_t* sizes, const cuuint64_t* strides,
                             const int* lowerCorner, const int* upperCorner, cuuint32_t channels,
                             cuuint32_t pixels, const cuuint32_t* steps,
                             CUtensorMapInterleave interleave, CUtensorMapSwizzle swizzle,
                             CUtensorMapL2promotion promotion, CUtensorMapFloatOOBfill fill) {
  TensorMap map =
      describe({type, rank, address, sizes, strides, steps, interleave, swizzle, promotion, fill});
  require(rank >= 3 && lowerCorner && upperCorner && pixels >= 1 && pixels <= 1024);
  if (interleave != CU_TENSOR_MAP_INTERLEAVE_NONE) unsupported("an interleaved layout");
  map.set(TensorMap::isIm2col, 1);
  map.set(TensorMap::pixels, pixels);
  setBox(map, 0, channels);
  for (unsigned axis = 1; axis + 1 < rank; ++axis) {
    const std::array<int64_t, 2> margins{lowerCorner[axis - 1], upperCorner[axis - 1]};
    require(margins[0] < static_cast<int64_t>(sizes[axis]) + margins[1]);
    for (const bool isUpper : {false, true}) {
      const TensorMap::Field field = TensorMap::margin(rank, axis, isUpper);
      require(signExtend(margins[isUpper], field.bits) == margins[isUpper]);
      map.set(field, margins[isUpper]);
    }
  }
  store(out(result), map);
}

void cuTensorMapReplaceAddress(CUtensorMap* stored, void* address) {
  currentContext();
  TensorMap map;
  std::memcpy(static_cast<void*>(&map), &out(stored), sizeof map);
  setAddress(map, address);
  store(*stored, map);
}

} // namespace heddle::cuda::api
