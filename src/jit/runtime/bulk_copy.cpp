#include "jit/runtime/bulk_copy.h"

#include "ir/async.h"
#include "ir/tensor_map.h"
#include "jit/runtime/reduction.h"

#include <algorithm>
#include <cstring>

namespace heddle::jit {
namespace {

using ir::BulkForm;
using ir::Space;
using ir::TensorMap;
using Use = ThreadMemory::Use;

constexpr unsigned chunkBytes = 16;

[[noreturn]] void refuse(const char* cause) { throw Fault{Fault::Kind::IllegalInstruction, cause}; }

/// One end of a copy.
class Side {
public:
  Side(const NativeCall& call, const ThreadMemory& memory, Space space, Use use)
      : call_(call), memory_(memory), space_(space), use_(use) {}

  void checkAlignment(uint64_t address, uint64_t bytes, uint64_t alignment) const {
    if (address % alignment != 0)
      memory_.refuse(Fault::Kind::MisalignedAddress, space_, address, bytes, use_);
  }

  std::byte* locate(uint64_t address, uint64_t bytes, uint64_t alignment = 1) {
    checkAlignment(address, bytes, alignment);
    if (Listener::current)
      Listener::current->reached(call_, space_, address, bytes, use_ != Use::Read);
    if (int64_t(address) >= range_.begin && int64_t(address) <= range_.end - int64_t(bytes))
      return reinterpret_cast<std::byte*>(address + range_.delta);
    return memory_.locate(space_, address, bytes, use_, range_);
  }

private:
  const NativeCall& call_;
  const ThreadMemory& memory_;
  const Space space_;
  const Use use_;
  CheckedRange range_;
};

uint64_t copyRun(const NativeCall& call, const ThreadMemory& memory, Space space, uint64_t start) {
  const uint64_t bytes = call.sources[2][call.lane];
  if (bytes % chunkBytes != 0) refuse("a bulk copy whose size is no multiple of 16 bytes");
  if (bytes == 0) return 0;
  const std::byte* from = Side(call, memory, call.operation.modeAs<Space>(), Use::Read)
                              .locate(call.sources[1][call.lane], bytes, chunkBytes);
  std::byte* to = Side(call, memory, space, Use::Write).locate(start, bytes, chunkBytes);
  if (const auto form = detailAs<BulkForm>(call.operation); form.reduces)
    Reduction{form.reduction, call.operation.type, call.operation.flush}.apply(to, {from, bytes});
  else
    std::memmove(to, from, bytes);
  return bytes;
}

/// Moves a box of a tensor to or from shared memory, where its rows lie end to end.
class BoxCopy {
public:
  BoxCopy(const NativeCall& call, const ThreadMemory& memory, Space space, uint64_t start)
      : form_(detailAs<BulkForm>(call.operation)), isLoad_(isShared(space)), start_(start),
        shared_(call, memory, isLoad_ ? space : Space::Shared, isLoad_ ? Use::Write : Use::Read),
        global_(call, memory, Space::Global, isLoad_ ? Use::Read : Use::Write) {
    memory.read(call.sources[1][call.lane], &map_, sizeof map_);
    readMap();
    const unsigned offsets = form_.isIm2col && isLoad_ ? rank_ - 2 : 0;
    if (2 + rank_ + offsets + form_.multicasts != call.sources.size())
      refuse("a tensor copy whose tensor map has another rank");
    for (unsigned axis = 0; axis < rank_; ++axis)
      corner_[axis] = static_cast<int32_t>(call.sources[2 + axis][call.lane]);
    for (unsigned index = 0; index < offsets; ++index)
      offsets_[1 + index] = call.sources[2 + rank_ + index][call.lane] & 0xffff;
    if (corner_[0] * unitBytes_ % chunkBytes != 0)
      refuse("a tensor copy whose box starts at no multiple of 16 bytes");
    shared_.checkAlignment(start_, chunkBytes, swizzleRowBytes);
  }

  uint64_t run() {
    uint64_t rows = form_.isIm2col ? map_.get(TensorMap::pixels) : 1;
    for (unsigned axis = 1; !form_.isIm2col && axis < rank_; ++axis) rows *= countAlong(axis);
    Place place = corner_;
    for (uint64_t row = 0; row < rows; ++row, advance(place)) copyRow(row, rowAddress(place));
    return rows * rowBytes_;
  }

private:
  static constexpr unsigned swizzleRowBytes = 128;
  using Place = std::array<int64_t, TensorMap::maxRank>;

  void readMap() {
    rank_ = map_.get(TensorMap::rank);
    const uint64_t interleave = map_.get(TensorMap::interleave);
    unitBytes_ = interleave == 0 ? map_.elementBytes() : chunkBytes << (interleave - 1);
    unitStep_ = interleave == 0 ? 1 : stepAlong(0);
    rowBytes_ = ceilDiv(map_.get(TensorMap::box(0)), unitStep_) * unitBytes_;
    if (rank_ > TensorMap::maxRank || map_.elementBytes() == 0 || rowBytes_ % chunkBytes != 0 ||
        (map_.get(TensorMap::isIm2col) != 0) != form_.isIm2col || (form_.isIm2col && rank_ < 3))
      refuse("a tensor copy whose tensor map is invalid");
    if (!form_.reduces) return;
    using enum ir::Type;
    constexpr std::array types{U8, U16, U32, S32, U64, S64, F16, F32, F32, F64, BF16};
    const uint64_t element = map_.get(TensorMap::element);
    reduction_ = {form_.reduction, types[element], element == asMode(TensorMap::Element::F32Ftz)};
    if (!reduction_.exists()) refuse("a tensor reduction that its tensor map's type does not have");
  }

  int64_t sizeAlong(unsigned axis) const { return int64_t(map_.get(TensorMap::size(axis))); }
  int64_t stepAlong(unsigned axis) const { return int64_t(map_.get(TensorMap::step(axis))); }
  int64_t countAlong(unsigned axis) const {
    // A box has one slice of an interleaved tensor's channels.
    if (map_.get(TensorMap::interleave) != 0 && axis == rank_ - 2) return 1;
    return int64_t(ceilDiv(map_.get(TensorMap::box(axis)), stepAlong(axis)));
  }
  int64_t margin(unsigned axis, bool isUpper) const {
    const TensorMap::Field field = TensorMap::margin(rank_, axis, isUpper);
    return signExtend(map_.get(field), field.bits);
  }

  /// To the next row: through the box, or for im2col through the bounding box of image after image.
  void advance(Place& place) const {
    for (unsigned axis = 1; axis < rank_; ++axis) {
      if (form_.isIm2col && axis == rank_ - 1) {
        ++place[axis];
        return;
      }
      place[axis] += stepAlong(axis);
      if (place[axis] < (form_.isIm2col ? sizeAlong(axis) + margin(axis, true)
                                        : corner_[axis] + countAlong(axis) * stepAlong(axis)))
        return;
      place[axis] = form_.isIm2col ? margin(axis, false) : corner_[axis];
    }
  }

  /// The address of a row of the tensor, if it has that row.
  std::optional<uint64_t> rowAddress(const Place& place) const {
    uint64_t address = map_.address();
    for (unsigned axis = 1; axis < rank_; ++axis) {
      const int64_t index = place[axis] + offsets_[axis];
      if (index < 0 || index >= sizeAlong(axis)) return std::nullopt;
      address += index * map_.strideBytes(axis);
    }
    return address;
  }

  void copyRow(uint64_t row, std::optional<uint64_t> address) {
    const uint64_t tensorBytes = address ? sizeAlong(0) * unitBytes_ : 0;
    const uint64_t spanChunks = 1 << map_.get(TensorMap::swizzle);
    const uint64_t pitch =
        unitBytes_ < chunkBytes ? std::max(rowBytes_, spanChunks * chunkBytes) : rowBytes_;
    for (uint64_t x = 0; x < rowBytes_; x += chunkBytes) {
      uint64_t place = start_ + row * pitch + x;
      place ^= (place / swizzleRowBytes & (spanChunks - 1)) * chunkBytes;
      std::byte* chunk = shared_.locate(place, chunkBytes);
      const uint64_t skipped = unitStep_ == 1 ? 0 : x / unitBytes_ * (unitStep_ - 1);
      const uint64_t offset = (corner_[0] + skipped) * unitBytes_ + x;
      const uint64_t bytes =
          offset < tensorBytes ? std::min<uint64_t>(tensorBytes - offset, chunkBytes) : 0;
      if (isLoad_ && bytes < chunkBytes) fill(chunk);
      if (bytes != 0) move({chunk, bytes}, global_.locate(*address + offset, bytes));
    }
  }

  void move(std::span<std::byte> chunk, std::byte* tensor) const {
    if (form_.reduces) return reduction_.apply(tensor, chunk);
    std::memcpy(isLoad_ ? chunk.data() : tensor, isLoad_ ? tensor : chunk.data(), chunk.size());
    if (isLoad_ && map_.get(TensorMap::roundsToTf32) != 0) roundToTf32(chunk);
  }

  static void roundToTf32(std::span<std::byte> chunk) {
    constexpr uint32_t unit = 1 << 13, infinity = 0x7f800000, nan = 0x7fffffff;
    for (uint32_t& bits : std::span(reinterpret_cast<uint32_t*>(chunk.data()), chunk.size() / 4))
      bits = ((bits & nan) > infinity ? nan : bits + unit / 2 - 1 + (bits / unit & 1)) & -unit;
  }

  /// With what lies outside the tensor. The pattern is a NaN in every float type.
  void fill(std::byte* chunk) const {
    std::array<uint16_t, chunkBytes / 2> pattern;
    pattern.fill(map_.get(TensorMap::fillsWithNan) != 0 ? 0x7ff7 : 0);
    std::memcpy(chunk, pattern.data(), chunkBytes);
  }

  const BulkForm form_;
  const bool isLoad_;
  const uint64_t start_;
  Side shared_, global_;
  TensorMap map_;
  Reduction reduction_;
  unsigned rank_ = 0;
  /// Axis 0 counts units: elements, or the slices of an interleaved tensor.
  int64_t unitBytes_ = 0, unitStep_ = 1;
  uint64_t rowBytes_ = 0;
  Place corner_{}, offsets_{};
};

} // namespace

void runBulkCopy(const NativeCall& call, const ThreadMemory& memory) {
  const auto copyAt = [&](Space space, uint64_t start) {
    call.results[0][call.lane] = call.operation.op == ir::Op::BulkCopy
                                     ? copyRun(call, memory, space, start)
                                     : BoxCopy(call, memory, space, start).run();
  };
  const uint64_t start = call.sources[0][call.lane];
  if (!detailAs<BulkForm>(call.operation).multicasts) return copyAt(call.operation.space, start);
  for (uint64_t rank = 0; rank < ir::maxClusterBlocks; ++rank)
    if ((call.sources.back()[call.lane] >> rank & 1) != 0)
      copyAt(Space::Cluster, rank * windowBytes + start % windowBytes);
}

} // namespace heddle::jit
