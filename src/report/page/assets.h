#pragma once

#include <string_view>

// The files that the build embeds for the page.
namespace heddle::report::assets {

extern const std::string_view page; ///< With a `{{NAME}}` for each of the others, and the data.
extern const std::string_view style, scripts;
extern const std::string_view charts, chartsLicence; ///< Chart.js.

} // namespace heddle::report::assets
