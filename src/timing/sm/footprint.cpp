#include "timing/sm/footprint.h"

#include "ir/texture.h"
#include "jit/runtime/context.h"
#include "jit/texture.h"
#include "timing/sm/coalescer.h"

#include <utility>

namespace heddle::timing {

using ir::Op;
using ir::Space;
using record::Kind;
using Use = Access::Use;

namespace {

constexpr unsigned wordBytes = 4;
/// Local memory lies above any board's own.
constexpr uint64_t localBase = 384ULL << 30;

/// Such an address counts from the start of the device's memory.
bool hasNarrowAddresses(const arch::Chip& chip, const Grid& grid) {
  return chip.isa.addressBits == 32 || grid.kernel->probed.addressBits == 32;
}

LaneAddresses addressesOf(const jit::NativeCall& call, unsigned source, const Access& access) {
  LaneAddresses addresses;
  addresses.lanes = static_cast<uint32_t>(call.mask);
  addresses.bytes = std::bit_floor(std::clamp<unsigned>(access.bytes, 1, sectorBytes));
  // Running the access reports a misaligned one.
  const uint64_t aligned = ~uint64_t{addresses.bytes - 1};
  for (unsigned lane = 0; lane < warpSize; ++lane)
    addresses.of[lane] = (call.sources[source][lane] + access.operation.offset) & aligned;
  return addresses;
}

/// An array's texels are stored in tiles, so that neighbours in two dimensions share a line.
uint64_t texelAddress(const jit::Texture& texture, uint64_t xBytes, uint64_t row) {
  const jit::Image& image = texture.levels[0];
  if (texture.dimensions < 2) return image.address + row * image.pitch + xBytes;
  return image.address + row / sectorsPerLine * sectorsPerLine * image.pitch +
         xBytes / sectorBytes * lineBytes + row % sectorsPerLine * sectorBytes +
         xBytes % sectorBytes;
}

/// The texel that a coordinate names on one axis, or `step` past the first of those it blends.
uint64_t texelIndex(const jit::Texture& texture, const ir::Operation& operation, uint64_t bits,
                    unsigned axis, uint32_t size, unsigned step) {
  double place = static_cast<int32_t>(bits);
  if (isFloat(operation.sourceType)) {
    place = std::bit_cast<float>(static_cast<uint32_t>(bits));
    if (texture.normalizesCoordinates)
      place =
          size * (texture.addressModes[axis] == jit::AddressMode::Wrap ? place - std::floor(place)
                                                                       : place);
    if (texture.blendsTexels) place += step - 0.5;
  }
  return place >= 0 ? static_cast<uint64_t>(std::min<double>(place, size - 1)) : 0;
}

} // namespace

Footprint FootprintFinder::find(const Decoded& instruction, const jit::NativeCall& call) {
  const Access& access = *(access_ = &grid_.kernel->accesses[instruction.access]);
  const ir::Operation& operation = access.operation;
  const size_t first = transactions_.size();
  const unsigned lane = std::countr_zero(call.mask);
  footprint_ = {.kind = instruction.kind};

  switch (operation.op) {
  case Op::AsyncCopy: {
    LaneAddresses from = addressesOf(call, 1, access);
    for (unsigned at = 0; call.sources.size() > 2 && at < warpSize; ++at)
      if (call.sources[2][at] == 0) from.lanes &= ~(1U << at);
    addShared(addressesOf(call, 0, access));
    if (from.lanes != 0) addGlobal(from);
    break;
  }
  case Op::BulkCopy:
    forEachBit(call.mask, [&](unsigned at) {
      const uint64_t bytes = std::min<uint64_t>(call.sources[2][at], chip_.shared.perSm);
      addRows(operation.space, call.sources[0][at], 1, bytes, 0);
      addRows(operation.modeAs<Space>(), call.sources[1][at], 1, bytes, 0);
    });
    break;
  case Op::FragmentLoad:
  case Op::FragmentStore:
    addRows(operation.space, call.sources[0][lane] + operation.offset, access.rows, access.rowBytes,
            call.sources[1][lane] * bitsOf(operation.type) / 8);
    break;
  default:
    if (instruction.kind == Kind::Texture) {
      addTexels(call);
    } else {
      LaneAddresses addresses = addressesOf(call, 0, access);
      if (access.rows != 0) addresses.lanes &= lowMask(access.rows);
      add(operation.space, addresses);
    }
  }
  footprint_.transactions = transactions_.size() - first;
  return footprint_;
}

void FootprintFinder::add(Space space, const LaneAddresses& addresses) {
  if (addresses.lanes == 0) return;
  switch (space) {
  case Space::Generic: return addGeneric(addresses);
  case Space::Global: return addGlobal(addresses);
  case Space::Cluster:
  case Space::Shared: return addShared(addresses);
  case Space::Local: return addLocal(addresses);
  case Space::Const:
  case Space::Param: return addConstant(addresses);
  }
}

void FootprintFinder::addGeneric(const LaneAddresses& addresses) {
  const bool loads = access_->use == Use::Load;
  LaneAddresses global = addresses;
  for (const Space space : {Space::Shared, Space::Local, Space::Param}) {
    const uint64_t window = jit::windowOf(space, grid_.kernel->probed.addressBits);
    LaneAddresses inside = addresses;
    inside.lanes = 0;
    for (unsigned lane = 0; lane < warpSize; ++lane)
      inside.lanes |= uint32_t{(inside.of[lane] -= window) < jit::windowBytes} << lane;
    if ((inside.lanes &= addresses.lanes) == 0) continue;
    global.lanes &= ~inside.lanes;
    // Parameters are as near as shared memory.
    space == Space::Local ? addLocal(inside) : addShared(inside);
    if (global.lanes != 0) continue;
    if (space == Space::Local)
      footprint_.kind = loads ? Kind::LocalLoad : Kind::LocalStore;
    else
      footprint_.kind = isAtomic() ? Kind::SharedAtomic
                        : loads    ? Kind::SharedLoad
                                   : Kind::SharedStore;
  }
  if (global.lanes != 0) addGlobal(global);
}

void FootprintFinder::addShared(const LaneAddresses& addresses) {
  const Passes passes = countPasses(chip_, addresses, isAtomic());
  footprint_.passes.taken += passes.taken;
  footprint_.passes.needed += passes.needed;
  if (isAtomic()) footprint_.collisions += countRounds(addresses, {});
}

void FootprintFinder::addConstant(const LaneAddresses& addresses) {
  const size_t first = transactions_.size();
  const bool isNarrow =
      access_->operation.space == Space::Param || hasNarrowAddresses(chip_, grid_);
  forEachBit(addresses.lanes, [&](unsigned lane) {
    const uint64_t address =
        isNarrow ? uint32_t(addresses.of[lane]) : addresses.of[lane] - grid_.memoryBase;
    const std::span seen = std::span(transactions_).subspan(first);
    if (std::ranges::find(seen, address, &Transaction::line) == seen.end())
      transactions_.push_back({address});
  });
  footprint_.passes = {static_cast<uint16_t>(transactions_.size() - first), 1};
}

// The words of a warp's threads are interleaved, so lanes at one address make one line.
void FootprintFinder::addLocal(const LaneAddresses& addresses) {
  const bool calls = grid_.kernel->listing.functions.size() > 1;
  const uint64_t frame =
      roundUp(grid_.kernel->usage.stackBytes + (calls ? grid_.launch.stackBytes : 0), wordBytes);
  const uint64_t base = localBase + position_ * frame * warpSize;
  LaneAddresses words;
  words.lanes = addresses.lanes;
  words.bytes = std::min(addresses.bytes, wordBytes);
  for (unsigned offset = 0; offset < addresses.bytes; offset += wordBytes) {
    for (unsigned lane = 0; lane < warpSize; ++lane) {
      const uint64_t address = (addresses.of[lane] + offset) % jit::windowBytes;
      words.of[lane] =
          base + (address / wordBytes * warpSize + lane) * wordBytes + address % wordBytes;
    }
    coalesce(chip_.micro->l1.coalescing, words, transactions_);
  }
  footprint_.bytesWanted += std::popcount(addresses.lanes) * addresses.bytes;
}

void FootprintFinder::addGlobal(LaneAddresses addresses) {
  const uint64_t base = grid_.memoryBase;
  if (hasNarrowAddresses(chip_, grid_))
    for (uint64_t& address : addresses.of) address = static_cast<uint32_t>(address);
  else
    for (uint64_t& address : addresses.of) address -= base;

  const size_t first = transactions_.size();
  const bool isFetch = footprint_.kind == Kind::Texture || access_->isReadOnly;
  coalesce(isFetch ? arch::Coalescing::Sectors : chip_.micro->l1.coalescing, addresses,
           transactions_);
  const std::span made = std::span(transactions_).subspan(first);
  if (isAtomic()) footprint_.collisions += countRounds(addresses, made);
  const uint64_t address = made.front().line * lineBytes;
  if (address >= grid_.memoryBytes || grid_.isOnHost(base + address))
    for (Transaction& transaction : made) transaction.isRemote = true;
  footprint_.bytesWanted += std::popcount(addresses.lanes) * addresses.bytes;
}

/// For an op that moves a block of memory, however its lanes share it out.
void FootprintFinder::addRows(Space space, uint64_t start, uint64_t rows, uint64_t rowBytes,
                              uint64_t pitch) {
  LaneAddresses pieces{};
  pieces.bytes = std::bit_floor(std::clamp<uint64_t>(rowBytes, 1, access_->bytes));
  unsigned lane = 0;
  const auto flush = [&] {
    pieces.lanes = lowMask(std::exchange(lane, 0));
    add(space, pieces);
  };
  for (uint64_t row = 0; row < rows; ++row) {
    for (uint64_t offset = 0; offset < rowBytes; offset += pieces.bytes) {
      pieces.of[lane++] = (start + row * pitch + offset) & ~uint64_t{pieces.bytes - 1};
      if (lane == warpSize) flush();
    }
  }
  flush();
}

/// Takes every lane to use the first one's texture, at its largest level.
void FootprintFinder::addTexels(const jit::NativeCall& call) {
  const ir::Operation& operation = access_->operation;
  const jit::Texture* texture = jit::findTexture(call.sources[0][std::countr_zero(call.mask)]);
  if (!texture) return;
  const auto form = ir::detailAs<ir::TextureForm>(operation);
  const jit::Image& image = texture->levels[0];
  const bool isSurface = operation.op != Op::TextureFetch && operation.op != Op::TextureGather;
  const unsigned texelBytes = texture->format.bytes();
  const unsigned xScale = isSurface && !form.formatted ? 1 : texelBytes;
  const std::array<uint32_t, 3> sizes{image.width * (texelBytes / xScale), image.height,
                                      image.slices};
  const unsigned corners =
      texture->blendsTexels && !isSurface ? 1U << std::min<unsigned>(form.dimensions, 2) : 1;

  const size_t first = transactions_.size();
  for (unsigned corner = 0; corner < corners; ++corner) {
    LaneAddresses texels{.lanes = static_cast<uint32_t>(call.mask), .bytes = texelBytes};
    forEachBit(call.mask, [&](unsigned lane) {
      std::array<uint64_t, 3> place{};
      for (unsigned axis = 0; axis < form.dimensions; ++axis)
        place[axis] =
            texelIndex(*texture, operation, call.sources[form.firstCoordinate() + axis][lane], axis,
                       sizes[axis], corner >> axis & 1);
      if (form.layered) place[2] = std::min<uint64_t>(call.sources[1][lane], image.slices - 1);
      texels.of[lane] = texelAddress(*texture, place[0] * xScale / texelBytes * texelBytes,
                                     place[2] * image.height + place[1]);
    });
    addGlobal(texels);
  }
  // The corners mostly lie in the same lines.
  size_t end = first;
  for (size_t at = first; at < transactions_.size(); ++at) {
    const std::span kept = std::span(transactions_).subspan(first, end - first);
    if (const auto same = std::ranges::find(kept, transactions_[at].line, &Transaction::line);
        same != kept.end())
      same->sectors |= transactions_[at].sectors;
    else
      transactions_[end++] = transactions_[at];
  }
  transactions_.resize(end);
  footprint_.bytesWanted /= corners;
}

} // namespace heddle::timing
