#include "conformance/digests.h"

#include <fstream>

namespace heddle::conformance {

std::vector<Form> formsOf(const std::string& folder, const std::string& family) {
  return readForms(folder + "/forms/" + family + ".txt");
}

Digests digestsOf(const std::string& folder, const std::string& family) {
  Digests digests;
  std::ifstream file(folder + "/h100/" + family + ".txt");
  for (std::string digest, form; file >> digest >> std::ws && std::getline(file, form);)
    digests[form] = digest;
  return digests;
}

} // namespace heddle::conformance
