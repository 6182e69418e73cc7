#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <vector>

// What a texture or surface handle stands for.
namespace heddle::jit {

struct TexelFormat {
  enum class Kind : uint8_t { Signed, Unsigned, Float };

  Kind kind = Kind::Unsigned;
  unsigned channelBytes = 1; ///< 1, 2 or 4, as is `channels`.
  unsigned channels = 1;

  unsigned bytes() const { return channelBytes * channels; }
};

/// Texels in device memory. Slices follow each other: those of a volume, or layers and cube faces.
struct Image {
  uint64_t address = 0, pitch = 0;
  uint32_t width = 0, height = 1, slices = 1;
};

/// In the order of CUDA's own.
enum class AddressMode : uint8_t { Wrap, Clamp, Mirror, Border };

/// Sizes are at most 2^17, or 2^30 for a buffer. The memory need not be valid.
struct Texture {
  TexelFormat format;
  std::vector<Image> levels;
  unsigned dimensions = 1; ///< Of one layer or face; 0 for a buffer, which only integers index.
  bool isLayered = false, isCube = false;

  std::array<AddressMode, 3> addressModes{};
  bool normalizesCoordinates = false;
  bool normalizesTexels = false; ///< Integers of 8 or 16 bits read as fractions.
  bool isSrgb = false, isSeamless = false;
  bool blendsTexels = false, blendsLevels = false;
  float levelBias = 0, minLevel = 0, maxLevel = 0;
  alignas(4) std::array<std::byte, 16> border{}; ///< A texel.

  /// Sets the border to `colour`, which is the bits of integers where they read as such.
  void setBorder(const std::array<float, 4>& colour);
};

/// Handles are small numbers, as on the hardware. This gives 0 when all are taken. The texture must
/// stay as it is until its handle is removed, which no running kernel may still hold.
uint64_t addTexture(const Texture& texture);
void removeTexture(uint64_t handle);
/// Null for a bad handle.
const Texture* findTexture(uint64_t handle);

} // namespace heddle::jit
