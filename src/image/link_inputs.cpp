#include "image/link_inputs.h"

#include "image/choice.h"
#include "image/host_binary.h"
#include "ptx/parse.h"
#include "support/error.h"

namespace heddle::image {
namespace {

std::vector<std::string> relocatableCode(const std::string& bytes, const std::string& name) {
  if (!isHostBinary(bytes)) fail("{} is not an object or a static library", name);
  std::vector<std::string> units;
  for (const HostObject& object : readHostBinary(bytes, name))
    units.insert(units.end(), object.relocatable.begin(), object.relocatable.end());
  return units;
}

} // namespace

std::vector<LinkInput> readLinkInputs(const std::string& bytes, const std::string& name,
                                      bool isForHost, const arch::Board& board) {
  std::vector<LinkInput> inputs;
  for (const std::string& unit : isForHost ? relocatableCode(bytes, name) : std::vector{bytes}) {
    const DeviceCode code{readImages(unit)};
    if (isDeviceRuntime(code.images)) continue;
    const Choice choice = choose(code, board, {});
    const bool isPtx = !choice.ptx.empty();
    inputs.push_back({isPtx, (isPtx ? choice.ptx.front() : choice.cubin)->contents()});
    if (std::vector<std::string> warnings; isPtx) ptx::parse(inputs.back().bytes, name, &warnings);
  }
  return inputs;
}

} // namespace heddle::image
