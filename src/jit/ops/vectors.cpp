#include "jit/ops/vectors.h"

#include <fmt/core.h>

#include <algorithm>
#include <bit>

namespace heddle::jit {

Val inPieces(unsigned lanes, const Vals& sources, const std::function<Val(const Vals&)>& emit) {
  const unsigned total = std::ranges::max(sources, {}, &Val::lanes).lanes();
  Vals results;
  for (unsigned first = 0; first < total; first += lanes) {
    std::vector<int> indices(lanes);
    for (unsigned i = 0; i < lanes; ++i)
      indices[i] = first + i < total ? static_cast<int>(first + i) : -1;
    Vals pieces;
    for (const Val source : sources)
      pieces.push_back(source.lanes() == lanes ? source : shuffle(source, indices));
    results.push_back(emit(pieces));
  }
  return slice(concatenate(results), 0, total);
}

Val Avx512::operator()(const Vals& sources) const {
  Builder& builder = sources[0].builder();
  const unsigned lanes = 512 / sources[0].bits();
  const std::string intrinsic =
      fmt::format("llvm.x86.avx512.{}.{}.512", name, lanes == 16 ? "ps" : "pd");
  // Two estimates take a mask without saying so in their names.
  const bool isMasked = name.starts_with("mask.") || name.ends_with("14");
  return inPieces(lanes, sources, [&](Vals arguments) {
    if (control) arguments.push_back(builder.integer(32, *control));
    if (isMasked)
      arguments.insert(arguments.end(), {arguments[0].like(0), builder.integer(lanes, -1)});
    if (rounding) arguments.push_back(builder.integer(32, *rounding));
    return builder.intrinsic(intrinsic, {}, arguments);
  });
}

Val pickLanes(const Vals& vectors, std::span<const Source> sources) {
  std::vector<unsigned> used;
  std::vector<int> indices;
  for (const auto [vector, lane] : sources) {
    const size_t order = std::ranges::find(used, vector) - used.begin();
    if (order == used.size()) used.push_back(vector);
    indices.push_back(static_cast<int>(order * vectors[0].lanes() + lane));
  }
  used.resize(std::bit_ceil(used.size()), used.back());
  Vals parts;
  for (const unsigned vector : used) parts.push_back(vectors[vector]);
  return shuffle(concatenate(parts), indices);
}

Val lookUp(Val table, Val indices) {
  Builder& builder = table.builder();
  const bool isWide = builder.host().avx512;
  const unsigned lanes = builder.host().vectorBits / table.bits(), half = table.lanes() / 2;
  if (indices.lanes() != lanes)
    return inPieces(lanes, {indices}, [&](const Vals& piece) { return lookUp(table, piece[0]); });
  const char letter = table.bits() == 64 ? 'q' : 'd';
  if (!isWide && table.lanes() == lanes)
    return builder.intrinsic("llvm.x86.avx2.permd", {table, indices});
  if (isWide && half <= lanes)
    return builder.intrinsic(
        fmt::format("llvm.x86.avx512.vpermi2var.{}.512", letter),
        {slice(table, 0, lanes), indices, slice(table, table.lanes() - lanes, lanes)});
  // The upper bits of an index choose among the results for each part.
  return select(equal(indices & half, indices.like(0)), lookUp(slice(table, 0, half), indices),
                lookUp(slice(table, half, half), indices));
}

Val splitLanes(Val a, unsigned parts) {
  return bitcast(a, HostType::integer(a.bits() / parts, a.lanes() * parts));
}

Val joinLanes(Val a, unsigned parts) {
  return bitcast(a, HostType::integer(a.bits() * parts, a.lanes() / parts));
}

} // namespace heddle::jit
