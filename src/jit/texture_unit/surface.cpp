// Loads, stores and reductions on surfaces.
#include "ir/texture.h"
#include "jit/listener.h"
#include "jit/runtime/reduction.h"
#include "jit/texture_unit/unit.h"
#include "support/bits.h"

#include <fmt/core.h>

#include <algorithm>
#include <cstring>

namespace heddle::jit {
namespace {

using ir::Op;

/// Rounds towards zero, and keeps what it can of a NaN's payload.
uint32_t singleToHalf(uint32_t bits) {
  const uint32_t sign = bits >> 31 << 15, size = bits & INT32_MAX, mantissa = size >> 13 & 0x3ff;
  if (size >= 0x7f800000) return sign | 0x7c00 | std::max<uint32_t>(mantissa, size != 0x7f800000);
  const int exponent = static_cast<int>(size >> 23) - (127 - 15);
  if (exponent <= 0) return sign | (0x400 | mantissa) >> std::min(1 - exponent, 31);
  return sign | std::min<uint32_t>(exponent << 10 | mantissa, 0x7bff);
}

/// What a channel holds of 32 bits of its own kind.
uint32_t narrowChannel(const TexelFormat& format, uint32_t bits) {
  if (format.channelBytes == 4) return bits;
  const int32_t half = 1 << (8 * format.channelBytes - 1);
  switch (format.kind) {
  case TexelFormat::Kind::Signed: return std::clamp(static_cast<int32_t>(bits), -half, half - 1);
  case TexelFormat::Kind::Unsigned: return std::min<uint32_t>(bits, 2 * half - 1);
  default: return singleToHalf(bits);
  }
}

/// One op on elements of type `T`.
template <class T>
class SurfaceAccess {
public:
  SurfaceAccess(const NativeCall& call, const Texture& surface)
      : call_(call), surface_(surface), image_(surface.levels[0]),
        form_(ir::detailAs<ir::TextureForm>(call.operation)),
        values_(call.sources.subspan(form_.afterCoordinates())),
        convertsTexels_(form_.formatted && call.operation.op == Op::SurfaceStore),
        bytes_(static_cast<int64_t>(convertsTexels_
                                        ? surface.format.bytes()
                                        : (values_.size() + call.results.size()) * sizeof(T))),
        reachable_(reachableBytes(call, image_, !values_.empty())) {}

  void run(uint64_t mask) const {
    forEachBit(mask, [&](unsigned lane) {
      call_.lane = lane;
      T* const data = locate(lane);
      for (size_t i = 0; i < call_.results.size(); ++i) call_.results[i][lane] = data ? data[i] : 0;
      if (!data) return;
      if (call_.operation.op == Op::SurfaceReduce)
        reduce(*data, values_[0][lane]);
      else if (convertsTexels_)
        storeTexel(reinterpret_cast<std::byte*>(data), lane);
      else
        for (size_t i = 0; i < values_.size(); ++i) data[i] = values_[i][lane];
    });
  }

private:
  /// Null outside a surface that lets such an access pass.
  T* locate(unsigned lane) const {
    std::array<int64_t, 3> place{};
    for (unsigned axis = 0; axis < form_.dimensions; ++axis)
      place[axis] = static_cast<int32_t>(call_.sources[form_.firstCoordinate() + axis][lane]);
    if (form_.layered) place[2] = static_cast<int64_t>(call_.sources[1][lane]);
    if (form_.formatted) place[0] *= bytes_;
    if ((place[0] & (bytes_ - 1)) != 0)
      throw Fault{Fault::Kind::MisalignedAddress,
                  fmt::format("misaligned access of {} bytes at byte {} of a surface's row", bytes_,
                              place[0])};

    const int64_t rowBytes = int64_t{image_.width} * surface_.format.bytes();
    const std::array<int64_t, 3> last{(rowBytes & -bytes_) - bytes_, image_.height - 1,
                                      image_.slices - 1};
    for (unsigned axis = 0; axis < 3; ++axis) {
      if (place[axis] >= 0 && place[axis] <= last[axis]) continue;
      if (form_.outOfRange == ir::OutOfRange::Trap)
        throw Fault{Fault::Kind::IllegalAddress,
                    fmt::format("illegal access outside a surface, at byte {} of row {}, slice {}",
                                place[0], place[1], place[2])};
      if (form_.outOfRange == ir::OutOfRange::Zero || last[axis] < 0) return nullptr;
      place[axis] = std::clamp<int64_t>(place[axis], 0, last[axis]);
    }
    const uint64_t offset = (place[2] * image_.height + place[1]) * image_.pitch + place[0];
    if (Listener::current)
      Listener::current->reached(call_, ir::Space::Global, image_.address + offset, bytes_,
                                 !values_.empty());
    if (offset + bytes_ > reachable_) faultOnTexel(image_.address + offset);
    return reinterpret_cast<T*>(image_.address + offset);
  }

  void storeTexel(std::byte* texel, unsigned lane) const {
    const TexelFormat& format = surface_.format;
    for (size_t channel = 0; channel < format.channels; ++channel) {
      const uint32_t bits =
          narrowChannel(format, channel < values_.size() ? values_[channel][lane] : 0);
      std::memcpy(texel + channel * format.channelBytes, &bits, format.channelBytes);
    }
  }

  void reduce(T& element, T operand) const {
    const bool isSigned = form_.formatted ? surface_.format.kind == TexelFormat::Kind::Signed
                                          : ir::isSigned(call_.operation.type);
    const ir::Type type = ir::integerType(8 * sizeof(T), isSigned);
    Reduction{call_.operation.modeAs<ir::AtomicOp>(), type}.apply(
        reinterpret_cast<std::byte*>(&element), std::as_bytes(std::span(&operand, 1)));
  }

  const NativeCall& call_;
  const Texture& surface_;
  const Image image_;
  const ir::TextureForm form_;
  const std::span<const NativeCall::Lanes> values_;
  const bool convertsTexels_;
  const int64_t bytes_;
  const uint64_t reachable_;
};

} // namespace

void accessSurface(const NativeCall& call, const Texture& surface, uint64_t mask) {
  switch (bitsOf(call.operation.type)) {
  case 8: return SurfaceAccess<uint8_t>(call, surface).run(mask);
  case 16: return SurfaceAccess<uint16_t>(call, surface).run(mask);
  case 32: return SurfaceAccess<uint32_t>(call, surface).run(mask);
  default: return SurfaceAccess<uint64_t>(call, surface).run(mask);
  }
}

} // namespace heddle::jit
