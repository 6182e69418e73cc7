#include "cc/embedding.h"

#include "image/bytes.h"

namespace heddle::cc {

std::string embedFatBinary(std::string_view fatBinary, Embedding embedding) {
  std::string words;
  for (size_t offset = 0; offset < fatBinary.size(); offset += sizeof(uint64_t))
    words += fmt::format("{:#x}ULL,\n", image::readAt<uint64_t>(fatBinary, offset, "a fat binary"));

  const bool isRelocatable = embedding == Embedding::Relocatable;
  const bool isLinked = embedding == Embedding::DeviceLinked;
  return fmt::format(R"(#include "fatbinary_section.h"
#define __HEDDLE_PASTE(a, b) a##b
#define __HEDDLE_WRAPPER(id) __HEDDLE_PASTE(__fatbinwrap, id)
static const unsigned long long __heddleFatBinary[]
    __attribute__((aligned(8), section("{}"))) = {{
{}}};
{} __attribute__((aligned(8), section(".nvFatBinSegment"))) = {{
    FATBINC_MAGIC, {}, __heddleFatBinary, {}}};
)",
                     isRelocatable ? "__nv_relfatbin" : ".nv_fatbin", words,
                     isRelocatable
                         ? "extern \"C\" const __fatBinC_Wrapper_t __HEDDLE_WRAPPER(__NV_MODULE_ID)"
                         : "static const __fatBinC_Wrapper_t __fatDeviceText",
                     isLinked ? "FATBINC_LINK_VERSION" : "FATBINC_VERSION",
                     isLinked ? "__cudaPrelinkedFatbins" : "0");
}

std::string listLinkedModules(std::span<const std::string> moduleIds) {
  std::string text = fmt::format("#define NUM_PRELINKED_OBJECTS {}\n", moduleIds.size());
  for (const std::string& id : moduleIds) text += fmt::format("DEFINE_REGISTER_FUNC({})\n", id);
  return text;
}

} // namespace heddle::cc
