#include "cc/demoted_maths.h"

#include <fmt/core.h>

#include <algorithm>
#include <sstream>

namespace heddle::cc {
namespace {

/// Functions of one signature. In `body`, {} is the float function.
struct Group {
  std::string_view result, parameters, body;
  const char* names;
};

constexpr Group groups[] = {
    {"double", "double x", "return {}(x);",
     "acos acosh asin asinh atan atanh cbrt cos cosh cospi cyl_bessel_i0 cyl_bessel_i1 erf erfc "
     "erfcinv erfcx erfinv exp exp10 exp2 expm1 j0 j1 lgamma log log10 log1p log2 normcdf "
     "normcdfinv rcbrt rsqrt sin sinh sinpi tan tanh tgamma y0 y1"},
    {"double", "double x, double y", "return {}(x, y);", "atan2 fmod hypot pow remainder rhypot"},
    {"double", "int n, double x", "return {}(n, x);", "jn yn"},
    {"void", "double x, double* s, double* c", "float a, b; {}(x, &a, &b); *s = a; *c = b;",
     "sincos sincospi"},
};

} // namespace

std::string demoteMaths(std::string preprocessed) {
  constexpr std::string_view builtin = "__attribute__((device_builtin))";
  // As a system header, the definitions raise no warnings of their own.
  std::string definitions = "\n# 1 \"<maths without doubles>\" 3\n";
  for (const Group& group : groups) {
    std::istringstream names(group.names);
    for (std::string name; names >> name;) {
      // The compiler ignores the definition of a built-in, so it must stop being one.
      const size_t start = preprocessed.find(fmt::format("{} {} {}(", builtin, group.result, name));
      if (start == std::string::npos) continue;
      std::fill_n(&preprocessed[start], builtin.size(), ' ');
      const std::string declaration =
          preprocessed.substr(start, preprocessed.find(';', start) - start);
      const bool isNoexcept = declaration.find("noexcept") != std::string::npos ||
                              declaration.find("throw") != std::string::npos;
      definitions +=
          fmt::format("extern \"C\" __attribute__((device)) inline {} {}({}) {} {{ {} }}\n",
                      group.result, name, group.parameters, isNoexcept ? "noexcept" : "",
                      fmt::format(fmt::runtime(group.body), name + "f"));
    }
  }
  return preprocessed + definitions;
}

} // namespace heddle::cc
