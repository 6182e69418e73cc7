#include "report/formats.h"
#include "report/study/comparison.h"
#include "report/words.h"

#include <fmt/core.h>

#include <algorithm>

namespace heddle::report {
namespace {

using Cells = std::vector<std::string>;

/// The first and last columns are text, and the others numbers.
std::string table(const std::vector<Cells>& rows) {
  std::vector<size_t> widths(rows.front().size());
  for (const Cells& row : rows)
    for (size_t column = 0; column < row.size(); ++column)
      widths[column] = std::max(widths[column], row[column].size());
  std::string text;
  for (const Cells& row : rows) {
    text += fmt::format("  {:<{}}", row.front(), widths.front());
    for (size_t column = 1; column + 1 < row.size(); ++column)
      text += fmt::format("  {:>{}}", row[column], widths[column]);
    text += "  " + row.back();
    text.erase(text.find_last_not_of(' ') + 1) += '\n';
  }
  return text;
}

std::string kernelText(const Comparison& comparison, const Comparison::Row& row) {
  std::vector<Cells> rows{{"", "Time", "Speed", "Cycles", "Instructions", "Registers", "Occupancy",
                           "DRAM", "Bound by"}};
  std::string reasons;
  for (size_t column = 0; column < row.cells.size(); ++column) {
    const Comparison::Cell& cell = row.cells[column];
    if (!cell.kernel) continue;
    const KernelStudy& kernel = *cell.kernel;
    const record::Launch& sum = kernel.totals.sum;
    rows.push_back({printable(comparison.variants[column].label), duration(kernel.seconds()),
                    fmt::format("{:.2f}x", cell.speed), grouped(kernel.totals.cycles),
                    grouped(sum.total(record::Count::Executed)), grouped(kernel.kernel.registers),
                    percent(kernel.warps(), kernel.board.chip.sm.warps),
                    scaled(dramBytes(sum) / kernel.seconds(), "B/s"),
                    std::string(kernel.verdict.name())});
    if (!cell.reason.empty()) reasons += paragraph("  - ", cell.reason);
  }
  return printable(row.kernel, 200) + '\n' + table(rows) + reasons + '\n';
}

} // namespace

std::string text(const Comparison& comparison) {
  std::string out;
  for (const Comparison::Row& row : comparison.rows) out += kernelText(comparison, row);
  std::vector<Cells> rows{{"", "Launches", "Kernels", "Speed", "Copies", "In all", ""}};
  double base = 0;
  for (const Comparison::Variant& variant : comparison.variants) {
    const Study& study = *variant.study;
    const double seconds = study.seconds(study.activity.inKernels);
    if (base == 0 && variant.status == 0) base = seconds;
    rows.push_back(
        {printable(variant.label), grouped(study.run.profile.launches.size()), duration(seconds),
         variant.status == 0 && seconds != 0 ? fmt::format("{:.2f}x", base / seconds) : "",
         duration(study.seconds(study.activity.inCopies)),
         duration(study.seconds(study.activity.end)),
         variant.status == 0 ? "" : fmt::format("failed with status {}", variant.status)});
  }
  out += "The whole program\n" + table(rows);
  if (comparison.outputsDiffer())
    out += "  The program's output differs between these runs; --json keeps each.\n";
  return out;
}

} // namespace heddle::report
