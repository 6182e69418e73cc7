// The suite through machine code: NVIDIA's, and our assembler's.
#include "assembler/assembler.h"
#include "conformance/replay.h"
#include "ptx/parse.h"
#include "sass/tools.h"

#include <gtest/gtest.h>

namespace heddle::conformance {
namespace {

constexpr arch::Architecture hopper{90, arch::Architecture::Variant::Specific};

/// docs/sass.md gives the reasons.
constexpr std::string_view beyondSass[] = {"suq.", "%reserved_smem_offset_end",
                                           "atom.shared::cluster.add.f32"};

class MachineCode : public testing::TestWithParam<Family> {};

TEST_P(MachineCode, FromPtxasMatchesTheHardware) {
  // A thinner sample still, since nvdisasm takes a third of a second to start.
  replay(
      GetParam().name, 3 * thinner(GetParam().stride), Spread::Varying,
      [](const std::string& ptx) { return sass::assemblePtx(ptx, hopper, ""); }, beyondSass);
}

TEST_P(MachineCode, FromOurAssemblerMatchesTheHardware) {
  replay(GetParam().name, thinner(GetParam().stride), Spread::Varying, [](const std::string& ptx) {
    return assembler::writeCubin(assembler::assemble(ptx::parse(ptx, "forms.ptx"), {hopper}));
  });
}

INSTANTIATE_TEST_SUITE_P(Replayed, MachineCode, testing::ValuesIn(families),
                         [](const auto& info) { return info.param.name; });

} // namespace
} // namespace heddle::conformance
