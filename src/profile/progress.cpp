#include "profile/progress.h"

#include <fmt/core.h>
#include <unistd.h>

#include <utility>

namespace heddle::profile {

using namespace std::chrono_literals;

Progress::Progress()
    : isTerminal_(isatty(STDERR_FILENO) != 0), due_(std::chrono::steady_clock::now() + 2s) {}

void Progress::show(const timing::Grid& grid, timing::Cycle now) {
  if (!isTerminal_ || std::chrono::steady_clock::now() < due_) return;
  due_ = std::chrono::steady_clock::now() + 200ms;
  isShown_ = true;
  const std::string& name = grid.kernel->listing.name;
  fmt::print(stderr, "\r\x1b[Kheddle: launch {}, {:.24}: {}% of blocks, {} cycles",
             grid.record.number, name.substr(0, name.find('(')),
             100 * grid.endedBlocks() / grid.record.grid.volume(), now - grid.record.start);
}

void Progress::clear() {
  if (std::exchange(isShown_, false)) fmt::print(stderr, "\r\x1b[K");
}

} // namespace heddle::profile
