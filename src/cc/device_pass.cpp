#include "cc/device_pass.h"

#include "cc/demoted_maths.h"
#include "cc/hidden_features.h"
#include "ptx/parse.h"
#include "support/error.h"
#include "support/files.h"

namespace heddle::cc {
namespace {

using arch::Architecture;

constexpr std::string_view archMacro = "-D__CUDA_ARCH__=", preprocessedSuffix = ".cpp1.ii";

/// Each target has a preprocessed file of its own.
Step withOwnFile(const Step& step, Architecture ptx) {
  return step.replacing(preprocessedSuffix,
                        fmt::format(".{}{}", ptx.virtualName(), preprocessedSuffix));
}

Step ciccFor(const Step& cicc, Architecture ptx) {
  return withOwnFile(cicc, ptx).replacing(" -arch " + cicc.after("-arch").value_or(""),
                                          " -arch " + standIn(ptx).virtualName());
}

} // namespace

Architecture standIn(Architecture ptx) { return std::max(ptx, arch::lowestInNvcc); }

std::string archMacroValue(Architecture ptx) { return std::to_string(ptx.version * 10); }

bool DevicePass::startsWith(const Step& step) { return step.has("-E") && step.value(archMacro); }

bool DevicePass::standsInFor(Architecture ptx) const {
  using Variant = Architecture::Variant;
  const Variant variant = preprocessor_.value("-D__CUDA_ARCH_SPECIFIC__=") ? Variant::Specific
                          : preprocessor_.value("-D__CUDA_ARCH_FAMILY_SPECIFIC__=")
                              ? Variant::Family
                              : Variant::Portable;
  return preprocessor_.value(archMacro) == archMacroValue(standIn(ptx)) && variant == ptx.variant;
}

Step DevicePass::preprocessorFor(Architecture ptx) const {
  const Step step =
      preprocessor_.replacing(std::string(archMacro) + preprocessor_.value(archMacro).value_or(""),
                              std::string(archMacro) + archMacroValue(ptx));
  const bool isIntermediate = step.after("-o").value_or("").ends_with(preprocessedSuffix);
  return isIntermediate ? withOwnFile(step, ptx) : step;
}

void DevicePass::runExplained(const Step& step, Architecture ptx, const Step* cicc) const {
  ProcessResult result = recipe_.runQuietly(step);
  if (result.status != 0)
    result.errors = explainHiddenFeatures(result.errors, ptx, [&](Architecture other) {
      const ProcessResult preprocessed = recipe_.runQuietly(preprocessorFor(other));
      if (!cicc) return preprocessed.errors;
      // A target that cannot get as far as the compiler has cured nothing.
      return preprocessed.status != 0 ? result.errors
                                      : recipe_.runQuietly(ciccFor(*cicc, other)).errors;
    });
  fmt::print("{}", result.output);
  fmt::print(stderr, "{}", result.errors);
  if (result.status != 0) throw ToolFailure{result.status};
}

std::string DevicePass::preprocess(Architecture ptx) const {
  const Step step = preprocessorFor(ptx);
  runExplained(step, ptx, nullptr);
  return step.after("-o").value_or("");
}

std::string DevicePass::ptxName(const Step& cicc, Architecture ptx) {
  return fmt::format("{} ({} PTX)", cicc.after("--orig_src_file_name").value_or(""),
                     ptx.virtualName());
}

std::string DevicePass::compile(const Step& cicc, Architecture ptx) const {
  // What cicc writes is not yet for the target, so a failure must not leave it as the output.
  const TemporaryFolder folder;
  // With line information, errors and listings of machine code can point into the source.
  const bool addsLines = !cicc.has("-generate-line-info") && !cicc.has("-g");
  const Step redirected = cicc.replacing(
      cicc.text().substr(cicc.text().rfind(" -o \"")),
      fmt::format("{} -o \"{}\"", addsLines ? " -generate-line-info" : "", folder / "nvcc.ptx"));
  if (ptx.version < 13) {
    const std::string source = preprocessorFor(ptx).after("-o").value_or("");
    writeFile(source, demoteMaths(readFile(source)));
  }
  runExplained(ciccFor(redirected, ptx), ptx, &redirected);

  std::string text = readFile(folder / "nvcc.ptx");
  if (ptx != standIn(ptx)) {
    std::vector<std::string> warnings;
    text = ptx::retarget(std::move(text), ptxName(cicc, ptx), ptx.version, warnings);
    if (!cicc.has("-w"))
      for (const std::string& warning : warnings) fmt::print(stderr, "{}\n", warning);
  }
  writeFile(cicc.after("-o").value_or(""), text);
  return text;
}

} // namespace heddle::cc
