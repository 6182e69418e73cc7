#include "jit/runtime/services.h"

#include "jit/runtime/bulk_copy.h"
#include "jit/runtime/thread_memory.h"
#include "support/error.h"

#include <algorithm>
#include <bit>
#include <chrono>
#include <cstring>

namespace heddle::jit {

using ir::Op;
using Use = ThreadMemory::Use;

namespace {

/// One call from compiled code.
struct Request {
  BlockState& state;
  const Site& site;
  uint32_t group;
  uint64_t mask;
  unsigned lane; ///< The one being served.

  template <class Visit>
  void forEachLane(Visit visit) {
    for (uint64_t rest = mask; rest != 0; rest &= rest - 1) {
      lane = std::countr_zero(rest);
      visit();
    }
  }

  /// This lane's entry in a row of scratch memory.
  std::byte* entry(unsigned row, size_t bytes) const {
    return reinterpret_cast<std::byte*>(state.scratch[row]) + (site.isUniform ? 0 : lane * bytes);
  }
};

/// With one instruction for each natural size, so that other threads see all of it or none.
void copyWhole(std::byte* into, const std::byte* from, size_t bytes) {
  switch (bytes) {
  case 1: std::memcpy(into, from, 1); break;
  case 2: std::memcpy(into, from, 2); break;
  case 4: std::memcpy(into, from, 4); break;
  case 8: std::memcpy(into, from, 8); break;
  case 16: std::memcpy(into, from, 16); break;
  default: std::memcpy(into, from, bytes); break;
  }
}

void access(Request& request) {
  const Site& site = request.site;
  const ir::Operation& operation = site.operation;
  const Elements elements(operation, site.sources, site.results);
  const Use use = operation.op == Op::Load    ? Use::Read
                  : operation.op == Op::Store ? Use::Write
                                              : Use::Atomic;
  CheckedRange ownRange;
  CheckedRange& range = hasWindow(operation.space) ? ownRange : request.state.ranges[site.range];
  if (site.isUniform) request.mask &= -request.mask;

  // An atomic's host addresses replace these, and may be wider.
  NativeCall::Lanes addresses;
  request.forEachLane([&] {
    addresses[request.lane] = 0;
    copyWhole(reinterpret_cast<std::byte*>(&addresses[request.lane]),
              request.entry(0, site.addressBits / 8), site.addressBits / 8);
  });
  // A natural access is one unit; a merged one is a unit for each element.
  const unsigned unitBytes = elements.alignment, perUnit = unitBytes / elements.bytes;
  request.forEachLane([&] {
    const ThreadMemory memory(request.state, request.group, request.lane);
    for (unsigned first = 0; first < elements.count; first += perUnit) {
      const uint64_t address =
          (addresses[request.lane] + operation.offset + uint64_t{first} * elements.step) &
          lowMask(site.addressBits);
      if ((address & (unitBytes - 1)) != 0)
        memory.refuse(Fault::Kind::MisalignedAddress, operation.space, address, unitBytes, use);
      const bool isKnown =
          int64_t(address) >= range.begin && int64_t(address) <= range.end - unitBytes;
      std::byte* place = isKnown ? reinterpret_cast<std::byte*>(address + range.delta)
                                 : memory.locate(operation.space, address, unitBytes, use, range);
      if (use == Use::Atomic) {
        if (hasWindow(operation.space))
          std::memcpy(request.entry(0, sizeof(uint32_t)), &address, sizeof(uint32_t));
        else
          std::memcpy(request.entry(0, sizeof place), static_cast<const void*>(&place),
                      sizeof place);
        return;
      }
      alignas(16) std::array<std::byte, 64> unit;
      for (unsigned index = 0; use == Use::Write && index < perUnit; ++index)
        copyWhole(&unit[size_t{index} * elements.bytes],
                  request.entry(1 + first + index, elements.bytes), elements.bytes);
      if (!place)
        memory.copyLocal(address, unit.data(), unitBytes, use);
      else if (use == Use::Read)
        copyWhole(unit.data(), place, unitBytes);
      else
        copyWhole(place, unit.data(), unitBytes);
      for (unsigned index = 0; use == Use::Read && index < perUnit; ++index)
        copyWhole(request.entry(1 + first + index, elements.bytes),
                  &unit[size_t{index} * elements.bytes], elements.bytes);
    }
  });
}

void callHost(Request& request, const NativeCall& call) {
  const std::string_view name =
      request.state.program().tables().names.c_str() + call.operation.index;
  std::vector<uint64_t> arguments(call.sources.size()), results(call.results.size());
  // Each thread of a warp that fails an assertion reports it, so the first fault waits for them.
  std::optional<std::pair<Fault, unsigned>> assertion;
  request.forEachLane([&] {
    for (size_t index = 0; index < arguments.size(); ++index)
      arguments[index] = call.sources[index][request.lane];
    try {
      call.launch.host->call(name, ThreadMemory(request.state, request.group, request.lane),
                             arguments, results);
    } catch (const Fault& fault) {
      if (fault.kind != Fault::Kind::Assert) throw;
      if (!assertion) assertion.emplace(fault, request.lane);
    }
    for (size_t index = 0; index < results.size(); ++index)
      call.results[index][request.lane] = results[index];
  });
  if (!assertion) return;
  request.lane = assertion->second;
  throw std::move(assertion->first);
}

uint64_t readClock(ir::Timer timer, const Launch& launch) {
  using std::chrono::nanoseconds;
  if (timer == ir::Timer::Nanoseconds)
    return nanoseconds(std::chrono::system_clock::now().time_since_epoch()).count();
  const auto elapsed = static_cast<unsigned __int128>(
      nanoseconds(std::chrono::steady_clock::now().time_since_epoch()).count());
  return static_cast<uint64_t>(elapsed * launch.clockKilohertz / 1'000'000);
}

void native(Request& request) {
  const Site& site = request.site;
  const std::span<NativeCall::Lanes> rows(request.state.scratch);
  const NativeCall call{site.operation,
                        request.state.launch(),
                        request.mask,
                        rows.first(site.sources),
                        rows.subspan(site.sources, site.results),
                        request.lane};
  switch (site.operation.op) {
  case Op::Trap: throw Fault{Fault::Kind::Trap, "trap"};
  case Op::Probe: return request.state.listener->probe(request.group, call);
  case Op::HostCall: return callHost(request, call);
  case Op::BulkCopy:
  case Op::TensorCopy:
    return request.forEachLane(
        [&] { runBulkCopy(call, ThreadMemory(request.state, request.group, request.lane)); });
  case Op::Clock:
    std::ranges::fill(call.results[0], readClock(site.operation.modeAs<ir::Timer>(), call.launch));
    return;
  default: return runTextureOp(call);
  }
}

template <void (*handle)(Request&)>
void serve(Context* context, uint32_t site, uint32_t group, uint64_t mask) {
  auto& state = static_cast<BlockState&>(*context);
  Request request{state, state.program().tables().sites[site], group, mask,
                  unsigned(std::countr_zero(mask))};
  try {
    return handle(request);
  } catch (Fault& fault) {
    state.record(std::move(fault), group, request.lane, request.site.location);
  } catch (const std::exception& error) {
    state.record({Fault::Kind::Unsupported, error.what()}, group, request.lane,
                 request.site.location);
  }
  _longjmp(state.escape, 1);
}

} // namespace

const void* findService(std::string_view name) {
  if (name == service::access) return reinterpret_cast<const void*>(&serve<access>);
  if (name == service::native) return reinterpret_cast<const void*>(&serve<native>);
  return nullptr;
}

} // namespace heddle::jit
