#include "cuda/loading.h"

#include "cuda/entry.h"
#include "image/bytes.h"
#include "image/image.h"
#include "support/files.h"
#include "support/message.h"

#include <algorithm>

namespace heddle::cuda {
namespace {

/// Ends in the format's version. Then come the count of objects, and each one's size and bytes.
constexpr std::string_view bundleMagic = "\x7fHeddleLink1";

/// Throws `Error` if `bytes` end too soon.
image::Binary unbundle(std::string_view bytes, std::string name) {
  constexpr std::string_view what = "the linked module";
  uint64_t offset = bundleMagic.size();
  const auto takeNumber = [&] {
    return image::readAt<uint64_t>(bytes, std::exchange(offset, offset + sizeof(uint64_t)), what);
  };
  image::Binary binary{std::move(name)};
  for (uint64_t left = takeNumber(); left > 0; left--) {
    const uint64_t size = takeNumber();
    binary.objects.emplace_back(image::slice(bytes, offset, size, what));
    offset += size;
  }
  if (!binary.objects.empty()) binary.bytes = binary.objects.front();
  if (binary.objects.size() == 1) binary.objects.clear();
  return binary;
}

template <class Read>
image::Binary reading(const JitOptions& options, Read read) {
  try {
    return read();
  } catch (const Error& error) {
    options.reportError(error.what());
    refuse(cudaErrorInvalidKernelImage);
  }
}

} // namespace

JitOptions::JitOptions(unsigned count, const CUjit_option* keys, void** values) {
  require(count == 0 || (keys && values));
  for (const unsigned key : std::span(keys, count)) require(key < CU_JIT_NUM_OPTIONS);
  const auto slot = [&](CUjit_option key) -> void** {
    const CUjit_option* found = std::find(keys, keys + count, key);
    return found == keys + count ? nullptr : values + (found - keys);
  };
  const auto emptyLog = [&](CUjit_option bufferKey, CUjit_option sizeKey) -> std::span<char> {
    void **buffer = slot(bufferKey), **size = slot(sizeKey);
    if (!buffer || !*buffer || !size) return {};
    const std::span log(static_cast<char*>(*buffer), static_cast<unsigned>(addressOf(*size)));
    if (!log.empty()) log.front() = '\0';
    return log;
  };
  emptyLog(CU_JIT_INFO_LOG_BUFFER, CU_JIT_INFO_LOG_BUFFER_SIZE_BYTES);
  errorLog_ = emptyLog(CU_JIT_ERROR_LOG_BUFFER, CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES);
  errorLogSize_ = slot(CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES);
}

void JitOptions::reportError(std::string_view text) const {
  if (errorLog_.empty()) return sayText(text);
  copyText(errorLog_.data(), static_cast<int>(errorLog_.size()), text);
  *errorLogSize_ = pointerTo(std::min(text.size(), errorLog_.size() - 1));
}

image::Binary binaryAt(const void* image, std::string name, const JitOptions& options) {
  const char* start = &in(static_cast<const char*>(image));
  return reading(options, [&] {
    return std::strncmp(start, bundleMagic.data(), bundleMagic.size()) == 0
               ? unbundle({start, image::maxImageBytes}, std::move(name))
               : image::copyBinary(image, std::move(name));
  });
}

image::Binary binaryInFile(const char* path) {
  std::string bytes = readBinaryFile(path);
  if (!bytes.starts_with(bundleMagic)) return {path, nullptr, std::move(bytes)};
  return reading({}, [&] { return unbundle(bytes, path); });
}

std::string readBinaryFile(const char* path) {
  require(in(path) != '\0');
  auto bytes = tryReadFile(path);
  require(bytes.has_value(), cudaErrorFileNotFound);
  return std::move(*bytes);
}

std::string bundle(std::span<const std::string> objects) {
  std::string bytes(bundleMagic);
  bytes += image::bytesOf<uint64_t>(objects.size());
  for (const std::string& object : objects)
    bytes.append(image::bytesOf<uint64_t>(object.size())).append(object);
  return bytes;
}

void load(device::Library& library, const JitOptions& options) {
  const auto report = [&](std::string_view text) { options.reportError(text); };
  if (library.isText())
    library.check(report);
  else
    library.load(report);
}

std::vector<uint32_t> kernelsOf(device::Library& library) {
  std::vector<uint32_t> indices;
  for (const ir::Declaration& function : library.code().functions)
    if (const auto index = library.findKernel(function.name)) indices.push_back(*index);
  return indices;
}

uint32_t kernelNamed(device::Library& library, const char* name) {
  require(in(name) != '\0');
  const auto index = library.findKernel(name);
  require(index.has_value(), cudaErrorSymbolNotFound);
  return *index;
}

} // namespace heddle::cuda
