#include "jit/runtime/services.h"

#include "jit/runtime/bulk_copy.h"
#include "jit/runtime/flush_mode.h"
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
    forEachBit(mask, [&](unsigned next) {
      lane = next;
      visit();
    });
  }

  /// This lane's entry in a row of scratch memory.
  template <class T>
  T& entry(unsigned row) const {
    return reinterpret_cast<T*>(state.scratch[row])[site.isUniform ? 0 : lane];
  }
};

/// With one instruction for each natural size, so that other threads see all of it or none.
inline void copyWhole(std::byte* into, const std::byte* from, size_t bytes) {
  switch (bytes) {
  case 1: std::memcpy(into, from, 1); break;
  case 2: std::memcpy(into, from, 2); break;
  case 4: std::memcpy(into, from, 4); break;
  case 8: std::memcpy(into, from, 8); break;
  case 16: std::memcpy(into, from, 16); break;
  default: std::memcpy(into, from, bytes); break;
  }
}

/// Also for idle lanes, which is quicker than leaving them out.
void followRecipe(const Request& request, NativeCall::Lanes& addresses) {
  const AddressRecipe& recipe = request.site.address;
  const BlockState& state = request.state;
  const unsigned lanes = std::bit_ceil<unsigned>(std::bit_width(request.mask));
  if (recipe.isLinear) {
    addresses[0] = state.firstIndex;
    for (unsigned bit = 0; 1U << bit < lanes; ++bit) {
      const uint64_t stride =
          (recipe.dynamic >> bit & 1) != 0 ? state.indexStrides[bit] : recipe.strides[bit];
      for (unsigned lane = 0; lane < 1U << bit; ++lane)
        addresses[lane | 1U << bit] = addresses[lane] + stride;
    }
  } else {
    const auto* row = reinterpret_cast<const std::byte*>(state.scratch[0]);
    for (size_t lane = 0; lane < lanes; ++lane)
      std::memcpy(&addresses[lane], row + lane * recipe.indexBits / 8, sizeof(uint64_t));
  }
  const uint64_t base = (recipe.hasBase ? state.addressBase : 0) + request.site.operation.offset;
  for (uint64_t& address : std::span(addresses, lanes))
    address = base + recipe.scale * (recipe.isSigned ? signExtend(address, recipe.indexBits)
                                                     : address & lowMask(recipe.indexBits));
}

/// `Element` is an integer of the size of one.
template <class Element>
void accessAs(Request& request, const Elements& elements) {
  const Site& site = request.site;
  const ir::Space space = site.operation.space;
  const Use use = site.operation.op == Op::Load    ? Use::Read
                  : site.operation.op == Op::Store ? Use::Write
                                                   : Use::Atomic;
  CheckedRange ownRange;
  CheckedRange& range = hasWindow(space) ? ownRange : request.state.ranges[site.range];
  if (site.isUniform) request.mask &= -request.mask;
  NativeCall::Lanes addresses;
  followRecipe(request, addresses);

  // A natural access is one unit; a merged one is a unit for each element.
  const unsigned unitBytes = elements.alignment, perUnit = unitBytes / sizeof(Element);
  request.forEachLane([&] {
    const ThreadMemory memory(request.state, request.group, request.lane, site.address.bits == 32);
    for (unsigned first = 0; first < elements.count; first += perUnit) {
      const uint64_t address =
          (addresses[request.lane] + uint64_t{first} * elements.step) & lowMask(site.address.bits);
      if ((address & (unitBytes - 1)) != 0)
        memory.refuse(Fault::Kind::MisalignedAddress, space, address, unitBytes, use);
      const bool isKnown =
          int64_t(address) >= range.begin && int64_t(address) <= range.end - unitBytes;
      std::byte* place = isKnown ? reinterpret_cast<std::byte*>(address + range.delta)
                                 : memory.locate(space, address, unitBytes, use, range);
      if (use == Use::Atomic) {
        if (hasWindow(space))
          request.entry<uint32_t>(0) = address;
        else
          request.entry<std::byte*>(0) = place;
        return;
      }
      std::array<Element, 64 / sizeof(Element)> unit;
      auto* bytes = reinterpret_cast<std::byte*>(unit.data());
      for (unsigned index = 0; use == Use::Write && index < perUnit; ++index)
        unit[index] = request.entry<Element>(1 + first + index);
      if (!place)
        memory.copyLocal(address, bytes, unitBytes, use);
      else if (use == Use::Read)
        copyWhole(bytes, place, unitBytes);
      else
        copyWhole(place, bytes, unitBytes);
      for (unsigned index = 0; use == Use::Read && index < perUnit; ++index)
        request.entry<Element>(1 + first + index) = unit[index];
    }
  });
  range.countFor(elements.extent(), unitBytes);
}

void access(Request& request) {
  const Elements elements(request.site.operation, request.site.sources, request.site.results);
  switch (elements.bytes) {
  case 1: return accessAs<uint8_t>(request, elements);
  case 2: return accessAs<uint16_t>(request, elements);
  case 4: return accessAs<uint32_t>(request, elements);
  default: return accessAs<uint64_t>(request, elements);
  }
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
  if (site.operation.op == Op::Probe) return request.state.listener->probe(request.group, call);
  const FlushMode mode(false);
  switch (site.operation.op) {
  case Op::Trap: throw Fault{Fault::Kind::Trap, "trap"};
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
