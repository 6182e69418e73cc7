#include "jit/codegen/lane_loop.h"

#include <bit>

namespace heddle::jit {

namespace {

constexpr Access scratch{.aliasClass = AliasClass::Scratch};

Elements recordIn(Elements elements) {
  if (elements.step != elements.bytes) elements.count = 1;
  return elements;
}

Shape arrayOf(unsigned stride) {
  Shape shape{.kind = Shape::Linear};
  for (unsigned bit = 0; bit < maxLaneBits; ++bit) shape.strides[bit] = int64_t{stride} << bit;
  return shape;
}

} // namespace

LaneLoop::LaneLoop(const Group& group, const Elements& elements,
                   const Addressing::Scattered& addresses, const Access& access, Val mask)
    : group_(group), builder_(group.builder), addresses_(addresses), access_(access), mask_(mask),
      step_(elements.step), arrays_(elements.count / recordIn(elements).count),
      record_(recordIn(elements)), stride_(std::bit_ceil(record_.extent())),
      footprint_(Footprint::whole(arrayOf(stride_), record_, group.lanes,
                                  builder_.host().vectorBits / 8)) {}

Val LaneLoop::pointerOf(Val lane, unsigned array) const {
  const Val index = group_.loadScratch(0, HostType::integer(addresses_.index.bits()), lane);
  const Val pointer = builder_.offset(addresses_.base, resize(index, 64, true) * addresses_.scale);
  return builder_.offset(pointer, int64_t{array} * step_);
}

Val LaneLoop::recordOf(Val lane, unsigned array) const {
  return builder_.offset(group_.scratchRow(1 + array), resize(lane, 64) * stride_);
}

Pieces LaneLoop::piecesOf(unsigned array) const {
  Vals pointers;
  for (const Footprint::Piece& piece : footprint_.pieces())
    pointers.push_back(builder_.offset(group_.scratchRow(1 + array), piece.offset));
  return {group_, footprint_, record_, std::move(pointers), scratch};
}

void LaneLoop::forEachRecord(const Visit& visit) const {
  group_.storeScratch(0, splat(addresses_.index, group_.lanes));
  group_.forEachLane(mask_, [&](Val lane) {
    for (unsigned array = 0; array < arrays_; ++array)
      visit(pointerOf(lane, array), recordOf(lane, array));
  });
}

/// Builds whole vectors in registers, since a wide load of narrow stores has to wait for them.
void LaneLoop::loadAllLanes(Val indices) const {
  constexpr unsigned mostAtOnce = 16;
  const unsigned bits = 8 * record_.bytes;
  const unsigned run =
      std::clamp(builder_.host().vectorBits / 8 / stride_, 1U, std::min(group_.lanes, mostAtOnce));
  group_.storeScratch(0, splat(indices, group_.lanes));
  const Variable next(builder_.integer(64, 0));
  builder_.doWhile([&] {
    const Val first = next.get();
    for (unsigned array = 0; array < arrays_; ++array) {
      Vals records;
      for (unsigned lane = 0; lane < run; ++lane) {
        const Val pointer = pointerOf(first + lane, array);
        records.push_back(builder_.load(stride_ <= 8 ? HostType::integer(8 * stride_)
                                                     : HostType::integer(bits, record_.count),
                                        pointer, access_));
      }
      builder_.store(concatenate(records), recordOf(first, array), scratch);
    }
    next.set(first + run);
    return notEqual(next.get(), first.like(group_.lanes));
  });
}

Vals LaneLoop::load() const {
  const HostType type = HostType::integer(8 * record_.bytes, record_.count);
  auto loadActiveLanes = [&] {
    forEachRecord([&](Val memory, Val record) {
      builder_.store(builder_.load(type, memory, access_), record, scratch);
    });
  };
  const bool mayLoadAll = stride_ == record_.extent() && group_.lanes > 1 && arrays_ == 1 &&
                          !group_.plan.isLarge() && (mask_.constant() || addresses_.harmless);
  if (!mayLoadAll) {
    loadActiveLanes();
  } else if (mask_.constant()) {
    loadAllLanes(addresses_.index);
  } else {
    // Loads for idle lanes cost less than a loop whose end cannot be predicted.
    const Val active = countLanes(mask_);
    builder_.ifElse(less(active, active.like(group_.lanes / 4)), loadActiveLanes,
                    [&] { loadAllLanes(select(mask_, addresses_.index, addresses_.harmless)); });
  }
  Vals results;
  for (unsigned array = 0; array < arrays_; ++array)
    std::ranges::copy(piecesOf(array).load(group_.lanes), std::back_inserter(results));
  return results;
}

void LaneLoop::store(const Vals& data) const {
  for (unsigned array = 0; array < arrays_; ++array) {
    const auto first = data.begin() + array;
    piecesOf(array).store({first, first + record_.count}, group_.fullMask());
  }
  const HostType type = HostType::integer(8 * record_.bytes, record_.count);
  forEachRecord([&](Val memory, Val record) {
    builder_.store(builder_.load(type, record, scratch), memory, access_);
  });
}

} // namespace heddle::jit
