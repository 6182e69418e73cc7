#pragma once

#include "cc/recipe.h"

namespace heddle::cc {

/// What nvlink does: finds the relocatable device code in a link's inputs, and joins it.
class DeviceLink {
public:
  /// Reads the objects and libraries that the nvlink step names. Throws `Error`.
  explicit DeviceLink(const Step& nvlink);

  Words moduleIds() const;
  /// A cubin of it all. Throws `Error` if an object has no code for `real`, or a symbol is missing.
  std::string assemble(arch::Architecture real, std::string_view assemblerOptions) const;

private:
  struct Object {
    std::string name, moduleId, fatBinary;
  };

  std::vector<Object> objects_;
};

} // namespace heddle::cc
