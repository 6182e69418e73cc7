#pragma once

#include "cuda/api.h"

#include <span>

// What the generated exports stand on.

#define HEDDLE_EXPORT extern "C" __attribute__((visibility("default")))

namespace heddle::cuda {

enum class Api : uint8_t { Runtime, Runtime12, Driver };

struct CallSite {
  const char* name = "";
  Api api = Api::Runtime;
  bool isPerThread = false; ///< Whether the null stream is the thread's own.
};

/// Runs an entry point, and turns what it throws into a status.
int invoke(const CallSite& site, void (*body)(const void*), const void* closure);

template <class Body>
int invoke(const CallSite& site, const Body& body) {
  return invoke(site, [](const void* closure) { (*static_cast<const Body*>(closure))(); }, &body);
}

/// The whole of an entry point that is not built.
int refuseCall(const CallSite& site);

/// One form of a driver function, for cuGetProcAddress.
struct Procedure {
  const char* name;
  int release;
  void *plain, *perThread;
};
/// Sorted by name, then by release.
std::span<const Procedure> driverProcedures();

} // namespace heddle::cuda
