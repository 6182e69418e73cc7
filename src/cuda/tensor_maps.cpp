// The descriptions of tensors that cp.async.bulk.tensor reads.
#include "cuda/entry.h"
#include "jit/tensor_map.h"
#include "support/bits.h"

#include <cstring>

namespace heddle::cuda {
namespace {

using jit::TensorMap;

constexpr unsigned chunkBytes = 16;

struct ElementType {
  uint8_t bytes;
  bool isFloat;
};

/// By CUtensorMapDataType, up to the first that changes values as it copies them.
constexpr ElementType elementTypes[] = {{1, false}, {2, false}, {4, false}, {4, false}, {8, false},
                                        {8, false}, {2, true},  {4, true},  {8, true},  {2, true}};

void setAddress(TensorMap& map, const void* address) {
  require(addressOf(address) % chunkBytes == 0);
  map.address = addressOf(address);
}

void store(CUtensorMap& stored, const TensorMap& map) {
  static_assert(sizeof map <= sizeof stored);
  stored = {};
  std::memcpy(&stored, &map, sizeof map);
}

} // namespace
} // namespace heddle::cuda

namespace heddle::cuda::api {

void cuTensorMapEncodeTiled(CUtensorMap* result, CUtensorMapDataType type, cuuint32_t rank,
                            void* address, const cuuint64_t* sizes, const cuuint64_t* strides,
                            const cuuint32_t* box, const cuuint32_t* steps,
                            CUtensorMapInterleave interleave, CUtensorMapSwizzle swizzle,
                            CUtensorMapL2promotion, CUtensorMapFloatOOBfill fill) {
  require(type <= CU_TENSOR_MAP_DATA_TYPE_TFLOAT32_FTZ && swizzle <= CU_TENSOR_MAP_SWIZZLE_128B);
  if (type >= std::size(elementTypes)) unsupported("a type that rounds or flushes");
  if (interleave != CU_TENSOR_MAP_INTERLEAVE_NONE) unsupported("an interleaved layout");
  require(rank >= 1 && rank <= TensorMap::maxRank && sizes && box && steps &&
          (strides || rank == 1));
  TensorMap map{.rank = static_cast<uint8_t>(rank),
                .elementBytes = elementTypes[type].bytes,
                .swizzleBytes = static_cast<uint8_t>(swizzle == 0 ? 0 : chunkBytes << swizzle),
                .fillsWithNan = fill != CU_TENSOR_MAP_FLOAT_OOB_FILL_NONE};
  require(map.fillsWithNan == 0 || elementTypes[type].isFloat);
  setAddress(map, address);
  for (unsigned axis = 0; axis < rank; ++axis) {
    require(sizes[axis] >= 1 && sizes[axis] <= 1ULL << 32 && box[axis] >= 1 && box[axis] <= 256 &&
            steps[axis] >= 1 && steps[axis] <= 8);
    map.sizes[axis] = sizes[axis];
    map.steps[axis] = axis == 0 ? 1 : steps[axis];
    map.box[axis] = ceilDiv(box[axis], map.steps[axis]);
    if (axis == 0) continue;
    map.strideBytes[axis] = strides[axis - 1];
    require(map.strideBytes[axis] % chunkBytes == 0 && map.strideBytes[axis] < 1ULL << 40);
  }
  const unsigned rowBytes = box[0] * map.elementBytes;
  require(rowBytes % chunkBytes == 0 && (map.swizzleBytes == 0 || rowBytes <= map.swizzleBytes));
  store(out(result), map);
}

void cuTensorMapReplaceAddress(CUtensorMap* stored, void* address) {
  TensorMap map;
  std::memcpy(static_cast<void*>(&map), &out(stored), sizeof map);
  setAddress(map, address);
  store(*stored, map);
}

} // namespace heddle::cuda::api
