// Each file in inputs/TARGET/ once made a parser crash, hang or exhaust memory.
#include "fuzz/targets.h"
#include "support/error.h"
#include "support/files.h"

#include <gtest/gtest.h>

#include <filesystem>

namespace heddle::fuzz {
namespace {

TEST(PastFaults, AreReadOrRefusedWithAMessage) {
  unsigned count = 0;
  for (const auto& entry : std::filesystem::recursive_directory_iterator(INPUTS_FOLDER)) {
    if (!entry.is_regular_file()) continue;
    SCOPED_TRACE(entry.path().native());
    const std::string input = readFile(entry.path());
    try {
      feed(entry.path().parent_path().filename().native(), input);
    } catch (const Error& error) {
      EXPECT_STRNE(error.what(), "");
    }
    ++count;
  }
  EXPECT_GT(count, 0);
}

} // namespace
} // namespace heddle::fuzz
