#pragma once

#include "arch/microarchitecture.h"
#include "support/bits.h"
#include "timing/memory/packet.h"

namespace heddle::timing {

inline uint32_t channelCount(const arch::Board& board) {
  return ceilDiv(board.memory.busBits, board.chip.micro->dram.channelBits);
}

/// Stands for the hardware's undisclosed hashes, which spread any regular stride evenly.
constexpr uint32_t scramble(uint64_t value) {
  value *= 0x9e3779b97f4a7c15;
  return (value ^ value >> 32) * 0xd6e8feb86659fd93 >> 40;
}

/// Says which L2 slice and DRAM channel own a line.
class AddressMap {
public:
  explicit AddressMap(const arch::Board& board)
      : channels_(channelCount(board)), slices_(board.chip.micro->l2.slicesPerChannel),
        unitBits_(std::countr_zero(board.chip.micro->dram.interleaveBytes / lineBytes)),
        spanBits_(std::bit_width(board.chip.micro->dram.hashSpanBytes / lineBytes / pageLines / 2)),
        isHashed_(board.chip.micro->dram.isHashed) {}

  /// Sets its `homeSlice` and `channelLine`.
  void locate(Packet& packet) const {
    const auto unit = static_cast<uint32_t>(shuffle(packet.line) >> unitBits_);
    const uint32_t round = unit / channels_;
    const uint32_t channel = (unit % channels_ + hash(round)) % channels_;
    packet.channelLine = round << unitBits_ | (packet.line & lowMask(unitBits_));
    packet.homeSlice = channel * slices_;
    if (slices_ > 1) packet.homeSlice += (packet.channelLine + hash(keyOf(packet))) % slices_;
  }

  uint32_t channelOf(uint32_t slice) const { return slice / slices_; }
  /// Numbers the lines of its home slice.
  uint32_t keyOf(const Packet& packet) const { return packet.channelLine / slices_; }
  /// Near enough to find the DRAM row.
  uint32_t channelLineOf(uint32_t key) const { return key * slices_; }

private:
  static constexpr uint32_t pageLines = 4096 / lineBytes;

  /// Permutes the pages of each span.
  uint64_t shuffle(uint64_t line) const {
    if (spanBits_ < 2) return line;
    const auto page = static_cast<uint32_t>(line / pageLines);
    const auto mask = static_cast<uint32_t>(lowMask(spanBits_));
    uint32_t place = page + scramble(page >> spanBits_);
    for (const uint32_t odd : {0x85ebca6bU, 0xc2b2ae35U, 0x27d4eb2fU}) {
      place = place * odd & mask;
      place ^= place >> spanBits_ / 2;
    }
    return uint64_t{(page & ~mask) | place} * pageLines + line % pageLines;
  }
  uint32_t hash(uint64_t value) const { return isHashed_ ? scramble(value) : 0; }

  uint32_t channels_, slices_;
  unsigned unitBits_, spanBits_;
  bool isHashed_;
};

} // namespace heddle::timing
