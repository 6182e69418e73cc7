#include "cc/device_link.h"

#include "image/device_library.h"
#include "image/fat_binary.h"
#include "image/host_binary.h"
#include "image/machine_code.h"
#include "ptx/parse.h"
#include "support/error.h"
#include "support/files.h"

#include <algorithm>
#include <set>

namespace heddle::cc {
namespace {

using image::Image;

/// The files that may hold relocatable device code. Heddle supplies libcudadevrt's functions.
Words inputs(const Step& nvlink) {
  Words folders, paths;
  for (const std::string& word : nvlink.words())
    if (word.starts_with("-L")) folders.push_back(word.substr(2));
  for (const std::string& word : nvlink.words()) {
    if (word.find("cudadevrt") != std::string::npos) continue;
    if (!word.starts_with('-') &&
        (word.ends_with(".o") || word.ends_with(".obj") || word.ends_with(".a")))
      paths.push_back(word);
    if (!word.starts_with("-l")) continue;
    for (const std::string& folder : folders) {
      std::string path = fmt::format("{}/lib{}.a", folder, word.substr(2));
      if (fileStamp(path).empty()) continue;
      paths.push_back(std::move(path));
      break;
    }
  }
  return paths;
}

/// As between a cubin and PTX, code that was meant for the architecture comes first.
std::optional<Image> codeFor(std::string_view fatBinary, arch::Architecture real) {
  std::vector<Image> images = image::readFatBinary(fatBinary);
  std::erase_if(images, [&](const Image& image) {
    return !(image.kind == Image::Kind::UnlinkedPtx && runsOn(image.architecture, real)) &&
           !(image.kind == Image::Kind::Ptx && implements(real, image.architecture));
  });
  if (images.empty()) return std::nullopt;
  return std::ranges::max(images, {}, [](const Image& image) {
    return std::pair(image.kind == Image::Kind::UnlinkedPtx, image.architecture);
  });
}

} // namespace

DeviceLink::DeviceLink(const Step& nvlink) {
  std::set<std::string, std::less<>> seen, linked;
  for (const std::string& path : inputs(nvlink)) {
    const std::string bytes = readFile(path);
    if (!image::isHostBinary(bytes)) continue;
    for (const image::HostObject& object : image::readHostBinary(bytes, path)) {
      linked.insert(object.linkedIds.begin(), object.linkedIds.end());
      for (size_t at = 0; at < std::min(object.moduleIds.size(), object.relocatable.size()); ++at)
        if (seen.emplace(object.moduleIds[at]).second)
          objects_.push_back({object.name, object.moduleIds[at], object.relocatable[at]});
    }
  }
  std::erase_if(objects_, [&](const Object& object) { return linked.contains(object.moduleId); });
}

Words DeviceLink::moduleIds() const {
  Words ids;
  for (const Object& object : objects_) ids.push_back(object.moduleId);
  return ids;
}

std::string DeviceLink::assemble(arch::Architecture real, std::string_view assemblerOptions) const {
  std::vector<ir::Module> modules;
  std::string options;
  for (const Object& object : objects_) {
    const std::optional<Image> code = codeFor(object.fatBinary, real);
    if (!code)
      fail("{} has no code that can be linked for {}; compile and link with the same -arch",
           object.name, real.realName());
    modules.push_back(ptx::parse(code->contents(), object.name));
    options.append(code->assemblerOptions) += ' ';
  }
  const ir::Module module = image::linkWithDeviceLibrary(std::move(modules));
  // What the device's own library serves has a C name.
  for (const ir::Declaration& function : module.functions)
    if (function.linkage == ir::Linkage::External && function.name.starts_with("_Z"))
      fail("undefined reference to the device function '{}'", function.name);
  return image::assembleCubin(module, real, options.append(assemblerOptions));
}

} // namespace heddle::cc
