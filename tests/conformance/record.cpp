// Runs the forms of one family on whatever GPU the driver has, and prints a digest for each exact
// one.
#include "conformance/device.h"
#include "conformance/digests.h"

#include <fmt/core.h>

#include <fstream>
#include <iostream>

namespace heddle::conformance {
namespace {

class Recorder {
public:
  Recorder(Digests known, const char* logPath) : known_(std::move(known)), log_(logPath) {}

  void record(std::span<const Form> forms) {
    Batch batch(forms, Spread::Varying);
    runBatch(batch, batch.ptx);
    for (const Form& form : forms) {
      if (form.isApproximate()) continue;
      const std::string digest = batch.digest(form);
      std::cout << digest << ' ' << form.text << '\n' << std::flush;
      if (log_.is_open() && digest != known_[form.text]) logCases(batch, form);
    }
  }

private:
  void logCases(const Batch& batch, const Form& form) {
    std::vector<std::string> lines(batch.cases);
    for (const Operand& operand : form.operands) {
      if (!operand.isInput() && !operand.isOutput()) continue;
      const Column column = batch.column(form, operand);
      for (size_t index = 0; index < column.size(); ++index)
        lines[index % batch.cases] += index < batch.cases
                                          ? fmt::format(" {}={:x}", operand.name, column[index])
                                          : fmt::format(",{:x}", column[index]);
    }
    log_ << form.text << '\n';
    for (const std::string& line : lines) log_ << line << '\n';
  }

  Digests known_;
  std::ofstream log_;
};

} // namespace
} // namespace heddle::conformance

int main(int count, char** arguments) {
  using namespace heddle::conformance;
  try {
    if (count < 3)
      throw std::runtime_error("usage: conformance_record FOLDER FAMILY [LOG] > DIGESTS");
    const std::vector<Form> forms = formsOf(arguments[1], arguments[2]);
    Recorder recorder(digestsOf(arguments[1], arguments[2]), count > 3 ? arguments[3] : "");
    for (const std::span<const Form> some : Batch::divide(forms)) recorder.record(some);
  } catch (const std::exception& error) {
    std::cerr << error.what() << '\n';
    return 1;
  }
}
