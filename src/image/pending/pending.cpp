// Linked last, and only until the retargeter is on main. Then this folder goes.
#include "ptx/parse.h"
#include "support/error.h"

namespace heddle::ptx {
[[gnu::weak]] std::string retarget(std::string, const std::string&, unsigned,
                                   std::vector<std::string>&) {
  fail("{} is not written yet", __func__);
}
} // namespace heddle::ptx
