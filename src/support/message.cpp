#include "support/message.h"

#include <cstdio>

namespace heddle {

void sayText(std::string_view text) {
  const std::string line = fmt::format("heddle: {}\n", text);
  std::fwrite(line.data(), 1, line.size(), stderr);
}

} // namespace heddle
