#include "assembler/allocate/parallel_copy.h"

namespace heddle::assembler {

using ir::Value;

void sequenceCopies(const std::vector<Copy>& copies, Value spare, const ir::Location& location,
                    std::vector<ir::Instruction>& output) {
  std::map<Value, Value> sources;
  std::map<Value, int> readers;
  for (const Copy& copy : copies) {
    if (copy.to == copy.from) continue;
    sources[copy.to] = copy.from;
    ++readers[copy.from];
  }
  // Writes `to` if nothing still reads it, which may free its source in turn.
  const auto drain = [&](Value to, Value saved) {
    while (sources.contains(to) && readers[to] == 0) {
      const Value from = sources.extract(to).mapped();
      output.push_back(Body::makeCopy(to, from == saved ? spare : from, location));
      --readers[from];
      to = from;
    }
  };
  for (const Copy& copy : copies) drain(copy.to, {});
  while (!sources.empty()) {
    const Value saved = sources.begin()->first;
    output.push_back(Body::makeCopy(spare, saved, location));
    readers[saved] = 0;
    drain(saved, saved);
  }
}

} // namespace heddle::assembler
