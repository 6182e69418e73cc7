#pragma once

#include "conformance/forms.h"

#include <map>

// The suite's files, by family. `folder` is this one.
namespace heddle::conformance {

/// By the text of a form.
using Digests = std::map<std::string, std::string>;

std::vector<Form> formsOf(const std::string& folder, const std::string& family);
/// None if the family was never recorded.
Digests digestsOf(const std::string& folder, const std::string& family);

} // namespace heddle::conformance
