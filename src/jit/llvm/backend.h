#pragma once

#include "jit/llvm/builder.h"

#include <string>

namespace heddle::jit {

/// Whether `HEDDLE_DUMP` names a stage.
bool wantsDump(std::string_view what);

enum class Effort : uint8_t { Full, Quick };

/// Optimises the module and compiles it to a position-independent ELF object for the host.
std::string emitObject(Builder& builder, Effort effort = Effort::Full);

} // namespace heddle::jit
