#include "check/sweep.h"

#include "check/races.h"

#include <cstring>

namespace heddle::check {
namespace {

// The loops over lanes work on copies, which their stores cannot be taken to change.

void recordReads(Shadow& shadow, uint64_t base, const Footprint& footprint, const Cell common,
                 const Horizon horizon) {
  shadow.reads.advance(common);
  shadow.otherReads.advance(common);
  const uint32_t words = footprint.words();
  footprint.forEachLane(footprint.distinctReaders(), base,
                        [&](unsigned lane, uint64_t word, uint32_t bytes) {
                          const Plane::Line& line = shadow.reads.line(word / lineWords);
                          if (!line.cells && !line.latest.isBefore(horizon.passed) &&
                              !horizon.addsReadTo(line.latest))
                            return;
                          const Cell cell = common.with(lane, bytes);
                          Cell* const firsts = shadow.reads.open(word);
                          for (uint32_t index = 0; index < words; ++index) {
                            if (horizon.covers(firsts[index], cell))
                              firsts[index] = cell;
                            else if (horizon.addsReadTo(firsts[index]))
                              *shadow.otherReads.open(word + index) = cell;
                          }
                        });
}

/// Records the reads that were put off, whichever block's they are.
void recordDeferred(DeferredReads& deferred) {
  BlockView* view = deferred.owner;
  for (const auto& [footprint, cell] : deferred.reads)
    recordReads(view->shared.shadow, view->sharedWindow, footprint, cell,
                view->order.horizon(cell.thread() / warpSize, true));
  deferred.drop(view);
}

class Sweep {
public:
  Sweep(BlockView& view, Access& access)
      : view_(view), access_(access), footprint_(access.footprint), shadow_(*access.shadow),
        horizon_(view.order.horizon(access.warp, access.shared != nullptr)),
        begin_(footprint_.begin() - access.base), end_(footprint_.end() - access.base),
        states_(access.region && access.region->isAllWritten ? nullptr : shadow_.states) {}

  uint32_t run() {
    const uint32_t strays = states_ ? checkStates() : 0;
    if (const DeferredReads& deferred = view_.run.deferred; access_.isWrite && access_.shared &&
                                                            deferred.owner == &view_ &&
                                                            (deferred.zones & zones()) != 0)
      recordDeferred(view_.run.deferred);
    // A cell has no room for the number of a later site.
    if (access_.index >= Cell::siteCount) {
      if (access_.isWrite && states_) markLanes();
      return strays;
    }
    // Any one warp of a warpgroup may say that its product has read its operands.
    if (access_.site.operation.op == ir::Op::WarpgroupMultiply) {
      compareWithWrites();
      return strays;
    }
    if (sweepLines()) return strays;
    prefetch(access_.isWrite ? shadow_.writes : shadow_.reads);
    if (access_.isWrite)
      write();
    else
      read();
    return strays;
  }

private:
  bool isOfWholeLines() const {
    return footprint_.isRun && footprint_.bytes >= wordBytes && begin_ % lineBytes == 0;
  }

  /// Whether all the words from the first to the last have all of `state`.
  bool allHave(uint8_t state) const {
    const uint8_t *next = states_ + begin_ / wordBytes, *end = states_ + ceilDiv(end_, wordBytes);
    if (end - next > std::max<ptrdiff_t>(4 * lineWords, footprint_.bytes)) return false;
    uint64_t all = ~0ULL;
    for (uint64_t eight = 0; end - next >= 8; next += 8, all &= eight) std::memcpy(&eight, next, 8);
    for (; next != end; ++next) all &= *next | ~0xffULL;
    const uint64_t wanted = state * 0x0101010101010101ULL;
    return (all & wanted) == wanted;
  }

  uint32_t checkStates() {
    const bool usesContents = !access_.isWrite || access_.site.isStrong();
    const bool needsWritten = usesContents && access_.site.role != Site::Store;
    // Correct code reads between shared variables, and drops what it gets.
    const bool needsInside = access_.shared ? access_.isWrite : access_.region->heap != nullptr;
    const uint8_t state = (needsWritten ? Shadow::written : 0) | (needsInside ? Shadow::inside : 0);
    if (state == 0 || allHave(state)) return 0;
    uint8_t all = state;
    footprint_.forEachWord(footprint_.lanes, access_.base,
                           [&](unsigned, uint64_t word, uint32_t) { all &= states_[word]; });
    return all == state ? 0 : inspectStates(needsWritten, needsInside);
  }

  [[gnu::noinline]] uint32_t inspectStates(bool needsWritten, bool needsInside) {
    uint32_t strays = 0;
    forEachBit(footprint_.lanes, [&](uint32_t lane) {
      uint32_t garbage = 0, position = 1;
      footprint_.forEachWord(
          1U << lane, access_.base, [&](unsigned, uint64_t word, uint32_t bytes) {
            if (needsInside && (~states_[word] >> Shadow::insideShift & bytes) != 0)
              strays |= 1U << lane;
            // Part of a word may be padding.
            if (needsWritten && (states_[word] & bytes) == 0) garbage |= position;
            position = std::rotl(position, 1);
          });
      if (garbage == 0 || (strays >> lane & 1) != 0) return;
      if (access_.garbageLanes == 0) access_.garbageWords = garbage;
      if ((access_.garbageWords & ~garbage) == 0) access_.garbageLanes |= 1U << lane;
    });
    access_.skippedLanes |= strays;
    return strays;
  }

  /// Whether the horizon covers each word of a line, for the threads of `whole`.
  bool covers(const Plane::Line& line, Cell whole) const {
    if (line.latest.isBefore(horizon_.passed)) return true;
    // With another number of words for each thread, the second thread's words differ.
    const bool isAlike = line.latest.bytes() == whole.bytes();
    return !line.cells && horizon_.covers(line.latest, whole.with(isAlike ? 0 : 1, 0));
  }

  /// Does all the work a line at a time, if the access is of whole lines and plainly ordered.
  bool sweepLines() {
    if (!isOfWholeLines() || access_.skippedLanes != 0 ||
        (access_.isWrite && access_.site.isStrong()))
      return false;
    const uint64_t first = begin_ / lineBytes, count = footprint_.bytes / wordBytes;
    const unsigned shift = std::countr_zero(count);
    const auto cellOf = [&](uint64_t line) {
      return access_.cell.with(line * (warpSize >> shift), shift);
    };
    for (uint64_t line = 0; line < count; ++line) {
      const auto isCovered = [&](const Plane& plane) {
        return covers(plane.line(first + line), cellOf(line));
      };
      if (!isCovered(shadow_.writes) ||
          (access_.isWrite && !(isCovered(shadow_.reads) && isCovered(shadow_.otherReads))))
        return false;
    }
    if (access_.isWrite && states_)
      for (uint8_t* state = states_ + first * lineWords; state != states_ + end_ / wordBytes;
           state += lineWords)
        for (unsigned word = 0; word < lineWords; ++word) state[word] |= Shadow::written;
    for (uint64_t line = 0; line < count; ++line) {
      const Plane::Line& earlier = shadow_.reads.line(first + line);
      Plane* plane = access_.isWrite                                        ? &shadow_.writes
                     : covers(earlier, cellOf(line))                        ? &shadow_.reads
                     : earlier.cells || horizon_.addsReadTo(earlier.latest) ? &shadow_.otherReads
                                                                            : nullptr;
      if (!plane) continue;
      plane->advance(access_.cell);
      plane->putLine(first + line, cellOf(line));
    }
    return true;
  }

  /// So that the cache misses of scattered lanes overlap.
  void prefetch(const Plane& plane) const {
    if (access_.shared || end_ - begin_ <= uint64_t{warpSize} * lineBytes) return;
    footprint_.forEachLane(footprint_.lanes, access_.base, [&](unsigned, uint64_t word, uint32_t) {
      const Cell* cells = plane.line(word / lineWords).cells;
      if (cells) __builtin_prefetch(cells + word % lineWords, 1);
    });
  }

  bool isQuiet(const Plane& plane) const { return plane.isBefore(horizon_.passed, begin_, end_); }

  /// The parts of shared memory that it touches, out of 64.
  uint64_t zones() const {
    const unsigned shift = view_.launch.sharedLayout->zoneShift();
    return lowMask(((end_ - 1) >> shift) + 1) & ~lowMask(begin_ >> shift);
  }

  /// Returns whether there was no need.
  bool compareWithWrites() const {
    if (isQuiet(shadow_.writes)) return true;
    footprint_.forEachWord(footprint_.distinctReaders(), access_.base,
                           [&](unsigned lane, uint64_t word, uint32_t bytes) {
                             const Cell write = shadow_.writes.at(word);
                             if (!horizon_.covers(write, access_.cell.with(lane, bytes)))
                               compare(view_, access_, lane, word, bytes, write, true);
                           });
    return false;
  }

  void read() const {
    if (compareWithWrites() && access_.shared && !view_.cluster) return defer();
    recordReads(shadow_, access_.base, footprint_, access_.cell, horizon_);
  }

  void defer() const {
    constexpr size_t most = 8192;
    DeferredReads& deferred = view_.run.deferred;
    if (deferred.owner != &view_ || deferred.reads.size() == most) recordDeferred(deferred);
    deferred.owner = &view_;
    deferred.zones |= zones();
    deferred.reads.emplace_back(footprint_, access_.cell);
  }

  [[gnu::noinline]] void write() {
    const bool hasReads = !isQuiet(shadow_.reads) || !isQuiet(shadow_.otherReads);
    const bool isStrong = access_.site.isStrong();
    const Horizon horizon = horizon_;
    const Cell common = access_.cell;
    const uint32_t words = footprint_.words(), marked = states_ ? ~access_.skippedLanes : 0;
    Plane &writes = shadow_.writes, &reads = shadow_.reads, &otherReads = shadow_.otherReads;
    writes.advance(common);
    footprint_.forEachLane(
        footprint_.lanes, access_.base, [&](unsigned lane, uint64_t first, uint32_t bytes) {
          Cell* write = writes.open(first);
          for (uint64_t word = first; word != first + words; ++word, ++write) {
            Cell cell = common.with(lane, bytes);
            if (!horizon.covers(*write, cell) ||
                (hasReads && !(horizon.covers(reads.at(word), cell) &&
                               horizon.covers(otherReads.at(word), cell)))) [[unlikely]]
              cell = inspect(lane, word, bytes);
            // A fresh plain write is worth more, since it can race with the strong ones to come.
            if (!isStrong || write->is(Manner::Coherent) || !horizon.isOwn(*write) ||
                write->isBefore(horizon.lastBarrier))
              *write = cell;
            if ((marked >> lane & 1) != 0) states_[word] |= bytes;
          }
        });
  }

  void markLanes() const {
    footprint_.forEachWord(
        footprint_.lanes & ~access_.skippedLanes, access_.base,
        [&](unsigned, uint64_t word, uint32_t bytes) { states_[word] |= bytes; });
  }

  /// Returns the cell to record.
  [[gnu::noinline]] Cell inspect(unsigned lane, uint64_t word, uint32_t bytes) const {
    const Cell cell = access_.cell.with(lane, bytes);
    bool agrees = false;
    for (const Plane* plane : {&shadow_.writes, &shadow_.reads, &shadow_.otherReads})
      if (const Cell earlier = plane->at(word); !horizon_.covers(earlier, cell))
        agrees |= compare(view_, access_, lane, word, bytes, earlier, plane == &shadow_.writes);
    return agrees && !access_.site.isStrong() ? cell.agreed() : cell;
  }

  BlockView& view_;
  Access& access_;
  const Footprint& footprint_;
  Shadow& shadow_;
  const Horizon horizon_;
  const uint64_t begin_, end_; ///< Offsets in the shadow.
  uint8_t* const states_;      ///< Null if they do not matter.
};

} // namespace

uint32_t sweep(BlockView& view, Access& access) { return Sweep(view, access).run(); }

} // namespace heddle::check
