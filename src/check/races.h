#pragma once

#include "check/access.h"

// The close look at two accesses that are not plainly ordered.
namespace heddle::check {

/// Reports a race between what `lane` does to some bytes of `word` and an earlier access of that
/// word. Returns true if there is none only because the lane stores what is already there.
bool compare(const BlockView& view, const Access& access, unsigned lane, uint64_t word,
             uint32_t bytes, Cell earlier, bool wasWrite);

/// Reports races with the copies and fills that the launch does not follow.
void compareWithTransfers(const BlockView& view, const Access& access);

/// Reports races of a copy, a fill or the host's own code, which follows `clock`, with the kernels
/// and transfers that have used the region. Writes of the bytes at `source` change nothing.
void compareWithDevice(Run& run, Region& region, const Transfer& transfer, const Clock& clock,
                       Kind kind, const void* source = nullptr);

} // namespace heddle::check
