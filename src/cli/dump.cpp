#include "assembler/listing.h"
#include "cli/launcher.h"
#include "image/choice.h"
#include "image/host_binary.h"
#include "image/load_error.h"
#include "image/machine_code.h"
#include "image/nvidia_cubin.h"
#include "report/study/sources.h"
#include "support/files.h"

#include <algorithm>
#include <filesystem>
#include <utility>

namespace heddle::cli {
namespace {

using image::DeviceCode;
using image::Image;

/// `ptx` is the text that the code's locations call `name`, if it is no file.
std::string listingOf(const assembler::Cubin& cubin, const std::string& name = {},
                      std::string ptx = {}) {
  report::SourceFiles files;
  if (!ptx.empty()) files.add(name, std::move(ptx));
  return listing(cubin, [&](const std::string& path, uint32_t line) {
    return std::string(files.line(path, line));
  });
}

bool hasPtx(const std::vector<Image>& images) {
  return std::ranges::count(images, Image::Kind::Ptx, &Image::kind) != 0;
}

/// nvcc adds such a fat binary to a program that has nothing to device-link.
bool isPlaceholder(const std::vector<Image>& images) {
  return std::ranges::all_of(images, [](const Image& image) {
    return image.kind == Image::Kind::NvidiaCubin &&
           image::NvidiaCubin(image.contents()).kernelResources().empty();
  });
}

/// The modules that `object` would register, which point into it.
std::vector<DeviceCode> modulesOf(const image::HostObject& object) {
  std::vector<std::string_view> unlinked(object.relocatable.begin(), object.relocatable.end());
  std::vector<DeviceCode> modules;
  for (const std::string& fatBinary : object.fatBinaries) {
    const std::vector<Image> images = image::readImages(fatBinary);
    // A device link keeps the PTX in the objects.
    if (!unlinked.empty() && !hasPtx(images))
      modules.push_back(image::readDeviceCode(fatBinary, std::exchange(unlinked, {})));
    else if (!isPlaceholder(images))
      modules.push_back({images});
  }
  for (const std::string_view fatBinary : unlinked)
    modules.push_back(image::readDeviceCode(fatBinary));
  return modules;
}

class Dump : public Command {
  void declare(Arguments& arguments) override {
    arguments.option("--gpu", gpu_, "The board whose choice is shown");
    arguments.flag("--images", showsImages_, "Show only the images and the choice");
    arguments.flag("--ptx", showsPtx_, "Show only the PTX");
    arguments.flag("--code", showsCode_, "Show only the machine code");
    arguments.required("FILE", file_, "A program, library, object, fat binary, cubin or PTX file");
  }

  int run() override {
    if (!showsImages_ && !showsPtx_ && !showsCode_) showsImages_ = showsPtx_ = showsCode_ = true;
    board_ = arch::loadBoard(gpu_);
    // Only a file of many images may be larger than one image.
    std::error_code ignored;
    const bool isElf =
        std::filesystem::is_regular_file(file_, ignored) && ElfFile(file_.c_str()).header();
    const std::string bytes = readFile(
        file_, isElf || file_.ends_with(".a") ? Descriptor::maxFileSize : image::maxImageBytes);
    try {
      if (image::isHostBinary(bytes))
        dumpHostBinary(bytes);
      else
        dump(image::readDeviceCode(bytes), file_);
    } catch (const Error& error) {
      if (std::string_view(error.what()).starts_with(file_)) throw;
      fail("{}: {}", file_, error.what());
    }
    return 0;
  }

  void dumpHostBinary(const std::string& bytes) const {
    unsigned count = 0;
    for (const image::HostObject& object : image::readHostBinary(bytes, file_))
      for (const DeviceCode& code : modulesOf(object))
        dump(code, fmt::format("{}, module {}", object.name, ++count));
    if (count == 0) fail("it holds no device code");
  }

  void dump(const DeviceCode& code, const std::string& name) const {
    std::vector<const Image*> images;
    for (const Image& image : code.images) images.push_back(&image);
    for (const std::vector<Image>& object : code.objects)
      for (const Image& image : object) images.push_back(&image);

    image::Choice choice;
    std::string refusal;
    try {
      choice = choose(code, board_, policy_);
    } catch (const image::LoadError& error) {
      refusal = error.what();
    }
    if (showsImages_) printImages(images, choice, name);
    if (showsImages_ && !refusal.empty()) fmt::print("  {}\n", refusal);
    for (const Image* image : images) {
      if (showsPtx_ && image->kind == Image::Kind::Ptx)
        fmt::print("\n// {}: {}\n{}", name, image->describe(), image->contents());
      if (showsCode_ && image->kind == Image::Kind::HeddleCubin)
        fmt::print("\n// {}: {}\n{}", name, image->describe(),
                   listingOf(image::readHeddleCubin(image->contents())));
    }
    const bool hasOurs = choice.cubin && choice.cubin->kind == Image::Kind::HeddleCubin;
    if (showsCode_ && !hasOurs && !choice.ptx.empty()) printLoadTimeCode(choice, name);
  }

  void printImages(const std::vector<const Image*>& images, const image::Choice& choice,
                   const std::string& name) const {
    constexpr std::array<std::string_view, 3> compressions = {"", "LZ4", "zstd"};
    fmt::print("{}, on the {} ({}):\n", name, board_.name, board_.chip.architecture.realName());
    for (const Image* image : images)
      fmt::print("  {:<24}{:>9} bytes {:<5} {}\n", image->describe(), image->size,
                 compressions[static_cast<size_t>(image->compression)],
                 verdict(*image, choice, board_, policy_));
  }

  void printLoadTimeCode(const image::Choice& choice, const std::string& name) const {
    const assembler::Options options = loadTimeOptions(choice.ptx, board_.chip.architecture);
    fmt::print("\n// {}: Heddle's {} code, assembled from {}\n{}", name, options.target.realName(),
               choice.ptx[0]->describe(),
               listingOf(assemble(parseAndLink(choice.ptx, name), options), name,
                         choice.ptx.size() == 1 ? choice.ptx[0]->contents() : ""));
  }

  std::string gpu_ = defaultGpu(), file_;
  bool showsImages_ = false, showsPtx_ = false, showsCode_ = false;
  arch::Board board_;
  image::JitPolicy policy_ = image::JitPolicy::fromEnvironment();
};

const Registration<Dump> registration("dump", "Show the images, PTX and machine code in a binary");

} // namespace
} // namespace heddle::cli
