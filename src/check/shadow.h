#pragma once

#include "check/cell.h"

#include <algorithm>
#include <cstddef>
#include <vector>

namespace heddle::check {

inline constexpr unsigned lineWords = 32, lineBytes = lineWords * wordBytes;

/// Zeros. Many of them take the host's memory only where they are written.
class Zeros {
public:
  /// Throws `Error` if the host has no room.
  explicit Zeros(uint64_t bytes);
  Zeros(const Zeros&) = delete;
  Zeros& operator=(const Zeros&) = delete;
  ~Zeros();

  template <class T>
  T* as() const {
    return static_cast<T*>(data_);
  }

private:
  uint64_t bytes_;
  void* data_;
};

/// Hands out the cells of one line at a time, and keeps them for ever.
class CellPool {
public:
  Cell* take();
  void give(Cell* cells) { free_.push_back(cells); }

private:
  std::vector<Cell*> free_;
  Cell *next_ = nullptr, *end_ = nullptr;
};

/// One access of each word of some memory.
class Plane {
public:
  /// Most lines are accessed whole by threads in a row, and then one cell stands for all the words.
  /// It is the first word's, and its mask of bytes gives way to the log of the words per thread.
  struct Line {
    Cell latest;
    Cell* cells; ///< Null if `latest` stands for them. Otherwise none is later than it.

    Cell at(unsigned word) const {
      return cells ? cells[word] : latest.with(word >> latest.bytes(), wholeWord);
    }
  };

  Plane(Line* lines, CellPool& pool) : lines_(lines), pool_(pool) {}
  Plane(const Plane&) = delete;
  Plane& operator=(const Plane&) = delete;
  ~Plane();

  const Line& line(uint64_t index) const { return lines_[index]; }
  Cell at(uint64_t word) const { return lines_[word / lineWords].at(word % lineWords); }
  /// Whether it is plain, without a look at each word, that all between two offsets is that old.
  bool isBefore(Time time, uint64_t begin, uint64_t end) const {
    constexpr uint64_t mostBytes = 32 * lineBytes;
    if (latest_ < time) return true;
    return end - begin <= mostBytes &&
           std::all_of(lines_ + begin / lineBytes, lines_ + ceilDiv(end, lineBytes),
                       [&](const Line& line) { return line.latest.isBefore(time); });
  }

  /// Call it before storing any cell of this time.
  void advance(Cell now) { latest_ = std::max(latest_, now.bits | (tick - 1)); }
  /// The cells from a word to the end of its line, to be changed.
  Cell* open(uint64_t word) {
    Line& line = lines_[word / lineWords];
    if (!line.cells) [[unlikely]]
      expand(line);
    line.latest.bits = latest_;
    return line.cells + word % lineWords;
  }
  void putLine(uint64_t index, Cell whole) {
    if (lines_[index].cells) release(lines_[index]);
    lines_[index].latest = whole;
  }
  /// Forgets the words between two offsets.
  void clear(uint64_t begin, uint64_t end);

private:
  void expand(Line& line);
  void release(Line& line);

  Line* const lines_;
  CellPool& pool_;
  uint64_t latest_ = 0, expanded_ = 0;
};

/// What is remembered of each word of some memory: the last write, a read that no later one is
/// known to follow, and one more read.
class Shadow {
  uint64_t lines_;
  Zeros memory_;

public:
  /// In `states`, the low four bits say which bytes have been written. In memory with gaps, these
  /// say which belong to a variable or a block of the heap.
  static constexpr unsigned insideShift = 4;
  static constexpr uint8_t written = wholeWord, inside = wholeWord << insideShift;

  Shadow(uint64_t bytes, CellPool& pool);

  uint64_t words() const { return lines_ * lineWords; }

  Plane writes, reads, otherReads;
  uint8_t* const states;
};

/// The bytes of `word` that lie from `begin` to `end`, as a mask.
constexpr uint8_t bytesWithin(uint64_t word, uint64_t begin, uint64_t end) {
  const uint64_t first = word * wordBytes;
  return lowMask(end - first < wordBytes ? end - first : wordBytes) &
         ~lowMask(begin > first ? begin - first : 0);
}

/// Sets the state `Shadow::written` or `Shadow::inside` of the bytes between two offsets.
void mark(uint8_t* states, uint8_t state, uint64_t begin, uint64_t end);

} // namespace heddle::check
