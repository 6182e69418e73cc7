#include "device/arena.h"

#include "device/mapping.h"
#include "support/bits.h"
#include "support/error.h"

#include <fcntl.h>
#include <unistd.h>

namespace heddle::device {
namespace {

constexpr uint64_t baseAlignment = 1ULL << 32;

bool sharesPages(uint64_t bytes) { return bytes <= Arena::pageBytes / 2; }

} // namespace

Arena::Arena(uint64_t bytes) : bytes_(roundUp(bytes + pageBytes, baseAlignment)) {
  // Under `ulimit -v` or Valgrind there are fewer addresses, and allocations fail sooner.
  std::optional<uint64_t> base;
  while (!(base = reserveAddresses(bytes_, baseAlignment))) {
    if (bytes_ == baseAlignment)
      fail("cannot reserve 8 GB of addresses for the device's memory; raise `ulimit -v`");
    bytes_ = roundUp(bytes_ / 2, baseAlignment);
  }
  base_ = *base;
  // The first page stays out of use, so that a 32-bit null pointer faults.
  freePages_.give(base_ + pageBytes, bytes_ - pageBytes);
}

Arena::~Arena() { releaseAddresses(base_, bytes_); }

std::optional<uint64_t> Arena::allocate(uint64_t bytes, MemoryKind kind, uint64_t limit) {
  if (bytes > bytes_) return std::nullopt;
  if (!sharesPages(bytes)) return map(roundUp(bytes, pageBytes), kind, limit);

  RangeAllocator& space = heap(kind).sharedSpace;
  bytes = roundUp(bytes, alignment);
  if (const auto address = space.take(bytes)) return address;
  const auto page = map(pageBytes, kind, limit);
  if (!page) return std::nullopt;
  heap(kind).sharedPages++;
  space.give(*page, pageBytes);
  return space.take(bytes);
}

void Arena::free(uint64_t address, uint64_t bytes, MemoryKind kind) {
  if (!sharesPages(bytes)) return unmap(address);

  Heap& own = heap(kind);
  own.sharedSpace.give(address, roundUp(bytes, alignment));
  // The last page stays, so that a loop of small allocations makes no system calls.
  for (uint64_t page = address / pageBytes * pageBytes; page < address + bytes; page += pageBytes) {
    if (own.sharedPages == 1 || !own.sharedSpace.isFree(page, pageBytes)) continue;
    own.sharedSpace.takeAt(page, pageBytes);
    own.sharedPages--;
    unmap(page);
  }
}

std::optional<int> Arena::share(uint64_t address, uint64_t bytes) {
  if (!sharedFile_) sharedFile_.emplace(Descriptor::inMemory("heddle-shared"));
  const int file = sharedFile_->number();
  const uint64_t start = address / hostPageBytes * hostPageBytes, offset = start - base_;
  bytes = roundUp(address + bytes, hostPageBytes) - start;
  const bool isMoved = lseek(file, static_cast<off_t>(offset), SEEK_SET) >= 0 &&
                       sharedFile_->writeAll({reinterpret_cast<const char*>(start), bytes}) &&
                       mapFile(start, bytes, file, offset);
  return isMoved ? std::optional(file) : std::nullopt;
}

std::optional<uint64_t> Arena::map(uint64_t bytes, MemoryKind kind, uint64_t limit) {
  if (usedBytes(kind) + bytes > limit) return std::nullopt;
  const auto address = freePages_.take(bytes);
  if (!address) return std::nullopt;
  if (!mapZeros(*address, bytes)) {
    freePages_.give(*address, bytes);
    return std::nullopt;
  }
  segments_[*address] = {bytes, kind};
  heap(kind).usedBytes += bytes;
  version_++;
  return address;
}

void Arena::unmap(uint64_t address) {
  const Segment segment = segments_.extract(address).mapped();
  // Fresh zeros return the memory to the host, and a kernel that races with this cannot crash it.
  mapZeros(address, segment.bytes);
  if (sharedFile_)
    fallocate(sharedFile_->number(), FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE,
              static_cast<off_t>(address - base_), static_cast<off_t>(segment.bytes));
  freePages_.give(address, segment.bytes);
  heap(segment.kind).usedBytes -= segment.bytes;
  version_++;
}

} // namespace heddle::device
