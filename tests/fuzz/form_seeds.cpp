// Writes small PTX modules that between them have every kind of instruction: a sample of each
// family of the conformance suite.
#include "conformance/batch.h"
#include "support/bits.h"
#include "support/files.h"

#include <fmt/core.h>

#include <filesystem>

int main(int count, char** arguments) {
  using namespace heddle::conformance;
  constexpr size_t batchesPerFamily = 12, formStride = 3;
  if (count != 3) {
    fmt::print(stderr, "usage: form_seeds FORMS_FOLDER OUTPUT_FOLDER\n");
    return 2;
  }
  for (const auto& family : std::filesystem::directory_iterator(arguments[1])) {
    const std::vector<Form> forms = readForms(family.path());
    const auto batches = Batch::divide(forms);
    const size_t batchStride = heddle::ceilDiv(batches.size(), batchesPerFamily);
    for (size_t batch = 0; batch < batches.size(); batch += batchStride) {
      std::vector<Form> some;
      for (size_t form = 0; form < batches[batch].size(); form += formStride)
        some.push_back(batches[batch][form]);
      heddle::writeFile(
          fmt::format("{}/{}_{}.ptx", arguments[2], family.path().stem().native(), batch),
          Batch(some, Spread::Varying).ptx);
    }
  }
}
