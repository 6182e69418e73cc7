#pragma once

#include "jit/listener.h"
#include "jit/texture_unit/filter.h"
#include "jit/texture_unit/unit.h"

#include <algorithm>
#include <cstring>

namespace heddle::jit::batch {

/// The lanes of a call that are in hand.
class Batch {
public:
  /// `mask` has a bit for each lane from `firstLane` on.
  Batch(const NativeCall& call, unsigned firstLane, int mask)
      : firstLane(firstLane), isActive((Ints{1, 2, 4, 8, 16, 32, 64, 128} & mask) != 0),
        call_(call), isFull_(mask == (1 << lanes) - 1) {}

  const unsigned firstLane;
  const Ints isActive;

  Ints source(unsigned index) const {
    const auto* halves = reinterpret_cast<const Row*>(&call_.sources[index][firstLane]);
    return __builtin_shufflevector(halves[0], halves[1], 0, 2, 4, 6, 8, 10, 12, 14);
  }

  void setResult(unsigned index, Ints value) const {
    auto* halves = reinterpret_cast<Row*>(&call_.results[index][firstLane]);
    if (!isFull_)
      value = isActive ? value
                       : __builtin_shufflevector(halves[0], halves[1], 0, 2, 4, 6, 8, 10, 12, 14);
    halves[0] = __builtin_shufflevector(value, Ints{}, 0, 8, 1, 8, 2, 8, 3, 8);
    halves[1] = __builtin_shufflevector(value, Ints{}, 4, 8, 5, 8, 6, 8, 7, 8);
  }

private:
  using Row = int32_t __attribute__((vector_size(lanes * 4), aligned(8), may_alias));

  const NativeCall& call_;
  const bool isFull_;
};

/// Reads texels from one level of a texture at a time.
class TexelReader {
public:
  /// Only the first `channels` are wanted. Without `hasBorder`, zeros lie outside the image.
  TexelReader(const NativeCall& call, const Texture& texture, unsigned channels, bool hasBorder)
      : call_(call), texture_(texture), format_(texture.format),
        channels_(std::min(channels, format_.channels)) {
    if (hasBorder) std::memcpy(border_.data(), texture.border.data(), sizeof border_);
    kinds_.fill(texture.normalizesTexels                   ? Channel::Fraction
                : format_.kind != TexelFormat::Kind::Float ? Channel::Integer
                : format_.channelBytes == 2                ? Channel::Half
                                                           : Channel::Float);
    if (texture.isSrgb)
      std::fill_n(kinds_.begin(), std::max(format_.channels - 1, 1U), Channel::Srgb);
    selectLevel(0);
  }

  unsigned channels() const { return channels_; }
  Channel kind(unsigned channel) const { return kinds_[channel]; }
  const Image& image() const { return *image_; }

  void selectLevel(unsigned level) {
    if (image_ == &texture_.levels[level]) return;
    image_ = &texture_.levels[level];
    reachable_ = reachableBytes(call_, *image_, false);
    isWhole_ = !Listener::current && reachable_ >= format_.bytes() &&
               endOf(image_->width - 1, image_->height * image_->slices - 1) <= reachable_;
  }

  /// The lanes that are not `wanted`, or lie outside the image, read the border.
  void read(const Batch& batch, Ints x, Ints y, Ints slice, Ints wanted, Texels& texels) const {
    const Ints isInside = wanted & (Words(x) < image_->width) & (Words(y) < image_->height) &
                          (Words(slice) < image_->slices);
    const Places places{Words(x & isInside),
                        (Words(slice) * image_->height + Words(y)) & Words(isInside)};
    const auto* start = reinterpret_cast<const std::byte*>(image_->address);
    if (!isWhole_) [[unlikely]] {
      for (unsigned lane = 0; lane < lanes; ++lane)
        if (isInside[lane] != 0) check(batch.firstLane + lane, places.x[lane], places.row[lane]);
      if (!any(isInside)) start = texture_.border.data();
    }
    texels[0] = texels[1] = Ints{};
    switch (format_.bytes()) {
    case 1: load<uint8_t, 1>(start, places, isInside, texels); break;
    case 2: load<uint16_t, 1>(start, places, isInside, texels); break;
    case 4: load<int32_t, 1>(start, places, isInside, texels); break;
    case 8: load<int32_t, 2>(start, places, isInside, texels); break;
    default: load<int32_t, 4>(start, places, isInside, texels);
    }
    if (format_.channelBytes < 4) unpack(texels);
  }

  /// Gives a channel that was read the form in which a kernel gets it unblended.
  Ints present(Ints value, unsigned channel) const {
    if (kinds_[channel] == Channel::Srgb) return value & ~srgbHeadroom;
    if (kinds_[channel] != Channel::Fraction) return value;
    const bool isSigned = format_.kind == TexelFormat::Kind::Signed;
    return normalize(value, (1 << (format_.channelBytes * 8 - isSigned)) - 1);
  }

private:
  struct Places {
    Words x, row;
  };

  uint64_t endOf(uint64_t x, uint64_t row) const {
    return row * image_->pitch + (x + 1) * format_.bytes();
  }

  void check(unsigned lane, uint64_t x, uint64_t row) const {
    const uint64_t address = image_->address + endOf(x, row) - format_.bytes();
    call_.lane = lane;
    if (Listener::current)
      Listener::current->reached(call_, ir::Space::Global, address, format_.bytes(), false);
    if (endOf(x, row) > reachable_) faultOnTexel(address);
  }

  template <class Word, unsigned count>
  void load(const std::byte* start, const Places& places, Ints isInside, Texels& words) const {
    const auto offsetsOf = [&](Longs x, Longs row) {
      return row * image_->pitch + x * (count * sizeof(Word));
    };
    std::array offsets{offsetsOf(widen<0>(places.x), widen<0>(places.row)),
                       offsetsOf(widen<1>(places.x), widen<1>(places.row))};
    asm("" : "+m"(offsets)); // Lanes come out of memory quicker than out of registers.
    const auto at = [&](unsigned lane) {
      return reinterpret_cast<const Word*>(start + offsets[lane / 4][lane % 4]);
    };
    const std::array t{at(0), at(1), at(2), at(3), at(4), at(5), at(6), at(7)};
    repeat<count>(channels_, [&](unsigned i) {
      const Ints loaded{t[0][i], t[1][i], t[2][i], t[3][i], t[4][i], t[5][i], t[6][i], t[7][i]};
      words[i] = isInside ? loaded : Ints{} + border_[i];
    });
  }

  /// Spreads narrow channels from the words that hold them.
  void unpack(Texels& texels) const {
    const unsigned bits = format_.channelBytes * 8;
    const Ints first = texels[0], second = texels[1];
    for (unsigned channel = 0; channel < channels_; ++channel) {
      const Ints top = (channel * bits < 32 ? first : second) << (32 - bits - channel * bits % 32);
      Ints value = format_.kind == TexelFormat::Kind::Signed ? top >> (32 - bits)
                                                             : Ints(Words(top) >> (32 - bits));
      if (kinds_[channel] == Channel::Half) value = widenHalves(value);
      if (kinds_[channel] == Channel::Srgb) {
        const std::array<int32_t, 256>& table = srgbTable();
        Ints linear{};
        for (unsigned lane = 0; lane < lanes; ++lane) linear[lane] = table[value[lane]];
        value = linear;
      }
      texels[channel] = value;
    }
  }

  const NativeCall& call_;
  const Texture& texture_;
  const TexelFormat format_;
  const unsigned channels_;
  std::array<Channel, 4> kinds_;
  std::array<int32_t, 4> border_{};
  const Image* image_ = nullptr;
  uint64_t reachable_ = 0;
  bool isWhole_ = false; ///< All of the image is reachable, and nobody listens.
};

} // namespace heddle::jit::batch
