#include "report/json.h"

#include "report/formats.h"
#include "report/study/comparison.h"

#include <cmath>
#include <set>

namespace heddle::report {
namespace {

Json toJson(Dim3 size) { return {size.x, size.y, size.z}; }

Json toJson(const Line& line) {
  return {{"place", line.place.name()},
          {"file", line.place.file},
          {"line", line.place.line},
          {"text", line.text},
          {"cycles", std::llround(line.cycles)}};
}

Json toJson(const Budget& budget) {
  Json items = Json::array();
  for (const Budget::Item& item : budget.items)
    items.push_back({{"name", item.name}, {"affordable", item.afforded}, {"spent", item.spent}});
  return {{"seconds", budget.seconds},
          {"spent_seconds", budget.spentSeconds},
          {"over", budget.isOver()},
          {"items", std::move(items)}};
}

Json toJson(const std::vector<Finding>& findings) {
  Json list = Json::array();
  for (const Finding& finding : findings) list.push_back(report::toJson(finding));
  return list;
}

Json toJson(const Run& run, const record::Launch& launch) {
  const record::Kernel& kernel = run.kernelOf(launch);
  Json::object_t values;
  for (Metric& metric : metrics(run, launch))
    values.Container::emplace_back(
        std::move(metric.name), std::visit([](auto value) { return Json(value); }, metric.value));
  return {{"kernel", shortName(kernel)},
          {"grid", toJson(launch.grid)},
          {"block", toJson(launch.block)},
          {"code", kernel.isSass ? "sass" : "heddle"},
          {"metrics", std::move(values)}};
}

/// An element to a line, each made on its own, keeps a long list readable and cheap.
class LongList {
public:
  void add(const Json& element) { text_ += (text_.empty() ? "\n" : ",\n") + dump(element); }
  std::string text() const { return '[' + text_ + "\n]"; }

private:
  std::string text_;
};

} // namespace

std::string dump(const Json& value) {
  return value.dump(-1, ' ', false, Json::error_handler_t::replace);
}

Json toJson(const Finding& finding) {
  Json object{{"id", finding.id}, {"title", finding.title}};
  object.update(toJson(finding.line));
  object["evidence"] = finding.evidence;
  object["fix"] = finding.fix;
  return object;
}

Json summaryOf(const KernelStudy& kernel) {
  constexpr size_t mostLines = 10;
  Json lines = Json::array(), bounds = Json::object();
  for (const Line& line : kernel.lines)
    if (lines.size() < mostLines) lines.push_back(toJson(line));
  for (const BoundingTest& test : kernel.boundingTests)
    bounds[std::string(test.name)] = std::llround(test.cycles);
  return {{"kernel", kernel.name},
          {"launches", kernel.totals.launches.size()},
          {"cycles", std::llround(kernel.totals.cycles)},
          {"seconds", kernel.seconds()},
          {"instructions", kernel.totals.sum.total(record::Count::Executed)},
          {"registers", kernel.kernel.registers},
          {"bound", kernel.verdict.name()},
          {"verdict", kernel.verdict.reason},
          {"lines", std::move(lines)},
          {"findings", toJson(kernel.findings)},
          {"bounds", std::move(bounds)}};
}

std::string json(const Study& study) {
  const Run& run = study.run;
  LongList launches, kernels;
  for (const record::Launch& launch : run.profile.launches) launches.add(toJson(run, launch));
  for (const KernelStudy& kernel : study.kernels) kernels.add(summaryOf(kernel));
  std::string out = R"({"version": 1, "gpu": )" + dump(run.board.id) + R"(, "launches": )" +
                    launches.text() + R"(, "kernels": )" + kernels.text() + R"(, "findings": )" +
                    dump(toJson(study.findings));
  if (study.budget) out += R"(, "budget": )" + dump(toJson(*study.budget));
  return out + "}\n";
}

std::string trace(const Study& study) {
  const record::Profile& profile = study.run.profile;
  const auto microseconds = [&](double cycles) { return 1e6 * study.seconds(cycles); };
  LongList events;
  std::set<std::pair<uint32_t, uint64_t>> tracks;
  const auto add = [&](const auto& work, std::string_view name, const char* category, Json args) {
    const auto label = [&](const char* what, const std::string& text) {
      events.add({{"name", what},
                  {"ph", "M"},
                  {"pid", work.device + 1},
                  {"tid", work.stream + 1},
                  {"args", {{"name", text}}}});
    };
    if (tracks.emplace(work.device, work.stream).second) {
      label("process_name", study.run.board.name + ", device " + std::to_string(work.device));
      label("thread_name", "Stream " + std::to_string(work.stream));
    }
    args["queued_us"] = microseconds(work.submitted);
    events.add({{"name", name},
                {"cat", category},
                {"ph", "X"},
                {"ts", microseconds(work.start)},
                {"dur", microseconds(work.end - work.start)},
                {"pid", work.device + 1},
                {"tid", work.stream + 1},
                {"args", std::move(args)}});
  };
  for (const KernelStudy& kernel : study.kernels)
    for (const record::Launch* launch : kernel.totals.launches)
      add(*launch, kernel.name, "kernel",
          {{"launch", launch->number},
           {"grid", toJson(launch->grid)},
           {"block", toJson(launch->block)},
           {"cycles", launch->cycles()},
           {"instructions", launch->total(record::Count::Executed)},
           {"dram_bytes", dramBytes(*launch)},
           {"bound", kernel.verdict.name()}});
  for (const record::Transfer& transfer : profile.transfers)
    add(transfer, name(transfer.direction), "copy",
        {{"bytes", transfer.bytes}, {"pageable", transfer.isPageable}});
  return R"({"displayTimeUnit": "ns", "traceEvents": )" + events.text() + "}\n";
}

Json toJson(const Comparison& comparison) {
  Json runs = Json::array();
  for (size_t column = 0; column < comparison.variants.size(); ++column) {
    const Comparison::Variant& variant = comparison.variants[column];
    const Study& study = *variant.study;
    Json kernels = Json::array();
    for (size_t row = 0; row < comparison.rows.size(); ++row) {
      const Comparison::Cell& cell = comparison.rows[row].cells[column];
      if (!cell.kernel) continue;
      const KernelStudy& kernel = *cell.kernel;
      Json loads = Json::object();
      for (const Limit& limit : kernel.limits) loads[limit.name] = kernel.load(limit);
      kernels.emplace_back(summaryOf(kernel))
          .update({{"row", row},
                   {"speed", cell.speed},
                   {"reason", cell.reason},
                   {"loads", std::move(loads)}});
    }
    runs.push_back({{"label", variant.label},
                    {"gpu", study.run.board.id},
                    {"settings", variant.settings},
                    {"flags", variant.flags},
                    {"status", variant.status},
                    {"output", variant.output},
                    {"errors", variant.errors},
                    {"kernel_seconds", study.seconds(study.activity.inKernels)},
                    {"copy_seconds", study.seconds(study.activity.inCopies)},
                    {"seconds", study.seconds(study.activity.end)},
                    {"kernels", std::move(kernels)}});
  }
  return {{"version", 1}, {"runs", std::move(runs)}};
}

std::string json(const Comparison& comparison) {
  return toJson(comparison).dump(1, ' ', false, Json::error_handler_t::replace) + '\n';
}

} // namespace heddle::report
