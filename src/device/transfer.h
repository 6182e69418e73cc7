#pragma once

#include "device/memory.h"
#include "device/operation.h"

namespace heddle::device {

class Stream;

/// The bytes from the first of a box to just past its last.
uint64_t span(const Pitched& box, const Extent& extent);

/// These throw `Failure` if a box starts in an allocation and leaves it. What starts in none is
/// pageable host memory, which only a copy may name.
void validate(const Copy& copy);
void validate(const Fill& fill);

/// These validate and queue the work, and wait for it where CUDA's rules on synchronous and
/// asynchronous calls say so. Pageable memory may be reused as soon as they return.
void transfer(Stream& stream, Copy copy, bool isAsync);
void transfer(Stream& stream, const Fill& fill, bool isAsync);

TaskPtr makeTask(Copy copy, Context& context);
TaskPtr makeTask(Fill fill, Context& context);

/// What a copy or fill moves. Pageable memory has no allocation.
struct Movement {
  Context& context;
  uint64_t bytes = 0;
  std::optional<Allocation> to, from;
  bool isFill = false;
  uint64_t address = 0; ///< Where its destination starts.
};
/// Nothing for any other task.
std::optional<Movement> movementOf(const Task& task);

} // namespace heddle::device
