#pragma once

#include "jit/runtime/native.h"
#include "jit/runtime/thread_memory.h"

namespace heddle::jit {

/// The copying of an `Op::BulkCopy` or `Op::TensorCopy`, for the thread in `call.lane`. The result
/// is the number of bytes that a barrier should hear of.
void runBulkCopy(const NativeCall& call, const ThreadMemory& memory);

} // namespace heddle::jit
