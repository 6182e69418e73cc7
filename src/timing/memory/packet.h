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

/// A transaction on its way through the memory system.
struct Packet : Transaction {
  enum class Kind : uint8_t { Read, Write, Atomic, Reduce };
  /// What happens to it when it is due.
  enum class Stage : uint8_t { Arrive, LookUp, ToDram, Answer, Return, DramTurn };

  Kind kind = Kind::Read;
  Stage stage = Stage::Arrive;
  bool isTexture = false;
  bool isFloat = false;    ///< Of an atomic.
  bool isInternal = false; ///< Made by an L2 slice, and not an SM.
  Sectors missing = 0;     ///< What it waits for in a cache.
  uint32_t sm = 0, slice = 0, homeSlice = 0;
  Packet* next = nullptr;
  Cycle due = 0;
  uint64_t channelAddress = 0;
  record::TrafficCounts* traffic = nullptr;

  // Who waits for it: any of these.
  Request* request = nullptr;
  Grid* grid = nullptr;
  CacheLine* fills = nullptr;
  Packet* parent = nullptr;

  bool carriesData() const { return kind != Kind::Read; }
  bool wantsData() const { return kind == Kind::Read || kind == Kind::Atomic; }
};

} // namespace heddle::timing
