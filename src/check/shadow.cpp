#include "check/shadow.h"

#include "device/mapping.h"
#include "device/memory.h"
#include "support/error.h"

#include <utility>

namespace heddle::check {
namespace {

constexpr uint64_t hugePageBytes = device::Arena::pageBytes;

void* mapPages(uint64_t bytes) {
  const auto address = device::reserveAddresses(bytes, hugePageBytes);
  if (!address || !device::mapZeros(*address, bytes))
    fail("the host will not give the checker {} MB", bytes >> 20);
  return device::pointerTo(*address);
}

} // namespace

Zeros::Zeros(uint64_t bytes)
    : bytes_(bytes < hugePageBytes / 2 ? bytes : roundUp(bytes, hugePageBytes)),
      data_(bytes_ < hugePageBytes ? new std::byte[bytes]() : mapPages(bytes_)) {}

Zeros::~Zeros() {
  if (bytes_ < hugePageBytes)
    delete[] as<std::byte>();
  else
    device::releaseAddresses(device::addressOf(data_), bytes_);
}

Cell* CellPool::take() {
  if (!free_.empty()) {
    Cell* cells = free_.back();
    free_.pop_back();
    return cells;
  }
  if (next_ == end_) {
    next_ = static_cast<Cell*>(mapPages(hugePageBytes));
    end_ = next_ + hugePageBytes / sizeof(Cell);
  }
  return std::exchange(next_, next_ + lineWords);
}

Plane::~Plane() {
  for (Line* line = lines_; expanded_ != 0; ++line)
    if (line->cells) release(*line);
}

void Plane::clear(uint64_t begin, uint64_t end) {
  for (uint64_t word = begin / wordBytes; word < ceilDiv(end, wordBytes); ++word)
    if (!at(word).isBefore(tick)) *open(word) = {};
}

void Plane::expand(Line& line) {
  Cell* cells = pool_.take();
  if (line.latest.isBefore(tick))
    std::fill_n(cells, lineWords, Cell{});
  else
    for (unsigned word = 0; word < lineWords; ++word) cells[word] = line.at(word);
  line.cells = cells;
  ++expanded_;
}

void Plane::release(Line& line) {
  pool_.give(std::exchange(line.cells, nullptr));
  --expanded_;
}

Shadow::Shadow(uint64_t bytes, CellPool& pool)
    : lines_(ceilDiv(bytes, lineBytes)), memory_(lines_ * (3 * sizeof(Plane::Line) + lineWords)),
      writes(memory_.as<Plane::Line>(), pool), reads(memory_.as<Plane::Line>() + lines_, pool),
      otherReads(memory_.as<Plane::Line>() + 2 * lines_, pool),
      states(memory_.as<uint8_t>() + 3 * lines_ * sizeof(Plane::Line)) {}

void mark(uint8_t* states, uint8_t state, uint64_t begin, uint64_t end) {
  if (begin >= end) return;
  const uint64_t first = begin / wordBytes, last = (end - 1) / wordBytes;
  states[first] |= bytesWithin(first, begin, end) << std::countr_zero(state);
  states[last] |= bytesWithin(last, begin, end) << std::countr_zero(state);
  for (uint64_t word = first + 1; word < last; ++word) states[word] |= state;
}

} // namespace heddle::check
