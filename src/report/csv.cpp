#include "report/formats.h"

#include <fmt/core.h>

namespace heddle::report {
namespace {

/// A spreadsheet takes a cell that starts with certain characters for a formula.
std::string textCell(std::string_view text) {
  std::string cell = text.find_first_of("=+-@\t\r") == 0 ? "'" : "";
  for (const char letter : text) cell.append(letter == '"' ? 2 : 1, letter);
  return cell.find_first_of(",\"\r\n") == std::string::npos ? cell : '"' + cell + '"';
}

std::string shape(Dim3 size) { return fmt::format("{}x{}x{}", size.x, size.y, size.z); }

} // namespace

std::string csv(const Study& study) {
  const Run& run = study.run;
  std::string out = "launch,kernel,grid,block,code";
  const Run blank{run.board, {.kernels = {{}}, .launches = {{.end = 1}}}};
  for (const Metric& metric : metrics(blank, blank.profile.launches.front()))
    out += ',' + metric.name;
  for (const record::Launch& launch : run.profile.launches) {
    const record::Kernel& kernel = run.kernelOf(launch);
    out += fmt::format("\n{},{},{},{},{}", launch.number, textCell(shortName(kernel)),
                       shape(launch.grid), shape(launch.block), kernel.isSass ? "sass" : "heddle");
    for (const Metric& metric : metrics(run, launch))
      out += std::visit([](auto value) { return fmt::format(",{}", value); }, metric.value);
  }
  return out + '\n';
}

} // namespace heddle::report
