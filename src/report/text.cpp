#include "report/formats.h"
#include "report/study/facts.h"
#include "report/words.h"

#include <fmt/core.h>

#include <algorithm>

namespace heddle::report {
namespace {

constexpr size_t shownLines = 3, shownFindings = 4, shownKernels = 5, sourceColumns = 88;

std::string factRows(const std::vector<Fact>& facts) {
  std::string rows;
  for (const Fact& fact : facts) rows += paragraph(fmt::format("  {:<15}", fact.label), fact.text);
  return rows;
}

std::string findingText(const Finding& finding, const std::string& stake) {
  std::string text = '\n' + paragraph("  ! ", fmt::format("{}, at {}: {}", finding.title,
                                                          finding.line.place.name(), stake));
  if (!finding.line.text.empty())
    text += fmt::format("    | {}\n", printable(finding.line.text, sourceColumns));
  return text + paragraph("    ", finding.evidence) + paragraph("    Fix: ", finding.fix);
}

std::string costliestLines(const KernelStudy& kernel) {
  const auto lines = std::span(kernel.lines).first(std::min(kernel.lines.size(), shownLines));
  size_t width = 0;
  for (const Line& line : lines) width = std::max(width, line.place.name().size());
  std::string text;
  for (const Line& line : lines)
    text +=
        fmt::format("  {:>5}  {:<{}}  {}\n", percent(line.cycles, kernel.totals.workingCycles()),
                    printable(line.place.name()), width,
                    printable(line.text, sourceColumns - std::min(width, sourceColumns / 2)));
  const std::string_view advice = lineAdvice(kernel);
  return advice.empty() ? text : text + paragraph("  ", advice);
}

std::string kernelText(const KernelStudy& kernel) {
  std::string text = fmt::format("{} {}\n", printable(kernel.name, 200), launchesOf(kernel));
  text += paragraph("  ",
                    fmt::format("Bound by {}: {}.", kernel.verdict.name(), kernel.verdict.reason));
  text += costliestLines(kernel);
  std::vector<std::string> lesser;
  for (const Finding& finding : kernel.findings) {
    if (&finding < kernel.findings.data() + std::min(shownFindings, kernel.findings.size()))
      text += findingText(finding, stakeText(kernel, finding));
    else
      lesser.push_back(fmt::format("{}, at {}: {}", finding.title, finding.line.place.name(),
                                   stakeText(kernel, finding)));
  }
  for (const std::string& finding : lesser) text += paragraph("  ! ", finding);
  return text + '\n' + factRows(factsOf(kernel)) + '\n';
}

std::vector<Fact> costliestKernels(const Study& study) {
  std::multimap<double, const KernelStudy*, std::greater<>> ranked;
  double cycles = 0;
  for (const KernelStudy& kernel : study.kernels)
    cycles += ranked.emplace(kernel.totals.cycles, &kernel)->first;
  std::vector<Fact> rows;
  for (const auto& [own, kernel] : ranked)
    if (ranked.size() > 1 && rows.size() < shownKernels)
      rows.push_back({rows.empty() ? "Costliest" : "",
                      fmt::format("{} {}, bound by {}", percent(own, cycles),
                                  printable(kernel->name, 48), kernel->verdict.name())});
  return rows;
}

std::string budgetText(const Budget& budget) {
  constexpr const char* row = "  {:<20}{:>12}{:>12}{:>9}\n";
  std::string text = fmt::format("\nheddle: {} budget: the kernels take {} of {}\n",
                                 budget.isOver() ? "over" : "within", duration(budget.spentSeconds),
                                 duration(budget.seconds));
  text += fmt::format(row, "", "Affordable", "Spent", "Share");
  text += fmt::format(row, "Time", duration(budget.seconds), duration(budget.spentSeconds),
                      percent(budget.spentSeconds, budget.seconds));
  std::string beyond;
  for (const Budget::Item& item : budget.items) {
    text += fmt::format(row, item.name, scaled(item.afforded, item.unit),
                        scaled(item.spent, item.unit), percent(item.spent, item.afforded));
    if (item.spent > item.afforded) beyond = item.name;
  }
  if (!budget.isOver()) return text;
  return text +
         paragraph("  ", beyond.empty()
                             ? "The board can afford the work, so tuning may bring it within."
                             : "No tuning is enough: the program needs fewer " + beyond +
                                   ", or a faster board.");
}

} // namespace

std::string text(const Study& study) {
  std::string out;
  for (const KernelStudy& kernel : study.kernels) out += kernelText(kernel);
  out += fmt::format("heddle: on the {}, the device's work ends after {}\n",
                     printable(study.run.board.name), duration(study.seconds(study.activity.end)));
  out += factRows(factsOf(study)) + factRows(costliestKernels(study));
  for (const Finding& finding : study.findings)
    out += findingText(finding, stakeText(study, finding));
  return study.budget ? out + budgetText(*study.budget) : out;
}

} // namespace heddle::report
