#include "image/program.h"

#include "arch/occupancy.h"
#include "image/choice.h"
#include "image/fat_binary.h"
#include "image/nvidia_cubin.h"
#include "ir/link.h"
#include "ptx/parse.h"

#include <cstring>
#include <mutex>

namespace heddle::image {
namespace {

/// Gives the errors of `step` a reason and the binary's name.
template <class Step>
auto loading(const std::string& name, LoadError::Reason reason, Step step) {
  try {
    return step();
  } catch (const LoadError& error) {
    throw LoadError(error.reason(), fmt::format("{}: {}", name, error.what()));
  } catch (const Error& error) {
    const bool isNamed = std::string_view(error.what()).starts_with(name);
    throw LoadError(reason, isNamed ? error.what() : fmt::format("{}: {}", name, error.what()));
  }
}

DeviceCode readBinary(const Binary& binary) {
  if (!binary.wrapper) return readDeviceCode(binary.bytes);
  const Registration registration = readRegistration(binary.wrapper);
  return readDeviceCode(registration.code, registration.objects);
}

} // namespace

Binary copyBinary(const void* image, std::string name) {
  const auto* start = static_cast<const char*>(image);
  if (isRegistrationWrapper({start, strnlen(start, 4)})) return {std::move(name), image};
  const size_t size =
      loading(name, LoadError::Reason::InvalidImage, [&] { return imageSizeAt(start); });
  return {std::move(name), nullptr, std::string(start, size)};
}

struct Program::State {
  Binary binary;
  const arch::Board& board;
  DeviceCode code;
  Choice choice;
  ir::Module module;

  std::mutex mutex;
  std::map<std::string, KernelResources> resources;
};

Program::Program(const Binary& binary, const arch::Board& board)
    : state_(new State{binary, board}) {
  State& state = *state_;
  std::vector<std::string> texts;
  loading(binary.name, LoadError::Reason::InvalidImage, [&] {
    state.code = readBinary(state.binary);
    state.choice = choose(state.code, board, JitPolicy::fromEnvironment());
    for (const Image* ptx : state.choice.ptx) texts.push_back(ptx->contents());
    for (const Image& image : state.code.images)
      if (image.kind == Image::Kind::NvidiaCubin &&
          (!state.choice.cubin || &image == state.choice.cubin))
        state.resources = NvidiaCubin(image.contents()).kernelResources();
  });
  loading(binary.name, LoadError::Reason::InvalidPtx, [&] {
    std::vector<ir::Module> modules;
    for (std::string& text : texts) modules.push_back(ptx::parse(std::move(text), binary.name));
    state.module = modules.size() == 1 ? std::move(modules[0]) : ir::link(std::move(modules));
  });
}

Program::~Program() = default;

const ir::Module& Program::module() const { return state_->module; }
unsigned Program::ptxVersion() const { return state_->module.target; }

unsigned Program::binaryVersion() const {
  const Image* cubin = state_->choice.cubin;
  return (cubin ? cubin->architecture : state_->board.chip.architecture).version;
}

KernelResources Program::resources(uint32_t kernel) const {
  const std::scoped_lock lock(state_->mutex);
  return state_->resources[module().functions.at(kernel).name];
}

bool Program::registersFit(uint32_t kernel, uint32_t threads) const {
  const arch::Chip& chip = state_->board.chip;
  const auto fits = [&](uint32_t registers) {
    return threads <= arch::maxThreadsPerBlock(chip, registers);
  };
  return fits(chip.registers.perThread) || fits(resources(kernel).registers);
}

} // namespace heddle::image
