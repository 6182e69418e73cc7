#include "conformance/device.h"
#include "conformance/digests.h"
#include "conformance/replay.h"

#include <gtest/gtest.h>

namespace heddle::conformance {
namespace {

struct Replay {
  std::string family;
  unsigned stride;
  Spread spread;
  std::string cpu; ///< Empty for the host's own.
};

std::ostream& operator<<(std::ostream& stream, const Replay& replay) {
  return stream << replay.family << (replay.spread == Spread::Uniform ? "-uniform" : "")
                << (replay.cpu.empty() ? "" : "-") << replay.cpu;
}

std::vector<Replay> replays() {
  std::vector<Replay> all;
  for (const auto& [family, stride] : families) {
    all.push_back({family, stride, Spread::Varying, ""});
    all.push_back({family, thinner(stride), Spread::Varying, "x86-64-v3"});
  }
  // Each of these has the families whose code it changes.
  for (const char* family : {"integer", "float", "conversion"})
    all.push_back({family, 3, Spread::Uniform, ""});
  all.push_back({"comparison", 23, Spread::Uniform, ""});
  all.push_back({"atomic", 11, Spread::Uniform, ""});
  for (const char* family : {"integer", "warp"})
    all.push_back({family, 3, Spread::Varying, "x86-64"});
  for (const char* family : {"float", "conversion"})
    all.push_back({family, 3, Spread::Uniform, "x86-64"});
  return all;
}

class Forms : public testing::TestWithParam<Replay> {
protected:
  void SetUp() override { setenv("HEDDLE_HOST_CPU", GetParam().cpu.c_str(), 1); }
  void TearDown() override { unsetenv("HEDDLE_HOST_CPU"); }
};

TEST_P(Forms, MatchTheHardware) {
  replay(GetParam().family, GetParam().stride, GetParam().spread, std::identity());
}

INSTANTIATE_TEST_SUITE_P(Replayed, Forms, testing::ValuesIn(replays()));

TEST(ApproximateForms, DoNotDependOnWhetherOperandsVary) {
  bypassCache();
  std::vector<Form> forms = formsOf(CONFORMANCE_FOLDER, "float");
  std::erase_if(forms, [](const Form& form) { return !form.isApproximate(); });
  ASSERT_FALSE(forms.empty());
  Batch varying(forms, Spread::Varying), uniform(forms, Spread::Uniform);
  runBatch(varying, varying.ptx);
  runBatch(uniform, uniform.ptx);
  for (const Form& form : forms) EXPECT_EQ(varying.digest(form), uniform.digest(form)) << form.text;
}

} // namespace
} // namespace heddle::conformance
