#include "fuzz/targets.h"

#include "assembler/listing.h"
#include "image/choice.h"
#include "image/fat_binary.h"
#include "image/host_binary.h"
#include "image/machine_code.h"
#include "image/nvidia_object.h"
#include "ir/verifier.h"
#include "ptx/parse.h"
#include "sass/disassembly.h"
#include "sass/externals.h"
#include "sass/translate.h"
#include "support/digest.h"
#include "support/error.h"
#include "support/text.h"

#include <cstring>

namespace heddle::fuzz {
namespace {

/// For a step that must not refuse what an earlier one has accepted.
void mustPass(const std::function<void()>& step) {
  try {
    step();
  } catch (const Error& error) {
    throw std::logic_error(error.what());
  }
}

/// As a launch does.
void extractKernels(const ir::Module& module) {
  for (uint32_t index = 0; index < module.functions.size(); ++index) {
    const ir::Declaration& function = module.functions[index];
    if (function.isKernel && function.linkage != ir::Linkage::External)
      ir::extractKernel(module, index, 0);
  }
}

void readPtx(const std::string& text) {
  std::vector<std::string> warnings;
  const ir::Module module = ptx::parse(text, "input", &warnings);
  mustPass([&] { ir::verify(module); });
  const arch::Architecture target{module.target};
  if (!isImplemented(target)) return extractKernels(module);
  const std::string cubin = writeCubin(assembler::assemble(module, {target}));
  mustPass([&] {
    const assembler::Cubin stored = assembler::readCubin(cubin, "output");
    const ir::Module lifted = lift(stored);
    for (uint32_t index = 0; index < stored.code.size(); ++index)
      if (!stored.code[index].instructions.empty()) lifted.body(index);
  });
}

void readDeviceCode(std::string_view bytes) {
  static const arch::Board board = arch::loadBoard(arch::defaultBoard);
  const image::DeviceCode code = image::readDeviceCode(bytes);
  for (const image::Image& image : code.images) image.contents();
  const std::string copy = image::writeFatBinary(code.images);
  mustPass([&] { image::readFatBinary(copy); });
  const image::Choice choice = choose(code, board, {});
  for (const image::Image& image : code.images) verdict(image, choice, board, {});
  image::loadTimeOptions(choice.ptx, board.chip.architecture);
}

void readFatBinary(const std::string& bytes) {
  if (!image::isHostBinary(bytes)) return readDeviceCode(bytes);
  for (const image::HostObject& object : image::readHostBinary(bytes, "input"))
    for (const std::string& fatBinary : object.fatBinaries) readDeviceCode(fatBinary);
}

/// Mends the length and the checksum, which no mutation would get past.
std::string resealed(std::string cubin) {
  const uint64_t length = cubin.size(), digestBytes = digest("").size();
  if (length < assembler::cubinHeaderBytes + digestBytes) return cubin;
  std::memcpy(&cubin[assembler::cubinHeaderBytes - sizeof length], &length, sizeof length);
  cubin.resize(length - digestBytes);
  return cubin + digest(cubin);
}

void readHeddleCubin(const std::string& bytes) {
  const assembler::Cubin cubin = assembler::readCubin(resealed(bytes), "input");
  listing(cubin);
  resourceReport(cubin);
  extractKernels(lift(cubin));
}

void readNvidiaCubin(const std::string& bytes) {
  const image::NvidiaCubin cubin(bytes);
  cubin.isDeviceRuntime();
  image::readObject(cubin);
}

void readCubin(const std::string& bytes) {
  image::isElf(bytes) ? readNvidiaCubin(bytes) : readHeddleCubin(bytes);
}

/// What a cubin declares that has the one kernel `k`, two banks of constants and some externals.
sass::Object objectForListings(unsigned version) {
  sass::Object object{.architecture = {version}};
  object.module.target = version;
  object.module.functions = {{.name = "k", .isKernel = true, .kernelParameters = {{0, 64}}}};
  object.module.variables = {{.name = "shared", .space = ir::Space::Shared, .bytes = 1024},
                             {.name = "table", .space = ir::Space::Const, .bytes = 256},
                             {.name = "fixed",
                              .bytes = 64,
                              .contents = std::vector<uint8_t>(64),
                              .relocations = {{.index = 1}, {.offset = 8, .isFunction = true}}}};
  object.sections[0] = {".text.k"};
  object.functions["k"].kernel = 0;
  for (const char* name : {"vprintf", "malloc", "__cuda_syscall_tex_grad_3d_offset"}) {
    const uint32_t index = object.module.functions.size();
    object.functions[name] = {0xf0000000 + sass::instructionBytes * index, true, index};
    object.module.functions.push_back(sass::declareExternal(name));
  }
  object.banks[".nv.constant3"][0] = 1;
  object.banks[".nv.constant4"][0] = 2;
  object.relocations[sass::instructionBytes] = 1;
  object.kernels[0] = {.usage = {.registers = 255, .parameterBytes = 64},
                       .parameterStart = version < 90 ? 0x160U : 0x210U};
  return object;
}

void readDisassembly(const std::string& text) {
  sass::Object object = objectForListings(text.size() % 2 == 0 ? 90 : 86);
  sass::splitSections(text);
  const sass::Listing listing(object, [&](const auto&) { return std::string_view(text); });
  // The labels of a kernel's own device functions stand in for the cubin's symbols.
  for (const std::string_view row : split(text, '\n'))
    if (const auto name = row.substr(0, row.size() - 1); row.starts_with('$') && row.ends_with(':'))
      object.functions[std::string(name)] = {listing.addressOf(name, {}), true};
  for (const sass::Purpose purpose : {sass::Purpose::Timing, sass::Purpose::Running}) {
    assembler::Cubin cubin{
        object.architecture, object.module, {translate(object, listing, 0, purpose)}};
    cubin.code.resize(object.module.functions.size());
    cubin.module.files = listing.files();
    assembler::listing(cubin);
    extractKernels(lift(std::move(cubin)));
  }
}

} // namespace

void feed(std::string_view target, std::string_view input) {
  static const std::map<std::string_view, void (*)(const std::string&)> parsers{
      {"ptx", readPtx},
      {"fat_binary", readFatBinary},
      {"cubin", readCubin},
      {"disassembly", readDisassembly}};
  parsers.at(target)(std::string(input));
}

} // namespace heddle::fuzz
