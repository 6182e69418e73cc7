#pragma once

#include "jit/runtime/native.h"
#include "jit/texture.h"

// The parts of `runTextureOp`. Each serves the lanes in `mask`, which name the same texture.
namespace heddle::jit {

void sampleTexture(const NativeCall& call, const Texture& texture, uint64_t mask);
void accessSurface(const NativeCall& call, const Texture& surface, uint64_t mask);

/// How many bytes from the start of `image` the kernel may touch.
uint64_t reachableBytes(const NativeCall& call, const Image& image, bool forWriting);
/// For a lane that went beyond them.
[[noreturn]] void faultOnTexel(uint64_t address);

} // namespace heddle::jit
