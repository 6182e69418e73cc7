#include "check/shadow.h"

#include "device/mapping.h"
#include "device/memory.h"
#include "support/error.h"

#include <algorithm>

namespace heddle::check {
namespace {

constexpr uint64_t hugePageBytes = device::Arena::pageBytes;

void* zeros(uint64_t bytes) {
  if (bytes < hugePageBytes) return new std::byte[bytes]();
  const auto address = device::reserveAddresses(bytes, hugePageBytes);
  if (!address || !device::mapZeros(*address, bytes))
    fail("the host will not give the checker {} MB", bytes >> 20);
  return device::pointerTo(*address);
}

} // namespace

Shadow::Shadow(uint64_t bytes) {
  const uint64_t words = ceilDiv(bytes, wordBytes);
  size_ = words * (sizeof *writes + sizeof *reads + sizeof *states);
  if (size_ >= hugePageBytes) size_ = roundUp(size_, hugePageBytes);
  writes = static_cast<Access*>(zeros(size_));
  reads = reinterpret_cast<Reads*>(writes + words);
  states = reinterpret_cast<uint8_t*>(reads + words);
}

Shadow::~Shadow() {
  if (size_ < hugePageBytes)
    delete[] reinterpret_cast<std::byte*>(writes);
  else
    device::releaseAddresses(device::addressOf(writes), size_);
}

void markWritten(uint8_t* states, uint64_t begin, uint64_t end) {
  if (begin >= end) return;
  const uint64_t first = begin / wordBytes, last = (end - 1) / wordBytes;
  states[first] |= bytesWithin(first, begin, end);
  states[last] |= bytesWithin(last, begin, end);
  for (uint64_t word = first + 1; word < last; ++word) states[word] |= lowMask(wordBytes);
}

} // namespace heddle::check
