#pragma once

#include "jit/texture_unit/filter.h"
#include "jit/texture_unit/unit.h"

#include <algorithm>
#include <cstring>

namespace heddle::jit::batch {

/// Reads a batch of texels from one level of a texture at a time.
class TexelReader {
public:
  /// Only the first `channels` are wanted.
  TexelReader(const NativeCall& call, const Texture& texture, unsigned channels)
      : call_(call), texture_(texture), format_(texture.format),
        channels_(std::min(channels, format_.channels)),
        srgbChannels_(texture.isSrgb ? std::max(format_.channels - 1, 1U) : 0) {}

  unsigned firstLane = 0; ///< Of the batch among the call's lanes.

  unsigned channels() const { return channels_; }
  const Image& image() const { return image_; }
  /// These say how a channel reads. A half reads as the bits of a float.
  bool isHalf(unsigned channel) const {
    return channel < srgbChannels_ ||
           (format_.kind == TexelFormat::Kind::Float && format_.channelBytes == 2);
  }
  bool isFraction(unsigned channel) const {
    return texture_.normalizesTexels && channel >= srgbChannels_;
  }

  void selectLevel(unsigned level) {
    if (level == level_) return;
    level_ = level;
    image_ = texture_.levels[level];
    reachable_ = reachableBytes(call_, image_, false);
  }

  /// The lanes that are not `wanted`, or lie outside the image, read the texel at `border`.
  void read(Ints x, Ints y, Ints slice, Ints wanted, const std::byte* border,
            Texels& texels) const {
    const Ints isInside = wanted & (Words(x) < image_.width) & (Words(y) < image_.height) &
                          (Words(slice) < image_.slices);
    const Words row = Words(slice) * image_.height + Words(y);
    switch (format_.bytes()) {
    case 1: load<1>(Words(x), row, isInside, border, texels); break;
    case 2: load<2>(Words(x), row, isInside, border, texels); break;
    case 4: load<4>(Words(x), row, isInside, border, texels); break;
    case 8: load<8>(Words(x), row, isInside, border, texels); break;
    default: load<16>(Words(x), row, isInside, border, texels);
    }
    if (format_.channelBytes < 4) unpack(texels);
  }

  /// Gives texels that were read the form in which a kernel gets them unblended.
  Ints present(Ints value, unsigned channel) const {
    const bool isSigned = format_.kind == TexelFormat::Kind::Signed;
    return isFraction(channel) ? normalize(value, (1 << (format_.channelBytes * 8 - isSigned)) - 1)
                               : value;
  }

private:
  template <unsigned bytes>
  void load(Words x, Words row, Ints isInside, const std::byte* border, Texels& words) const {
    constexpr unsigned count = (bytes + 3) / 4;
    std::array<std::array<int32_t, count>, lanes> loaded{};
#pragma GCC unroll 8
    for (unsigned lane = 0; lane < lanes; ++lane) {
      const uint64_t offset = row[lane] * image_.pitch + uint64_t{x[lane]} * bytes;
      const std::byte* texel = border;
      if (isInside[lane] != 0) [[likely]] {
        if (offset + bytes > reachable_) [[unlikely]] {
          call_.lane = firstLane + lane;
          faultOnTexel(image_.address + offset);
        }
        texel = reinterpret_cast<const std::byte*>(image_.address + offset);
      }
      std::memcpy(loaded[lane].data(), texel, bytes);
    }
#pragma GCC unroll 4
    for (unsigned i = 0; i < count; ++i)
      words[i] = Ints{loaded[0][i], loaded[1][i], loaded[2][i], loaded[3][i],
                      loaded[4][i], loaded[5][i], loaded[6][i], loaded[7][i]};
  }

  /// Spreads narrow channels from the words that hold them.
  void unpack(Texels& texels) const {
    const unsigned bits = format_.channelBytes * 8;
    for (unsigned channel = channels_; channel-- > 0;) {
      const Ints top = texels[channel * bits / 32] << (32 - bits - channel * bits % 32);
      Ints value = format_.kind == TexelFormat::Kind::Signed ? top >> (32 - bits)
                                                             : Ints(Words(top) >> (32 - bits));
      if (format_.kind == TexelFormat::Kind::Float) value = widenHalves(value);
      if (channel < srgbChannels_) {
        const std::array<float, 256>& table = srgbTable();
        Floats linear{};
        for (unsigned lane = 0; lane < lanes; ++lane) linear[lane] = table[value[lane]];
        value = Ints(linear);
      }
      texels[channel] = value;
    }
  }

  const NativeCall& call_;
  const Texture& texture_;
  const TexelFormat format_;
  const unsigned channels_, srgbChannels_;
  unsigned level_ = ~0U;
  Image image_;
  uint64_t reachable_ = 0;
};

} // namespace heddle::jit::batch
