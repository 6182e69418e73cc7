#pragma once

#include "jit/plan/shape.h"
#include "jit/runtime/tables.h"

namespace heddle::jit {

/// The memory that an access with strides touches, as a few runs of elements called *pieces*. Each
/// is one vector load or store, and shuffles do the rest. Lanes that differ in a bit whose stride
/// is dynamic are in different *rows*, and all rows have the same pieces.
class Footprint {
public:
  /// Nothing if the lanes are too scattered for pieces to beat a gather or a loop.
  static std::optional<Footprint> of(const Shape& address, const Elements& elements, unsigned lanes,
                                     unsigned vectorBytes, bool isStore);
  /// However many pieces it takes. The address has strides.
  static Footprint whole(const Shape& address, const Elements& elements, unsigned lanes,
                         unsigned vectorBytes);

  struct Piece {
    unsigned row;   ///< The lane bits with dynamic strides that are set in it.
    int64_t offset; ///< From the address of the row's first lane.
  };
  struct Place {
    unsigned piece, position;
  };

  const std::vector<Piece>& pieces() const { return pieces_; }
  unsigned pieceLength() const { return pieceLength_; }
  Place placeOf(unsigned lane, unsigned element) const { return places_[element * lanes_ + lane]; }
  /// The bytes of a row that its pieces cover, from its first lane's address.
  int64_t begin() const { return pieces_.front().offset; }
  int64_t end() const { return end_; }
  /// The end of those that lanes ask for.
  int64_t usedEnd() const { return usedEnd_; }

private:
  std::vector<Piece> pieces_;
  std::vector<Place> places_;
  unsigned lanes_ = 0, pieceLength_ = 1;
  int64_t end_ = 0, usedEnd_ = 0;
  bool hasOverlap_ = false;
};

} // namespace heddle::jit
