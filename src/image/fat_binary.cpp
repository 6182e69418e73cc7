#include "image/fat_binary.h"

#include "image/bytes.h"
#include "support/bits.h"

#include <zstd.h>

#include <algorithm>
#include <array>

namespace heddle::image {
namespace {

using Variant = arch::Architecture::Variant;

constexpr uint32_t fatMagic = 0xba55ed50, wrapperMagic = 0x466243b1;
constexpr size_t alignment = 8;

struct Header {
  uint32_t magic = fatMagic;
  uint16_t version = 1;
  uint16_t headerBytes = sizeof(Header);
  uint64_t entryBytes = 0;
};

struct Entry {
  enum Flag : uint64_t {
    LinuxHost64 = 0x11,
    Lz4 = 0x2000,
    Zstd = 0x8000,
    Specific = 0x100000,
    Family = 0x200000,
  };

  uint16_t kind = 0;
  uint16_t version = 0x101;
  uint32_t headerBytes = 0;
  uint64_t payloadBytes = 0; ///< With padding.
  uint32_t compressedBytes = 0;
  uint32_t optionsOffset = 0; ///< Of a `Span` that locates the options; 0 for none.
  uint16_t codeMinor = 0, codeMajor = 0;
  uint32_t architecture = 0;
  uint32_t nameOffset = 0, nameBytes = 0;
  uint64_t flags = LinuxHost64;
  uint64_t obfuscationKey = 0;
  uint64_t decompressedBytes = 0;
};

struct Span {
  uint32_t offset, size;
};

/// In the order of `Image::Kind`.
constexpr std::array<uint16_t, 4> kindCodes = {1, 2, 0x4810, 0x4820};

struct Wrapper {
  uint32_t magic, version;
  const void* code;
  const void* const* objects; ///< In version 2, and ends with a null.
};

std::string_view firstFatBinary(std::string_view bytes) {
  const auto header = readAt<Header>(bytes, 0, "the fat binary's header");
  if (header.magic != fatMagic || header.headerBytes < sizeof header) fail("not a fat binary");
  if (header.version != Header().version)
    fail("a fat binary of version {}, and Heddle reads version 1", header.version);
  slice(bytes, header.headerBytes, header.entryBytes, "the fat binary");
  return bytes.substr(0, header.headerBytes + header.entryBytes);
}

Image readEntry(std::string_view bytes) {
  constexpr std::string_view what = "an image of the fat binary";
  const auto entry = readAt<Entry>(bytes, 0, what);
  if (entry.headerBytes < sizeof entry) fail("damaged: {} has too short a header", what);

  Image image;
  image.kind =
      static_cast<Image::Kind>(std::ranges::find(kindCodes, entry.kind) - kindCodes.begin());
  image.architecture = {entry.architecture, entry.flags & Entry::Specific ? Variant::Specific
                                            : entry.flags & Entry::Family ? Variant::Family
                                                                          : Variant::Portable};
  image.stored = slice(bytes, entry.headerBytes, entry.payloadBytes, what);
  image.entry = bytes.substr(0, entry.headerBytes + entry.payloadBytes);
  image.size = entry.payloadBytes;
  if (entry.flags & (Entry::Lz4 | Entry::Zstd)) {
    image.compression =
        entry.flags & Entry::Lz4 ? Image::Compression::Lz4 : Image::Compression::Zstd;
    image.stored = slice(image.stored, 0, entry.compressedBytes, what);
    image.size = entry.decompressedBytes;
  }
  if (entry.optionsOffset != 0 && !image.isCubin()) {
    const auto options = readAt<Span>(image.entry, entry.optionsOffset, what);
    image.assemblerOptions = upToNul(slice(image.entry, options.offset, options.size, what));
  }
  return image;
}

std::string writeEntry(const Image& image) {
  // The driver takes PTX as a C string.
  const std::string contents = image.contents().append(image.kind == Image::Kind::Ptx, '\0');
  std::string payload(ZSTD_compressBound(contents.size()), '\0');
  const size_t size = ZSTD_compress(payload.data(), payload.size(), contents.data(),
                                    contents.size(), ZSTD_CLEVEL_DEFAULT);
  if (ZSTD_isError(size)) fail("cannot compress {}: {}", image.describe(), ZSTD_getErrorName(size));
  payload.resize(size);

  const Span options{sizeof(Entry) + sizeof(Span), uint32_t(image.assemblerOptions.size())};
  Entry entry;
  entry.kind = kindCodes.at(static_cast<size_t>(image.kind));
  entry.headerBytes = roundUp(options.offset + options.size + 1, alignment);
  entry.payloadBytes = roundUp(size, alignment);
  entry.compressedBytes = size;
  entry.optionsOffset = sizeof entry;
  entry.architecture = image.architecture.version;
  entry.flags |= Entry::Zstd;
  if (image.architecture.variant == Variant::Specific) entry.flags |= Entry::Specific;
  if (image.architecture.variant == Variant::Family) entry.flags |= Entry::Family;
  entry.decompressedBytes = contents.size();

  std::string bytes(bytesOf(entry));
  bytes.append(bytesOf(options)).append(image.assemblerOptions).resize(entry.headerBytes);
  bytes.append(payload).resize(entry.headerBytes + entry.payloadBytes);
  return bytes;
}

} // namespace

bool isFatBinary(std::string_view bytes) { return bytes.starts_with(bytesOf(fatMagic)); }

std::string_view fatBinaryAt(const void* start) {
  if (!start) fail("the fat binary's address is null");
  const auto* bytes = static_cast<const char*>(start);
  const auto header = readAt<Header>({bytes, sizeof(Header)}, 0, "the fat binary's header");
  return firstFatBinary({bytes, header.headerBytes + header.entryBytes});
}

std::vector<std::string_view> splitFatBinaries(std::string_view section) {
  std::vector<std::string_view> binaries;
  for (size_t start = section.find_first_not_of('\0'); start < section.size();
       start = section.find_first_not_of('\0', start + binaries.back().size()))
    binaries.push_back(firstFatBinary(section.substr(start)));
  return binaries;
}

std::vector<Image> readFatBinary(std::string_view bytes) {
  bytes = firstFatBinary(bytes);
  bytes.remove_prefix(readAt<Header>(bytes, 0, "the fat binary's header").headerBytes);
  std::vector<Image> images;
  for (; !bytes.empty(); bytes.remove_prefix(images.back().entry.size()))
    images.push_back(readEntry(bytes));
  return images;
}

std::string writeFatBinary(std::span<const Image> images) {
  std::string entries;
  for (const Image& image : images)
    entries += image.entry.empty() ? writeEntry(image) : std::string(image.entry);
  return entries.insert(0, bytesOf(Header{.entryBytes = entries.size()}));
}

bool isRegistrationWrapper(std::string_view bytes) {
  return bytes.starts_with(bytesOf(wrapperMagic));
}

Registration readRegistration(const void* address) {
  const Wrapper& wrapper = *static_cast<const Wrapper*>(address);
  if (wrapper.magic != wrapperMagic) fail("what the program registered is not a fat binary");
  if (wrapper.version != 1 && wrapper.version != 2)
    fail("a registration of version {}, and Heddle reads versions 1 and 2", wrapper.version);
  Registration registration{fatBinaryAt(wrapper.code)};
  if (wrapper.version == 2)
    for (const void* const* object = wrapper.objects; object && *object; ++object)
      registration.objects.push_back(fatBinaryAt(*object));
  return registration;
}

} // namespace heddle::image
