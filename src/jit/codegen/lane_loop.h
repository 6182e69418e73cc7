#pragma once

#include "jit/codegen/addressing.h"
#include "jit/codegen/pieces.h"

namespace heddle::jit {

/// A scattered access, which is known to be safe, as a scalar one for each lane. That beats the
/// host's scatters, and its gathers too when they miss the caches. Data passes through scratch
/// memory as arrays of *records*: a lane's elements if they touch, and otherwise each alone.
class LaneLoop {
public:
  LaneLoop(const Group& group, const Elements& elements, const Addressing::Scattered& addresses,
           const Access& access, Val mask);

  Vals load() const;
  void store(const Vals& data) const;

private:
  using Visit = std::function<void(Val memory, Val record)>;

  Val pointerOf(Val lane, unsigned array) const;
  Val recordOf(Val lane, unsigned array) const;
  void forEachRecord(const Visit& visit) const;
  void loadAllLanes(Val indices) const;
  /// Where the records of `array` lie, to be taken apart or put together by whole vectors.
  Pieces piecesOf(unsigned array) const;

  const Group& group_;
  Builder& builder_;
  const Addressing::Scattered& addresses_;
  const Access access_;
  const Val mask_;
  const unsigned step_, arrays_;
  const Elements record_;
  const unsigned stride_; ///< Between records.
  const Footprint footprint_;
};

} // namespace heddle::jit
