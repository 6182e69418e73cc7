#pragma once

#include <cstdint>

namespace heddle::device {

/// A board may have more memory than its host, and pages are taken only as they are touched, so the
/// system's answer to running out is a silent kill. Once a program has allocated enough to matter,
/// a thread watches what the host has left, and names the cause before that happens.
void watchHostMemory(uint64_t allocatedBytes);

} // namespace heddle::device
