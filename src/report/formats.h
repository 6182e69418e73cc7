#pragma once

#include "report/metrics.h"

namespace heddle::report {

std::string text(const Run& run);
std::string json(const Run& run);
std::string csv(const Run& run);

} // namespace heddle::report
