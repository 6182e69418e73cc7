#include "image/nvidia_cubin.h"

#include "image/bytes.h"

namespace heddle::image::nvidia {
namespace {

/// From this version on, the header's flags are laid out anew and a note holds the rest.
constexpr unsigned noteAbi = 8;

/// A record of a .nv.info section. Only the sized format has data after it.
struct Attribute {
  enum Format : uint8_t { Sized = 4 };
  enum Name : uint8_t { FrameSize = 0x11, MinStackSize = 0x12, Registers = 0x2f, Barriers = 0x4c };

  uint8_t format, name;
  uint16_t valueOrSize;
};

struct FunctionValue {
  uint32_t symbol, value;
};

template <class Visit>
void forEachAttribute(std::string_view info, Visit visit) {
  for (size_t offset = 0; offset < info.size();) {
    const auto attribute = readAt<Attribute>(info, offset, "a kernel attribute");
    offset += sizeof attribute;
    const size_t size = attribute.format == Attribute::Sized ? attribute.valueOrSize : 0;
    visit(attribute, slice(info, offset, size, "a kernel attribute"));
    offset += size;
  }
}

} // namespace

arch::Architecture realArchitecture(const ElfFile& cubin) {
  return {(cubin.abiVersion() >= noteAbi ? cubin.flags() >> 8 : cubin.flags()) & 0xff};
}

unsigned virtualVersion(const ElfFile& cubin) {
  constexpr size_t offsetInNote = 26;
  const std::string_view note = cubin.section(".note.nv.cuinfo");
  if (!note.empty()) return readAt<uint16_t>(note, offsetInNote, "the cubin's note");
  return cubin.abiVersion() >= noteAbi ? realArchitecture(cubin).version
                                       : cubin.flags() >> 16 & 0xff;
}

std::map<std::string, KernelResources> kernelResources(const ElfFile& cubin) {
  constexpr uint32_t unbounded = ~0U; // The stack size of a kernel that recurses.
  constexpr std::string_view perKernel = ".nv.info.";

  std::map<std::string, KernelResources> kernels;
  const std::vector<std::string_view> symbols = cubin.symbolNames();
  forEachAttribute(cubin.section(".nv.info"), [&](Attribute attribute, std::string_view data) {
    const bool isStack =
        attribute.name == Attribute::FrameSize || attribute.name == Attribute::MinStackSize;
    if (!isStack && attribute.name != Attribute::Registers) return;
    const auto [symbol, value] = readAt<FunctionValue>(data, 0, "a kernel attribute");
    if (symbol >= symbols.size()) fail("damaged: a kernel attribute names no symbol");
    KernelResources& kernel = kernels[std::string(symbols[symbol])];
    if (!isStack)
      kernel.registers = value;
    else if (value != unbounded)
      kernel.localBytes = std::max(kernel.localBytes, value);
  });

  for (const ElfFile::Section& section : cubin.sections()) {
    if (!section.name.starts_with(perKernel)) continue;
    const auto kernel = kernels.find(std::string(section.name.substr(perKernel.size())));
    if (kernel == kernels.end()) continue;
    forEachAttribute(section.bytes, [&](Attribute attribute, std::string_view) {
      if (attribute.name == Attribute::Barriers) kernel->second.barriers = attribute.valueOrSize;
    });
  }
  return kernels;
}

bool isDeviceRuntime(const ElfFile& cubin) {
  return !cubin.section(".text.__cudaCDP2LaunchDevice").empty();
}

} // namespace heddle::image::nvidia
