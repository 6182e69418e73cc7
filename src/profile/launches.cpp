#include "profile/launches.h"

#include "device/launch.h"
#include "device/module.h"
#include "device/system.h"
#include "image/ptx_origin.h"
#include "support/bits.h"
#include "support/message.h"
#include "timing/gpu.h"

namespace heddle::profile {
namespace {

/// Where the program's module has what the cubin's has at `index`: usually at the same place.
template <class Item>
uint32_t counterpart(const std::vector<Item>& inCubin, uint32_t index,
                     const std::vector<Item>& inProgram) {
  const std::string& name = inCubin[index].name;
  if (index < inProgram.size() && inProgram[index].name == name) return index;
  const auto found = std::ranges::find(inProgram, name, &Item::name);
  if (found == inProgram.end()) fail("its machine code uses {}, which the program lacks", name);
  return found - inProgram.begin();
}

void addLines(record::Kernel& kernel, const image::PtxOrigin& origin) {
  for (record::Instruction& instruction : kernel.instructions) {
    ir::Location& location = instruction.location;
    const image::PtxOrigin::Lines lines = origin.linesOf(location, instruction.text);
    instruction.ptxLine = lines.ptx;
    for (auto source = lines.sources.rbegin(); source != lines.sources.rend(); ++source) {
      if (source != lines.sources.rbegin()) {
        kernel.inlineSites.push_back(location);
        location.inlinedAt = kernel.inlineSites.size();
      }
      location.sourceFile = std::ranges::find(kernel.files, source->first) - kernel.files.begin();
      if (location.sourceFile == kernel.files.size()) kernel.files.push_back(source->first);
      location.sourceLine = source->second;
    }
  }
}

} // namespace

struct Launches::Code {
  std::optional<timing::Kernel> kernel;
  std::vector<ir::Kernel::Symbol> symbols; ///< Of the probed code, by their place in the program.
  std::vector<std::pair<jit::Specialisation, std::shared_ptr<const jit::Program>>> programs;
  uint32_t number = 0; ///< In the journal.
  uint64_t address = 0;
  bool hasRun = false, hasFailed = false;
  bool wasRefused = false; ///< The user has been told of a launch that cannot be timed.
};

Launches::Launches(device::System& system, const record::Options& options, record::Journal& journal)
    : system_(system), options_(options), journal_(journal) {}

Launches::~Launches() = default;

bool Launches::choose(const device::Grid& task) {
  const std::string& symbol = task.launch().function->declaration().name;
  if (!options_.kernel.empty() && symbol != options_.kernel &&
      device::demangle(symbol).find(options_.kernel) == std::string::npos)
    return false;
  const uint64_t match = matches_++;
  return match >= options_.launchSkip && match - options_.launchSkip < options_.launchCount;
}

void Launches::load(Code& code, const device::Function& function) {
  constexpr uint64_t codeAlignment = 4096, mostInstructionBytes = 32;
  const image::Program& program = function.module().library()->program();
  image::MachineCode machine = program.machineCode(function.index());
  const ir::Module declared = machine.cubin.module;
  const image::PtxOrigin origin = program.ptxOrigin(function.index(), machine);
  const unsigned realTarget = machine.cubin.architecture.version;
  timing::Kernel& kernel = code.kernel.emplace(std::move(machine.cubin), machine.kernel,
                                               system_.board(), options_.ideals);
  code.symbols = kernel.probed.symbols;
  for (ir::Kernel::Symbol& symbol : code.symbols)
    symbol.index = symbol.isFunction
                       ? counterpart(declared.functions, symbol.index, program.module().functions)
                       : counterpart(declared.variables, symbol.index, program.module().variables);
  kernel.listing.name = device::demangle(kernel.listing.symbol);
  kernel.listing.isSass = machine.isSass;
  kernel.listing.virtualTarget = declared.target;
  kernel.listing.realTarget = realTarget;
  kernel.listing.ptx = journal_.addPtx(origin.text);
  addLines(kernel.listing, origin);
  code.address = nextCodeAddress_;
  nextCodeAddress_ += roundUp(kernel.instructions.size() * mostInstructionBytes, codeAlignment);
}

/// The pages of a device's range each hold one kind of memory.
std::function<bool(uint64_t)> Launches::hostMemoryTest() const {
  enum Page : uint8_t { Unknown, OnDevice, OnHost };
  return [&memory = system_.memory(),
          pages = std::unordered_map<uint64_t, Page>()](uint64_t address) mutable {
    Page& page = pages[address / device::Arena::pageBytes];
    if (page == Unknown)
      if (const auto allocation = memory.find(address))
        page = allocation->kind == device::MemoryKind::Pinned ? OnHost : OnDevice;
    return page == OnHost;
  };
}

std::unique_ptr<timing::Grid> Launches::prepare(device::Grid& task) {
  const device::Launch& launch = task.launch();
  const device::Function& function = *launch.function;
  std::unique_ptr<Code>& entry = kernels_[{function.module().library(), function.index()}];
  Code& code = *(entry ? entry : entry = std::make_unique<Code>());
  if (code.hasFailed) return nullptr;

  auto grid = std::make_unique<timing::Grid>();
  record::Launch& record = grid->record;
  record.grid = launch.grid;
  record.block = launch.block;
  record.dynamicSharedBytes = launch.dynamicSharedBytes;
  record.device = task.context().device().ordinal();
  const auto refuse = [&](std::string_view reason) {
    if (!std::exchange(code.wasRefused, true))
      say("cannot time {}, which runs untimed: {}", device::demangle(function.declaration().name),
          reason);
    return nullptr;
  };
  try {
    if (function.calls("cudaDeviceSynchronize")) fail("it waits for its children");
    if (!code.kernel) load(code, function);
    grid->kernel = &*code.kernel;
    planOccupancy(*grid, system_.board().chip, function.preferredCarveout());
    // Launches of another shape may still fit.
    if (record.occupancy.blocks == 0)
      return refuse(fmt::format(
          "with the {} registers of its machine code, a block of {} threads fits on no SM",
          code.kernel->usage.registers, launch.block.volume()));
    grid->clusterBlocks = device::clusterOf(launch).value_or(Dim3{0}).volume();
    if (grid->clusterBlocks > system_.board().smCount)
      return refuse(fmt::format("a cluster of {} blocks needs as many SMs", grid->clusterBlocks));
    const auto specialisation = device::specialisationOf(launch);
    auto program = std::ranges::find_if(
        code.programs, [&](const auto& made) { return made.first == specialisation; });
    if (program == code.programs.end())
      program = code.programs.emplace(program, specialisation,
                                      jit::compile(code.kernel->probed, specialisation));
    grid->program = program->second;
  } catch (const Error& error) {
    code.hasFailed = true;
    return refuse(error.what());
  }

  if (!std::exchange(code.hasRun, true)) {
    code.number = journal_.add(code.kernel->listing);
    grid->pipelineStart = options_.pipelineStart;
    grid->pipelineCycles = options_.pipelineCycles;
  }
  record.kernel = code.number;
  grid->codeAddress = code.address;
  for (const ir::Kernel::Symbol& symbol : code.symbols)
    grid->symbols.push_back(function.module().valueOf(symbol.isFunction, symbol.index));
  grid->launch = task.view();
  grid->launch.symbols = grid->symbols;
  grid->priority = task.shape.priority;
  grid->memoryBase = system_.memory().base(record.device);
  grid->memoryBytes = system_.memory().span(record.device);
  grid->isOnHost = hostMemoryTest();
  return grid;
}

} // namespace heddle::profile
