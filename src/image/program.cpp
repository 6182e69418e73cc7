#include "image/program.h"

#include "arch/occupancy.h"
#include "image/choice.h"
#include "image/fat_binary.h"
#include "image/machine_code.h"
#include "image/nvidia_code.h"
#include "image/ptx_origin.h"
#include "image/resource_table.h"

#include <algorithm>
#include <cstring>

namespace heddle::image {
namespace {

/// Gives the errors of `step` a reason and the binary's name.
template <class Step>
auto loading(const std::string& name, LoadError::Reason reason, Step step) {
  try {
    return step();
  } catch (const Error& error) {
    if (const auto* specific = dynamic_cast<const LoadError*>(&error)) reason = specific->reason();
    const bool isNamed = std::string_view(error.what()).starts_with(name);
    throw LoadError(reason, isNamed ? error.what() : fmt::format("{}: {}", name, error.what()));
  }
}

DeviceCode readBinary(const Binary& binary) {
  if (!binary.wrapper)
    return readDeviceCode(
        binary.bytes, std::vector<std::string_view>(binary.objects.begin(), binary.objects.end()));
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
  std::unique_ptr<NvidiaCode> sass;
  ir::Module module, runnable;
  ResourceTable resources{code, choice, module, board.chip};
};

Program::Program(const Binary& binary, const arch::Board& board)
    : state_(new State{binary, board}) {
  State& state = *state_;
  loading(binary.name, LoadError::Reason::InvalidImage, [&] {
    state.code = readBinary(state.binary);
    state.choice = choose(state.code, board, JitPolicy::fromEnvironment());
    state.sass = loadNvidiaCode(state.code, state.choice, board, binary.name);
    if (state.sass)
      state.module = state.sass->module();
    else if (state.choice.ptx.empty())
      state.module = lift(readHeddleCubin(state.choice.cubin->contents()));
  });
  const bool runsPtx = !state.sass && !state.choice.ptx.empty();
  if (runsPtx)
    state.module = loading(binary.name, LoadError::Reason::InvalidPtx,
                           [&] { return parseAndLink(state.choice.ptx, binary.name); });
  state.runnable = runsPtx ? assembleIfAsked(state.module) : state.module;
}

Program::~Program() = default;

const ir::Module& Program::module() const { return state_->runnable; }
unsigned Program::ptxVersion() const { return state_->module.target; }

unsigned Program::binaryVersion() const {
  const Image* cubin = state_->choice.cubin;
  return (cubin ? cubin->architecture : state_->board.chip.architecture).version;
}

KernelResources Program::resources(uint32_t kernel) const {
  if (state_->sass) return state_->sass->resources(kernel);
  return loading(state_->binary.name, LoadError::Reason::InvalidPtx,
                 [&] { return state_->resources.of(kernel); });
}

MachineCode Program::machineCode(uint32_t kernel) const {
  const State& state = *state_;
  if (state.sass) return {state.sass->cubinOf(kernel), kernel, true};
  if (const Image* image = state.choice.cubin; image && image->kind != Image::Kind::NvidiaCubin) {
    assembler::Cubin cubin = readHeddleCubin(image->contents());
    const auto& functions = cubin.module.functions;
    const auto index = static_cast<uint32_t>(
        std::ranges::find(functions, state.module.functions[kernel].name, &ir::Declaration::name) -
        functions.begin());
    if (index < functions.size()) return {std::move(cubin), index};
  }
  const assembler::Options options =
      loadTimeOptions(state.choice.ptx, state.board.chip.architecture);
  return {assembler::assemble(state.module, {kernel}, options), kernel};
}

PtxOrigin Program::ptxOrigin(uint32_t kernel, const MachineCode& code) const {
  const State& state = *state_;
  return findPtxOrigin(state.choice, code, state.module.functions[kernel].name);
}

bool Program::registersFit(uint32_t kernel, uint32_t threads) const {
  const arch::Chip& chip = state_->board.chip;
  const auto fits = [&](uint32_t registers) {
    return threads <= arch::maxThreadsPerBlock(chip, registers);
  };
  return fits(chip.registers.perThread) || fits(resources(kernel).registers);
}

} // namespace heddle::image
