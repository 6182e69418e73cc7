#include "image/image.h"

#include "image/bytes.h"
#include "image/fat_binary.h"
#include "image/machine_code.h"
#include "image/nvidia_cubin.h"

#include <lz4.h>
#include <zstd.h>

#include <algorithm>

namespace heddle::image {
namespace {

/// Takes the next word of PTX from `text`; empty at its end.
std::string_view takeWord(std::string_view& text) {
  constexpr std::string_view separators = " \t\r\n,/";
  const auto skipTo = [&](size_t end) { text.remove_prefix(std::min(end, text.size())); };
  while (!text.empty() && separators.find(text[0]) != std::string_view::npos) {
    if (text.starts_with("//"))
      skipTo(text.find_first_of("\r\n"));
    else if (text.starts_with("/*"))
      skipTo(std::min(text.find("*/", 2), text.size()) + 2);
    else
      text.remove_prefix(1);
  }
  const std::string_view word = text.substr(0, text.find_first_of(separators));
  text.remove_prefix(word.size());
  return word;
}

/// Reads only the heading, so that choosing an image parses none.
arch::Architecture ptxTarget(std::string_view text) {
  bool inTarget = false;
  for (std::string_view word = takeWord(text); !word.empty(); word = takeWord(text)) {
    if (const auto target = arch::parseArchitecture(word); target && inTarget) return *target;
    inTarget |= word == ".target";
  }
  fail("not a fat binary, a cubin, or PTX with a .target");
}

/// Checked before memory is set aside for a size that the entry only claims.
bool canHoldItsSize(const Image& image) {
  constexpr uint64_t bestOfLz4 = 255, bestOfZstd = ZSTD_BLOCKSIZE_MAX / 4;
  const std::string_view stored = image.stored;
  if (image.compression == Image::Compression::Lz4) return image.size <= stored.size() * bestOfLz4;
  const uint64_t inFrame = ZSTD_getFrameContentSize(stored.data(), stored.size());
  return image.size <= stored.size() * bestOfZstd &&
         (inFrame == image.size || inFrame == ZSTD_CONTENTSIZE_UNKNOWN);
}

size_t decompress(const Image& image, std::string& into) {
  if (image.compression == Image::Compression::Zstd)
    return ZSTD_decompress(into.data(), into.size(), image.stored.data(), image.stored.size());
  return LZ4_decompress_safe(image.stored.data(), into.data(),
                             static_cast<int>(image.stored.size()), static_cast<int>(into.size()));
}

} // namespace

std::string Image::describe() const {
  switch (kind) {
  case Kind::Ptx: return architecture.virtualName() + " PTX";
  case Kind::NvidiaCubin: return fmt::format("NVIDIA's {} cubin", architecture.realName());
  case Kind::HeddleCubin: return fmt::format("Heddle's {} cubin", architecture.realName());
  case Kind::UnlinkedPtx: return fmt::format("unlinked {} code", architecture.realName());
  case Kind::Other: break;
  }
  return fmt::format("{} code of another kind", architecture.realName());
}

std::string Image::contents() const {
  if (std::max(size, stored.size()) > maxImageBytes)
    fail("{} has {} bytes, and the limit is {} MB", describe(), size, maxImageBytes >> 20);
  std::string bytes;
  if (compression == Compression::None) {
    bytes = stored;
  } else {
    if (canHoldItsSize(*this)) bytes.resize(size);
    if (decompress(*this, bytes) != size) fail("damaged: {} does not decompress", describe());
  }
  if (kind == Kind::Ptx || kind == Kind::UnlinkedPtx) bytes.resize(upToNul(bytes).size());
  return bytes;
}

std::vector<Image> readImages(std::string_view bytes) {
  if (isFatBinary(bytes)) return readFatBinary(bytes);
  if (assembler::isCubin(bytes))
    return {{Image::Kind::HeddleCubin, readHeddleCubin(bytes).architecture, bytes, bytes.size()}};
  if (isElf(bytes))
    return {{Image::Kind::NvidiaCubin, NvidiaCubin(std::string(bytes)).realArchitecture(), bytes,
             bytes.size()}};
  return {{Image::Kind::Ptx, ptxTarget(upToNul(bytes)), bytes, bytes.size()}};
}

size_t imageSizeAt(const char* start) {
  // No magic number has a NUL in it, so this reads nothing past the end of a short string.
  const std::string_view magic(start, strnlen(start, 8));
  if (assembler::isCubin(magic)) return assembler::cubinBytes({start, assembler::cubinHeaderBytes});
  if (isFatBinary(magic)) return fatBinaryAt(start).size();
  if (isElf(magic)) return NvidiaCubin::sizeAt(start);
  return std::strlen(start);
}

} // namespace heddle::image
