#include "device/builtins.h"

#include "device/children.h"
#include "device/grid.h"
#include "device/heap.h"
#include "device/library.h"
#include "device/observer.h"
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

uint64_t allocate(const Call& call) { return allocateFor(call, call[0]); }

uint64_t allocateAligned(const Call& call) {
  return std::has_single_bit(call[1]) ? allocateFor(call, call[0], call[1]) : 0;
}

uint64_t release(const Call& call) {
  if (call.grid.context().heap().free(call[0])) return 0;
  throw Fault{Fault::Kind::Trap, fmt::format("free of {:#x}, which is not allocated", call[0])};
}

constexpr Builtin libraryBuiltins[] = {
    {"vprintf", print},
    {"__assertfail", failAssertion},
    {"malloc", allocate},
    {"__nv_aligned_device_malloc", allocateAligned},
    {"free", release},
    {"__heddleStartChildren", [](const Call& call) { return call.grid.startChildren(); }},
};

const Builtin* find(std::span<const Builtin> table, std::string_view name) {
  const auto found = std::ranges::find(table, name, &Builtin::name);
  return found == table.end() ? nullptr : &*found;
}

/// What follows the prefix of a function of the device-side runtime; empty for any other.
std::string_view runtimeName(std::string_view name) {
  // A block's default stream keeps each of its threads' work in order too.
  if (name.ends_with("_ptsz")) name = name.substr(0, name.rfind('_'));
  for (const std::string_view prefix : {"__cudaCDP2", "cuda"})
    if (name.starts_with(prefix)) return name.substr(prefix.size());
  return {};
}

uint64_t callRuntime(const Call& call, std::string_view name) {
  const Builtin* function = find(runtimeBuiltins(), name);
  if (!function) function = find(graphBuiltins(), name);
  if (!function)
    throw Fault{Fault::Kind::Unsupported,
                fmt::format("call of cuda{}, which is not supported on the device", name)};
  try {
    return function->run(call);
  } catch (const Failure& failure) {
    call.grid.children().setLastError(call.thread, failure.code);
    return name.starts_with("GetParameterBuffer") ? 0 : failure.code;
  }
}

} // namespace

uint64_t Call::operator[](size_t index) const {
  if (index < arguments.size()) return arguments[index];
  throw Fault{Fault::Kind::InvalidCall, fmt::format("call of {} with too few arguments", name)};
}

uint64_t allocateFor(const Call& call, uint64_t bytes, uint64_t alignment) {
  const uint64_t address = call.grid.context().heap().allocate(bytes, alignment);
  if (address != 0 && Observer::current)
    Observer::current->tookHeap(call.thread.thread(), address, bytes);
  return address;
}

bool isBuiltin(std::string_view name) {
  return find(libraryBuiltins, name) || !runtimeName(name).empty();
}

uint64_t callBuiltin(const Call& call) {
  try {
    if (const Builtin* builtin = find(libraryBuiltins, call.name)) return builtin->run(call);
  } catch (const Failure&) {
    throw Fault{Fault::Kind::Trap, fmt::format("out of device memory, in {}", call.name)};
  }
  if (const std::string_view name = runtimeName(call.name); !name.empty())
    return callRuntime(call, name);
  throw Fault{Fault::Kind::Unsupported,
              fmt::format("call of {}, which nothing defines", demangle(std::string(call.name)))};
}

} // namespace heddle::device
