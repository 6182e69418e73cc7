#pragma once

#include "sass/statement.h"

#include <functional>

namespace heddle::sass {

struct Lifted {
  Line line;
  assembler::Instruction instruction;
  Transfer transfer;

  uint32_t next() const { return line.address + instructionBytes; }
  bool isConditional() const;
  /// Whether the instruction after it may run next, at once or after a call.
  bool goesOn() const;
  bool hasStep(ir::Op op) const;
};

/// The instructions that can be reached from an entry without following calls, by address.
using Routine = std::map<uint32_t, Lifted>;

/// These throw `Error`, which names the instruction and its place.
Routine liftRoutine(const Setting& setting, uint32_t entry);
Lifted build(const Line& line, const Setting& setting,
             const std::function<void(Statement&)>& steps);

/// A loop without a YIELD, such as the one that adds a float to shared memory, holds its warp, and
/// the collectives after it count on that. This has lanes wait at the BSYNC after such a loop.
void keepLanesTogether(Routine& routine, const Setting& setting);

} // namespace heddle::sass
