#pragma once

#include "device/array.h"

#include <texture_types.h>

namespace heddle::device {

/// What the program gave for a texture or surface object, kept to be read back.
struct TextureRequest {
  cudaResourceDesc resource{};
  cudaTextureDesc sampling{};
  std::optional<cudaResourceViewDesc> view;
};

/// A texture or surface that kernels can name while it lives. It does not keep its memory alive.
class TextureObject : public jit::Texture {
public:
  /// `texels` is as `textureOver` gives it. Throws `Failure` for a bad request.
  TextureObject(jit::Texture texels, const TextureRequest& request);
  TextureObject(const TextureObject&) = delete;
  TextureObject& operator=(const TextureObject&) = delete;
  ~TextureObject();

  /// Null for a bad handle.
  static const TextureObject* find(uint64_t handle);

  const TextureRequest request;
  uint64_t handle() const { return handle_; }

private:
  void applyView(const cudaResourceViewDesc& view);
  void applySampling(const cudaTextureDesc& sampling);

  uint64_t handle_ = 0;
};

/// The format and memory of a texture. These throw `Failure` for memory that cannot be one.
jit::Texture textureOver(std::span<const std::shared_ptr<Array>> levels);
jit::Texture textureOver(const Device& device, const jit::TexelFormat& format, const void* data,
                         size_t bytes);
jit::Texture textureOver(const Device& device, const jit::TexelFormat& format,
                         const cudaPitchedPtr& rows);

} // namespace heddle::device
