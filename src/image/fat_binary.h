#pragma once

#include "image/image.h"

// NVIDIA's container of images. Heddle's own kinds of image are entries that other readers skip.
namespace heddle::image {

bool isFatBinary(std::string_view bytes);
/// The fat binary at `start`, as long as its header says. Throws `Error`.
std::string_view fatBinaryAt(const void* start);
/// The fat binaries that follow one another in a section of a host binary. Throws `Error`.
std::vector<std::string_view> splitFatBinaries(std::string_view section);

/// Throws `Error`.
std::vector<Image> readFatBinary(std::string_view bytes);

/// Images that were read from a fat binary are copied as they are. The others are compressed.
std::string writeFatBinary(std::span<const Image> images);

/// What a program passes to `__cudaRegisterFatBinary`.
struct Registration {
  std::string_view code;
  /// If `code` is device-linked: the fat binaries of the objects that it was linked from.
  std::vector<std::string_view> objects;
};

bool isRegistrationWrapper(std::string_view bytes);
/// Throws `Error`.
Registration readRegistration(const void* address);

} // namespace heddle::image
