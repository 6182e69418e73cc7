#include "device/builtins.h"

#include "device/grid.h"
#include "device/heap.h"
#include "device/library.h"
#include "device/printf.h"
#include "device/system.h"

#include <algorithm>
#include <bit>

namespace heddle::device {
namespace {

using jit::Fault;

uint64_t print(const Call& call) {
  if (!call[0]) return static_cast<uint32_t>(-1);
  Formatted result = formatPrintf(call.thread, readText(call.thread, call[0]), call[1]);
  call.grid.print(call.thread.block(), std::move(result.text));
  return result.arguments;
}

uint64_t failAssertion(const Call& call) {
  const auto text = [&](size_t index) { return readText(call.thread, call[index]); };
  const auto position = [](Dim3 at) { return fmt::format("[{},{},{}]", at.x, at.y, at.z); };
  throw Fault{Fault::Kind::Assert,
              fmt::format("{}:{}: {}: block: {}, thread: {} Assertion `{}` failed.", text(1),
                          call[2], text(3), position(call.thread.block()),
                          position(call.thread.thread()), text(0))};
}

uint64_t allocate(const Call& call) { return call.grid.context().heap().allocate(call[0]); }

uint64_t allocateAligned(const Call& call) {
  return std::has_single_bit(call[1]) ? call.grid.context().heap().allocate(call[0], call[1]) : 0;
}

uint64_t release(const Call& call) {
  if (call.grid.context().heap().free(call[0])) return 0;
  throw Fault{Fault::Kind::Trap, fmt::format("free of {:#x}, which is not allocated", call[0])};
}

/// A conditional handle is the address of its value.
uint64_t setConditional(const Call& call) {
  const auto value = static_cast<uint32_t>(call[1]);
  call.thread.write(call[0], &value, sizeof value);
  return 0;
}

constexpr Builtin builtins[] = {
    {"vprintf", print},   {"__assertfail", failAssertion},
    {"malloc", allocate}, {"__nv_aligned_device_malloc", allocateAligned},
    {"free", release},    {"cudaGraphSetConditional", setConditional},
};

} // namespace

uint64_t Call::operator[](size_t index) const {
  if (index < arguments.size()) return arguments[index];
  throw Fault{Fault::Kind::InvalidCall, fmt::format("call of {} with too few arguments", name)};
}

uint64_t callBuiltin(const Call& call) {
  try {
    const Builtin* builtin = std::ranges::find(builtins, call.name, &Builtin::name);
    if (builtin != std::end(builtins)) return builtin->run(call);
  } catch (const Failure&) {
    throw Fault{Fault::Kind::Trap, fmt::format("no memory for the heap, in {}", call.name)};
  }
  if (const auto result = callDeviceRuntime(call)) return *result;
  throw Fault{Fault::Kind::Unsupported,
              fmt::format("call of {}, which nothing defines", demangle(std::string(call.name)))};
}

} // namespace heddle::device
