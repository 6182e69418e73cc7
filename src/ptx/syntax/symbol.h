#pragma once

#include "ptx/syntax/declaration.h"

namespace heddle::ptx {

/// What a name stands for.
struct Symbol {
  enum class Kind : uint8_t {
    Variable,        ///< `index` is into the module's variables.
    Function,        ///< `index` is into the module's functions.
    KernelParameter, ///< `index` is its offset.
    Frame,           ///< In local memory. `index` is its offset in the frame.
    Parameter,       ///< A .param variable held in values. `index` is the first one's slot.
    Register,        ///< Likewise. The members of a family follow each other.
  };

  Kind kind = Kind::Variable;
  ir::Space space = ir::Space::Generic; ///< Of its address.
  ElementType element;
  Shape shape; ///< Of a register, or a .param variable that is not a kernel's.
  uint32_t index = 0;
};

} // namespace heddle::ptx
