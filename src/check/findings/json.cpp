// The journal, and the reports for programs to read.
#include "check/findings/finding.h"
#include "support/text.h"

#include <fmt/core.h>
#include <nlohmann/json.hpp>

#include <set>

namespace heddle::check {
namespace {

using Json = nlohmann::json;

constexpr int formatVersion = 1;

/// A file's name need not be UTF-8.
std::string print(const Json& json, int indent) {
  return json.dump(indent, ' ', false, Json::error_handler_t::replace) + '\n';
}

Json encode(Dim3 position) { return {position.x, position.y, position.z}; }
Dim3 decodePosition(const Json& json) { return {json.at(0), json.at(1), json.at(2)}; }

Json encode(const Frame& frame) {
  if (frame.offset == 0) return {{"file", frame.file}, {"line", frame.line}};
  Json json{{"file", frame.file}, {"offset", frame.offset}};
  if (!frame.function.empty()) json["function"] = frame.function;
  return json;
}

Json encode(const Event& event) {
  Json json{{"action", event.action}, {"stack", Json::array()}};
  for (const Frame& frame : event.stack) json["stack"].push_back(encode(frame));
  if (!event.kernel.empty())
    json.update({{"kernel", event.kernel},
                 {"block", encode(event.block)},
                 {"thread", encode(event.thread)}});
  return json;
}

Event decodeEvent(const Json& json) {
  Event event{.action = json.at("action"), .kernel = json.value("kernel", "")};
  for (const Json& frame : json.at("stack"))
    event.stack.push_back({frame.at("file"), frame.value("line", 0U), frame.value("offset", 0UL)});
  if (event.kernel.empty()) return event;
  event.block = decodePosition(json.at("block"));
  event.thread = decodePosition(json.at("thread"));
  return event;
}

Json encode(const Finding& finding, const Json& kind) {
  Json json{{"kind", kind}, {"message", finding.message}, {"count", finding.count}};
  for (const Event& event : finding.events) json["events"].push_back(encode(event));
  return json;
}

std::string uriOf(std::string_view path) {
  std::string uri = path.starts_with('/') ? "file://" : "";
  for (const char c : path) {
    const bool isPlain = (c >= '-' && c <= '9') || (c >= 'A' && c <= 'Z') ||
                         (c >= 'a' && c <= 'z') || c == '_' || c == '~';
    uri += isPlain ? std::string(1, c) : fmt::format("%{:02X}", static_cast<unsigned char>(c));
  }
  return uri;
}

/// In SARIF's messages, braces mark placeholders and square brackets links.
Json sarifMessage(std::string_view text) {
  std::string escaped;
  for (const char c : text) {
    if (c == '{' || c == '}') escaped += c;
    if (c == '[' || c == ']') escaped += '\\';
    escaped += c;
  }
  return {{"text", escaped}};
}

Json sarifLocation(const Frame& frame) {
  Json location;
  location["physicalLocation"]["artifactLocation"]["uri"] = uriOf(frame.file);
  if (frame.line != 0) location["physicalLocation"]["region"]["startLine"] = frame.line;
  return location;
}

Json sarifResult(const Finding& finding) {
  Json result{{"ruleId", nameOf(finding.kind)},
              {"level", "error"},
              {"message", sarifMessage(finding.message)},
              {"occurrenceCount", finding.count}};
  for (size_t index = 0; index < finding.events.size(); ++index) {
    const Event& event = finding.events[index];
    Json location = sarifLocation(event.place());
    location["id"] = index;
    location["message"] = sarifMessage(describe(event));
    Json stack{{"message", location["message"]}, {"frames", Json::array()}};
    for (const Frame& frame : event.stack)
      stack["frames"].push_back(Json::object({{"location", sarifLocation(frame)}}));
    result["stacks"].push_back(stack);
    result[index == 0 ? "locations" : "relatedLocations"].push_back(location);
  }
  return result;
}

} // namespace

std::string journalEntry(const Finding& finding) {
  return print(encode(finding, finding.kind), -1);
}

std::vector<Finding> readJournal(std::string_view text) {
  std::vector<Finding> findings;
  for (const std::string_view line : split(text, '\n')) {
    const Json json = Json::parse(line, nullptr, false);
    if (json.is_discarded()) continue;
    Finding& finding = findings.emplace_back(
        Finding{.kind = json.at("kind"), .message = json.at("message"), .count = json.at("count")});
    for (const Json& event : json.at("events")) finding.events.push_back(decodeEvent(event));
  }
  return findings;
}

std::string toJson(std::span<const Finding> findings) {
  Json report{{"version", formatVersion}, {"findings", Json::array()}};
  for (const Finding& finding : findings) {
    Json json = encode(finding, nameOf(finding.kind));
    json["place"] = encode(finding.events.at(0).place());
    report["findings"].push_back(json);
  }
  return print(report, 2);
}

std::string toSarif(std::span<const Finding> findings) {
  Json run{{"results", Json::array()}}, rules = Json::array();
  std::set<Kind> kinds;
  for (const Finding& finding : findings) {
    run["results"].push_back(sarifResult(finding));
    if (kinds.insert(finding.kind).second)
      rules.push_back(Json::object({{"id", nameOf(finding.kind)}}));
  }
  run["tool"]["driver"] = {{"name", "heddle check"}, {"rules", rules}};
  return print({{"$schema", "https://json.schemastore.org/sarif-2.1.0.json"},
                {"version", "2.1.0"},
                {"runs", Json::array({run})}},
               2);
}

} // namespace heddle::check
