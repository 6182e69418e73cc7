#include "timing/sm/footprint.h"

#include "ir/async.h"
#include "ir/texture.h"
#include "jit/runtime/context.h"
#include "jit/texture.h"
#include "timing/code/classify.h"
#include "timing/sm/boxes.h"
#include "timing/sm/coalescer.h"

#include <utility>

namespace heddle::timing {

using ir::Op;
using ir::Space;
using record::Kind;
using Use = Access::Use;

namespace {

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
  case Op::AsyncCopy: addCopy(call); break;
  case Op::BulkCopy:
  case Op::TensorCopy: forEachBit(call.mask, [&](unsigned at) { addBulk(call, at); }); break;
  case Op::AsyncStore:
  case Op::AsyncReduce:
    signal(operation.space, call.sources[1][lane]);
    addShared(addressesOf(call, 0, access));
    break;
  case Op::MbarrierTest:
  case Op::MbarrierTrack:
    footprint_.barrier = (call.sources[0][lane] + operation.offset) % jit::windowBytes;
    [[fallthrough]];
  case Op::MbarrierInit:
  case Op::MbarrierArrive: footprint_.passes = {1, 1}; break;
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

void FootprintFinder::addCopy(const jit::NativeCall& call) {
  constexpr unsigned widest = 16;
  LaneAddresses to = addressesOf(call, 0, *access_), from = addressesOf(call, 1, *access_);
  addShared(to);
  for (unsigned at = 0; call.sources.size() > 2 && at < warpSize; ++at)
    if (call.sources[2][at] == 0) to.lanes &= ~(1U << at);
  // Lanes that meet in shared memory's banks fetch their sectors apart.
  for (; to.lanes != 0; to.lanes &= ~from.lanes) {
    from.lanes = to.bytes == widest ? firstServed(to) : to.lanes;
    addGlobal(from);
  }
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
  LaneAddresses global = addresses;
  for (uint32_t rest = addresses.lanes; rest != 0;) {
    const unsigned addressBits = grid_.kernel->probed.addressBits;
    const uint64_t first = addresses.of[std::countr_zero(rest)];
    const Space space = jit::spaceAt(first, addressBits);
    rest &= rest - 1;
    if (space == Space::Global) continue;
    const uint64_t window = first / jit::windowBytes * jit::windowBytes;
    LaneAddresses inside = addresses;
    inside.lanes = 0;
    for (unsigned lane = 0; lane < warpSize; ++lane)
      inside.lanes |= uint32_t{(inside.of[lane] -= window) < jit::windowBytes} << lane;
    inside.lanes &= addresses.lanes;
    rest &= ~inside.lanes;
    footprint_.isInOtherBlock |=
        isShared(space) &&
        window != jit::windowOf(Space::Shared, addressBits) + place_.rank * jit::windowBytes;
    global.lanes &= ~inside.lanes;
    // Parameters are as near as shared memory.
    space == Space::Local ? addLocal(inside) : addShared(inside);
    if (global.lanes == 0)
      footprint_.kind = kindOf(access_->use, space == Space::Local ? space : Space::Shared);
  }
  if (global.lanes != 0) addGlobal(global);
}

void FootprintFinder::addShared(const LaneAddresses& addresses) {
  const Passes passes = countPasses(chip_, addresses, isAtomic() && !access_->countsLanes);
  footprint_.passes.taken += passes.taken;
  footprint_.passes.needed += passes.needed;
  if (isAtomic() && passes.taken != passes.needed)
    footprint_.collisions += countRounds(addresses, {});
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
  const uint64_t base = localBase + place_.position * frame * warpSize;
  LaneAddresses words;
  words.lanes = addresses.lanes;
  words.bytes = std::min(addresses.bytes, wordBytes);
  for (unsigned offset = 0; offset < addresses.bytes; offset += wordBytes) {
    for (unsigned lane = 0; lane < warpSize; ++lane) {
      const uint64_t address = (addresses.of[lane] + offset) % jit::windowBytes;
      words.of[lane] =
          base + (address / wordBytes * warpSize + lane) * wordBytes + address % wordBytes;
    }
    const size_t first = transactions_.size();
    coalesce(chip_.micro->l1.coalescing, words, transactions_);
    footprint_.linePasses += transactions_.size() > first; // Each lane has a bank of its own.
  }
  footprint_.bytesWanted += countLanes(addresses.lanes) * addresses.bytes;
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
  markRemote(made);
  const bool areWhole = std::ranges::all_of(
      made, [](const Transaction& transaction) { return transaction.bytes == lineBytes; });
  if (chip_.micro->l1.tagsPerPass == 0 || areWhole || footprint_.kind == Kind::Texture ||
      (made.size() == 1 && addresses.bytes <= wordBytes))
    footprint_.linePasses += made.size();
  else
    footprint_.linePasses += countPasses(chip_, addresses, false).taken;
  footprint_.bytesWanted += countLanes(addresses.lanes) * addresses.bytes;
}

void FootprintFinder::markRemote(std::span<Transaction> made) const {
  const uint64_t address = made.front().line * lineBytes;
  if (address >= grid_.memoryBytes || ledger_.isOnHost(grid_.memoryBase + address))
    for (Transaction& transaction : made) transaction.isRemote = true;
}

void FootprintFinder::signal(Space space, uint64_t barrier) {
  footprint_.barrier = barrier % jit::windowBytes;
  if (space != Space::Cluster) return;
  const unsigned rank = barrier / jit::windowBytes % ir::maxClusterBlocks;
  footprint_.ranks = 1 << rank;
  footprint_.isInOtherBlock = rank != place_.rank;
}

void FootprintFinder::addBulk(const jit::NativeCall& call, unsigned lane) {
  const ir::Operation& operation = access_->operation;
  const bool isLoad = access_->use == Use::AsyncCopy;
  if (isLoad) signal(operation.space, call.sources.back()[lane]);
  if (ir::detailAs<ir::BulkForm>(operation).multicasts)
    footprint_.ranks = call.sources[call.sources.size() - 2][lane];
  if (operation.op == Op::TensorCopy) return addBox(call, lane);
  const uint64_t bytes = std::min<uint64_t>(call.sources[2][lane], chip_.shared.perSm);
  if (!isLoad || !isShared(operation.modeAs<Space>()))
    return addSpan(call.sources[isLoad ? 1 : 0][lane], bytes);
  footprint_.passes.needed = footprint_.passes.taken += ceilDiv(bytes, lineBytes);
}

/// Running the copy reports a tensor map that is out of reach or invalid.
void FootprintFinder::addBox(const jit::NativeCall& call, unsigned lane) {
  const std::optional<ir::TensorMap> map = readTensorMap(grid_, call.sources[1][lane]);
  if (!map) return;
  std::array<int32_t, ir::TensorMap::maxRank> corner{};
  for (unsigned axis = 0; axis < corner.size() && 2 + axis < call.sources.size(); ++axis)
    corner[axis] = static_cast<int32_t>(call.sources[2 + axis][lane]);
  forEachRow(*map, corner, chip_.shared.perSm,
             [this](uint64_t address, uint64_t bytes) { addSpan(address, bytes); });
}

/// Global memory that the copy engine moves.
void FootprintFinder::addSpan(uint64_t address, uint64_t bytes) {
  const size_t first = transactions_.size();
  cover(address - grid_.memoryBase, bytes, transactions_);
  const std::span made = std::span(transactions_).subspan(first);
  if (!made.empty()) markRemote(made);
  footprint_.linePasses += made.size();
  footprint_.bytesWanted += bytes;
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
  footprint_.linePasses = corners;
}

} // namespace heddle::timing
