#pragma once

// An entry point is a function in `heddle::cuda::api`, in any file of this folder, with the name
// and parameters that the toolkit's header gives it. It returns void and throws `Failure`:
//
//     namespace heddle::cuda::api {
//     void cudaMemGetInfo(size_t* free, size_t* total) { out(free) = ...; }
//     }
//
// At build time generate_exports.py finds such definitions, which must start their line, and writes
// the exported C functions around them, with their _ptsz and _ptds twins. Every other name in the
// headers gets a function that returns "not supported". One entry point calls another as
// `api::cudaFree(p)`. The few that cannot be wrapped are `HEDDLE_EXPORT TYPE heddle_NAME(...)`.
// A driver or CUDA 12 name that can share another's code is a line in aliases.txt.

#include "cuda/call.h"
#include "device/handles.h"
#include "device/system.h"

namespace heddle::cuda {

using device::addressOf;
using device::lookUp;
using device::pointerTo;
using device::publish;
using device::publishAs;
using device::refuse;
using device::require;
using device::retire;
using device::tryLookUp;

/// What a pointer argument points to. A null one is an invalid value.
template <class T>
T& out(T* pointer) {
  require(pointer != nullptr);
  return *pointer;
}
template <class T>
const T& in(const T* pointer) {
  return out(pointer);
}

/// Stores a result that the caller need not ask for.
template <class T, class Value>
void setIfAsked(T* pointer, const Value& value) {
  if (pointer) *pointer = static_cast<T>(value);
}

/// Whether the call under way came through the driver API.
bool isDriverCall();
/// The board. A runtime call brings it up if need be, and a driver call needs cuInit to have.
device::System& system();

/// The calling thread's context, which a runtime call activates if need be. Throws its sticky
/// error.
device::Context& currentContext();
/// The calling thread's device, without activating a context.
device::Device& currentDevice();

/// Refuses a null, stale or foreign handle.
device::Context& contextOf(CUcontext handle);
/// The stream behind a handle. Null is the legacy stream, or in a _ptsz or _ptds call the thread's.
std::shared_ptr<device::Stream> streamOf(cudaStream_t handle);

/// Fills a caller's buffer of `size` characters with as much of `text` as fits.
void copyText(char* buffer, int size, std::string_view text);

void sayOnce(const std::string& text);
/// The path of the executable or library that an address lies in.
std::string fileHolding(const void* address);

/// Refuses the call under way as not supported, and says once which `feature` of it is the cause.
[[noreturn]] void unsupported(const char* feature);
/// The same if the board lacks a feature, which few programs written for a later one test for.
void requireOfBoard(bool hasFeature, const char* feature);

} // namespace heddle::cuda
