#include "sass/externals.h"

#include "ir/texture.h"
#include "sass/statement.h"
#include "support/bits.h"
#include "support/error.h"

#include <algorithm>

namespace heddle::sass {
namespace {

using assembler::File;
using assembler::Register;
using ir::Op;

constexpr std::string_view runtimePrefix = "__cudaCDP2",
                           gradientPrefix = "__cuda_syscall_tex_grad_";
constexpr uint32_t firstArgument = 4, argumentRegisters = 12;

/// A letter for each value: i for 32 bits and p for 64. A `dim3` is three.
struct Signature {
  std::string_view name, parameters, results = "i";
};

constexpr Signature driverFunctions[] = {
    {"vprintf", "pp"},
    {"__assertfail", "ppipp", ""},
    {"malloc", "p", "p"},
    {"__nv_aligned_device_malloc", "pp", "p"},
    {"free", "p", ""},
    {"cudaGraphSetConditional", "pi", ""},
    {"cudaGraphLaunch", "pp"},
    {"cudaGraphKernelNodeSetParam", "pppp"},
    {"cudaGraphKernelNodeSetEnabled", "pi"},
    {"cudaGraphKernelNodeSetGridDim", "piii"},
    {"cudaGraphKernelNodeUpdatesApply", "pp"},
};

constexpr Signature runtimeFunctions[] = {
    {"GetParameterBuffer", "pp", "p"},
    {"GetParameterBufferV2", "piiiiiii", "p"},
    {"LaunchDevice", "ppiiiiiiip"},
    {"LaunchDeviceV2", "pp"},
    {"StreamCreateWithFlags", "pi"},
    {"StreamWaitEvent", "ppi"},
    {"StreamDestroy", "p"},
    {"EventCreateWithFlags", "pi"},
    {"EventRecord", "pp"},
    {"EventRecordWithFlags", "ppi"},
    {"EventDestroy", "p"},
    {"Malloc", "pp"},
    {"Free", "p"},
    {"MemcpyAsync", "pppip"},
    {"Memcpy2DAsync", "ppppppip"},
    {"Memcpy3DAsync", "pp"},
    {"MemsetAsync", "pipp"},
    {"Memset2DAsync", "ppippp"},
    {"GetLastError", ""},
    {"PeekAtLastError", ""},
    {"GetErrorName", "i", "p"},
    {"GetErrorString", "i", "p"},
    {"GetDevice", "p"},
    {"GetDeviceCount", "p"},
    {"DeviceGetAttribute", "pii"},
    {"DeviceGetLimit", "pi"},
    {"DeviceGetCacheConfig", "p"},
    {"DeviceGetSharedMemConfig", "p"},
    {"FuncGetAttributes", "pp"},
    {"OccupancyMaxActiveBlocksPerMultiprocessor", "ppip"},
    {"OccupancyMaxActiveBlocksPerMultiprocessorWithFlags", "ppipi"},
    {"RuntimeGetVersion", "p"},
};

const Signature* findSignature(std::string_view name) {
  constexpr std::string_view perThread = "_ptsz";
  std::span<const Signature> table = driverFunctions;
  if (isDeviceRuntimeFunction(name)) {
    table = runtimeFunctions;
    name.remove_prefix(runtimePrefix.size());
    if (name.ends_with(perThread)) name.remove_suffix(perThread.size());
  }
  const auto found = std::ranges::find(table, name, &Signature::name);
  return found == table.end() ? nullptr : &*found;
}

std::vector<uint8_t> widthsOf(std::string_view letters) {
  std::vector<uint8_t> widths;
  for (const char letter : letters) widths.push_back(letter == 'p' ? 64 : 32);
  return widths;
}

/// Each argument takes the first free registers that are aligned for it, or else goes on the stack.
class Arguments {
public:
  explicit Arguments(Statement& s) : s_(s) {}

  /// A vector of `count` values, which is a power of two.
  Values next(unsigned bits, unsigned count = 1) {
    const unsigned step = bits / 32, words = step * count;
    Values values;
    for (unsigned first = 0; first < argumentRegisters; first += words) {
      if ((taken_ >> first & lowMask(words)) != 0) continue;
      taken_ |= lowMask(words) << first;
      for (unsigned word = first; word < first + words; word += step)
        values.push_back(s_.read(Register{File::General, firstArgument + word}, bits));
      return values;
    }
    const uint64_t bytes = uint64_t{4} * words, start = roundUp(stackBytes_, bytes);
    stackBytes_ = start + bytes;
    return s_.emit({.op = Op::Load,
                    .type = ir::integerType(bits),
                    .space = ir::Space::Local,
                    .offset = static_cast<int64_t>(start)},
                   std::vector<uint8_t>(count, bits), {s_.read(stackPointer)});
  }

private:
  Statement& s_;
  uint64_t taken_ = 0, stackBytes_ = 0;
};

/// sm_90 leaves fetches with three gradients to the driver. The texel follows a word of status.
void fetchByGradients(Statement& s, std::string_view variant) {
  const ir::TextureForm form{.dimensions = 3,
                             .layered = variant.starts_with("acube"),
                             .cube = !variant.starts_with("3d"),
                             .mip = ir::MipSelection::Gradients,
                             .hasOffsets = variant.ends_with("_offset")};
  Arguments arguments(s);
  Values sources = arguments.next(64);
  for (unsigned vector = 0; vector < (form.hasOffsets ? 4 : 3); ++vector)
    std::ranges::copy_n(arguments.next(32, 4).cbegin(), vector == 0 && form.layered ? 4 : 3,
                        std::back_inserter(sources));
  uint32_t next = firstArgument;
  s.write(Register{File::General, next++}, immediate(1));
  for (const Value channel : s.emit({.op = Op::TextureFetch,
                                     .type = ir::Type::F32,
                                     .sourceType = ir::Type::F32,
                                     .detail = asDetail(form)},
                                    {32, 32, 32, 32}, std::move(sources)))
    s.write(Register{File::General, next++}, channel);
}

} // namespace

bool isDeviceRuntimeFunction(std::string_view name) { return name.starts_with(runtimePrefix); }

ir::Declaration declareExternal(std::string_view name) {
  ir::Declaration declaration{.name = std::string(name), .linkage = ir::Linkage::External};
  if (const Signature* signature = findSignature(name)) {
    declaration.parameterBits = widthsOf(signature->parameters);
    declaration.resultBits = widthsOf(signature->results);
  }
  return declaration;
}

void callExternal(Statement& s, uint32_t index) {
  const ir::Declaration& callee = s.setting.object.module.functions[index];
  if (callee.name.starts_with(gradientPrefix))
    return fetchByGradients(s, std::string_view(callee.name).substr(gradientPrefix.size()));
  if (!findSignature(callee.name)) fail("it calls {}, which nothing defines", callee.name);
  Arguments arguments(s);
  Values sources;
  for (const uint8_t bits : callee.parameterBits) sources.push_back(arguments.next(bits)[0]);
  for (const Value result :
       s.emit({.op = Op::Call, .index = index}, callee.resultBits, std::move(sources)))
    s.write(Register{File::General, firstArgument}, result);
}

} // namespace heddle::sass
