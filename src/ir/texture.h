#pragma once

#include "ir/detail.h"

namespace heddle::ir {

enum class MipSelection : uint8_t { Base, Level, Gradients };
/// What a surface op does outside its surface.
enum class OutOfRange : uint8_t { Trap, Clamp, Zero };

enum class TextureProperty : uint8_t {
  Width,
  Height,
  Depth,
  Layers,
  Levels,
  Samples,
  ChannelType,
  ChannelOrder,
  NormalizesCoordinates,
  FilterMode,
  AddressModeX,
  AddressModeY,
  AddressModeZ,
  MemoryLayout,
};

struct TextureForm {
  uint8_t dimensions = 1; ///< The coordinates beside the layer: 3 for a cube.
  bool layered = false;
  bool cube = false;
  MipSelection mip = MipSelection::Base;
  bool hasOffsets = false;
  OutOfRange outOfRange = OutOfRange::Trap;
  bool formatted = false;     ///< A surface's x counts texels instead of bytes.
  bool comparesDepth = false; ///< The last source is a float, which only a depth texture heeds.

  /// The positions of operands among an instruction's sources.
  unsigned firstCoordinate() const { return layered ? 2 : 1; }
  unsigned afterCoordinates() const { return firstCoordinate() + dimensions; }
};

} // namespace heddle::ir
