#pragma once

#include "record/counters.h"
#include "timing/clock.h"

#include <bit>

namespace heddle::timing {

using record::sectorBytes;
inline constexpr uint32_t sectorsPerLine = 4, lineBytes = sectorsPerLine * sectorBytes;

/// Some of the four sectors of a line, a bit for each.
using Sectors = uint8_t;
inline constexpr Sectors allSectors = 0xf;
constexpr unsigned countOf(Sectors sectors) { return 0x4332322132212110 >> 4 * sectors & 0xf; }
/// With the rest of each aligned piece of `bytes` that they touch.
constexpr Sectors widen(Sectors sectors, uint32_t bytes) {
  if (bytes <= sectorBytes || sectors == 0) return sectors;
  if (bytes == lineBytes) return allSectors;
  return (sectors & 0x3 ? 0x3 : 0) | (sectors & 0xc ? 0xc : 0);
}

/// The part of an access that falls in one line.
struct Transaction {
  uint64_t line = 0; ///< Its address over `lineBytes`.
  Sectors sectors = 0;
  Sectors partial = 0;   ///< Those that it does not wholly cover.
  uint8_t rounds = 1;    ///< One, and those that an atomic's lanes add by meeting in its sectors.
  uint8_t bytes = 0;     ///< That its lanes name.
  bool isRemote = false; ///< In the host's memory, or another device's.
};

struct CacheLine;
struct Grid;
struct Request;

/// A transaction on its way through the memory system. It fills one line of the host's caches.
struct alignas(hostLineBytes) Packet : Transaction {
  enum class Kind : uint8_t { Read, Write, Atomic, Reduce };
  /// What happens to it when it is due.
  enum class Stage : uint8_t { Arrive, LookUp, ToDram, Answer, Return, DramTurn };

  Kind kind : 2 = Kind::Read;
  Stage stage : 3 = Stage::Arrive;
  bool isTexture : 1 = false;
  bool isFloat : 1 = false;    ///< Of an atomic.
  bool isInternal : 1 = false; ///< Made by an L2 slice, and not an SM.
  uint16_t sm = 0, slice = 0, homeSlice = 0;
  uint32_t channelLine = 0; ///< Its number in its DRAM channel.
  Packet* next = nullptr;
  Cycle due : 56 = 0;
  Sectors missing : sectorsPerLine = 0; ///< What it waits for in a cache.
  bool isWriteBack : 1 = false;         ///< From an L1 cache.
  record::TrafficCounts* traffic = nullptr;

  // Who waits for it.
  CacheLine* fills = nullptr;
  union {
    Request* request = nullptr;
    Grid* grid;     ///< For a write-back.
    Packet* parent; ///< For an internal one; may be null.
  };

  uint64_t channelAddress() const { return uint64_t{channelLine} * lineBytes; }
  bool carriesData() const { return kind != Kind::Read; }
  bool wantsData() const { return kind == Kind::Read || kind == Kind::Atomic; }
};
static_assert(sizeof(Packet) == hostLineBytes);

} // namespace heddle::timing
