#pragma once

#include "cc/recipe.h"

namespace heddle::cc {

/// The virtual architecture that nvcc is asked for in place of `ptx`.
arch::Architecture standIn(arch::Architecture ptx);

/// The value of `__CUDA_ARCH__`.
std::string archMacroValue(arch::Architecture ptx);

/// nvcc's steps from one source file to PTX, repeated with the `__CUDA_ARCH__` of each target that
/// the steps' own architecture stands in for.
class DevicePass {
public:
  /// Whether `step` is the preprocessor step of a device pass.
  static bool startsWith(const Step& step);

  DevicePass(const Recipe& recipe, Step preprocessor)
      : recipe_(recipe), preprocessor_(std::move(preprocessor)) {}

  bool standsInFor(arch::Architecture ptx) const;

  /// Returns the path of the result, which is empty if that is standard output.
  std::string preprocess(arch::Architecture ptx) const;
  /// What the PTX of `cicc` for `ptx` is called in messages.
  static std::string ptxName(const Step& cicc, arch::Architecture ptx);
  /// Follows `preprocess`. Leaves the result in the file that `cicc` names, and returns it. Throws
  /// `ToolFailure` or `Error`.
  std::string compile(const Step& cicc, arch::Architecture ptx) const;

private:
  Step preprocessorFor(arch::Architecture ptx) const;
  /// Shows what the step says, with errors about what `ptx` lacks put plainly.
  void runExplained(const Step& step, arch::Architecture ptx, const Step* cicc) const;

  const Recipe& recipe_;
  Step preprocessor_;
};

} // namespace heddle::cc
