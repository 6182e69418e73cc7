#include "jit/runtime/thread_memory.h"

#include <fmt/core.h>

#include <cstring>

namespace heddle::jit {

using ir::Space;

namespace {

constexpr unsigned wordBytes = 4;

bool fits(uint64_t offset, size_t bytes, uint64_t size) {
  return offset < size && bytes <= size - offset;
}

} // namespace

std::span<std::byte> ThreadMemory::memoryOf(Space space) const {
  if (space == Space::Shared) return {state_.shared, state_.sharedBytes};
  if (space == Space::Param) return {state_.parameters, state_.program().layout().parameterBytes};
  const size_t position = state_.program().layout().sharesLocalMemory() ? 0 : group_;
  return {state_.local + state_.localBytes * position, state_.localBytes};
}

Space ThreadMemory::spaceAt(uint64_t address) const {
  const Layout& layout = state_.program().layout();
  const Space space = jit::spaceAt(address, layout.addressBits);
  return space == Space::Shared && layout.ranksAddresses ? Space::Cluster : space;
}

std::byte* ThreadMemory::locate(Space space, uint64_t address, size_t bytes, Use use,
                                CheckedRange& range) const {
  const Space actual = space == Space::Generic ? spaceAt(address) : space;
  uint64_t start = space == Space::Generic && isNarrow(actual) ? window(actual) : 0;
  if ((use == Use::Atomic && actual == Space::Local) ||
      (use != Use::Read && actual == Space::Param))
    refuse(Fault::Kind::InvalidAddressSpace, space, address, bytes, use);
  if (space == Space::Generic && actual == Space::Local) {
    if (fits(address - start, bytes, state_.localBytesPerThread())) return nullptr;
    refuse(Fault::Kind::IllegalAddress, space, address, bytes, use);
  }

  CheckedRange found;
  if (isNarrow(actual)) {
    std::span<std::byte> memory;
    if (actual != Space::Cluster) {
      memory = memoryOf(actual);
    } else if (const uint64_t rank = (address - start) / windowBytes;
               rank < state_.cluster->blocks) {
      memory = {state_.cluster->shared[rank], state_.sharedBytes};
      start += rank * windowBytes;
    } else {
      refuse(Fault::Kind::Trap, space, address, bytes, use); // The hardware's code for it.
    }
    found = {int64_t(start), int64_t(start + memory.size()),
             int64_t(reinterpret_cast<uintptr_t>(memory.data()) - start)};
  } else {
    const uint64_t base =
        isNarrow_ || state_.program().layout().addressBits == 32 ? state_.launch().addressBase : 0;
    if (const auto reached = state_.launch().host->reach(base + address, use != Use::Read))
      found = {int64_t(std::max(reached->begin, base) - base), int64_t(reached->end - base),
               int64_t(base)};
  }
  if (found.end < found.begin || !fits(address - found.begin, bytes, found.end - found.begin))
    refuse(Fault::Kind::IllegalAddress, space, address, bytes, use);
  range = found;
  return reinterpret_cast<std::byte*>(address + found.delta);
}

void ThreadMemory::copyLocal(uint64_t genericAddress, std::byte* data, size_t bytes,
                             Use use) const {
  std::byte* column = memoryOf(Space::Local).data() + size_t{lane_} * wordBytes;
  for (uint64_t address = genericAddress - window(Space::Local); bytes != 0;) {
    const size_t inWord = address % wordBytes, count = std::min(bytes, wordBytes - inWord);
    std::byte* place = column + (address - inWord) * state_.geometry().lanes + inWord;
    use == Use::Read ? std::memcpy(data, place, count) : std::memcpy(place, data, count);
    address += count;
    data += count;
    bytes -= count;
  }
}

void ThreadMemory::refuse(Fault::Kind kind, Space space, uint64_t address, size_t bytes,
                          Use use) const {
  if (space == Space::Local) {
    address =
        address / (uint64_t{wordBytes} * state_.geometry().lanes) * wordBytes + address % wordBytes;
  } else if (space == Space::Generic) {
    space = spaceAt(address);
    if (isNarrow(space)) address -= window(space);
  }
  constexpr std::array uses{"read", "write", "atomic update"};
  constexpr std::array spaces{"generic",  "global",    "shared", "local",
                              "constant", "parameter", "cluster"};
  throw Fault{kind, fmt::format("{} {} of {} byte{} at {} address {:#x}",
                                kind == Fault::Kind::MisalignedAddress ? "misaligned" : "illegal",
                                uses.at(size_t(use)), bytes, bytes == 1 ? "" : "s",
                                spaces.at(size_t(space)), address)};
}

void ThreadMemory::read(uint64_t address, void* into, size_t bytes) const {
  CheckedRange range;
  if (const std::byte* place = locate(Space::Generic, address, bytes, Use::Read, range))
    std::memcpy(into, place, bytes);
  else
    copyLocal(address, static_cast<std::byte*>(into), bytes, Use::Read);
}

void ThreadMemory::write(uint64_t address, const void* from, size_t bytes) const {
  CheckedRange range;
  if (std::byte* place = locate(Space::Generic, address, bytes, Use::Write, range))
    std::memcpy(place, from, bytes);
  else
    copyLocal(address, static_cast<std::byte*>(const_cast<void*>(from)), bytes, Use::Write);
}

} // namespace heddle::jit
