#include "image/program.h"

#include "arch/occupancy.h"
#include "image/choice.h"
#include "image/fat_binary.h"
#include "image/machine_code.h"
#include "image/nvidia_code.h"
#include "image/ptx_origin.h"
#include "image/resource_table.h"
#include "image/stand_in.h"
#include "support/digest.h"
#include "support/environment.h"

#include <algorithm>
#include <cstring>
#include <set>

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
  std::string identity;

  /// Says why a kernel's machine code cannot be executed, once, and gives the PTX that takes its
  /// place. Throws `cause` if there is none.
  const ir::Module& ptxInstead(uint32_t kernel, const Error& cause) {
    if (choice.ptx.empty()) throw Error(cause);
    const std::scoped_lock lock(mutex);
    if (replaced.insert(kernel).second) sayPtxIsUsed(binary.name, cause);
    if (!sparePtx) sparePtx = standIn(module, parseAndLink(choice.ptx, binary.name));
    return *sparePtx;
  }
  std::mutex mutex;
  std::set<uint32_t> replaced;
  std::optional<ir::Module> sparePtx;
};

Program::Program(const Binary& binary, const arch::Board& board)
    : state_(new State{binary, board}) {
  State& state = *state_;
  loading(binary.name, LoadError::Reason::InvalidImage, [&] {
    state.code = readBinary(state.binary);
    state.choice = choose(state.code, board, JitPolicy::fromEnvironment());
    state.sass = loadNvidiaCode(state.code, state.choice, board, binary.name);
    if (state.sass)
      state.module = state.sass->declarations();
    else if (state.choice.ptx.empty())
      state.module = lift(readHeddleCubin(state.choice.cubin->contents()));
  });
  const bool runsPtx = !state.sass && !state.choice.ptx.empty();
  if (runsPtx)
    state.module = loading(binary.name, LoadError::Reason::InvalidPtx,
                           [&] { return parseAndLink(state.choice.ptx, binary.name); });
  state.runnable = runsPtx ? assembleIfAsked(state.module) : state.module;

  std::string sources = fmt::format("{} {} {}", binary.name, board.chip.shared.reservedPerBlock,
                                    environmentVariable("HEDDLE_ASSEMBLE").value_or(""));
  if (state.sass) sources += state.sass->identity();
  if (!state.sass && !runsPtx) sources += digest(state.choice.cubin->stored);
  for (const Image* ptx : state.choice.ptx) sources += digest(ptx->stored);
  state.identity = digest(sources);
}

Program::~Program() = default;

const ir::Module& Program::module() const { return state_->runnable; }

ir::Module Program::moduleFor(uint32_t kernel) const {
  if (!state_->sass) return state_->runnable;
  try {
    return lift(state_->sass->cubinOf(kernel, sass::Purpose::Running));
  } catch (const Error& error) {
    return state_->ptxInstead(kernel, error);
  }
}

ir::Kernel Program::kernel(uint32_t index) const {
  const uint32_t reserved = state_->board.chip.shared.reservedPerBlock;
  if (state_->sass) return ir::extractKernel(moduleFor(index), index, reserved);
  return ir::extractKernel(state_->runnable, index, reserved);
}

std::string Program::keyOf(uint32_t kernel) const {
  return fmt::format("{} {}", state_->identity, kernel);
}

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
  State& state = *state_;
  const ir::Module* source = &state.module;
  if (state.sass) {
    try {
      return {state.sass->cubinOf(kernel, sass::Purpose::Timing), kernel, true};
    } catch (const Error& error) {
      source = &state.ptxInstead(kernel, error);
    }
  } else if (const Image* image = state.choice.cubin;
             image && image->kind != Image::Kind::NvidiaCubin) {
    assembler::Cubin cubin = readHeddleCubin(image->contents());
    const auto& functions = cubin.module.functions;
    const auto index = static_cast<uint32_t>(
        std::ranges::find(functions, state.module.functions[kernel].name, &ir::Declaration::name) -
        functions.begin());
    if (index < functions.size()) return {std::move(cubin), index};
  }
  const assembler::Options options =
      loadTimeOptions(state.choice.ptx, state.board.chip.architecture);
  return {assembler::assemble(*source, {kernel}, options), kernel};
}

PtxOrigin Program::ptxOrigin(uint32_t kernel, const MachineCode& code) const {
  const State& state = *state_;
  return findPtxOrigin(state.choice, code, state.module.functions[kernel].name,
                       state.sass && state.sass->isPartlyRead());
}

bool Program::registersFit(uint32_t kernel, uint32_t threads) const {
  const arch::Chip& chip = state_->board.chip;
  const auto fits = [&](uint32_t registers) {
    return threads <= arch::maxThreadsPerBlock(chip, registers);
  };
  return fits(chip.registers.perThread) || fits(resources(kernel).registers);
}

} // namespace heddle::image
