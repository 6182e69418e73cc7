#include "conformance/bounds.h"
#include "jit/harness.h"

#include <gtest/gtest.h>

#include <fstream>

namespace heddle::conformance {
namespace {

using Digests = std::map<std::string, std::string>;

Digests readDigests(const std::string& family) {
  Digests digests;
  std::ifstream file(CONFORMANCE_FOLDER "/h100/" + family + ".txt");
  for (std::string digest, form; file >> digest >> std::ws && std::getline(file, form);)
    digests[form] = digest;
  return digests;
}

std::vector<Form> formsOf(const std::string& family) {
  return readForms(CONFORMANCE_FOLDER "/forms/" + family + ".txt");
}

Batch run(std::span<const Form> forms, Spread spread) {
  Batch batch(forms, spread);
  jit::TestLaunch launch(batch.ptx, {caseCount / batch.threadsPerBlock}, {batch.threadsPerBlock});
  if (const auto fault = launch.buffer(batch.memory).run()) ADD_FAILURE() << fault->what;
  return batch;
}

struct Replay {
  std::string family;
  Spread spread;
  std::string cpu; ///< Empty for the host's own.
};

std::ostream& operator<<(std::ostream& stream, const Replay& replay) {
  return stream << replay.family << (replay.spread == Spread::Uniform ? "-uniform" : "")
                << (replay.cpu.empty() ? "" : "-") << replay.cpu;
}

std::vector<Replay> replays() {
  std::vector<Replay> all;
  const auto add = [&](Spread spread, const char* cpu,
                       std::initializer_list<const char*> families) {
    for (const char* family : families) all.push_back({family, spread, cpu});
  };
  // Each narrower run has the families whose code it changes.
  add(Spread::Varying, "",
      {"integer", "float", "comparison", "conversion", "video", "warp", "atomic"});
  add(Spread::Uniform, "", {"integer", "float", "comparison", "conversion", "atomic"});
  add(Spread::Varying, "x86-64-v3",
      {"integer", "float", "comparison", "conversion", "warp", "atomic"});
  add(Spread::Varying, "x86-64", {"integer", "warp"});
  add(Spread::Uniform, "x86-64", {"float", "conversion"});
  return all;
}

class Forms : public testing::TestWithParam<Replay> {
protected:
  void SetUp() override { setenv("HEDDLE_HOST_CPU", GetParam().cpu.c_str(), 1); }
  void TearDown() override { unsetenv("HEDDLE_HOST_CPU"); }
};

TEST_P(Forms, MatchTheHardware) {
  const std::vector<Form> forms = formsOf(GetParam().family);
  Digests recorded = readDigests(GetParam().family);
  for (const std::span<const Form> some : Batch::divide(forms)) {
    const Batch batch = run(some, GetParam().spread);
    for (const Form& form : some) {
      if (form.isApproximate())
        EXPECT_EQ(firstOutOfBounds(batch, form, true), "") << form.text;
      else
        EXPECT_EQ(batch.digest(form), recorded[form.text]) << form.text;
    }
  }
}

INSTANTIATE_TEST_SUITE_P(Replayed, Forms, testing::ValuesIn(replays()));

TEST(ApproximateForms, DoNotDependOnWhetherOperandsVary) {
  std::vector<Form> forms = formsOf("float");
  std::erase_if(forms, [](const Form& form) { return !form.isApproximate(); });
  ASSERT_FALSE(forms.empty());
  const Batch varying = run(forms, Spread::Varying);
  const Batch uniform = run(forms, Spread::Uniform);
  for (const Form& form : forms) EXPECT_EQ(varying.digest(form), uniform.digest(form)) << form.text;
}

} // namespace
} // namespace heddle::conformance
