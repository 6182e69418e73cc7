#include "record/profile.h"

namespace heddle::record {

uint64_t Launch::total(Count count) const {
  uint64_t sum = 0;
  for (const Counts& ofKind : counts) sum += ofKind[count];
  return sum;
}

} // namespace heddle::record
