// Texture fetches and gathers.
#include "ir/texture.h"
#include "jit/texture_unit/texel_reader.h"

#include <cmath>

namespace heddle::jit {
namespace batch {
namespace {

using ir::MipSelection;

/// Reads the texels around a position in one slice. `adjust` may move each first.
template <class Adjust>
void readCorners(const Batch& batch, const TexelReader& reader, const Neighbours& x,
                 const Neighbours& y, Ints wanted, Corners& corners, const Adjust& adjust) {
  for (unsigned i = 0; i < 4; ++i) {
    Ints column = i & 1 ? x.high : x.low, row = i & 2 ? y.high : y.low;
    const Ints slice = adjust(column, row);
    reader.read(batch, column, row, slice, wanted, corners[i]);
  }
}

/// Sets every result. The channels that the texture lacks are zero.
template <class ChannelOf>
void setResults(const NativeCall& call, const Batch& batch, const TexelReader& reader,
                const ChannelOf& channelOf) {
  for (unsigned i = 0; i < call.results.size(); ++i)
    batch.setResult(i, i < reader.channels() ? channelOf(i) : Ints{});
}

/// Most fetches are from a buffer, or from a line or plane of one level, and have no offsets.
bool isPlain(const ir::Operation& operation, const ir::TextureForm& form, const Texture& texture) {
  return operation.op == ir::Op::TextureFetch && form.dimensions <= 2 && !form.layered &&
         !form.hasOffsets && !form.comparesDepth && form.mip == MipSelection::Base &&
         texture.levels.size() == 1 &&
         (operation.sourceType == ir::Type::S32 ||
          (texture.dimensions > 0 && texture.dimensions < 3));
}

void samplePlain(const NativeCall& call, const Texture& texture, const TexelReader& reader,
                 const Batch& batch) {
  Ints x = batch.source(1), y = call.sources.size() > 2 ? batch.source(2) : Ints{};
  if (call.operation.sourceType == ir::Type::F32) {
    const auto width = static_cast<int>(reader.image().width);
    const auto height = static_cast<int>(reader.image().height);
    const AddressMode xMode = texture.addressModes[0], yMode = texture.addressModes[1];
    x = fixedPoint(Floats(x), width, xMode, coordinateBits(texture));
    y = fixedPoint(Floats(y), height, yMode, coordinateBits(texture));
    if (texture.blendsTexels) {
      const Neighbours xs = neighbours(x, Ints{}, width, xMode);
      const Neighbours ys = neighbours(y, Ints{}, height, yMode);
      const auto weights = bilinearWeights(Ints{} + wholeWeight, xs.highWeight, ys.highWeight);
      Corners corners;
      readCorners(batch, reader, xs, ys, batch.isActive, corners,
                  [](Ints, Ints) { return Ints{}; });
      return setResults(call, batch, reader, [&](unsigned channel) {
        Blend blend;
        blend.add(corners, channel, weights, reader.kind(channel));
        return blend.result(reader.kind(channel), texture.format);
      });
    }
    x = nearest(x, Ints{}, width, xMode);
    y = nearest(y, Ints{}, height, yMode);
  }
  Texels texels;
  reader.read(batch, x, y, Ints{}, batch.isActive, texels);
  setResults(call, batch, reader, [&](unsigned i) { return reader.present(texels[i], i); });
}

/// Any fetch or gather, for one batch.
class Sampler {
public:
  Sampler(const NativeCall& call, const Texture& texture, TexelReader& reader, const Batch& batch)
      : call_(call), texture_(texture), reader_(reader), batch_(batch),
        form_(ir::detailAs<ir::TextureForm>(call.operation)),
        isGather_(call.operation.op == ir::Op::TextureGather) {}

  void run() {
    readOperands();
    if (call_.operation.sourceType == ir::Type::S32)
      fetchByIndex();
    else if (texture_.dimensions > 0)
      sample();
    for (size_t i = 0; i < call_.results.size(); ++i) batch_.setResult(i, results_[i]);
  }

private:
  Vector3 vectorAt(unsigned first) const {
    const auto part = [&](unsigned axis) {
      return axis < form_.dimensions ? Floats(batch_.source(first + axis)) : Floats{};
    };
    return {part(0), part(1), part(2)};
  }

  void readOperands() {
    position_ = vectorAt(form_.firstCoordinate());
    if (form_.layered && texture_.isLayered) {
      const unsigned faces = texture_.isCube ? 6 : 1, last = texture_.levels[0].slices / faces - 1;
      if (call_.operation.sourceType == ir::Type::S32 && form_.mip != MipSelection::Level)
        hasLayer_ = Words(batch_.source(1)) <= last;
      firstSlice_ = Ints(lesser(Words(batch_.source(1)), Words{} + last) * faces);
    }
    if (form_.cube && texture_.isCube) {
      face_ = faceOf(position_);
      position_ = project(position_, face_);
    }
    // CUDA makes no depth textures, and the others ignore a depth.
    const size_t firstOffset = call_.sources.size() - form_.comparesDepth - form_.dimensions;
    for (unsigned axis = 0; form_.hasOffsets && axis < form_.dimensions; ++axis)
      offsets_[axis] = batch_.source(firstOffset + axis) << 28 >> 28;
  }

  std::array<int, 3> sizes() const {
    const Image& image = reader_.image();
    return {static_cast<int>(image.width), static_cast<int>(image.height),
            texture_.dimensions == 3 ? static_cast<int>(image.slices) : 1};
  }

  /// Makes the texels at `index` the results of the `wanted` lanes.
  void take(const std::array<Ints, 3>& index, Ints wanted) {
    Texels texels;
    reader_.read(batch_, index[0], index[1], firstSlice_ + face_ + index[2], wanted, texels);
    for (unsigned i = 0; i < reader_.channels(); ++i)
      results_[i] = wanted ? reader_.present(texels[i], i) : results_[i];
  }

  /// Integer coordinates bypass the address modes. They are clamped if a level is given.
  void fetchByIndex() {
    const bool hasLevel = form_.mip == MipSelection::Level;
    // A buffer ignores its level.
    const Ints levels =
        hasLevel && texture_.dimensions > 0 ? batch_.source(form_.afterCoordinates()) : Ints{};
    for (int level = 0; level < (hasLevel ? std::ssize(texture_.levels) : 1); ++level) {
      reader_.selectLevel(level);
      std::array<Ints, 3> index;
      for (unsigned axis = 0; axis < 3; ++axis)
        index[axis] =
            applyAddressMode(Ints(Words(position_[axis]) + Words(offsets_[axis])), sizes()[axis],
                             hasLevel ? AddressMode::Clamp : AddressMode::Border);
      take(index, batch_.isActive & hasLayer_ & (levels == level));
    }
  }

  /// A gradient in texels of the first level.
  Vector3 gradient(unsigned first) const {
    Vector3 step = vectorAt(first);
    if (form_.cube) {
      const auto [s, t, out] = toFace(vectorAt(form_.firstCoordinate()), face_);
      const auto [ds, dt, dOut] = toFace(step, face_);
      step = {(ds - s / out * dOut) / (2 * out), (dt - t / out * dOut) / (2 * out), Floats{}};
    }
    const Image& image = texture_.levels[0];
    return {step[0] * static_cast<float>(image.width), step[1] * static_cast<float>(image.height),
            step[2] * static_cast<float>(image.slices)};
  }

  /// The level of detail, with a fraction as a weight has.
  Ints levelOfDetail() const {
    const unsigned next = form_.afterCoordinates();
    Floats level{};
    if (form_.mip == MipSelection::Level) level = Floats(batch_.source(next));
    if (form_.mip == MipSelection::Gradients) {
      level = footprint(gradient(next), gradient(next + form_.dimensions));
      for (unsigned lane = 0; lane < lanes; ++lane)
        level[lane] = std::log2(level[lane]) + 0.5F / wholeWeight;
    }
    const auto fixed = [](Floats x) { return roundDown(within(x, -64.0F, 64.0F) * wholeWeight); };
    Ints result = form_.mip == MipSelection::Base
                      ? Ints{}
                      : fixed(level) + fixed(Floats{} + texture_.levelBias);
    result = lesser(greater(result, fixed(Floats{} + texture_.minLevel)),
                    fixed(Floats{} + texture_.maxLevel));
    if (!texture_.blendsLevels) result = (result + wholeWeight / 2) & -wholeWeight;
    return within(result, 0, static_cast<int>(texture_.levels.size() - 1) * wholeWeight);
  }

  void sample() {
    const int levels = isGather_ ? 1 : static_cast<int>(texture_.levels.size());
    const bool blends =
        !isGather_ && (texture_.blendsTexels || (levels > 1 && texture_.blendsLevels));
    const Ints detail = levels > 1 ? levelOfDetail() : Ints{};
    for (int level = 0; level < levels; ++level) {
      const Ints distance = detail - level * wholeWeight;
      const Ints weight =
          greater(wholeWeight - greater(distance, -distance), Ints{}) & batch_.isActive;
      if (!any(weight)) continue;
      reader_.selectLevel(level);
      locate(isGather_ || texture_.blendsTexels);
      if (blends || isGather_)
        sampleAround(weight);
      else
        take({axes_[0].low, axes_[1].low, axes_[2].low}, weight != 0);
    }
    for (unsigned i = 0; blends && i < reader_.channels(); ++i)
      results_[i] = blends_[i].result(reader_.kind(i), texture_.format);
  }

  /// Sets `axes_` to the nearest texel, or to those on both sides.
  void locate(bool onBothSides) {
    for (unsigned axis = 0; axis < std::max(texture_.dimensions, 2U); ++axis) {
      const int size = sizes()[axis];
      const AddressMode mode = !texture_.isSeamless ? texture_.addressModes[axis]
                               : onBothSides        ? AddressMode::Border
                                                    : AddressMode::Clamp;
      const Ints fixed = fixedPoint(position_[axis], size, mode, coordinateBits(texture_));
      if (onBothSides)
        axes_[axis] = neighbours(fixed, offsets_[axis], size, mode);
      else
        axes_[axis].low = nearest(fixed, offsets_[axis], size, mode);
    }
  }

  /// Moves the texels that lie off the edge of a cube's face onto the face beyond.
  void crossEdges(Ints& x, Ints& y, Ints& face) const {
    const auto size = static_cast<float>(reader_.image().width);
    const auto centre = [&](Ints index) { return convert<Floats>(2 * index + 1) - size; };
    const Vector3 direction = fromFace({centre(x), centre(y), Floats{} + size}, face);
    face = faceOf(direction);
    const Vector3 position = project(direction, face);
    x = convert<Ints>(within(position[0] * size, 0.0F, size - 1));
    y = convert<Ints>(within(position[1] * size, 0.0F, size - 1));
  }

  /// Blends or gathers the texels around each position, a slice at a time.
  void sampleAround(Ints weight) {
    const auto& [x, y, z] = axes_;
    const Ints farWeight = weight - share(weight, wholeWeight - z.highWeight);
    for (unsigned far = 0; far < (texture_.dimensions == 3 ? 2 : 1); ++far) {
      const Ints slice = firstSlice_ + (far ? z.high : z.low);
      Corners corners;
      readCorners(batch_, reader_, x, y, weight != 0, corners, [&](Ints& column, Ints& row) {
        Ints face = face_;
        if (texture_.isSeamless) crossEdges(column, row, face);
        return slice + face;
      });
      if (isGather_) return gather(corners);
      const auto weights =
          bilinearWeights(far ? farWeight : weight - farWeight, x.highWeight, y.highWeight);
      for (unsigned i = 0; i < reader_.channels(); ++i)
        blends_[i].add(corners, i, weights, reader_.kind(i));
    }
  }

  void gather(const Corners& corners) {
    constexpr unsigned order[] = {2, 3, 1, 0};
    const unsigned channel = call_.operation.mode;
    for (unsigned i = 0; channel < reader_.channels() && i < 4; ++i) {
      results_[i] = reader_.present(corners[order[i]][channel], channel);
      if (reader_.kind(channel) == Channel::Float) results_[i] = flushDenormals(results_[i]);
    }
  }

  const NativeCall& call_;
  const Texture& texture_;
  TexelReader& reader_;
  const Batch& batch_;
  const ir::TextureForm form_;
  const bool isGather_;

  Ints firstSlice_{}, face_{}, hasLayer_ = ~Ints{};
  Vector3 position_{};
  std::array<Ints, 3> offsets_{};
  std::array<Neighbours, 3> axes_;
  std::array<Blend, 4> blends_;
  Texels results_{};
};

template <bool plain>
void sampleAll(const NativeCall& call, const Texture& texture, uint64_t mask) {
  const ir::Operation& operation = call.operation;
  const bool isGather = operation.op == ir::Op::TextureGather;
  TexelReader reader(call, texture, isGather ? operation.mode + 1 : call.results.size(),
                     operation.sourceType == ir::Type::F32);
  for (unsigned first = 0; mask != 0; first += lanes, mask >>= lanes) {
    const auto part = static_cast<int>(mask & ((1 << lanes) - 1));
    if (part == 0) continue;
    const Batch batch(call, first, part);
    if constexpr (plain)
      samplePlain(call, texture, reader, batch);
    else
      Sampler(call, texture, reader, batch).run();
  }
}

/// The same code, all inlined, in wider instructions.
template <bool plain>
[[gnu::flatten, gnu::target("avx2")]] void sampleWithAvx2(const NativeCall& call,
                                                          const Texture& texture, uint64_t mask) {
  sampleAll<plain>(call, texture, mask);
}

template <bool plain>
[[gnu::flatten, gnu::target("avx512vl,avx512dq,avx512bw")]] void
sampleWithAvx512(const NativeCall& call, const Texture& texture, uint64_t mask) {
  sampleAll<plain>(call, texture, mask);
}

template <bool plain>
void sampleOnHost(const NativeCall& call, const Texture& texture, uint64_t mask) {
  if (__builtin_cpu_supports("avx512vl")) return sampleWithAvx512<plain>(call, texture, mask);
  (__builtin_cpu_supports("avx2") ? sampleWithAvx2<plain> : sampleAll<plain>)(call, texture, mask);
}

} // namespace
} // namespace batch

void sampleTexture(const NativeCall& call, const Texture& texture, uint64_t mask) {
  if (batch::isPlain(call.operation, ir::detailAs<ir::TextureForm>(call.operation), texture))
    batch::sampleOnHost<true>(call, texture, mask);
  else
    batch::sampleOnHost<false>(call, texture, mask);
}

} // namespace heddle::jit
