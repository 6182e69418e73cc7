#pragma once

#include <cstdint>
#include <optional>

// The host's virtual memory calls. Addresses and sizes are multiples of the host's page.

namespace heddle::device {

inline constexpr uint64_t hostPageBytes = 4096;

/// Inaccessible addresses that cost no memory, at `hint` if that is free.
std::optional<uint64_t> reserveAddresses(uint64_t bytes, uint64_t alignment, uint64_t hint = 0);
void releaseAddresses(uint64_t address, uint64_t bytes);

// These replace whatever reserved addresses held, and return whether the host agreed.

/// Zeros, committed when touched, in huge pages where the host has them.
bool mapZeros(uint64_t address, uint64_t bytes);
bool mapFile(uint64_t address, uint64_t bytes, int descriptor, uint64_t offset);

} // namespace heddle::device
