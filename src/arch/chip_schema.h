#pragma once

#include "arch/chip.h"
#include "arch/settings_reader.h"

namespace heddle::arch {

/// Reads the keys of a chip file, each checked by itself.
Chip readChip(SettingsReader& reader, std::string_view name);

/// Refuses values that are each possible but contradict one another.
void checkChip(const Chip& chip, const SettingsReader& reader);

} // namespace heddle::arch
