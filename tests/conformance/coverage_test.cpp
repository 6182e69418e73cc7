#include "conformance/digests.h"
#include "conformance/replay.h"

#include <gmock/gmock.h>

#include <set>

namespace heddle::conformance {
namespace {

std::set<std::string> manualForms() {
  std::set<std::string> forms;
  for (const std::string& line : expandLines(readLines(CONFORMANCE_FOLDER "/manual.txt")))
    forms.insert(line.substr(line.find(' ') + 1));
  return forms;
}

/// The page's indented lines that start with `missing`.
std::set<std::string> documentedAsMissing() {
  std::vector<std::string> patterns;
  for (const std::string& line : readLines(CONFORMANCE_FOLDER "/../../docs/conformance.md"))
    if (line.starts_with("    missing ")) patterns.push_back(split(line.substr(12), " ")[0]);
  const std::vector<std::string> forms = expandLines(patterns);
  return {forms.begin(), forms.end()};
}

TEST(Coverage, IsNearlyAllOfTheManualAndTheRestIsDocumented) {
  std::set<std::string> missing = manualForms();
  const size_t total = missing.size();
  for (const Family& family : families) {
    const Digests recorded = digestsOf(CONFORMANCE_FOLDER, family.name);
    for (const Form& form : formsOf(CONFORMANCE_FOLDER, family.name)) {
      EXPECT_TRUE(form.isApproximate() || recorded.contains(form.text)) << form.text;
      for (const std::string& word : split(form.code, " ,;")) missing.erase(word);
    }
  }
  std::cout << total - missing.size() << " of the manual's " << total << " forms\n";
  EXPECT_LE(missing.size() * 100, total * 2);
  EXPECT_THAT(missing, testing::ContainerEq(documentedAsMissing()));
}

} // namespace
} // namespace heddle::conformance
