#pragma once

#include "report/study/kernel_study.h"

#include <nlohmann/json.hpp>

// What the JSON reports and the page's data share.
namespace heddle::report {

using Json = nlohmann::ordered_json;

/// Bytes that are not UTF-8 are replaced.
std::string dump(const Json& value);
/// Its verdict, costliest lines, findings and bounding tests.
Json summaryOf(const KernelStudy& kernel);
Json toJson(const Finding& finding);

struct Comparison;
Json toJson(const Comparison& comparison);

} // namespace heddle::report
