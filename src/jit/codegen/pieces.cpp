#include "jit/codegen/pieces.h"

#include "jit/ops/vectors.h"

#include <algorithm>

namespace heddle::jit {

Vals Pieces::load(unsigned lanes) const {
  const unsigned length = footprint_.pieceLength(), bits = 8 * elements_.bytes;
  Vals pieces, results;
  for (const Val pointer : pointers_)
    pieces.push_back(builder_.load(HostType::integer(bits, length), pointer, access_));

  const unsigned chunkLanes = std::min(lanes, builder_.host().vectorBits / bits);
  for (unsigned element = 0; element < elements_.count; ++element) {
    Vals chunks;
    for (unsigned first = 0; first < lanes; first += chunkLanes) {
      std::vector<Source> sources;
      for (unsigned lane = first; lane < first + chunkLanes; ++lane) {
        const auto [piece, position] = footprint_.placeOf(lane, element);
        sources.push_back({piece, position});
      }
      chunks.push_back(pickLanes(pieces, sources));
    }
    results.push_back(concatenate(chunks));
  }
  return results;
}

void Pieces::storeLast(const Vals& data, Val mask) const {
  const Val bin = builder_.offset(group_.context, offsetof(Context, discarded));
  for (size_t element = 0; element < data.size(); ++element)
    builder_.store(lastActive(data[element], mask),
                   group_.lanes == 1 ? select(mask, pointers_[element], bin) : pointers_[element],
                   access_);
}

void Pieces::store(const Vals& data, Val mask) const {
  const unsigned length = footprint_.pieceLength(), lanes = group_.lanes;
  const unsigned chunkLanes = std::min(lanes, builder_.host().vectorBits / 8 / elements_.bytes);
  // For each place in each piece: what goes there, and from which lane if any.
  std::vector sources(pointers_.size(), std::vector<Source>(length));
  std::vector owners(pointers_.size(), std::vector<int>(length, -1));
  Vals chunks;
  for (unsigned element = 0; element < elements_.count; ++element) {
    for (unsigned lane = 0; lane < lanes; ++lane) {
      if (lane % chunkLanes == 0)
        chunks.push_back(slice(splat(data[element], lanes), lane, chunkLanes));
      const auto [piece, position] = footprint_.placeOf(lane, element);
      sources[piece][position] = {static_cast<unsigned>(chunks.size() - 1), lane % chunkLanes};
      owners[piece][position] = static_cast<int>(lane);
    }
  }

  Vals vectors, owned;
  bool isDense = true;
  for (size_t piece = 0; piece < pointers_.size(); ++piece) {
    const size_t first = std::ranges::find_if(owners[piece], [](int lane) { return lane >= 0; }) -
                         owners[piece].begin();
    std::vector<int64_t> isOwned;
    for (unsigned position = 0; position < length; ++position) {
      if (isOwned.emplace_back(owners[piece][position] >= 0) != 0) continue;
      sources[piece][position] = sources[piece][first];
      owners[piece][position] = owners[piece][first];
      isDense = false;
    }
    vectors.push_back(pickLanes(chunks, sources[piece]));
    owned.push_back(builder_.integers(1, isOwned));
  }
  auto storeAll = [&](Val lanes, const Access& access) {
    for (size_t piece = 0; piece < vectors.size(); ++piece)
      builder_.maskedStore(
          vectors[piece], pointers_[piece],
          lanes.constant() ? owned[piece] : shuffle(lanes, owners[piece]) & owned[piece], access);
  };
  Access streaming = access_;
  streaming.alignment = length * elements_.bytes;
  streaming.isStreaming = true;
  const Val isFull = ~anyLane(~mask), all = group_.fullMask(), never = isFull.like(0);
  // A mask is costly to spread out, and without AVX-512 to use on memory that others share.
  const bool isMaskCheap = (builder_.host().avx512 || access_.isPrivate()) &&
                           ((isDense && elements_.count == 1) || group_.plan.isLarge());
  builder_.ifElse(
      isDense ? isFull & streams() : never, [&] { storeAll(all, streaming); },
      [&] {
        builder_.ifElse(
            isMaskCheap ? never : isFull, [&] { storeAll(all, access_); },
            [&] { storeAll(mask, access_); });
      });
}

/// Only whole, aligned vectors can go past the caches.
Val Pieces::streams() const {
  const unsigned bytes = footprint_.pieceLength() * elements_.bytes;
  if (access_.aliasClass != AliasClass::Global || 8 * bytes != builder_.host().vectorBits)
    return builder_.integer(1, 0);
  const Val isWanted = group_.follows(Tactic::Streaming);
  if (isWanted.constant()) return isWanted;
  Val lowBits = builder_.integer(64, 0);
  for (const Val pointer : pointers_) lowBits = lowBits | bitcast(pointer, lowBits.type());
  return isWanted & equal(lowBits & (bytes - 1), lowBits.like(0));
}

} // namespace heddle::jit
