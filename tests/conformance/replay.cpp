#include "conformance/replay.h"

#include "conformance/bounds.h"
#include "conformance/device.h"
#include "conformance/digests.h"
#include "support/environment.h"

#include <gtest/gtest.h>

namespace heddle::conformance {

void bypassCache() { setenv("HEDDLE_DUMP", "verify", /*replace=*/0); }

void replay(const std::string& family, unsigned stride, Spread spread, const Route& route,
            std::span<const std::string_view> skipped) {
  bypassCache();
#ifdef __SANITIZE_ADDRESS__
  stride *= 13; // That build is unoptimised, and about as many times slower.
#endif
  if (environmentVariable("HEDDLE_CONFORMANCE") == "all") stride = 1;
  std::vector<Form> forms = formsOf(CONFORMANCE_FOLDER, family);
  for (const std::string_view part : skipped)
    std::erase_if(forms, [&](const Form& form) { return form.has(part); });
  std::erase_if(forms, [&, index = 0U](const Form&) mutable { return index++ % stride != 0; });
  Digests recorded = digestsOf(CONFORMANCE_FOLDER, family);
  for (const std::span<const Form> some : Batch::divide(forms)) {
    Batch batch(some, spread);
    try {
      runBatch(batch, route(batch.ptx));
    } catch (const std::exception& error) {
      ADD_FAILURE() << error.what();
      continue;
    }
    for (const Form& form : some) {
      if (form.isApproximate())
        EXPECT_EQ(firstOutOfBounds(batch, form, true), "") << form.text;
      else
        EXPECT_EQ(batch.digest(form), recorded[form.text]) << form.text;
    }
  }
}

} // namespace heddle::conformance
