// Texture fetches and gathers.
#include "ir/texture.h"
#include "jit/texture_unit/texel_reader.h"

#include <cmath>

namespace heddle::jit {
namespace batch {
namespace {

using ir::MipSelection;

constexpr std::array<std::byte, 16> zeroTexel{};

class Sampler {
public:
  Sampler(const NativeCall& call, const Texture& texture)
      : call_(call), texture_(texture), form_(ir::detailAs<ir::TextureForm>(call.operation)),
        isGather_(call.operation.op == ir::Op::TextureGather),
        reader_(call, texture, isGather_ ? call.operation.mode + 1 : call.results.size()) {}

  /// Serves the lanes from `firstLane` whose bits are set in `mask`.
  void run(unsigned firstLane, unsigned mask) {
    reader_.firstLane = firstLane;
    isActive_ = (Ints{1, 2, 4, 8, 16, 32, 64, 128} & static_cast<int>(mask)) != 0;
    readOperands();
    for (Ints& channel : results_) channel = Ints{};
    if (call_.operation.sourceType == ir::Type::S32)
      fetchByIndex();
    else if (texture_.dimensions > 0)
      sample();
    for (size_t i = 0; i < call_.results.size(); ++i) writeResult(call_.results[i], results_[i]);
  }

private:
  Ints source(unsigned index) const {
    std::array<Ints, 2> halves;
    std::memcpy(halves.data(), &call_.sources[index][reader_.firstLane], sizeof halves);
    return __builtin_shufflevector(halves[0], halves[1], 0, 2, 4, 6, 8, 10, 12, 14);
  }

  void writeResult(NativeCall::Lanes& result, Ints value) const {
    const std::array<Ints, 2> halves{
        __builtin_shufflevector(value, Ints{}, 0, 8, 1, 8, 2, 8, 3, 8),
        __builtin_shufflevector(value, Ints{}, 4, 8, 5, 8, 6, 8, 7, 8)};
    uint64_t* const first = &result[reader_.firstLane];
    if (!any(~isActive_)) {
      std::memcpy(first, &halves[0], sizeof(Ints));
      std::memcpy(first + lanes / 2, &halves[1], sizeof(Ints));
      return;
    }
    for (unsigned lane = 0; lane < lanes; ++lane)
      if (isActive_[lane] != 0) first[lane] = static_cast<uint32_t>(value[lane]);
  }

  Vector3 vectorAt(unsigned first) const {
    const auto part = [&](unsigned axis) {
      return axis < form_.dimensions ? Floats(source(first + axis)) : Floats{};
    };
    return {part(0), part(1), part(2)};
  }

  void readOperands() {
    position_ = vectorAt(form_.firstCoordinate());
    firstSlice_ = face_ = Ints{};
    if (form_.layered && texture_.isLayered) {
      const unsigned faces = texture_.isCube ? 6 : 1, last = texture_.levels[0].slices / faces - 1;
      firstSlice_ = Ints(lesser(Words(source(1)), Words{} + last) * faces);
    }
    if (form_.cube && texture_.isCube) {
      face_ = faceOf(position_);
      position_ = project(position_, face_);
    }
    for (unsigned axis = 0; form_.hasOffsets && axis < form_.dimensions; ++axis)
      offsets_[axis] = source(call_.sources.size() - form_.dimensions + axis) << 28 >> 28;
  }

  std::array<int, 3> sizes() const {
    const Image& image = reader_.image();
    return {static_cast<int>(image.width), static_cast<int>(image.height),
            texture_.dimensions == 3 ? static_cast<int>(image.slices) : 1};
  }

  /// Makes the texels at `index` the results of the `wanted` lanes.
  void take(const std::array<Ints, 3>& index, Ints wanted, const std::byte* border) {
    Texels texels;
    reader_.read(index[0], index[1], firstSlice_ + face_ + index[2], wanted, border, texels);
    for (unsigned i = 0; i < reader_.channels(); ++i)
      results_[i] = wanted ? reader_.present(texels[i], i) : results_[i];
  }

  /// Integer coordinates bypass the address modes. They are clamped if a level is given.
  void fetchByIndex() {
    const bool hasLevel = form_.mip == MipSelection::Level;
    const Ints levels = hasLevel ? source(form_.afterCoordinates()) : Ints{};
    for (int level = 0; level < (hasLevel ? std::ssize(texture_.levels) : 1); ++level) {
      reader_.selectLevel(level);
      std::array<Ints, 3> index;
      for (unsigned axis = 0; axis < 3; ++axis)
        index[axis] =
            applyAddressMode(Ints(Words(position_[axis]) + Words(offsets_[axis])), sizes()[axis],
                             hasLevel ? AddressMode::Clamp : AddressMode::Border);
      take(index, isActive_ & (levels == level), zeroTexel.data());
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
    if (form_.mip == MipSelection::Level) level = Floats(source(next));
    if (form_.mip == MipSelection::Gradients) {
      level = footprint(gradient(next), gradient(next + form_.dimensions));
      for (unsigned lane = 0; lane < lanes; ++lane)
        level[lane] = std::log2(level[lane]) + 0.5F / wholeWeight;
    }
    const auto fixed = [](Floats x) { return roundDown(within(x, -64.0F, 64.0F) * wholeWeight); };
    Ints result = fixed(level) + fixed(Floats{} + texture_.levelBias);
    result = lesser(greater(result, fixed(Floats{} + texture_.minLevel)),
                    fixed(Floats{} + texture_.maxLevel));
    if (!texture_.blendsLevels) result = (result + wholeWeight / 2) & -wholeWeight;
    return within(result, 0, static_cast<int>(texture_.levels.size() - 1) * wholeWeight);
  }

  void sample() {
    const int levels = isGather_ ? 1 : static_cast<int>(texture_.levels.size());
    const bool blends =
        !isGather_ && (texture_.blendsTexels || (levels > 1 && texture_.blendsLevels));
    for (unsigned i = 0; blends && i < reader_.channels(); ++i) blends_[i] = {};
    const Ints detail = levels > 1 ? levelOfDetail() : Ints{};
    for (int level = 0; level < levels; ++level) {
      const Ints distance = detail - level * wholeWeight;
      const Ints weight = greater(wholeWeight - greater(distance, -distance), Ints{}) & isActive_;
      if (!any(weight)) continue;
      reader_.selectLevel(level);
      locate(isGather_ || texture_.blendsTexels);
      if (blends || isGather_)
        sampleAround(weight);
      else
        take({axes_[0].low, axes_[1].low, axes_[2].low}, weight != 0, texture_.border.data());
    }
    for (unsigned i = 0; blends && i < reader_.channels(); ++i)
      results_[i] = reader_.isFraction(i) ? normalizeBlend(results_[i], texture_.format)
                                          : blends_[i].result(reader_.isHalf(i));
  }

  /// Sets `axes_` to the nearest texel, or to those on both sides.
  void locate(bool onBothSides) {
    for (unsigned axis = 0; axis < texture_.dimensions; ++axis) {
      const int size = sizes()[axis];
      const AddressMode mode = !texture_.isSeamless ? texture_.addressModes[axis]
                               : onBothSides        ? AddressMode::Border
                                                    : AddressMode::Clamp;
      const Ints fixed = fixedPoint(position_[axis], size, mode, texture_.normalizesCoordinates);
      if (onBothSides)
        axes_[axis] = neighbours(fixed, offsets_[axis], size, mode);
      else
        axes_[axis].low =
            applyAddressMode((fixed >> (fractionBits + 1)) + offsets_[axis], size, mode);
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
    const unsigned count = texture_.dimensions == 1 && !isGather_ ? 2 : 4;
    const Ints farWeight = share(weight, z.highWeight);
    for (unsigned far = 0; far < (texture_.dimensions == 3 ? 2 : 1); ++far) {
      const auto weights =
          bilinearWeights(far ? farWeight : weight - farWeight, x.highWeight, y.highWeight);
      std::array<Texels, 4> corners;
      for (unsigned i = 0; i < count; ++i) {
        Ints column = i & 1 ? x.high : x.low, row = i & 2 ? y.high : y.low, face = face_;
        if (texture_.isSeamless) crossEdges(column, row, face);
        reader_.read(column, row, firstSlice_ + face + (far ? z.high : z.low), weight != 0,
                     texture_.border.data(), corners[i]);
      }
      isGather_ ? gather(corners) : blend(corners, weights, count);
    }
  }

  void gather(const std::array<Texels, 4>& corners) {
    constexpr unsigned order[] = {2, 3, 1, 0};
    const unsigned channel = call_.operation.mode;
    for (unsigned i = 0; channel < reader_.channels() && i < 4; ++i)
      results_[i] = reader_.present(corners[order[i]][channel], channel);
  }

  void blend(const std::array<Texels, 4>& corners, const std::array<Ints, 4>& weights,
             unsigned count) {
    for (unsigned channel = 0; channel < reader_.channels(); ++channel) {
      if (reader_.isFraction(channel))
        for (unsigned i = 0; i < count; ++i) results_[channel] += corners[i][channel] * weights[i];
      else
        blends_[channel].add(corners, channel, weights, count, reader_.isHalf(channel));
    }
  }

  const NativeCall& call_;
  const Texture& texture_;
  const ir::TextureForm form_;
  const bool isGather_;
  TexelReader reader_;

  // The batch in hand.
  Ints isActive_{}, firstSlice_{}, face_{};
  Vector3 position_{};
  std::array<Ints, 3> offsets_{};
  std::array<Neighbours, 3> axes_;
  std::array<FloatBlend, 4> blends_;
  Texels results_{};
};

[[gnu::flatten, gnu::target_clones("avx2", "default")]] void
sampleAll(const NativeCall& call, const Texture& texture, uint64_t mask) {
  Sampler sampler(call, texture);
  for (unsigned first = 0; mask != 0; first += lanes, mask >>= lanes)
    if (const unsigned part = mask & ((1 << lanes) - 1)) sampler.run(first, part);
}

} // namespace
} // namespace batch

void sampleTexture(const NativeCall& call, const Texture& texture, uint64_t mask) {
  batch::sampleAll(call, texture, mask);
}

} // namespace heddle::jit
