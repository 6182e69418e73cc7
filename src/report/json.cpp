#include "report/formats.h"

#include <nlohmann/json.hpp>

namespace heddle::report {

std::string json(const Run& run) {
  using Json = nlohmann::ordered_json;
  const auto text = [](const Json& value) {
    return value.dump(-1, ' ', false, Json::error_handler_t::replace);
  };
  // A launch to a line, each made on its own, keeps a long run's report readable and cheap.
  std::string out = R"({"version": 1, "gpu": )" + text(run.board.id) + R"(, "launches": [)";
  const char* separator = "\n";
  for (const record::Launch& launch : run.profile.launches) {
    const record::Kernel& kernel = run.kernelOf(launch);
    Json::object_t values;
    for (Metric& metric : metrics(run, launch))
      values.Container::emplace_back(
          std::move(metric.name), std::visit([](auto value) { return Json(value); }, metric.value));
    out += std::exchange(separator, ",\n") +
           text({{"kernel", shortName(kernel)},
                 {"grid", {launch.grid.x, launch.grid.y, launch.grid.z}},
                 {"block", {launch.block.x, launch.block.y, launch.block.z}},
                 {"code", kernel.isSass ? "sass" : "heddle"},
                 {"metrics", std::move(values)}});
  }
  return out + "\n]}\n";
}

} // namespace heddle::report
