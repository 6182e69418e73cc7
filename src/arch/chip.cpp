#include "arch/chip.h"

#include "arch/chip_schema.h"

#include <algorithm>
#include <mutex>

namespace heddle::arch {
namespace {

/// In the order of `realVersions`.
constexpr std::array<std::string_view, 24> referenceChips = {
    "g80",   "g92",   "gt215", "gt200", "gf100", "gf104", "gk104", "gk20a",
    "gk110", "gk210", "gm107", "gm204", "gm20b", "gp100", "gp104", "gp10b",
    "gv100", "gv11b", "tu104", "ga100", "ga102", "ga10b", "ad102", "gh100"};

Chip loadChip(std::string_view name) {
  const Settings settings = readChipSettings(name);
  SettingsReader reader(settings, std::string(name));
  Chip chip = readChip(reader, name);
  reader.finish();
  checkChip(chip, reader);
  return chip;
}

} // namespace

const Chip& referenceChip(Architecture real) {
  // Never destroyed, as a program may still launch kernels while it exits.
  static auto& chips = *new std::array<Chip, referenceChips.size()>;
  static std::array<std::once_flag, referenceChips.size()> loaded;

  const unsigned version = parseReal(real.realName()).version;
  const size_t index = std::ranges::find(realVersions(), version) - realVersions().begin();
  std::call_once(loaded[index], [&] { chips[index] = loadChip(referenceChips[index]); });
  return chips[index];
}

} // namespace heddle::arch
