#include "jit/codegen/pieces.h"

#include <algorithm>
#include <bit>

namespace heddle::jit {

Vals Pieces::load(unsigned lanes) const {
  const unsigned length = footprint_.pieceLength(), bits = 8 * elements_.bytes;
  Vals pieces, results;
  for (const Val pointer : pointers_)
    pieces.push_back(builder_.load(HostType::integer(bits, length), pointer, access_));

  // LLVM splits wide shuffles badly, so each of the host's vectors gets its own.
  const unsigned chunkLanes = std::min(lanes, builder_.host().vectorBits / bits);
  for (unsigned element = 0; element < elements_.count; ++element) {
    Vals chunks;
    for (unsigned first = 0; first < lanes; first += chunkLanes) {
      std::vector<unsigned> used;
      std::vector<int> indices;
      for (unsigned lane = first; lane < first + chunkLanes; ++lane) {
        const auto [piece, position] = footprint_.placeOf(lane, element);
        const size_t order = std::ranges::find(used, piece) - used.begin();
        if (order == used.size()) used.push_back(piece);
        indices.push_back(static_cast<int>(order * length + position));
      }
      used.resize(std::bit_ceil(used.size()), used.back());
      Vals sources;
      for (const unsigned piece : used) sources.push_back(pieces[piece]);
      chunks.push_back(shuffle(concatenate(sources), indices));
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
  std::vector sources(pointers_.size(), std::vector<int>(length, -1));
  Vals all;
  for (unsigned element = 0; element < elements_.count; ++element) {
    all.push_back(splat(data[element], lanes));
    for (unsigned lane = 0; lane < lanes; ++lane) {
      const auto [piece, position] = footprint_.placeOf(lane, element);
      sources[piece][position] = static_cast<int>(element * lanes + lane);
    }
  }
  all.resize(std::bit_ceil(all.size()), all.back());
  const Val joined = concatenate(all);

  Vals vectors, masks;
  bool isDense = true;
  for (const std::vector<int>& piece : sources) {
    std::vector<int> owners;
    std::vector<int64_t> isOwned;
    for (const int source : piece) {
      owners.push_back(source < 0 ? 0 : source % static_cast<int>(lanes));
      isOwned.push_back(source >= 0);
      isDense &= source >= 0;
    }
    vectors.push_back(shuffle(joined, piece));
    masks.push_back(shuffle(mask, owners) & builder_.integers(1, isOwned));
  }
  auto storeWhole = [&](const Access& access) {
    for (size_t piece = 0; piece < vectors.size(); ++piece)
      builder_.store(vectors[piece], pointers_[piece], access);
  };
  auto storeMasked = [&] {
    for (size_t piece = 0; piece < vectors.size(); ++piece)
      builder_.maskedStore(vectors[piece], pointers_[piece], masks[piece], access_);
  };
  Access streaming = access_;
  streaming.alignment = length * elements_.bytes;
  streaming.isStreaming = true;
  const Val isFull = isDense ? ~anyLane(~mask) : builder_.integer(1, 0);
  // Without AVX-512 a masked store to memory that others share is slow.
  const bool isMaskCheap = builder_.host().avx512 || access_.isPrivate();
  const Val skipsMask = isMaskCheap ? isFull.like(0) : isFull;
  builder_.ifElse(
      isFull & streams(), [&] { storeWhole(streaming); },
      [&] { builder_.ifElse(skipsMask, [&] { storeWhole(access_); }, storeMasked); });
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
