#include "jit/texture.h"

#include <algorithm>
#include <atomic>
#include <bit>
#include <cmath>
#include <cstring>
#include <mutex>

namespace heddle::jit {
namespace {

/// Kernels read this without a lock. Its pages cost nothing until they are used.
std::array<std::atomic<const Texture*>, 1 << 20> table;
std::mutex tableMutex;
uint64_t lowestFree = 1; ///< No handle below this is free.

/// Rounds towards zero, and keeps no denormal.
uint32_t truncateToHalf(float value) {
  const auto bits = std::bit_cast<uint32_t>(value);
  const int magnitude = static_cast<int>(bits << 1 >> 14) - ((127 - 15) << 10);
  const int special = std::isnan(value) ? 0x7fff : std::isinf(value) ? 0x7c00 : 0;
  return bits >> 31 << 15 | std::max(special, magnitude < 0x400 ? 0 : std::min(magnitude, 0x7bff));
}

} // namespace

void Texture::setBorder(const std::array<float, 4>& colour) {
  const bool isSigned = format.kind == TexelFormat::Kind::Signed;
  for (size_t channel = 0; channel < format.channels; ++channel) {
    const float value = colour[channel];
    auto bits = std::bit_cast<uint32_t>(value);
    if (normalizesTexels) {
      const auto one = static_cast<float>((1 << (format.channelBytes * 8 - isSigned)) - 1);
      bits = std::lrint(std::clamp(value, isSigned ? -1.0F : 0.0F, 1.0F) * one);
    } else if (format.kind == TexelFormat::Kind::Float && format.channelBytes == 2) {
      bits = truncateToHalf(value);
    }
    std::memcpy(&border[channel * format.channelBytes], &bits, format.channelBytes);
  }
}

uint64_t addTexture(const Texture& texture) {
  const std::lock_guard lock(tableMutex);
  while (lowestFree < table.size() && table[lowestFree] != nullptr) ++lowestFree;
  if (lowestFree == table.size()) return 0;
  table[lowestFree] = &texture;
  return lowestFree;
}

void removeTexture(uint64_t handle) {
  const std::lock_guard lock(tableMutex);
  table.at(handle) = nullptr;
  lowestFree = std::min(lowestFree, handle);
}

const Texture* findTexture(uint64_t handle) {
  return handle < table.size() ? table[handle].load() : nullptr;
}

} // namespace heddle::jit
