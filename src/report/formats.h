#pragma once

#include "report/study/study.h"

namespace heddle::report {

struct Comparison;

std::string text(const Study& study);
std::string json(const Study& study);
std::string csv(const Study& study);
std::string html(const Study& study);
/// Chrome's trace events, for Perfetto.
std::string trace(const Study& study);

/// So many clocks of each kernel's pipeline. Without a `start`, it picks a busy stretch.
std::string pipelineText(const Study& study, std::optional<uint64_t> start, uint64_t clocks);

std::string text(const Comparison& comparison);
std::string json(const Comparison& comparison);
std::string html(const Comparison& comparison);

} // namespace heddle::report
