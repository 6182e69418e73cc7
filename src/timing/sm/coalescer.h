#pragma once

#include "arch/microarchitecture.h"
#include "timing/memory/packet.h"
#include "timing/sm/lanes.h"

namespace heddle::timing {

/// Appends the transactions that an access to global or local memory takes under `rule`.
void coalesce(arch::Coalescing rule, const LaneAddresses& access, std::vector<Transaction>& out);

/// Appends the transactions for a run of bytes.
void cover(uint64_t address, uint64_t bytes, std::vector<Transaction>& out);

/// Sets the `rounds` of an atomic's transactions. Returns how many lanes wait for another.
unsigned countRounds(const LaneAddresses& access, std::span<Transaction> transactions);

} // namespace heddle::timing
