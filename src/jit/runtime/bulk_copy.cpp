#include "jit/runtime/bulk_copy.h"

#include "jit/tensor_map.h"

#include <algorithm>
#include <cstring>

namespace heddle::jit {
namespace {

using ir::Space;
using Use = ThreadMemory::Use;

constexpr unsigned chunkBytes = 16;

std::byte* locate(const ThreadMemory& memory, Space space, uint64_t address, uint64_t bytes,
                  Use use, uint64_t alignment) {
  if (address % alignment != 0)
    memory.refuse(Fault::Kind::MisalignedAddress, space, address, bytes, use);
  CheckedRange range;
  return memory.locate(space, address, bytes, use, range);
}

[[noreturn]] void refuse(const char* cause) { throw Fault{Fault::Kind::IllegalInstruction, cause}; }

uint64_t copyRun(const NativeCall& call, const ThreadMemory& memory) {
  const uint64_t bytes = call.sources[2][call.lane];
  if (bytes % chunkBytes != 0) refuse("a bulk copy whose size is no multiple of 16 bytes");
  if (bytes == 0) return 0;
  const std::byte* from = locate(memory, call.operation.modeAs<Space>(), call.sources[1][call.lane],
                                 bytes, Use::Read, chunkBytes);
  std::memmove(locate(memory, call.operation.space, call.sources[0][call.lane], bytes, Use::Write,
                      chunkBytes),
               from, bytes);
  return bytes;
}

/// Moves a box of a tensor to or from shared memory, where its rows lie end to end.
class BoxCopy {
public:
  BoxCopy(const NativeCall& call, const ThreadMemory& memory)
      : memory_(memory), isLoad_(call.operation.space == Space::Shared),
        start_(call.sources[0][call.lane]) {
    memory.read(call.sources[1][call.lane], &map_, sizeof map_);
    rowBytes_ = uint64_t{map_.box[0]} * map_.elementBytes;
    if (map_.tag != TensorMap::validTag || map_.rank != call.sources.size() - 2 || rowBytes_ == 0 ||
        rowBytes_ % chunkBytes != 0)
      refuse("a tensor copy whose tensor map is invalid or has another rank");
    for (unsigned axis = 0; axis < map_.rank; ++axis)
      corner_[axis] = static_cast<int32_t>(call.sources[2 + axis][call.lane]);
    if (corner_[0] * map_.elementBytes % chunkBytes != 0)
      refuse("a tensor copy whose box starts at no multiple of 16 bytes");
    if (start_ % swizzleRowBytes != 0)
      memory.refuse(Fault::Kind::MisalignedAddress, Space::Shared, start_, rowBytes_,
                    isLoad_ ? Use::Write : Use::Read);
  }

  uint64_t run() const {
    uint64_t rows = 1;
    for (unsigned axis = 1; axis < map_.rank; ++axis) rows *= map_.box[axis];
    for (uint64_t row = 0; row < rows; ++row) copyRow(row);
    return rows * rowBytes_;
  }

private:
  static constexpr unsigned swizzleRowBytes = 128;

  /// The address of the tensor's row that holds a row of the box, if it has one.
  std::optional<uint64_t> rowAddress(uint64_t row) const {
    uint64_t address = map_.address;
    for (unsigned axis = 1; axis < map_.rank; row /= map_.box[axis++]) {
      const uint64_t index = corner_[axis] + row % map_.box[axis] * map_.steps[axis];
      if (index >= map_.sizes[axis]) return std::nullopt;
      address += index * map_.strideBytes[axis];
    }
    return address;
  }

  void copyRow(uint64_t row) const {
    const std::optional<uint64_t> address = rowAddress(row);
    const uint64_t tensorBytes = address ? map_.sizes[0] * map_.elementBytes : 0;
    const uint64_t pitch = std::max<uint64_t>(rowBytes_, map_.swizzleBytes);
    const uint64_t chunkBits = std::max<unsigned>(map_.swizzleBytes / chunkBytes, 1) - 1;
    for (uint64_t x = 0; x < rowBytes_; x += chunkBytes) {
      uint64_t place = start_ + row * pitch + x;
      place ^= (place / swizzleRowBytes & chunkBits) * chunkBytes;
      std::byte* chunk =
          locate(memory_, Space::Shared, place, chunkBytes, isLoad_ ? Use::Write : Use::Read, 1);
      const uint64_t offset = corner_[0] * map_.elementBytes + x;
      const uint64_t bytes =
          offset < tensorBytes ? std::min<uint64_t>(tensorBytes - offset, chunkBytes) : 0;
      if (isLoad_ && bytes < chunkBytes) fill(chunk);
      if (bytes == 0) continue;
      std::byte* tensor = locate(memory_, Space::Global, *address + offset, bytes,
                                 isLoad_ ? Use::Read : Use::Write, 1);
      std::memcpy(isLoad_ ? chunk : tensor, isLoad_ ? tensor : chunk, bytes);
    }
  }

  /// With what lies outside the tensor. The pattern is a NaN in every float type.
  void fill(std::byte* chunk) const {
    std::array<uint16_t, chunkBytes / 2> pattern;
    pattern.fill(map_.fillsWithNan != 0 ? 0x7ff7 : 0);
    std::memcpy(chunk, pattern.data(), chunkBytes);
  }

  const ThreadMemory& memory_;
  const bool isLoad_;
  const uint64_t start_;
  TensorMap map_;
  uint64_t rowBytes_;
  std::array<int64_t, TensorMap::maxRank> corner_{};
};

} // namespace

void runBulkCopy(const NativeCall& call, const ThreadMemory& memory) {
  call.results[0][call.lane] =
      call.operation.op == ir::Op::BulkCopy ? copyRun(call, memory) : BoxCopy(call, memory).run();
}

} // namespace heddle::jit
