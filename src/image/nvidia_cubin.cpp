#include "image/nvidia_cubin.h"

#include "image/bytes.h"

#include <algorithm>

namespace heddle::image {
namespace {

constexpr uint32_t unbounded = ~0U; ///< The stack size of a kernel that recurses.

/// Only the sized format has data after it.
struct AttributeHeader {
  static constexpr uint8_t sized = 4;

  uint8_t format;
  NvidiaCubin::Attribute::Name name;
  uint16_t valueOrSize;
};

struct FunctionValue {
  uint32_t symbol, value;
};

/// The tables of sections and segments come last in a cubin.
uint64_t endOfTables(const Elf64_Ehdr& header) {
  return std::max({sizeof header, header.e_shoff + header.e_shnum * sizeof(Elf64_Shdr),
                   header.e_phoff + header.e_phnum * sizeof(Elf64_Phdr)});
}

} // namespace

size_t NvidiaCubin::sizeAt(const char* start) {
  return endOfTables(readAt<Elf64_Ehdr>({start, sizeof(Elf64_Ehdr)}, 0, "the cubin's header"));
}

NvidiaCubin::NvidiaCubin(std::string bytes)
    : bytes_(std::move(bytes)), file_(ElfFile::viewOf(bytes_)) {
  const auto header = readAt<Elf64_Ehdr>(bytes_, 0, "the cubin's header");
  if (header.e_machine != EM_CUDA) fail("an ELF file for another processor, not a cubin");
  if (header.e_ident[EI_CLASS] != ELFCLASS64) fail("a 32-bit cubin, which Heddle does not read");
  slice(bytes_, 0, endOfTables(header), "the cubin");
  if (!file_.header()) fail("damaged: the cubin has no sections");
}

/// From version 8 of the format, a note holds the virtual architecture and the real one has moved.
bool NvidiaCubin::hasNewFlags() const { return file_.header()->e_ident[EI_ABIVERSION] >= 8; }

arch::Architecture NvidiaCubin::realArchitecture() const {
  return {file_.header()->e_flags >> (hasNewFlags() ? 8 : 0) & 0xff};
}

unsigned NvidiaCubin::virtualVersion() const {
  constexpr size_t offsetInNote = 26;
  const std::string_view note = file_.section(".note.nv.cuinfo");
  if (!note.empty()) return readAt<uint16_t>(note, offsetInNote, "the cubin's note");
  return hasNewFlags() ? realArchitecture().version : file_.header()->e_flags >> 16 & 0xff;
}

std::map<std::string, KernelResources> NvidiaCubin::kernelResources() const {
  constexpr std::string_view perKernel = ".nv.info.";

  std::map<std::string, KernelResources> kernels;
  const ElfFile::SymbolTable table = file_.symbolTable(SHT_SYMTAB);
  for (const Attribute& attribute : attributes(file_.section(".nv.info"))) {
    const bool isStack =
        attribute.name == Attribute::FrameSize || attribute.name == Attribute::MinStackSize;
    if (!isStack && attribute.name != Attribute::Registers) continue;
    const auto [symbol, value] = readAt<FunctionValue>(attribute.data, 0, "a kernel attribute");
    if (symbol >= table.symbols.size()) fail("damaged: a kernel attribute names no symbol");
    KernelResources& kernel = kernels[std::string(table.name(table.symbols[symbol]))];
    if (!isStack)
      kernel.registers = value;
    else if (value != unbounded)
      kernel.localBytes = std::max(kernel.localBytes, value);
  }

  for (size_t section = 0; section < file_.sectionCount(); ++section) {
    const std::string_view name = file_.sectionName(section);
    if (!name.starts_with(perKernel)) continue;
    const auto kernel = kernels.find(std::string(name.substr(perKernel.size())));
    if (kernel == kernels.end()) continue;
    for (const Attribute& attribute : attributes(file_.contents(section)))
      if (attribute.name == Attribute::Barriers) kernel->second.barriers = attribute.value;
  }
  return kernels;
}

Elf64_Shdr NvidiaCubin::sectionHeader(size_t section) const {
  return readAt<Elf64_Shdr>(bytes_, file_.header()->e_shoff + section * sizeof(Elf64_Shdr),
                            "a section's header");
}

std::vector<NvidiaCubin::Attribute> NvidiaCubin::attributes(std::string_view info) {
  std::vector<Attribute> attributes;
  for (size_t offset = 0; offset < info.size();) {
    const auto header = readAt<AttributeHeader>(info, offset, "a kernel attribute");
    offset += sizeof header;
    const size_t size = header.format == AttributeHeader::sized ? header.valueOrSize : 0;
    attributes.push_back(
        {header.name, header.valueOrSize, slice(info, offset, size, "a kernel attribute")});
    offset += size;
  }
  return attributes;
}

bool NvidiaCubin::isDeviceRuntime() const {
  return !file_.section(".text.__cudaCDP2LaunchDevice").empty();
}

} // namespace heddle::image
