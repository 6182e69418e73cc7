#include "image/host_binary.h"

#include "image/bytes.h"
#include "image/fat_binary.h"
#include "image/nvidia_cubin.h"
#include "support/bits.h"
#include "support/text.h"

#include <ar.h>

#include <charconv>

namespace heddle::image {
namespace {

std::vector<std::string> copies(const std::vector<std::string_view>& views) {
  return {views.begin(), views.end()};
}

HostObject readObject(const std::string& bytes, std::string name) {
  constexpr std::string_view linkedMark = "def ";
  const ElfFile file = ElfFile::viewOf(bytes);
  if (!file.header()) fail("truncated or damaged: the ELF file has no sections to read");
  HostObject object{std::move(name), copies(splitFatBinaries(file.section(".nv_fatbin"))),
                    copies(splitFatBinaries(file.section("__nv_relfatbin")))};
  for (const std::string_view id : split(file.section("__nv_module_id"), '\0')) {
    if (id.starts_with(linkedMark))
      object.linkedIds.emplace_back(id.substr(linkedMark.size()));
    else if (!id.empty())
      object.moduleIds.emplace_back(id);
  }
  return object;
}

uint64_t decimal(std::string_view field) {
  uint64_t value = 0;
  if (std::from_chars(field.begin(), field.end(), value).ec != std::errc{})
    fail("damaged: a member of the static library has a bad header");
  return value;
}

std::vector<HostObject> readArchive(std::string_view bytes, const std::string& name) {
  constexpr std::string_view what = "a member of the static library";
  std::vector<HostObject> objects;
  std::string_view longNames;
  for (size_t offset = SARMAG; offset < bytes.size();) {
    const auto header = readAt<ar_hdr>(bytes, offset, what);
    offset += sizeof header;
    const std::string_view member = slice(bytes, offset, decimal(bytesOf(header.ar_size)), what);
    offset += roundUp(member.size(), 2);

    std::string_view label = bytesOf(header.ar_name);
    if (label.starts_with("//")) longNames = member;
    if (!isElf(member)) continue;
    if (label.starts_with('/'))
      label = longNames.substr(std::min(decimal(label.substr(1)), longNames.size()), 256);
    objects.push_back(readObject(std::string(member),
                                 fmt::format("{}({})", name, label.substr(0, label.find('/')))));
  }
  return objects;
}

} // namespace

bool isHostBinary(std::string_view bytes) {
  return bytes.starts_with(ARMAG) ||
         (isElf(bytes) && readAt<Elf64_Ehdr>(bytes, 0, "the ELF header").e_machine != EM_CUDA);
}

std::vector<HostObject> readHostBinary(const std::string& bytes, const std::string& name) {
  if (bytes.starts_with(ARMAG)) return readArchive(bytes, name);
  return {readObject(bytes, name)};
}

} // namespace heddle::image
