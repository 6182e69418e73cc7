#include "device/mapping.h"

#include "device/memory.h"
#include "support/bits.h"

#include <sys/mman.h>

namespace heddle::device {
namespace {

constexpr int anonymous = MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE;
constexpr int readWrite = PROT_READ | PROT_WRITE;

} // namespace

std::optional<uint64_t> reserveAddresses(uint64_t bytes, uint64_t alignment, uint64_t hint) {
  uint64_t padded = 0;
  if (__builtin_add_overflow(bytes, alignment, &padded)) return std::nullopt;
  const void* mapped = mmap(pointerTo(hint), padded, PROT_NONE, anonymous, -1, 0);
  if (mapped == MAP_FAILED) return std::nullopt;
  const uint64_t start = addressOf(mapped), aligned = roundUp(start, alignment);
  releaseAddresses(start, aligned - start);
  releaseAddresses(aligned + bytes, start + alignment - aligned);
  return aligned;
}

void releaseAddresses(uint64_t address, uint64_t bytes) {
  if (bytes) munmap(pointerTo(address), bytes);
}

bool mapZeros(uint64_t address, uint64_t bytes) {
  if (mmap(pointerTo(address), bytes, readWrite, anonymous | MAP_FIXED, -1, 0) == MAP_FAILED)
    return false;
  madvise(pointerTo(address), bytes, MADV_HUGEPAGE);
  return true;
}

bool mapFile(uint64_t address, uint64_t bytes, int descriptor, uint64_t offset) {
  return mmap(pointerTo(address), bytes, readWrite, MAP_SHARED | MAP_FIXED, descriptor,
              static_cast<off_t>(offset)) != MAP_FAILED;
}

} // namespace heddle::device
