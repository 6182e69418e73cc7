#pragma once

#include "device/failure.h"
#include "device/task.h"
#include "support/dim3.h"

#include <functional>
#include <map>
#include <optional>
#include <variant>

namespace heddle::jit {
class Program;
}

namespace heddle::device {

class Context;
class Function;
struct UpdatableLaunch;

/// The first byte of a box in memory, and the bytes from one row, and one slice, to the next.
struct Pitched {
  uint64_t address = 0, pitch = 0, slicePitch = 0;
};

/// The size of a box: `width` in bytes, `height` in rows and `depth` in slices.
struct Extent {
  uint64_t width = 0, height = 1, depth = 1;

  uint64_t bytes() const { return width * height * depth; }
};

/// Attributes of a stream or a graph's node that change no result, kept to be read back.
using LaunchHints = std::map<cudaLaunchAttributeID, cudaLaunchAttributeValue>;

/// Does nothing, but keeps its place in the order.
struct Marker {};

struct Copy {
  Pitched to, from;
  Extent extent;
  std::shared_ptr<const void> keepAlive; ///< Held until the copy is over.
};

struct Fill {
  Pitched to;
  Extent extent;
  uint32_t value = 0;
  uint32_t elementBytes = 1; ///< 1, 2 or 4.
};

struct Launch {
  std::shared_ptr<Function> function;
  Dim3 grid, block;
  uint64_t dynamicSharedBytes = 0;
  std::vector<std::byte> parameters;
  bool isCooperative = false;
  std::optional<Dim3> cluster;
  std::optional<int> priority;                ///< In place of the stream's.
  const void* handle = nullptr;               ///< What the program called the kernel.
  const jit::Program* program = nullptr;      ///< Set by `prepare`.
  std::shared_ptr<UpdatableLaunch> updatable; ///< Of a graph's node that kernels may change.
};

/// The program's own code, run on a host thread. It is told the context's sticky error.
struct HostCall {
  std::function<void(cudaError_t)> call;
};

/// Waits until memory satisfies a condition, which its task tests again and again.
struct Poll {
  std::function<bool(const Task&)> isSatisfied;
};

/// What a stream or a graph's node can do. It may be run any number of times.
using Operation = std::variant<Marker, Copy, Fill, Launch, HostCall, Poll>;

/// One execution of `operation`, ready to be submitted. It does nothing once `context` has faulted.
TaskPtr makeTask(Operation operation, Context& context);

} // namespace heddle::device
